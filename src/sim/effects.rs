//! What follows a step: its observations go to the referee, and its effects are carried out.

use super::event::Letter;
use super::fault::Unsynced;
use super::meetings::Upset;
use super::watch::Note;
use super::{Simulation, Situation};
use crate::cluster::Moment;
use crate::driver::Driver;
use crate::subject::{Effect, Input, NodeId, Observation, Output, Reply, Time};

/// Syncs that one input may set off, one after another, before the node counts as livelocked.
const MAX_INSTANT_SYNCS: u64 = 10_000;

impl<D: Driver> Simulation<'_, '_, D> {
    /// Gives a running node an input, and deals with all that follows.
    #[inline(always)]
    pub(super) fn step(&mut self, id: NodeId, input: Input<D::Message>) {
        if self.run_node(id, input) {
            self.settle(id);
        }
    }

    /// Deals with what a step produced, and with any syncs that complete at once.
    #[inline(always)]
    pub(super) fn settle(&mut self, id: NodeId) {
        self.driver.output().digest.step(self.queue.now(), id);
        match self.take_output(id) {
            0 => self.set_alarm(id),
            instant_syncs => self.complete_syncs(id, instant_syncs),
        }
    }

    #[inline(never)]
    fn complete_syncs(&mut self, id: NodeId, mut instant_syncs: u32) {
        for _ in 0..MAX_INSTANT_SYNCS {
            self.timer_rang = false;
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
    #[inline(always)]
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
    #[cold]
    fn spring_trap(&mut self, id: NodeId) -> bool {
        let effects = &self.driver.output().effects;
        let trap = self.hosts[id].trap.filter(|trap| self.queue.now() < trap.until);
        let write = effects.iter().position(|effect| matches!(effect, Effect::Write { .. }));
        let (Some(trap), Some(write)) = (trap, write) else {
            self.tell_effects(id);
            return false;
        };
        let (done, situation) = match trap.after_effects {
            Some(count) => (usize::from(count) % (effects.len() + 1), Situation::CrashInStep),
            None => (write + 1, Situation::WriteError),
        };
        self.situations.note(situation, true);
        self.driver.output().keep_effects(done);
        self.tell_effects(id);
        self.carry_out_effects(id);
        self.die(id, trap.unsynced, trap.down_ms);
        true
    }

    /// Everything observed has happened in memory, even if a crash cuts the effects short.
    #[inline(never)]
    pub(super) fn pass_on_observations(&mut self, id: NodeId) {
        let now = self.queue.now();
        let leaders = self.referee.cluster.leaders;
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
        if !leaders.contains(id) && self.referee.cluster.leaders.contains(id) {
            self.meet(Upset::NewLeader);
        }
        self.referee.end_step(id, |node| self.hosts[node].clock.read(now));
    }

    /// Returns the number of syncs begun that take no time.
    #[inline(always)]
    fn carry_out_effects(&mut self, id: NodeId) -> u32 {
        let (host, mut instant_syncs) = (&mut self.hosts[id], 0);
        let Output { effects, records, parcels, .. } = self.driver.output();
        if !records.is_empty() {
            host.disk.receive(records);
        }
        for effect in &*effects {
            match *effect {
                Effect::Send { to, promise, parcel } => {
                    if self.checked {
                        self.referee.sent(id, to, promise);
                    }
                    let letter = Letter {
                        from: id,
                        to,
                        parcel,
                        promise,
                        sent: self.queue.now(),
                        timed: self.timer_rang,
                    };
                    self.network.send(letter, parcels, &mut self.queue);
                }
                Effect::Write { replaces } => host.disk.write(replaces),
                Effect::Sync => {
                    let (usual_ms, slowed_ms) = (self.world.disk.sync_ms, self.weather.sync_ms[id]);
                    if usual_ms[1] == 0 && slowed_ms == 0 && !host.disk.is_syncing() {
                        instant_syncs += 1;
                    } else {
                        host.await_sync(id, usual_ms, slowed_ms, &mut self.queue);
                        self.referee.cluster.moments.note(Moment::Syncing, id);
                    }
                    host.disk.begin_sync();
                }
                Effect::Reply { client, sequence, reply } => {
                    if let Reply::Answer(_) = reply {
                        self.referee.answered(
                            id,
                            client,
                            sequence,
                            host.clock.read(self.queue.now()),
                        );
                    } else {
                        self.referee.redirected(id, client, sequence);
                    }
                    match self.clients.get_mut(usize::from(client.0)) {
                        Some(_) if self.weather.mute.contains(id) => {
                            self.situations.note(Situation::ReplyLost, true)
                        }
                        Some(client) => client.send_reply(id, sequence, reply, &mut self.queue),
                        None => {}
                    }
                }
            }
        }
        effects.clear();
        instant_syncs
    }
}
