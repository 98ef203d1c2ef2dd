//! The simulator: virtual time, a network, disks, clocks and clients around any subject.
//!
//! This is mechanism only; which faults happen is up to a [`FaultSource`]. A run is a pure
//! function of its [`Plan`] and its faults: time and probabilities are integers, and each link,
//! node and client has a random stream of its own.

mod assumptions;
pub(crate) mod bare;
mod clients;
mod clock;
mod disk;
mod effects;
mod event;
mod fault;
mod features;
mod healing;
mod host;
mod meetings;
mod network;
mod operator;
mod outcome;
mod queue;
mod situation;
mod stragglers;
mod units;
mod watch;
mod weather;
mod world;

pub(crate) use fault::{
    Fault, FaultKind, FaultSource, Faults, Lag, MAX_FAULTS, MAX_FAULTS_AT_ONCE, Straggle, Unsynced,
};
pub(crate) use outcome::Outcome;
pub(crate) use situation::{Situation, Situations};
pub(crate) use units::{Chance, Milli};
pub(crate) use watch::{Note, SeenEffect, Waker, Watcher};
pub(crate) use world::{MAX_MS, World};

use std::fmt::Debug;
use std::mem::take;

use self::clients::Client;
use self::event::{Event, Letter};
use self::host::Host;
use self::network::Network;
use self::operator::Errand;
use self::queue::Queue;
use self::stragglers::Stragglers;
use self::watch::UntimedWatcher;
use crate::cluster::{Cluster, PerNode};
use crate::driver::{Driver, Pulse};
use crate::oracle::debt::Handover;
use crate::oracle::history::History;
use crate::oracle::{CheckSet, Referee};
use crate::subject::{ClientId, ConfigRule, NodeSet, Parcel, Random, ReadPath, Time};

/// Everything but the faults that decides a run.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) world: &'a World,
    pub(crate) seed: u64,
    pub(crate) variant: Option<&'a str>,
    pub(crate) config_rule: ConfigRule,
    /// Which checks are reported.
    pub(crate) checks: CheckSet,
    /// Ends the run early, without judging liveness.
    pub(crate) stop: Option<Time>,
    /// Ends the run at its first violation, or as soon as the healed cluster has recovered.
    pub(crate) hasty: bool,
}

impl Plan<'_> {
    /// Names the run in an error.
    pub(crate) fn occasion(&self) -> String {
        let bug = self.variant.unwrap_or("none");
        format!("on seed {} in {} with --bug {bug}", self.seed, self.world.name)
    }
}

struct Simulation<'a, 'w, D: Driver> {
    world: &'a World,
    seed: u64,
    variant: Option<&'a str>,
    source: &'a mut dyn FaultSource,
    watcher: Option<&'w mut dyn Watcher>,

    queue: Queue<Event>,
    network: Network,
    hosts: PerNode<Host<D>>,
    clients: Vec<Client>,
    driver: D,

    faults: Faults,
    weather: weather::Weather,
    next_fault_end: Time,
    /// Messages waiting behind a partition that holds them.
    held: Vec<Letter>,
    stragglers: Stragglers,
    /// The change that the operator asks for after healing.
    errand: Option<Errand>,
    handover: Option<Handover>,
    pulse: &'a Pulse,
    /// The step under way is a timer's.
    timer_rang: bool,

    referee: Referee,
    /// False only in the benchmark, where the referee sees little more than who leads.
    checked: bool,
    history: History,
    situations: Situations,
    recent: meetings::Recent,
    events: u64,
    /// Violations that the watcher has been shown.
    shown: usize,
}

/// Simulates one run.
pub(crate) fn run<D: Driver>(
    driver: D,
    plan: Plan<'_>,
    source: &mut dyn FaultSource,
    watcher: Option<&mut dyn Watcher>,
) -> Outcome {
    let Plan { world, seed, .. } = plan;
    let nodes = NodeSet::first(world.nodes as u8);
    let members = NodeSet::first(world.members as u8);
    let mut cluster = Cluster::new(nodes, members, world.raft, plan.config_rule);
    cluster.moments.wanted = source.interests();
    let pulse = &Pulse::begin(plan.occasion(), driver.last_words());
    let mut watcher = watcher.map(|watcher| UntimedWatcher { watcher, pulse });
    let mut simulation = Simulation {
        world,
        seed,
        variant: plan.variant,
        source,
        watcher: watcher.as_mut().map(|watcher| watcher as &mut dyn Watcher),
        queue: Queue::new(Random::stream(seed, "ties", 0).word() as u32),
        network: Network::new(seed, world.nodes as u8, &world.network),
        hosts: PerNode::new(|id| Host::new(seed, id, world)),
        clients: (0..world.clients.count as u8).map(|id| Client::new(seed, id, world)).collect(),
        driver,
        faults: Faults::default(),
        weather: weather::Weather::default(),
        next_fault_end: Time::NEVER,
        held: Vec::new(),
        stragglers: Stragglers::new(seed),
        errand: None,
        handover: None,
        timer_rang: false,
        pulse,
        referee: Referee::new(cluster, plan.checks),
        checked: !plan.checks.is_empty(),
        history: History::default(),
        situations: Situations::default(),
        recent: meetings::Recent::default(),
        events: 0,
        shown: 0,
    };
    simulation.referee.findings.halts = plan.hasty;
    nodes.iter().for_each(|id| simulation.boot(id));
    (0..world.clients.count as u8).for_each(|id| simulation.set_client_timer(ClientId(id), 0));
    if world.healing.poll_ms > 0 && world.raft.reads != ReadPath::Log {
        simulation.queue.push(world.heal_time().0, 0, Event::Poll(1));
    }
    match plan.stop {
        Some(stop) => {
            simulation.run_until(stop.min(world.heal_time()));
            if stop > world.heal_time() {
                simulation.heal();
                simulation.run_until(stop);
            }
        }
        None => simulation.run_and_heal(),
    }
    simulation.conclude()
}

impl<D: Driver> Simulation<'_, '_, D> {
    fn run_until(&mut self, end: Time) {
        while self.queue.now() < end && !self.referee.findings.runaway {
            if self.source.next_wake().min(self.next_fault_end) <= self.queue.now() {
                self.referee.cluster.now = self.queue.now();
                self.update_weather();
                self.referee.findings.runaway |= self.faults.overflowed;
                self.pass_on_news();
            }
            let limit = end.min(self.source.next_wake()).min(self.next_fault_end);
            while let Some(event) = self.queue.pop_before(limit) {
                debug_assert!(self.referee.cluster.now <= self.queue.now(), "time runs backwards");
                self.events += 1;
                if self.events.is_multiple_of(256) {
                    self.pulse.beat();
                }
                self.referee.cluster.now = self.queue.now();
                self.handle(&event);
                if self.has_news() {
                    self.tell_cause(&event);
                    // The fault source may now want to wake sooner.
                    self.pass_on_news();
                    break;
                }
            }
        }
        self.referee.cluster.now = self.queue.now();
    }

    fn has_news(&self) -> bool {
        let Referee { cluster, findings, .. } = &self.referee;
        !cluster.moments.fresh.is_empty()
            || findings.doom.is_some()
            || findings.runaway
            || self.watcher.is_some()
    }

    /// Tells the fault source and the watcher what the referee has just seen.
    fn pass_on_news(&mut self) {
        let (now, Referee { cluster, findings, .. }) = (self.queue.now(), &mut self.referee);
        for (moment, node) in cluster.moments.fresh.drain(..) {
            self.source.notice(now, moment, node);
        }
        if let Some(doom) = findings.doom.take() {
            self.source.notice_doom(now, doom);
        }
        if let Some(watcher) = &mut self.watcher {
            for violation in &findings.violations[self.shown..] {
                watcher.note(now, Note::Violated(violation), cluster);
            }
            self.shown = findings.violations.len();
            watcher.note(now, Note::Settled, cluster);
        }
    }

    fn tell<'n>(&mut self, note: impl FnOnce() -> Note<'n>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.note(self.queue.now(), note(), &self.referee.cluster);
        }
    }

    fn tell_of(&mut self, parcel: Parcel, note: impl FnOnce(&dyn Debug) -> Note<'_>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.note(
                self.queue.now(),
                note(self.driver.output().parcels.get(parcel)),
                &self.referee.cluster,
            );
        }
    }

    fn conclude(&mut self) -> Outcome {
        if self.referee.findings.runaway && self.referee.findings.violations.is_empty() {
            self.referee.findings.undecided = self.referee.findings.enabled;
        }
        self.pulse.excusing(|| self.referee.end_run(&self.history));
        self.pass_on_news();
        let Referee { cluster, findings, .. } = &mut self.referee;
        self.situations.survey_moments(cluster.moments.seen);
        findings.violations.sort_by_key(|violation| violation.at);
        Outcome {
            violations: take(&mut findings.violations),
            undecided: findings.undecided,
            exercised: findings.exercised & findings.enabled,
            misreport: findings.misreport.take(),
            too_many_faults: self.faults.overflowed,
            digest: self.driver.output().digest.0,
            events: self.events,
            messages: cluster.messages,
            entries: cluster.ledger.last_index().0,
            ended: self.queue.now(),
            history: take(&mut self.history),
            faults: take(&mut self.faults.all),
            situations: self.situations,
        }
    }
}
