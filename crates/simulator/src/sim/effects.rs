//! Runs one step of a node, and deals with the step's output.
//!
//! A step is a node's handling of one input. Its output has two parts. *Observations* report
//! changes of the node's state, and go to the referee, which runs the checks. *Effects* are
//! messages, disk writes, syncs and replies to clients, which the simulator carries out.
//!
//! A sync that takes no simulated time is called *instant*. It completes straight after the step,
//! without going through the event queue.

use contract::harness::{Effect, Handle, Reply, Written};
use contract::subject::{Answer, ClientId, Input, NodeId, Observation, Slot, Time};

use super::event::Envelope;
use super::fault::Unsynced;
use super::meetings::Disruption;
use super::{Simulation, Situation};
use crate::cluster::{Moment, Standing, Stimulus};

/// The most instant syncs that may follow from one input. A node that starts a new sync whenever
/// the last completes would keep time from advancing, so at this limit it is reported as
/// livelocked.
const MAX_INSTANT_SYNCS: u64 = 10_000;

impl Simulation<'_> {
    /// Gives a running node an input, carries out the effects, and completes any instant syncs.
    #[inline(always)]
    pub(super) fn step(&mut self, id: NodeId, input: Input<Handle>) {
        if let Some(instant_syncs) = self.take_turn(id, input) {
            self.settle(id, instant_syncs);
        }
    }

    /// Steps the node once, and deals with its output. Returns the number of instant syncs (syncs
    /// that take no simulated time) that it began, or `None` if it panicked.
    #[inline(never)]
    fn take_turn(&mut self, id: NodeId, input: Input<Handle>) -> Option<u32> {
        self.run_node(id, input).then(|| self.take_output(id))
    }

    /// Ends a step: completes the syncs that take no simulated time, and schedules the node's
    /// timer.
    #[inline(always)]
    pub(super) fn settle(&mut self, id: NodeId, instant_syncs: u32) {
        self.output.digest.step(self.queue.now(), id);
        if instant_syncs == 0 { self.set_alarm(id) } else { self.complete_syncs(id, instant_syncs) }
    }

    #[inline(never)]
    fn complete_syncs(&mut self, id: NodeId, mut instant_syncs: u32) {
        for _ in 0..MAX_INSTANT_SYNCS {
            self.finish_sync(id);
            self.referee.cluster.stimulus = Stimulus::Sync;
            let further = self.take_turn(id, Input::Synced);
            self.referee.cluster.stimulus = Stimulus::Outside;
            let Some(further) = further else { return };
            instant_syncs = instant_syncs - 1 + further;
            if instant_syncs == 0 || !self.hosts[id].is_running {
                return self.set_alarm(id);
            }
        }
        self.referee.livelocked(id, MAX_INSTANT_SYNCS);
        self.hosts[id].restart_at = Time::NEVER;
        self.kill(id, Unsynced::Kept);
    }

    /// Passes the observations of the node's last step to the checks, and carries out its effects.
    /// Returns the number of syncs begun that take no simulated time, or 0 if the node crashes.
    #[inline(always)]
    pub(super) fn take_output(&mut self, id: NodeId) -> u32 {
        let instant_syncs = if self.output.interleaving.is_some() {
            self.take_output_in_order(id)
        } else {
            self.take_at_once(id)
        };
        // This comes last, since a mistake of the Raft in the same step may be what broke the rule.
        if self.output.broken.is_some() {
            self.pass_on_broken_rule(id);
        }
        instant_syncs
    }

    #[cold]
    pub(super) fn pass_on_broken_rule(&mut self, id: NodeId) {
        if let Some(broken) = self.output.broken.take() {
            self.referee.broke(id, &broken);
        }
    }

    /// The usual form of `take_output`: the checks see all of the step's observations before any of
    /// its effects is carried out.
    #[inline(always)]
    pub(super) fn take_at_once(&mut self, id: NodeId) -> u32 {
        if !self.output.observations.is_empty() {
            self.pass_on_observations(id);
        }
        if self.output.effects.is_empty() {
            return 0;
        }
        if self.hosts[id].trap.is_some() && self.spring_trap(id) {
            return 0;
        }
        self.carry_out_effects(id)
    }

    /// Crashes the node in the middle of a step, if a fault has set a trap for it that has not
    /// expired and this step writes to disk. Only the effects before the point of the crash are
    /// carried out. Returns whether the node crashed.
    #[cold]
    fn spring_trap(&mut self, id: NodeId) -> bool {
        let effects = &self.output.effects;
        let trap = self.hosts[id].trap.filter(|trap| self.queue.now() < trap.until);
        let write = effects.iter().position(|effect| matches!(effect, Effect::Write(_)));
        let (Some(trap), Some(write)) = (trap, write) else { return false };
        let (done, situation) = match trap.after_effects {
            Some(count) => (usize::from(count) % (effects.len() + 1), Situation::CrashInStep),
            None => (write + 1, Situation::WriteError),
        };
        self.situations.note(situation, true);
        self.keep_effects(done);

        self.carry_out_effects(id);
        self.die(id, trap.unsynced, trap.down_ms);
        true
    }

    /// Passes all the observations of a step to the referee, which runs the checks. They describe
    /// changes in the node's memory, which have happened even if a crash then cuts the step's
    /// effects short.
    #[inline(never)]
    pub(super) fn pass_on_observations(&mut self, id: NodeId) {
        let now = self.queue.now();
        let leaders = self.referee.cluster.leaders;
        if let Some((node, index, commit)) = self.output.early_apply.take() {
            self.referee.applying_beyond(node, index, commit);
        }
        let observations = &mut self.output.observations;
        if let Some(log) = &mut self.log {
            log.observe(now, id, observations);
        }
        for observation in &*observations {
            let (referee, situations, in_force) =
                (&mut self.referee, &mut self.situations, &self.in_force);
            match *observation {
                Observation::State { role, term, vote } => {
                    let standing = Standing { role, term, vote };
                    situations
                        .around(referee, in_force, id, |referee| referee.on_state(id, standing))
                }
                Observation::Truncated(from) => {
                    situations
                        .around(referee, in_force, id, |referee| referee.on_truncated(id, from))
                }
                _ => referee.observe(id, observation),
            }
        }
        observations.clear();
        if !leaders.contains(id) && self.referee.cluster.leaders.contains(id) {
            self.note_disruption(Disruption::NewLeader);
        }
        self.referee.end_step(id, |node| self.hosts[node].clock.read(now));
    }

    /// Carries out the step's sends, writes, syncs and replies, in order. Returns the number of
    /// syncs begun that take no simulated time.
    #[inline(always)]
    fn carry_out_effects(&mut self, id: NodeId) -> u32 {
        if self.log.is_some() {
            self.log_effects(id);
        }
        let (mut instant_syncs, mut held_start) = (0, 0);
        for place in 0..self.output.effects.len() {
            match self.output.effects[place] {
                Effect::Send { to, promise, message } => {
                    let sent = self.queue.now();
                    let sent_on_timer = self.referee.cluster.stimulus == Stimulus::Timer;
                    self.send(&Envelope {
                        from: id,
                        to,
                        message,
                        promise,
                        sent,
                        sent_on_timer,
                        is_copy: false,
                    });
                }
                Effect::Write(Written { record, replaces, held_end }) => {
                    let start = std::mem::replace(&mut held_start, held_end as usize);
                    self.hosts[id].disk.write(
                        record,
                        replaces,
                        &self.output.held[start..held_start],
                        &mut self.referee.cluster.stored[id],
                    );
                }
                Effect::Sync => instant_syncs += u32::from(self.begin_sync(id)),
                Effect::Reply { client, sequence, reply } => {
                    self.reply(id, client, sequence, reply)
                }
            }
        }
        self.output.effects.clear();
        self.output.held.clear();
        instant_syncs
    }

    /// Discards all but the first `count` effects of the step, and frees the messages and records
    /// of the discarded effects.
    #[cold]
    pub(super) fn keep_effects(&mut self, count: usize) {
        for effect in self.output.effects.drain(count..) {
            match effect {
                Effect::Send { message, .. } => self.driver.messages().discard(message),
                Effect::Write(Written { record, .. }) => {
                    self.driver.discard_records(&[Slot::Whole(record)])
                }
                Effect::Sync | Effect::Reply { .. } => {}
            }
        }
        if count == 0 {
            self.output.held.clear();
            self.output.interleaving.iter_mut().for_each(Vec::clear);
        }
    }

    #[inline(never)]
    fn send(&mut self, envelope: &Envelope) {
        self.referee.sent(envelope.from, envelope.to, envelope.promise);
        if self.connections.is_some() {
            return self.send_in_order(*envelope);
        }
        self.network.send(*envelope, self.driver, &mut self.queue);
    }

    /// Begins a sync of the node's disk. Returns `true` if the sync takes no simulated time, in
    /// which case the caller must complete it. Otherwise its completion is queued as an event.
    #[inline(always)]
    fn begin_sync(&mut self, id: NodeId) -> bool {
        let (usual_ms, slowed_ms) = (self.world.disk.sync_ms, self.in_force.sync_ms[id]);
        let host = &mut self.hosts[id];
        let is_instant = usual_ms[1] == 0
            && slowed_ms == 0
            && !host.disk.is_syncing()
            && !self.blocked_on_sync.contains(id);
        if !is_instant {
            host.await_sync(id, usual_ms, slowed_ms, &mut self.queue);
            self.referee.cluster.moments.note(Moment::Syncing, id);
        }
        host.disk.begin_sync();
        is_instant
    }

    #[inline(never)]
    fn reply(&mut self, id: NodeId, client: ClientId, sequence: u32, reply: Reply) {
        if let Reply::Answer(answer) = reply {
            let clock = self.hosts[id].clock.read(self.queue.now());
            self.referee.answered(id, client, sequence, clock);
            if let Answer::Read(value) = answer {
                self.referee.read(id, client, sequence, value);
            }
        } else {
            self.referee.redirected(id, client, sequence);
        }
        match self.clients.each.get_mut(usize::from(client.0)) {
            Some(_) if self.in_force.mute.contains(id) => {
                self.situations.note(Situation::ReplyLost, true)
            }
            Some(client) => client.send_reply(id, sequence, reply, &mut self.queue),
            None => {}
        }
    }
}
