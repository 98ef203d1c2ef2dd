//! The simulator: virtual time, a network, disks, clocks and clients around any [`Subject`].
//!
//! This is mechanism only; which faults happen is up to a [`FaultSource`]. A run is a pure
//! function of its [`Plan`] and its faults: time and probabilities are integers, and each link,
//! node and client has a random stream of its own.

pub(crate) mod bare;
mod clients;
mod clock;
mod disk;
mod effects;
mod event;
mod fault;
mod host;
mod network;
mod outcome;
mod panics;
mod queue;
mod situation;
mod units;
mod watch;
mod weather;
mod world;

pub(crate) use fault::{Fault, FaultKind, FaultSource, Faults, Unsynced};
pub(crate) use outcome::Outcome;
pub(crate) use situation::{Situation, Situations};
pub(crate) use units::{Chance, Milli};
pub(crate) use watch::{Note, Watcher};
pub(crate) use world::{MAX_MS, World};

use std::fmt::Debug;
use std::mem::take;

use self::clients::Client;
use self::event::Event;
use self::host::Host;
use self::network::Network;
use self::queue::Queue;
use crate::oracle::history::History;
use crate::oracle::liveness::{Debt, Ruling};
use crate::oracle::{CheckSet, Moment, Oracle};
use crate::subject::{
    ClientId, ConfigRule, Io, NodeId, NodeSet, Parcel, PerNode, Random, ReadPath, Subject, Time,
};

/// Everything but the faults that decides a run.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) world: &'a World,
    pub(crate) seed: u64,
    pub(crate) variant: Option<&'a str>,
    pub(crate) config_rule: ConfigRule,
    /// Which checks are reported. The run itself is the same with any, if there is one.
    pub(crate) checks: CheckSet,
    /// Ends the run early, without judging liveness.
    pub(crate) stop: Option<Time>,
}

struct Simulation<'a, 'w, S: Subject> {
    world: &'a World,
    seed: u64,
    variant: Option<&'a str>,
    source: &'a mut dyn FaultSource,
    watcher: Option<&'w mut dyn Watcher>,

    queue: Queue<Event>,
    network: Network,
    hosts: PerNode<Host<S>>,
    clients: Vec<Client>,
    io: Io<S>,

    faults: Faults,
    weather: weather::Weather,
    next_fault_end: Time,
    /// Messages waiting behind a partition that holds them.
    held: Vec<(NodeId, NodeId, Parcel)>,

    oracle: Oracle,
    /// False only in the benchmark, where the oracle sees little more than who leads.
    checked: bool,
    history: History,
    situations: Situations,
    events: u64,
    /// Violations that the watcher has been shown.
    shown: usize,
}

/// Simulates one run.
pub(crate) fn run<S: Subject>(
    plan: Plan<'_>,
    source: &mut dyn FaultSource,
    watcher: Option<&mut dyn Watcher>,
) -> Outcome {
    panics::silence_nodes();
    let Plan { world, seed, .. } = plan;
    let nodes = NodeSet::first(world.nodes as u8);
    let mut oracle = Oracle::new(
        nodes,
        NodeSet::first(world.members as u8),
        world.raft.heartbeat_ms,
        plan.config_rule,
        plan.checks,
    );
    source.interests().into_iter().for_each(|moment| oracle.moments.want(moment));
    oracle.moments.urgent = watcher.is_some();
    let mut simulation = Simulation::<S> {
        world,
        seed,
        variant: plan.variant,
        source,
        watcher,
        queue: Queue::new(Random::stream(seed, "ties", 0).word() as u32),
        network: Network::new(seed, world.nodes as u8, &world.network),
        hosts: PerNode::new(|id| Host::new(seed, id, world)),
        clients: (0..world.clients.count as u8).map(|id| Client::new(seed, id, world)).collect(),
        io: Io::new(),
        faults: Faults::default(),
        weather: weather::Weather::default(),
        next_fault_end: Time::NEVER,
        held: Vec::new(),
        oracle,
        checked: plan.checks != CheckSet::default(),
        history: History::default(),
        situations: Situations::default(),
        events: 0,
        shown: 0,
    };
    nodes.iter().for_each(|id| simulation.boot(id));
    (0..world.clients.count as u8).for_each(|id| simulation.set_client_timer(ClientId(id), 0));
    if world.healing.poll_ms > 0 && world.raft.reads != ReadPath::Log {
        simulation.queue.push(world.heal_time().0, 0, Event::Poll(1));
    }
    let decided = match plan.stop {
        Some(stop) => {
            simulation.run_until(stop);
            true
        }
        None => simulation.run_and_heal(),
    };
    simulation.conclude(decided)
}

impl<S: Subject> Simulation<'_, '_, S> {
    /// Runs to the end, and on while the cluster owes something. Returns false if undecided.
    fn run_and_heal(&mut self) -> bool {
        self.run_until(self.world.heal_time());
        let mut debt = Debt::new(&self.oracle, self.world.heal_time());
        self.run_until(Time(self.world.duration_ms));
        while !self.oracle.traffic.is_runaway() {
            let cut = self.oracle.nodes.filter(|node| !self.weather.blocked[node].is_empty());
            let reachable = self.oracle.nodes
                - self.weather.crashed
                - self.weather.paused
                - self.weather.mute
                - cut;
            match debt.review(&mut self.oracle, &self.history, reachable) {
                Ruling::Finished => break,
                Ruling::Undecided => return false,
                Ruling::Extend => {}
            }
            // Raft promises progress only when round trips are well within its timeouts.
            self.network.calm(&self.world.network);
            self.clients.iter_mut().for_each(|client| client.calm(self.world));
            self.run_until(self.queue.now() + self.world.window_ms());
        }
        true
    }

    fn run_until(&mut self, end: Time) {
        while self.queue.now() < end && !self.oracle.traffic.is_runaway() {
            if self.source.next_wake().min(self.next_fault_end) <= self.queue.now() {
                self.oracle.set_time(self.queue.now());
                self.update_weather();
                self.pass_on_news();
            }
            let limit = end.min(self.source.next_wake()).min(self.next_fault_end);
            while let Some(event) = self.queue.pop_before(limit) {
                self.events += 1;
                self.oracle.set_time(self.queue.now());
                self.handle(&event);
                if self.oracle.moments.urgent {
                    self.pass_on_news();
                    break;
                }
            }
        }
        self.oracle.set_time(self.queue.now());
    }

    /// Tells the fault source and the watcher what the oracles have just seen.
    fn pass_on_news(&mut self) {
        let now = self.queue.now();
        for (moment, node) in self.oracle.moments.fresh.drain(..) {
            self.source.notice(now, moment, node);
        }
        // A watcher follows every event.
        self.oracle.moments.urgent = self.watcher.is_some();
        if let Some(doom) = self.oracle.moments.doom.take() {
            self.source.notice_doom(now, doom);
        }
        if let Some(watcher) = &mut self.watcher {
            let violations = &self.oracle.findings.violations;
            for violation in &violations[std::mem::replace(&mut self.shown, violations.len())..] {
                watcher.note(now, Note::Violated(violation), &self.oracle);
            }
        }
    }

    #[inline(always)]
    fn tell<'n>(&mut self, note: impl FnOnce() -> Note<'n>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.note(self.queue.now(), note(), &self.oracle);
        }
    }

    #[inline(always)]
    fn tell_of(&mut self, parcel: Parcel, note: impl FnOnce(&dyn Debug) -> Note<'_>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.note(self.queue.now(), note(self.io.parcels.get(parcel)), &self.oracle);
        }
    }

    fn conclude(&mut self, decided: bool) -> Outcome {
        let decided =
            self.oracle.check_history(&self.history, self.world.clients.keys as u8) && decided;
        self.pass_on_news();
        for (situation, moment) in [
            (Situation::SnapshotTaken, Moment::Compacted),
            (Situation::SnapshotInstalled, Moment::Installed),
            (Situation::LogTruncated, Moment::Truncated),
            (Situation::ConfigChanged, Moment::ConfigCommitted),
        ] {
            self.situations.note(situation, self.oracle.moments.has_seen(moment));
        }
        let mut violations = take(&mut self.oracle.findings.violations);
        violations.sort_by_key(|violation| violation.at);
        Outcome {
            violations,
            undecided: !decided,
            digest: self.io.digest.0,
            events: self.events,
            messages: self.oracle.traffic.sent,
            entries: self.oracle.ledger.last_index().0,
            ended: self.queue.now(),
            history: take(&mut self.history),
            faults: take(&mut self.faults.all),
            situations: self.situations,
        }
    }
}
