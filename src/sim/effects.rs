//! What follows a step: its observations go to the oracles, and its effects are carried out.

use super::fault::Unsynced;
use super::host::node_lane;
use super::network::lane;
use super::watch::Note;
use super::{Event, Simulation, Situation};
use crate::oracle::Moment;
use crate::subject::{Effect, Input, NodeId, Observation, Parcel, Promise, Reply, Subject, Time};

/// Syncs that one input may set off, one after another, before the node counts as livelocked.
const MAX_INSTANT_SYNCS: u64 = 10_000;

impl<S: Subject> Simulation<'_, '_, S> {
    /// Deals with what a step produced, and with any syncs that complete at once.
    #[inline(always)]
    pub(super) fn settle(&mut self, id: NodeId) {
        self.io.digest.step(self.queue.now(), id);
        match self.take_output(id) {
            0 => self.set_alarm(id),
            instant_syncs => self.complete_syncs(id, instant_syncs),
        }
    }

    #[inline(never)]
    fn complete_syncs(&mut self, id: NodeId, mut instant_syncs: u32) {
        for _ in 0..MAX_INSTANT_SYNCS {
            self.finish_sync(id);
            if !self.run_node(id, |_| Input::Synced) {
                return;
            }
            instant_syncs = instant_syncs - 1 + self.take_output(id);
            if instant_syncs == 0 || self.hosts[id].node.is_none() {
                return self.set_alarm(id);
            }
        }
        self.oracle.report_livelock(MAX_INSTANT_SYNCS);
        self.hosts[id].restart_at = Time::NEVER;
        self.kill(id, Unsynced::Kept);
    }

    /// Returns the number of syncs begun that take no time, or 0 if the node crashes.
    #[inline(always)]
    fn take_output(&mut self, id: NodeId) -> u32 {
        if !self.io.observations.is_empty() {
            self.pass_on_observations(id);
        }
        if self.io.effects.is_empty() {
            return 0;
        }
        if self.hosts[id].trap.is_some() && self.spring_trap(id) {
            return 0;
        }
        self.carry_out_effects(id)
    }

    /// If the trap fires on this step, carries out the effects before it and stops the node.
    #[cold]
    fn spring_trap(&mut self, id: NodeId) -> bool {
        let effects = &self.io.effects;
        let trap = self.hosts[id].trap.filter(|trap| self.queue.now() < trap.until);
        let write = effects.iter().position(|effect| matches!(effect, Effect::Write { .. }));
        let (Some(trap), Some(write)) = (trap, write) else { return false };
        let (done, situation) = match trap.after_effects {
            Some(count) => (usize::from(count) % (effects.len() + 1), Situation::CrashInStep),
            None => (write + 1, Situation::WriteError),
        };
        self.situations.note(situation, true);
        self.io.keep_effects(done);
        self.carry_out_effects(id);
        self.die(id, trap.unsynced, trap.down_ms);
        true
    }

    /// Everything observed has happened in memory, even if a crash cuts the effects short.
    pub(super) fn pass_on_observations(&mut self, id: NodeId) {
        let now = self.queue.now();
        let mut place = 0;
        while let Some(observation) = self.io.observations.get(place) {
            if let Observation::State { .. } | Observation::Truncated(_) = observation {
                self.observe_and_survey(id, *observation);
            } else if self.checked {
                self.oracle.observe(id, observation);
            }
            if let Some(watcher) = &mut self.watcher {
                watcher.note(now, Note::Observed(id, self.io.observations[place]), &self.oracle);
            }
            place += 1;
        }
        self.io.observations.clear();
        self.oracle.end_step(id, |node| self.hosts[node].clock.read(now));
    }

    /// Passes on one of the rare observations that can bring about a situation.
    #[inline(never)]
    fn observe_and_survey(&mut self, id: NodeId, observation: Observation) {
        let (members, leaders) = (self.oracle.replica(id).members(), self.oracle.leaders);
        let had_a_leader = self.oracle.moments.has_seen(Moment::Elected);
        self.oracle.observe(id, &observation);
        self.situations
            .note(Situation::ConfigRolledBack, members != self.oracle.replica(id).members());
        self.situations.note(
            Situation::LeadershipChanged,
            had_a_leader && !(self.oracle.leaders - leaders).is_empty(),
        );
        self.survey_leaders();
    }

    /// Returns the number of syncs begun that take no time.
    #[inline(always)]
    fn carry_out_effects(&mut self, id: NodeId) -> u32 {
        if !self.io.records.is_empty() {
            self.hosts[id].disk.receive(&mut self.io.records);
        }
        let (mut place, mut instant_syncs) = (0, 0);
        while let Some(effect) = self.io.effects.get(place) {
            match *effect {
                Effect::Send { to, parcel, promise } => self.send(id, to, parcel, promise),
                Effect::Write { replaces } => self.hosts[id].disk.write(replaces),
                Effect::Sync => instant_syncs += u32::from(self.begin_sync(id)),
                Effect::Reply { client, sequence, reply } => {
                    if let Reply::Answer(_) = reply {
                        self.oracle.moments.note(Moment::Answered, id);
                    }
                    self.send_reply(id, client, sequence, reply);
                }
            }
            place += 1;
        }
        self.io.effects.clear();
        instant_syncs
    }

    #[inline(always)]
    fn send(&mut self, from: NodeId, to: NodeId, parcel: Parcel, promise: Promise) {
        if self.checked {
            self.oracle.sent(from, promise);
        }
        let Some((delay, duplicate)) = self.network.carry(from, to) else {
            return self.io.parcels.discard(parcel);
        };
        if let Some(delay) = duplicate {
            self.send_copy(from, to, parcel, delay);
        }
        self.queue.push(delay, lane(from, to), Event::Message { from, to, parcel });
    }

    #[cold]
    fn send_copy(&mut self, from: NodeId, to: NodeId, original: Parcel, delay: u32) {
        let parcel = self.io.parcels.put(self.io.parcels.get(original).clone());
        self.queue.push(delay, lane(from, to), Event::Message { from, to, parcel });
    }

    /// Returns whether the sync completes at once.
    #[inline(always)]
    fn begin_sync(&mut self, id: NodeId) -> bool {
        let host = &mut self.hosts[id];
        let queued = host.disk.is_syncing();
        host.disk.begin_sync();
        let (usual, slowed) = (self.world.disk.sync_ms, self.weather.sync_ms[id]);
        if usual[1] == 0 && slowed == 0 && !queued {
            return true;
        }
        let now = self.queue.now();
        host.disk_busy_until =
            host.disk_busy_until.max(now + slowed.max(host.random.between(usual)).max(1));
        self.queue.push(
            host.disk_busy_until.since(now),
            node_lane(id),
            Event::Synced(id, host.life),
        );
        self.oracle.moments.note(Moment::Syncing, id);
        false
    }
}
