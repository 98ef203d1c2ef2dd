//! The machine around a node: starting it, stepping it, carrying out its effects, and killing it.

use super::clock::Clock;
use super::disk::Disk;
use super::fault::Unsynced;
use super::network::lane;
use super::panics::guarded;
use super::watch::Note;
use super::world::World;
use super::{Event, Simulation, Situation};
use crate::oracle::Moment;
use crate::subject::{
    Effect, Input, NodeId, NodeSet, Observation, Random, Reply, Role, Setup, Slot, Subject, Time,
};

/// Syncs that one input may set off, one after another, before the node counts as livelocked.
const MAX_INSTANT_SYNCS: u64 = 10_000;

pub(super) struct Host<S: Subject> {
    pub(super) node: Option<S>,
    pub(super) clock: Clock,
    disk: Disk<S::Record>,
    random: Random,
    /// Counts starts. A timer or a sync of an earlier life is ignored.
    pub(super) life: u32,
    /// The local time for which a timer is queued.
    alarm: Time,
    /// When the last sync under way completes.
    disk_busy_until: Time,
    /// What arrived during a pause.
    pub(super) inbox: Vec<Event<S::Message>>,
    pub(super) trap: Option<Trap>,
    /// After it stops by itself, its supervisor waits until then.
    pub(super) restart_at: Time,
}

/// A crash that waits for the node's next step with a write.
#[derive(Clone, Copy)]
pub(super) struct Trap {
    /// How many effects get done; `None` for a write error, which strikes at the first write.
    pub(super) after_effects: Option<u8>,
    pub(super) unsynced: Unsynced,
    pub(super) down_ms: u32,
    pub(super) until: Time,
}

impl<S: Subject> Host<S> {
    pub(super) fn new(seed: u64, id: NodeId, world: &World) -> Self {
        let mut random = Random::stream(seed, "host", id.0.into());
        let clock = Clock::new(&mut random, &world.clocks);
        Self {
            node: None,
            clock,
            disk: Disk::new(),
            random,
            life: 0,
            alarm: Time::NEVER,
            disk_busy_until: Time(0),
            inbox: Vec::new(),
            trap: None,
            restart_at: Time(0),
        }
    }
}

fn node_lane(id: NodeId) -> u32 {
    256 + u32::from(id.0)
}

impl<S: Subject> Simulation<'_, '_, S> {
    pub(super) fn boot(&mut self, id: NodeId) {
        let now = self.queue.now();
        let electing = self.is_electing();
        let host = &mut self.hosts[id.slot()];
        host.life += 1;
        let setup = Setup {
            id,
            first_members: NodeSet::first(self.world.members as u8),
            variant: self.variant,
            raft: self.world.raft,
            random: Random::stream(self.seed, "node", u64::from(host.life) << 8 | u64::from(id.0)),
            options: &self.world.options,
        };
        let slots = host.disk.slots();
        self.situations.note(Situation::RestartDuringElection, electing);
        self.situations.note(
            Situation::TornRecordRecovered,
            slots.iter().any(|slot| matches!(slot, Slot::Torn)),
        );
        self.situations
            .note(Situation::HoleRecovered, slots.iter().any(|slot| matches!(slot, Slot::Lost)));
        match guarded(|| S::boot(&setup, slots, host.clock.read(now), &mut self.io)) {
            Ok(Ok(node)) => {
                host.node = Some(node);
                if host.life > 1 {
                    self.oracle.moments.note(Moment::Restarted, id);
                }
                self.oracle.begin_boot(id);
                self.tell(|| Note::Started(id));
                self.settle(id);
            }
            // Its disk will be no different next time, so the supervisor gives up.
            failure => {
                host.restart_at = Time::NEVER;
                self.io.effects.clear();
                self.io.observations.clear();
                match failure {
                    Ok(Err(reason)) => self.tell(|| Note::RefusedToStart(id, &reason)),
                    Err(message) => self.oracle.panicked(id, message),
                    Ok(Ok(_)) => {}
                }
            }
        }
    }

    pub(super) fn kill(&mut self, id: NodeId, unsynced: Unsynced) {
        let electing = self.is_electing();
        let host = &mut self.hosts[id.slot()];
        if host.node.take().is_none() {
            return;
        }
        self.situations
            .note(Situation::UnsyncedWriteLost, host.disk.crash(unsynced, &mut host.random));
        self.situations.note(Situation::LeaderCrashed, self.oracle.leaders.contains(id));
        self.situations.note(Situation::CrashDuringElection, electing);
        (host.alarm, host.disk_busy_until, host.trap) = (Time::NEVER, Time(0), None);
        host.inbox.clear();
        self.oracle.stopped(id);
        self.tell(|| Note::Stopped(id));
    }

    /// The node stops by itself, and its supervisor starts it again.
    fn die(&mut self, id: NodeId, unsynced: Unsynced, down_ms: u32) {
        self.kill(id, unsynced);
        self.hosts[id.slot()].restart_at = self.queue.now() + down_ms;
        self.queue.push(down_ms, node_lane(id), Event::Restart(id));
    }

    fn is_electing(&self) -> bool {
        self.oracle.nodes.iter().any(|node| self.oracle.replica(node).role == Role::Candidate)
    }

    pub(super) fn on_timer(&mut self, id: NodeId, alarm: Time) {
        let host = &mut self.hosts[id.slot()];
        let Some(node) = host.node.as_ref().filter(|_| alarm == host.alarm) else { return };
        host.alarm = Time::NEVER;
        if node.deadline() <= host.clock.read(self.queue.now()) {
            self.step(id, Input::Timer);
        } else {
            self.set_alarm(id);
        }
    }

    /// Queues a timer only if the deadline has come closer; an early one just sets the next.
    #[inline(always)]
    fn set_alarm(&mut self, id: NodeId) {
        let host = &mut self.hosts[id.slot()];
        if let Some(deadline) = host.node.as_ref().map(S::deadline)
            && deadline < host.alarm
        {
            host.alarm = deadline;
            let delay = host.clock.when(deadline).since(self.queue.now()).max(1);
            self.queue.push(delay, node_lane(id), Event::Timer(id, deadline));
        }
    }

    pub(super) fn on_synced(&mut self, id: NodeId) {
        self.finish_sync(id);
        self.step(id, Input::Synced);
    }

    #[inline]
    fn finish_sync(&mut self, id: NodeId) {
        self.hosts[id.slot()].disk.finish_sync(|record| {
            if self.checked {
                S::contents(record, |held| self.oracle.synced(id, held));
            }
        });
    }

    #[inline(always)]
    pub(super) fn step(&mut self, id: NodeId, input: Input<S::Message>) {
        if self.run_node(id, input) {
            self.settle(id);
        }
    }

    /// Returns whether the node is still running.
    #[inline(always)]
    fn run_node(&mut self, id: NodeId, input: Input<S::Message>) -> bool {
        let host = &mut self.hosts[id.slot()];
        let Some(node) = &mut host.node else { return false };
        let local = host.clock.read(self.queue.now());
        guarded(|| node.step(input, local, &mut self.io))
            .map_err(|message| self.on_panic(id, message))
            .is_ok()
    }

    #[cold]
    fn on_panic(&mut self, id: NodeId, message: String) {
        self.io.effects.clear();
        self.pass_on_observations(id);
        self.oracle.panicked(id, message);
        self.die(id, Unsynced::Kept, self.world.raft.election_ms[1]);
    }

    /// Deals with what a step produced, and with any syncs that complete at once.
    fn settle(&mut self, id: NodeId) {
        self.digest.step(self.queue.now(), id);
        let (mut instant_syncs, mut rounds) = (0, 0);
        loop {
            if !self.io.observations.is_empty() {
                self.pass_on_observations(id);
            }
            let trap = self.hosts[id.slot()].trap.and_then(|trap| self.spring(trap));
            if !self.io.effects.is_empty() {
                instant_syncs += self.carry_out_effects(id);
            }
            if let Some(trap) = trap {
                return self.die(id, trap.unsynced, trap.down_ms);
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
    fn pass_on_observations(&mut self, id: NodeId) {
        let now = self.queue.now();
        for place in 0..self.io.observations.len() {
            let observation = &self.io.observations[place];
            self.digest.observation(observation);
            if let Observation::State { .. } | Observation::Truncated(_) = observation {
                self.observe_and_survey(id, *observation);
            } else if self.checked {
                self.oracle.observe(id, observation);
            }
            if let Some(watcher) = &mut self.watcher {
                watcher.note(now, Note::Observed(id, self.io.observations[place]), &self.oracle);
            }
        }
        self.io.observations.clear();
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
        // What `take` left there is empty, and owns no memory.
        std::mem::forget(std::mem::replace(&mut self.io.effects, effects));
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
    #[inline]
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
