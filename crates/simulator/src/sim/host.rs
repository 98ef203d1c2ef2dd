//! The simulated machine on which a node runs: its clock, disk and timer, and the code that starts,
//! steps and stops the node.

use contract::harness::{Effect, Handle};
use contract::subject::{Input, NodeId, NodeSet, Random, Role, Setup, Slot, StorageErrors, Time};

use super::clock::Clock;
use super::disk::Disk;
use super::fault::Unsynced;
use super::in_order::Unfinished;
use super::log::{Logged, Prompt};
use super::meetings::Disruption;
use super::queue::Queue;
use super::world::World;
use super::{Event, Simulation, Situation};
use crate::cluster::Moment;
use crate::driver::{BootFailure, Panic};

pub(super) struct Host {
    pub(super) is_running: bool,
    /// The time on the node's own clock at which it wants its timer to fire.
    deadline: Time,
    pub(super) clock: Clock,
    pub(super) disk: Disk,
    pub(super) random: Random,
    /// How many times the node has started. It is used to ignore syncs that began before a restart.
    pub(super) life: u32,
    /// The time on the node's own clock for which a timer event is queued, or `Time::NEVER`.
    alarm: Time,
    /// The time at which the last of the syncs in progress will complete.
    pub(super) disk_busy_until: Time,
    /// The events that arrived while the node was paused, or blocked on a sync.
    pub(super) inbox: Vec<Event>,
    pub(super) unfinished: Unfinished,
    pub(super) trap: Option<Trap>,
    /// The earliest time at which the node may start again, after it has stopped by itself, as on a
    /// panic or a write error.
    pub(super) restart_at: Time,
    pub(super) wiped_at: Option<Time>,
    /// Whether the node has been told of a storage error since it last started.
    pub(super) has_had_errors: bool,
}

/// A pending crash, which happens in the node's next step that writes to disk, if that step comes
/// before `until`.
#[derive(Clone, Copy)]
pub(super) struct Trap {
    /// How many of the step's effects are carried out before the crash. `None` stands for a write
    /// error, which stops the node just after the step's first write.
    pub(super) after_effects: Option<u8>,
    pub(super) unsynced: Unsynced,
    pub(super) down_ms: u32,
    pub(super) until: Time,
}

impl Host {
    pub(super) fn new(seed: u64, id: NodeId, world: &World) -> Self {
        let mut random = Random::stream(seed, "host", id.0.into());
        let clock = Clock::new(&mut random, &world.clocks);
        Self {
            is_running: false,
            deadline: Time::NEVER,
            clock,
            disk: Disk::new(if u32::from(id.0) < world.nodes { 64 } else { 0 }),
            random,
            life: 0,
            alarm: Time::NEVER,
            disk_busy_until: Time(0),
            inbox: Vec::new(),
            unfinished: Unfinished::default(),
            trap: None,
            restart_at: Time(0),
            wiped_at: None,
            has_had_errors: false,
        }
    }

    pub(super) fn stall_disk(&mut self, until: Time) {
        self.disk_busy_until = self.disk_busy_until.max(until);
    }

    /// Queues the event that completes a sync. The sync takes a time drawn from `usual_ms`, or
    /// `slowed_ms` if that is longer, and never completes before an earlier sync.
    pub(super) fn await_sync(
        &mut self,
        id: NodeId,
        usual_ms: [u32; 2],
        slowed_ms: u32,
        queue: &mut Queue<Event>,
    ) {
        let takes_ms = slowed_ms.max(self.random.between(usual_ms)).max(1);
        self.disk_busy_until = self.disk_busy_until.max(queue.now() + takes_ms);
        queue.push(
            self.disk_busy_until.since(queue.now()),
            node_lane(id),
            Event::Synced(id, self.life),
        );
    }
}

fn node_lane(id: NodeId) -> u32 {
    256 + u32::from(id.0)
}

impl Simulation<'_> {
    pub(super) fn boot(&mut self, id: NodeId) {
        let now = self.queue.now();
        let electing = self.is_electing();
        let host = &mut self.hosts[id];
        debug_assert!(!host.is_running, "{id} starts while it runs");
        host.life += 1;
        let start = u64::from(host.life) << 8 | u64::from(id.0);
        let mut raft = self.world.raft;
        if self.world.disk.uneven_snapshots {
            let every = raft.snapshot_every;
            raft.snapshot_every = Random::stream(self.seed, "snapshots", start)
                .between([every.div_ceil(2), every.saturating_mul(3)]);
        }
        self.referee.cluster.conditions.snapshot_every[id] = raft.snapshot_every;
        let seed = Random::seed_of(self.seed, "node", start);
        let members = NodeSet::first(self.world.members as u8);
        let mut setup = Setup::new(id, members, raft, seed, &self.world.options);
        setup.storage_errors = self.in_force.storage_errors[id];
        host.has_had_errors = !setup.storage_errors.is_empty();
        let slots = host.disk.slots();
        self.situations.note(Situation::RestartDuringElection, electing);
        self.situations.note(
            Situation::TornRecordRecovered,
            slots.iter().any(|slot| matches!(slot, Slot::Torn)),
        );
        self.situations
            .note(Situation::HoleRecovered, slots.iter().any(|slot| matches!(slot, Slot::Lost)));
        match self.driver.boot(setup, slots, host.clock.read(now), &mut self.output) {
            Ok(deadline) => {
                (host.is_running, host.deadline) = (true, deadline);
                if host.life > 1 {
                    self.referee.cluster.moments.note(Moment::Restarted, id);
                }
                self.referee.cluster.stored[id].is_uncertain |=
                    self.output.effects.iter().any(|effect| matches!(effect, Effect::Write(_)));
                self.referee.begin_boot(id);
                self.log(|| Logged::Prompted(id, Prompt::Start));
                let syncs = self.output.effects.iter().any(|effect| matches!(effect, Effect::Sync));
                // Do this even if the node reported nothing, so that the checks can see whether it
                // has forgotten a term, a vote or an entry that it told other nodes of.
                self.pass_on_recovery(id);
                if syncs {
                    self.referee.synced_at_start(id);
                }
                let instant_syncs = self.take_output(id);
                self.settle(id, instant_syncs);
            }
            Err(BootFailure::Refused(reason)) => self.refuse_start(id, reason.into()),
            Err(BootFailure::Panicked(Panic(message))) if self.stops_on_purpose(id, &message) => {
                self.refuse_start(id, message)
            }
            Err(BootFailure::Panicked(Panic(message))) => {
                self.give_up_on(id);
                self.report_panic(id, &message);
            }
        }
    }

    fn refuse_start(&mut self, id: NodeId, reason: Box<str>) {
        self.give_up_on(id);
        if self.stops_on_purpose(id, &reason) {
            self.die(id, Unsynced::Kept, self.world.raft.election_ms[1]);
        }
        self.log(|| Logged::Prompted(id, Prompt::FailedStart(reason)));
    }

    /// Whether a panic or a refusal with this message is a node's answer to a storage error. An error
    /// of another node, or from before a restart, is no reason to stop.
    fn stops_on_purpose(&self, id: NodeId, message: &str) -> bool {
        self.hosts[id].has_had_errors
            && message.contains(StorageErrors::MESSAGE)
            && !self.progress.has_lost_subject()
    }

    /// Keeps a node that failed to start from being restarted. It would find the same disk, and
    /// fail again.
    fn give_up_on(&mut self, id: NodeId) {
        self.hosts[id].restart_at = Time::NEVER;
        self.keep_effects(0);
        self.output.observations.clear();
        self.pass_on_broken_rule(id);
    }

    pub(super) fn kill(&mut self, id: NodeId, unsynced: Unsynced) {
        if !self.hosts[id].is_running {
            return;
        }
        let electing = self.is_electing();
        self.note_disruption(Disruption::Crash);
        self.driver.stop(id);
        self.abandon_step(id);
        self.break_connections_to(id);
        self.flush_if_only_processes_crash(id);
        let host = &mut self.hosts[id];
        host.is_running = false;
        self.referee.cluster.stored[id].is_uncertain |= host.disk.has_unsynced();
        self.situations
            .note(Situation::UnsyncedWriteLost, host.disk.crash(unsynced, &mut host.random));
        self.situations.note(Situation::LeaderCrashed, self.referee.cluster.leaders.contains(id));
        self.situations.note(Situation::CrashDuringElection, electing);
        (host.deadline, host.alarm) = (Time::NEVER, Time::NEVER);
        (host.disk_busy_until, host.trap) = (Time(0), None);
        std::mem::take(&mut host.inbox).iter().for_each(|event| self.discard(event));
        self.referee.cluster.stopped(id);
        self.log(|| Logged::Prompted(id, Prompt::Stop));
    }

    /// Erases a removed server's disk and restarts the server, if that cannot break Raft's safety.
    pub(super) fn wipe(&mut self, id: NodeId) {
        if self.referee.cluster.may_wipe(id) {
            self.kill(id, Unsynced::Lost);
            self.erase(id, 0);
            self.start_if_allowed(id);
        }
    }

    /// Erases a stopped node's disk, except for this percentage of its records, the oldest ones.
    pub(super) fn erase(&mut self, id: NodeId, kept_percent: u8) {
        let host = &mut self.hosts[id];
        let slots = host.disk.slots();
        let (kept, lost) = slots.split_at(slots.len() * usize::from(kept_percent.min(100)) / 100);
        self.driver.discard_records(lost);
        host.disk = Disk::holding(kept);
        (host.restart_at, host.wiped_at) = (Time(0), Some(self.queue.now()));
        self.referee.wiped(id);
        self.situations.recent.wipe = Some(self.queue.now());
        self.log(|| Logged::Prompted(id, Prompt::Wipe));
    }

    /// Stops a node, damages one of its synced records, and restarts it. Nothing happens if some
    /// disk is already corrupted, or if the other nodes could not form a quorum without this node.
    pub(super) fn corrupt(&mut self, id: NodeId, record: u32) {
        let cluster = &self.referee.cluster;
        let count = self.hosts[id].disk.vouched_for().len();
        // Skip nodes whose steps are split at syncs and writes (see `in_order.rs`). Such a node
        // hears of a sync later than its disk completes it, so it may not know that a record was
        // synced.
        if count > 0
            && self.output.interleaving.is_none()
            && cluster.corrupted.is_empty()
            && cluster.is_viable(cluster.nodes.without(id))
        {
            self.kill(id, Unsynced::Lost);
            let slot = &mut self.hosts[id].disk.vouched_for()[record as usize % count];
            self.driver.discard_records(&[std::mem::replace(slot, Slot::Torn)]);
            self.referee.cluster.corrupted = NodeSet::only(id);
            self.situations.note(Situation::RecordCorrupted, true);
            self.start_if_allowed(id);
        }
    }

    /// Stops a node that has failed by itself, and schedules its restart after `down_ms`, as a
    /// process supervisor would.
    pub(super) fn die(&mut self, id: NodeId, unsynced: Unsynced, down_ms: u32) {
        self.kill(id, unsynced);
        self.hosts[id].restart_at = self.queue.now() + down_ms;
        self.queue.push(down_ms, node_lane(id), Event::Restart(id));
    }

    fn is_electing(&self) -> bool {
        self.referee
            .cluster
            .nodes
            .iter()
            .any(|node| self.referee.cluster.replica(node).role == Role::Candidate)
    }

    /// Handles a timer event, and returns whether the node's deadline has passed. An event that a
    /// newer one has replaced is ignored. If the node has since moved its deadline later, a new
    /// event is queued for that deadline.
    pub(super) fn on_alarm(&mut self, id: NodeId, alarm: Time) -> bool {
        let host = &mut self.hosts[id];
        if !host.is_running || alarm != host.alarm {
            return false;
        }
        host.alarm = Time::NEVER;
        let due = host.deadline <= host.clock.read(self.queue.now());
        if !due {
            self.set_alarm(id);
        }
        due
    }

    /// Makes sure that a timer event is queued for the node's deadline or earlier. Followers move
    /// their deadline later with every heartbeat, so it is cheaper to keep an event that is too
    /// early, and to queue the next when it fires.
    #[inline(always)]
    pub(super) fn set_alarm(&mut self, id: NodeId) {
        let host = &mut self.hosts[id];
        let deadline = host.deadline;
        if deadline < host.alarm {
            host.alarm = deadline;
            let delay = host.clock.when(deadline).since(self.queue.now()).max(1);
            self.queue.push(delay, node_lane(id), Event::Timer(id, deadline));
        }
    }

    #[inline(always)]
    pub(super) fn finish_sync(&mut self, id: NodeId) {
        let stored = &mut self.referee.cluster.stored[id];
        self.hosts[id].disk.finish_sync(stored, |deleted| self.driver.discard_records(deleted));
    }

    /// Steps the node with one input, and leaves the result in `self.output`. Returns `false` if
    /// the node panicked.
    pub(super) fn run_node(&mut self, id: NodeId, input: Input<Handle>) -> bool {
        let host = &mut self.hosts[id];
        debug_assert!(host.is_running);
        match self.driver.step(id, input, host.clock.read(self.queue.now()), &mut self.output) {
            Ok(deadline) => {
                host.deadline = deadline;
                true
            }
            Err(panic) => {
                self.on_panic(id, panic);
                false
            }
        }
    }

    #[cold]
    fn on_panic(&mut self, id: NodeId, Panic(message): Panic) {
        self.keep_effects(0);
        // If steps are split at syncs and writes, the observations may depend on writes that were
        // just discarded, so they are discarded too.
        if self.output.interleaving.is_some() {
            self.output.observations.clear();
        }
        self.pass_on_observations(id);
        self.pass_on_broken_rule(id);
        if !self.stops_on_purpose(id, &message) {
            self.report_panic(id, &message);
        }
        self.die(id, Unsynced::Kept, self.world.raft.election_ms[1]);
    }

    fn report_panic(&mut self, id: NodeId, message: &str) {
        self.referee.panicked(id, message);
        self.referee.findings.runaway |= self.progress.has_lost_subject();
    }
}
