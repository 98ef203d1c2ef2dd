//! Records one run, in order to explain it to a person.
//!
//! A [`Record`] simulates a scenario (a cluster, a seed and a list of faults) once, and keeps a log
//! of every event. This event log is not a Raft log. The submodules derive their views from it: a
//! timeline, a list of the notable events (the story), a list of steps and a trace.

pub mod comparison;
mod conflict;
mod elections;
pub mod evidence;
mod grid;
mod half_votes;
mod history;
pub mod lanes;
mod panic;
mod places;
pub mod repeats;
mod stall;
mod states;
pub mod steps;
pub mod story;
mod timeline;
pub mod trace;
mod values;
mod wording;

use contract::subject::{ConfigRule, Index, NodeId, Observation, Time};
use simulator::cluster::Cluster;
use simulator::oracle::{Check, Violation};
use simulator::sim::Outcome;
use simulator::sim::log::{Log, Logged};

use self::places::Places;
use self::values::Values;
use self::wording::Wording;
use crate::run::{Harness, Repro, Scenario};

pub struct Record {
    /// The name of the planted bug that was switched on, or `None` for the correct Raft.
    pub variant: Option<String>,
    pub scenario: Scenario,
    pub outcome: Outcome,
    pub log: Log,
    /// The violation to explain. A run may fail several checks, but only one is explained at a
    /// time.
    pub focus: Option<Violation>,
    /// Each time at which the cluster's highest committed index rose, with the new index.
    pub commits: Vec<(Time, Index)>,
    /// An explanation, if the nodes' reports contradict each other. That suggests a mistake in the
    /// adapter (the code that connects the Raft to the harness) rather than in the Raft.
    pub suspicion: Option<String>,
    values: Values,
    places: Places,
    wording: Wording,
    config_rule: ConfigRule,
}

impl Record {
    /// Runs `scenario`, with the planted bug named `variant` if there is one, and records every
    /// event. If the run fails `check`, that violation becomes the one that the record explains.
    pub fn new(
        harness: &Harness,
        variant: Option<&str>,
        scenario: Scenario,
        check: Option<Check>,
    ) -> Self {
        let mut log = Log::default();
        let outcome = scenario.run(harness, variant, Some(&mut log));
        let mut record = Self {
            variant: variant.map(str::to_owned),
            focus: check.and_then(|check| outcome.violation(check).cloned()),
            suspicion: outcome.misreport.as_ref().map(|it| harness.explain(it)),
            scenario,
            outcome,
            places: Places::in_log(&log),
            wording: Wording::of(&log),
            log,
            commits: Vec::new(),
            values: Values::default(),
            config_rule: harness.about.config_rule,
        };
        let (mut commits, mut values) = (Vec::new(), Values::default());
        record.replay(|_, _, observation, cluster| {
            let committed = cluster.ledger.last_index();
            if commits.last().map_or(Index(0), |&(_, index)| index) < committed {
                commits.push((cluster.now, committed));
            }
            if let Some(&Observation::Applied { entry, executed: Some(answer), .. }) = observation {
                values.learn(entry.payload, answer);
            }
        });
        (record.commits, record.values) = (commits, values);
        record
    }

    /// Records the witness (the stored failing run) of the bug `name`. Returns `None` if this build
    /// lacks the bug, or if the bug has no witness that still fails.
    pub fn of_witness(harness: &Harness, name: &str) -> Option<Self> {
        let variant = harness.describe(name).filter(|variant| variant.built)?;
        let repro = Repro::parse(harness, variant.witness.as_ref()?).ok()?;
        let record =
            Self::new(harness, Some(name), repro.scenario, Some(repro.violation.invariant));
        record.focus.is_some().then_some(record)
    }

    /// Replays the event log. After each event, `visit` gets the event's index, the event and the
    /// state of the cluster. If the event holds observations (state changes that a node reported),
    /// `visit` is first called once for each of them.
    pub fn replay(&self, mut visit: impl FnMut(usize, &Logged, Option<&Observation>, &Cluster)) {
        let cluster = self.scenario.world.cluster(self.config_rule);
        self.log.replay(cluster, &mut |place, observation, cluster| {
            visit(place, &self.log.events[place].1, observation, cluster)
        });
    }

    /// Returns a repro (a file that replays this run), or `None` if there is no violation to
    /// explain.
    pub fn repro(&self, harness: &Harness) -> Option<Repro> {
        let (variant, focus) = (self.variant.as_deref(), self.focus.as_ref()?);
        Some(Repro::new(harness, variant, self.scenario.clone(), focus, self.outcome.digest))
    }

    /// The candidate for which `node` has voted in its current term, if any.
    pub fn vote_of(&self, node: NodeId, cluster: &Cluster) -> Option<NodeId> {
        let replica = cluster.replica(node);
        self.wording.half_votes.real(node, replica.term, replica.vote)
    }

    /// The highest index that was committed before `time`.
    pub fn committed_before(&self, time: Time) -> Index {
        let earlier = &self.commits[..self.commits.partition_point(|&(at, _)| at < time)];
        earlier.last().map_or(Index(0), |&(_, index)| index)
    }

    /// Returns the index of the Raft log entry that the violation is about, if it is about an
    /// entry.
    pub fn at_issue(&self) -> Option<Index> {
        self.focus.as_ref()?.breach.index()
    }
}
