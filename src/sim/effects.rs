//! What follows a step: its observations go to the referee, and its effects are carried out.

use super::fault::Unsynced;
use super::host::node_lane;
use super::network::lane;
use super::watch::Note;
use super::{Event, Simulation, Situation};
use crate::cluster::Moment;
use crate::driver::Driver;
use crate::subject::{Effect, Input, NodeId, Observation, Promise, Reply, Time};

/// Syncs that one input may set off, one after another, before the node counts as livelocked.
const MAX_INSTANT_SYNCS: u64 = 10_000;

impl<D: Driver> Simulation<'_, '_, D> {
    /// Deals with what a step produced, and with any syncs that complete at once.
    pub(super) fn settle(&mut self, id: NodeId) {
        self.driver.output().digest.step(self.queue.now(), id);
        match self.take_output(id) {
            0 => self.set_alarm(id),
            instant_syncs => self.complete_syncs(id, instant_syncs),
        }
    }

    fn complete_syncs(&mut self, id: NodeId, mut instant_syncs: u32) {
        for _ in 0..MAX_INSTANT_SYNCS {
            self.finish_sync(id);
            if !self.run_node(id, Input::Synced) {
                return;
            }
            instant_syncs = instant_syncs - 1 + self.take_output(id);
            if instant_syncs == 0 || self.hosts[id].node.is_none() {
                return self.set_alarm(id);
            }
        }
        self.referee.livelocked(id, MAX_INSTANT_SYNCS);
        self.hosts[id].restart_at = Time::NEVER;
        self.kill(id, Unsynced::Kept);
    }

    /// Returns the number of syncs begun that take no time, or 0 if the node crashes.
    fn take_output(&mut self, id: NodeId) -> u32 {
        if !self.driver.output().observations.is_empty() {
            self.pass_on_observations(id);
        }
        if self.driver.output().effects.is_empty() {
            return 0;
        }
        if self.hosts[id].trap.is_some() && self.spring_trap(id) {
            return 0;
        }
        self.carry_out_effects(id)
    }

    /// If the trap fires on this step, carries out the effects before it and stops the node.
    fn spring_trap(&mut self, id: NodeId) -> bool {
        let effects = &mut self.driver.output().effects;
        let trap = self.hosts[id].trap.filter(|trap| self.queue.now() < trap.until);
        let write = effects.iter().position(|effect| matches!(effect, Effect::Write { .. }));
        let (Some(trap), Some(write)) = (trap, write) else { return false };
        let (done, situation) = match trap.after_effects {
            Some(count) => (usize::from(count) % (effects.len() + 1), Situation::CrashInStep),
            None => (write + 1, Situation::WriteError),
        };
        self.situations.note(situation, true);
        effects.truncate(done);
        self.carry_out_effects(id);
        self.die(id, trap.unsynced, trap.down_ms);
        true
    }

    /// Everything observed has happened in memory, even if a crash cuts the effects short.
    pub(super) fn pass_on_observations(&mut self, id: NodeId) {
        let now = self.queue.now();
        let observations = &mut self.driver.output().observations;
        for observation in &*observations {
            if let Observation::State { .. } | Observation::Truncated(_) = observation {
                self.situations.observe(&mut self.referee, &self.weather, id, observation);
            } else if self.checked {
                self.referee.observe(id, observation);
            }
            if let Some(watcher) = &mut self.watcher {
                watcher.note(now, Note::Observed(id, *observation), &self.referee.cluster);
            }
        }
        observations.clear();
        self.referee.end_step(id, |node| self.hosts[node].clock.read(now));
    }

    /// Returns the number of syncs begun that take no time.
    fn carry_out_effects(&mut self, id: NodeId) -> u32 {
        let mut instant_syncs = 0;
        let mut effects = std::mem::take(&mut self.driver.output().effects);
        for effect in effects.drain(..) {
            match effect {
                Effect::Send { to, promise, message } => self.send(id, to, promise, message),
                Effect::Write { record, replaces } => self.hosts[id].disk.write(record, replaces),
                Effect::Sync => instant_syncs += u32::from(self.begin_sync(id)),
                Effect::Reply { client, sequence, reply } => {
                    if let Reply::Answer(_) = reply {
                        self.referee.cluster.moments.note(Moment::Answered, id);
                    }
                    self.send_reply(id, client, sequence, reply);
                }
            }
        }
        self.driver.output().effects = effects;
        instant_syncs
    }

    fn send(&mut self, from: NodeId, to: NodeId, promise: Promise, message: D::Message) {
        if self.checked {
            self.referee.sent(from, promise);
        }
        let Some((delay, duplicate)) = self.network.carry(from, to) else { return };
        if let Some(delay) = duplicate {
            self.post(from, to, delay, message.clone());
        }
        self.post(from, to, delay, message);
    }

    fn post(&mut self, from: NodeId, to: NodeId, delay_ms: u32, message: D::Message) {
        let parcel = self.parcels.put(message);
        self.queue.push(delay_ms, lane(from, to), Event::Message { from, to, parcel });
    }

    /// Returns whether the sync completes at once.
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
        self.referee.cluster.moments.note(Moment::Syncing, id);
        false
    }
}
