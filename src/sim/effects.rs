//! What follows a step: its observations go to the oracles, and its effects are carried out.

use super::fault::Unsynced;
use super::host::{Trap, node_lane};
use super::network::lane;
use super::watch::Note;
use super::{Event, Simulation, Situation};
use crate::oracle::Moment;
use crate::subject::{Effect, Input, NodeId, Observation, Reply, Subject, Time};

/// Syncs that one input may set off, one after another, before the node counts as livelocked.
const MAX_INSTANT_SYNCS: u64 = 10_000;

/// Undoes `mem::take`. What that left behind owns no memory, so dropping it is wasted work.
#[inline(always)]
fn put_back<T>(place: &mut Vec<T>, buffer: Vec<T>) {
    std::mem::forget(std::mem::replace(place, buffer));
}

impl<S: Subject> Simulation<'_, '_, S> {
    /// Deals with what a step produced, and with any syncs that complete at once.
    pub(super) fn settle(&mut self, id: NodeId) {
        self.digest.step(self.queue.now(), id);
        let (mut instant_syncs, mut rounds) = (0, 0);
        loop {
            if !self.io.observations.is_empty() {
                self.pass_on_observations(id);
            }
            if !self.io.effects.is_empty() {
                let trap = self.hosts[id.slot()].trap.and_then(|trap| self.spring(trap));
                instant_syncs += self.carry_out_effects(id);
                if let Some(trap) = trap {
                    return self.die(id, trap.unsynced, trap.down_ms);
                }
            }
            if instant_syncs == 0 {
                return self.set_alarm(id);
            }
            (instant_syncs, rounds) = (instant_syncs - 1, rounds + 1);
            if rounds > MAX_INSTANT_SYNCS {
                self.oracle.report_livelock(rounds);
                self.hosts[id.slot()].restart_at = Time::NEVER;
                return self.kill(id, Unsynced::Kept);
            }
            self.finish_sync(id);
            if !self.run_node(id, Input::Synced) {
                return;
            }
        }
    }

    /// If the trap fires on this step, drops the effects that will not happen.
    #[cold]
    fn spring(&mut self, trap: Trap) -> Option<Trap> {
        let effects = &mut self.io.effects;
        let write = effects
            .iter()
            .position(|effect| matches!(effect, Effect::Write { .. }))
            .filter(|_| self.queue.now() < trap.until)?;
        effects.truncate(
            trap.after_effects.map_or(write + 1, |count| usize::from(count) % (effects.len() + 1)),
        );
        self.situations.note(
            if trap.after_effects.is_some() {
                Situation::CrashInStep
            } else {
                Situation::WriteError
            },
            true,
        );
        Some(trap)
    }

    /// Everything observed has happened in memory, even if a crash cuts the effects short.
    pub(super) fn pass_on_observations(&mut self, id: NodeId) {
        let now = self.queue.now();
        let mut observations = std::mem::take(&mut self.io.observations);
        for observation in &observations {
            self.digest.observation(observation);
            if let Observation::State { .. } | Observation::Truncated(_) = observation {
                self.observe_and_survey(id, *observation);
            } else if self.checked {
                self.oracle.observe(id, observation);
            }
            if let Some(watcher) = &mut self.watcher {
                watcher.note(now, Note::Observed(id, *observation), &self.oracle);
            }
        }
        observations.clear();
        put_back(&mut self.io.observations, observations);
        self.oracle.end_step(id, |node| self.hosts[node.slot()].clock.read(now));
    }

    /// Passes on one of the rare observations that can bring about a situation.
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
        let mut instant_syncs = 0;
        let mut effects = std::mem::take(&mut self.io.effects);
        for effect in effects.drain(..) {
            match effect {
                Effect::Send(to, message) => self.send(id, to, message),
                Effect::Write { record, replaces } => {
                    S::contents(&record, |held| self.digest.write(held));
                    self.hosts[id.slot()].disk.write(record, replaces);
                }
                Effect::Sync => instant_syncs += u32::from(self.begin_sync(id)),
                Effect::Reply { client, sequence, reply } => {
                    self.digest.reply(sequence, reply);
                    if let Reply::Answer(_) = reply {
                        self.oracle.moments.note(Moment::Answered, id);
                    }
                    self.send_reply(id, client, sequence, reply);
                }
            }
        }
        put_back(&mut self.io.effects, effects);
        instant_syncs
    }

    #[inline(always)]
    fn send(&mut self, from: NodeId, to: NodeId, message: S::Message) {
        let promise = S::promise(&message);
        self.digest.send(to, promise);
        if self.checked {
            self.oracle.sent(from, promise);
        }
        if to.slot() < self.hosts.len()
            && let Some((delay, duplicate)) = self.network.link(from, to).carry()
        {
            if let Some(delay) = duplicate {
                self.queue.push(
                    delay,
                    lane(from, to),
                    Event::Message { from, to, message: message.clone() },
                );
            }
            self.queue.push(delay, lane(from, to), Event::Message { from, to, message });
        }
    }

    /// Returns whether the sync completes at once.
    #[inline(always)]
    fn begin_sync(&mut self, id: NodeId) -> bool {
        let host = &mut self.hosts[id.slot()];
        let queued = host.disk.is_syncing();
        host.disk.begin_sync();
        let (usual, slowed) = (self.world.disk.sync_ms, self.weather.sync_ms[id.slot()]);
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
