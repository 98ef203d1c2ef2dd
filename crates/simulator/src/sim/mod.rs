//! The simulator: virtual time, a network, disks, clocks and clients, around any Raft
//! implementation. Start reading at [`run`].
//!
//! This module carries out faults, but a [`FaultSource`] chooses them. A run is a pure function of
//! its [`Plan`] and its faults. To keep it so, times and probabilities are integers, and each link,
//! node and client has its own stream of random numbers.

mod assumptions;
pub mod bare;
pub mod built_in;
mod clients;
mod clock;
mod connections;
mod disk;
mod effects;
mod event;
mod extra_clients;
mod fault;
mod features;
mod groups;
mod healing;
mod host;
mod in_force;
mod in_order;
pub mod log;
mod lost_disk;
mod meetings;
mod network;
mod operator;
mod outcome;
mod queue;
mod situation;
mod stragglers;
#[cfg(test)]
mod tests;
mod units;
mod world;

pub(crate) use fault::Lag;
pub use fault::{
    Fault, FaultKind, FaultSource, Faults, MAX_FAULTS, MAX_FAULTS_AT_ONCE, Straggle, Unsynced,
};
pub use groups::{FaultGroup, FaultGroups};
pub use outcome::Outcome;
pub use situation::Situation;
pub(crate) use situation::Situations;
pub use units::Chance;
pub(crate) use units::Milli;
pub use world::{MAX_MS, World};

use std::mem::take;

use contract::harness::Output;
use contract::subject::{Assumption, ConfigRule, Level, NodeSet, Random, ReadPath, Time};

use self::clients::Clients;
use self::connections::Connections;
use self::event::Event;
use self::extra_clients::ExtraClients;
use self::host::Host;
use self::in_force::InForce;
use self::log::Log;
use self::network::Network;
use self::operator::Operator;
use self::queue::Queue;
use self::stragglers::Stragglers;
use crate::cluster::{Cluster, PerNode};
use crate::driver::{Driver, Progress};
use crate::oracle::{Check, CheckSet, Referee};

/// The settings of one run. Together with the faults, they determine everything that happens.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub world: &'a World,
    pub seed: u64,

    pub config_rule: ConfigRule,
    pub level: Level,
    /// Whether a node is told when its ordered connection to a peer breaks.
    pub hears_breaks: bool,
    /// Whether the Raft is known to obey the option `stickiness`.
    pub obeys_stickiness: bool,
    /// The checks whose violations are reported.
    pub checks: CheckSet,
    /// If set, the run ends at this time, and liveness is not checked.
    pub stop: Option<Time>,
    /// Whether to end the run as soon as the cluster has recovered after its faults have ended.
    pub hasty: bool,
    /// Whether to end the run at its first violation.
    pub halts: bool,
}

/// What the clients and the operator, who stand outside the cluster, can see and do.
struct Outside<'a> {
    world: &'a World,
    cluster: &'a Cluster,
    queue: &'a mut Queue<Event>,
    situations: &'a mut Situations,
}

/// The whole state of one run. The network, the clients, the operator and the other parts each keep
/// their own state, in their own file. The methods of this type pass events between them.
struct Simulation<'a> {
    world: &'a World,
    seed: u64,

    source: &'a mut dyn FaultSource,
    log: Option<&'a mut Log>,

    queue: Queue<Event>,
    network: Network,
    /// The connections between nodes. Present only if the Raft assumes that messages arrive in
    /// order.
    connections: Option<Box<Connections>>,
    hosts: PerNode<Host>,
    clients: Clients,
    extra_clients: ExtraClients,
    driver: &'a mut dyn Driver,
    /// The observations and effects of the node that was last started or stepped.
    output: Box<Output>,
    faults: Faults,
    in_force: InForce,
    /// The nodes that can do nothing until a sync completes, in a Raft whose syncs block.
    blocked_on_sync: NodeSet,
    stragglers: Stragglers<'a>,
    operator: Operator,
    progress: &'a Progress,

    /// Keeps the record of the cluster's state, and runs the checks against it.
    referee: Referee,
    situations: Situations,
    events: u64,
}

/// Simulates one run of the nodes in `driver`, with faults from `source`. If `log` is given, every
/// event is recorded in it.
pub fn run(
    driver: &mut dyn Driver,
    plan: Plan<'_>,
    source: &mut dyn FaultSource,
    progress: &Progress,
    log: Option<&mut Log>,
) -> Outcome {
    let Plan { world, seed, .. } = plan;
    let mut cluster = world.cluster(plan.config_rule);
    let nodes = cluster.nodes;
    (cluster.moments.wanted, cluster.level) = (source.interests(), plan.level);
    cluster.obeys_stickiness = plan.obeys_stickiness;
    let is_in_order =
        world.assumes(Assumption::BlockingSync) || world.assumes(Assumption::ProcessCrashes);

    let mut simulation = Simulation {
        world,
        seed,

        source,
        log,
        queue: Queue::new(Random::stream(seed, "ties", 0).word() as u32),
        network: Network::new(seed, world.nodes as u8, &world.network),
        connections: world
            .assumes(Assumption::OrderedLinks)
            .then(|| Connections::new(plan.hears_breaks).into()),
        hosts: PerNode::new(|id| Host::new(seed, id, world)),
        clients: Clients::new(seed, world),
        extra_clients: ExtraClients::default(),
        driver,
        output: Box::new(Output { interleaving: is_in_order.then(Vec::new), ..Output::default() }),
        faults: Faults { left_out: world.left_out, ..Faults::default() },
        in_force: InForce::default(),
        blocked_on_sync: NodeSet::EMPTY,

        stragglers: Stragglers::new(seed, world),
        operator: Operator::new(seed),

        progress,
        referee: Referee::new(cluster, plan.checks),

        situations: Situations::default(),

        events: 0,
    };
    simulation.referee.findings.halts = plan.halts;
    nodes.iter().for_each(|id| simulation.boot(id));
    simulation.clients.start(&mut simulation.queue);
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
        None => {
            simulation.run_and_heal(plan.hasty);
            simulation.lose_a_disk();
        }
    }
    simulation.conclude()
}

impl Simulation<'_> {
    fn run_until(&mut self, end: Time) {
        while self.queue.now() < end && !self.referee.findings.runaway {
            if self.source.next_wake().min(self.faults.next_end()) <= self.queue.now() {
                self.referee.cluster.now = self.queue.now();
                self.update_faults();
                self.referee.findings.runaway |= self.faults.overflowed;
                self.pass_on_news();
            }
            let limit = end.min(self.source.next_wake()).min(self.faults.next_end());
            while let Some(event) = self.queue.pop_before(limit) {
                debug_assert!(self.referee.cluster.now <= self.queue.now(), "time runs backwards");
                self.events += 1;
                if self.events.is_multiple_of(256) {
                    self.progress.advance();
                    self.referee.findings.runaway |= self.progress.is_abandoned();
                }
                self.referee.cluster.now = self.queue.now();
                self.handle(&event);
                if self.has_news() {
                    // After this news the fault source may want to wake earlier, so leave the inner
                    // loop to compute `limit` again.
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
            || findings.hazard.is_some()
            || findings.runaway
            || self.log.is_some()
    }

    /// Tells the fault source of new cluster events and of any hazard (a state from which faults
    /// could cause damage), and logs new violations.
    fn pass_on_news(&mut self) {
        let (now, Referee { cluster, findings, .. }) = (self.queue.now(), &mut self.referee);
        for (moment, node) in cluster.moments.fresh.drain(..) {
            self.source.notice(now, moment, node);
        }
        if let Some(hazard) = findings.hazard.take() {
            self.source.notice_hazard(now, hazard);
        }
        self.log_violations();
    }

    fn conclude(&mut self) -> Outcome {
        self.progress.finish();
        if self.referee.findings.runaway && self.referee.findings.violations.is_empty() {
            self.referee.findings.undecided = self.referee.findings.enabled;
        }
        let is_abandoned = self.progress.is_abandoned() && self.referee.findings.runaway;
        let disks = self.referee.cluster.nodes.iter().map(|id| self.hosts[id].disk.is_blank());
        self.referee.cluster.has_only_blank_records = disks.flatten().min() == Some(true);
        self.output.slip.take().into_iter().for_each(|slip| self.referee.slipped(slip));
        self.referee.end_run(&self.clients.history);
        self.pass_on_news();
        self.situations.survey_moments(self.referee.cluster.moments.seen);
        let features = self.features_used();
        let Referee { cluster, findings, .. } = &mut self.referee;

        if is_abandoned {
            (findings.violations, findings.misreport) = Default::default();
            findings.undecided = findings.enabled;
        }
        let is_suspended = |check: &Check| {
            check.needs_configuration() && cluster.has_lost_track_of_configurations()
        };
        findings.violations.sort_by_key(|violation| violation.at);
        Outcome {
            violations: take(&mut findings.violations),
            undecided: findings.undecided,
            exercised: findings.exercised,
            judged: findings.exercised & findings.enabled,
            unreported: findings.fired - findings.enabled,
            suspended: findings.enabled.iter().filter(is_suspended).collect(),
            features,
            misreport: findings.misreport.take(),
            too_many_faults: self.faults.overflowed,
            is_abandoned,
            digest: self.output.digest.0,
            events: self.events,
            messages: cluster.messages,
            entries: cluster.ledger.last_index().0,
            ended: self.queue.now(),
            history: take(&mut self.clients.history),
            faults: take(&mut self.faults.all),
            situations: self.situations,
        }
    }
}
