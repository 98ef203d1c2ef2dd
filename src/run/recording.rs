//! A recording of one run: what timelines, stories and pages are drawn from.

use super::story::Story;
use super::values::Values;
use super::{Harness, Repro, Scenario};
use crate::cluster::{Cluster, Replica, Roster};
use crate::oracle::{Check, Violation};
use crate::sim::{Note, Outcome, Watcher};
use crate::subject::{Index, NodeId, Observation, Role, Term, Time};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Status {
    pub(crate) up: bool,
    pub(crate) role: Role,
    pub(crate) term: Term,
    pub(crate) member: bool,
    pub(crate) learner: bool,
    /// The latest configuration in its log.
    pub(crate) roster: Roster,
}

#[derive(Default)]
pub(crate) struct Tape {
    /// The violation to explain.
    pub(crate) focus: Option<Violation>,
    /// For each node, each change of status.
    pub(crate) statuses: Vec<Vec<(Time, Status)>>,
    pub(crate) commits: Vec<(Time, Index)>,
    pub(crate) story: Story,
    /// The nodes as they were at the violation, and whether each was running.
    pub(crate) replicas: Vec<(Replica, bool)>,
    pub(crate) values: Values,
}

/// A run with its recording.
pub(crate) struct Recording {
    pub(crate) variant: Option<String>,
    pub(crate) scenario: Scenario,
    pub(crate) outcome: Outcome,
    pub(crate) tape: Tape,
}

impl Recording {
    /// Records a scenario, to explain its violation of `check`.
    pub(crate) fn new(
        harness: &Harness,
        variant: Option<&str>,
        scenario: Scenario,
        check: Option<Check>,
    ) -> Self {
        let focus =
            check.and_then(|check| scenario.run(harness, variant, None).violation(check).cloned());
        let mut tape = Tape {
            story: Story::about(focus.clone()),
            focus,
            statuses: vec![Vec::new(); scenario.world.nodes as usize],
            ..Tape::default()
        };
        let outcome = scenario.run(harness, variant, Some(&mut tape));
        Self { variant: variant.map(str::to_owned), scenario, outcome, tape }
    }

    /// The same run again, for another watcher.
    pub(super) fn replay(&self, harness: &Harness, watcher: &mut dyn Watcher) {
        self.scenario.run(harness, self.variant.as_deref(), Some(watcher));
    }

    /// The run as a file, if it has a violation to explain.
    pub(crate) fn repro(&self, harness: &Harness) -> Option<Repro> {
        let (variant, focus) = (self.variant.as_deref(), self.tape.focus.as_ref()?);
        Some(Repro::new(harness, variant, self.scenario.clone(), focus, self.outcome.digest))
    }
}

impl Tape {
    /// The highest index that was committed before `time`.
    pub(crate) fn committed_before(&self, time: Time) -> Index {
        let earlier = &self.commits[..self.commits.partition_point(|&(at, _)| at < time)];
        earlier.last().map_or(Index(0), |&(_, index)| index)
    }

    fn update_status(&mut self, now: Time, node: NodeId, cluster: &Cluster) {
        let replica = cluster.replica(node);
        let member = (replica.role == Role::Leader && replica.roster().voters().contains(node))
            || cluster.ledger.roster().voters().contains(node);
        let status = Status {
            up: cluster.running.contains(node),
            role: replica.role,
            term: replica.term,
            member,
            learner: !member && cluster.ledger.roster().members().contains(node),
            roster: replica.roster(),
        };
        let changes = &mut self.statuses[node.slot()];
        if changes.last().is_none_or(|(_, last)| *last != status) {
            changes.push((now, status));
        }
    }
}

impl Watcher for Tape {
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster) {
        self.story.note(now, &note, cluster);
        match note {
            Note::Observed(_, Observation::Applied { entry, executed: Some(answer), .. }) => {
                self.values.learn(entry.payload, answer)
            }
            Note::Violated(violation) if self.story.is_about(violation.check) => {
                let copy = |node| (cluster.replica(node).clone(), cluster.running.contains(node));
                self.replicas = cluster.nodes.iter().map(copy).collect();
            }
            Note::Observed(..) | Note::Started(_) | Note::Stopped(_) | Note::Wiped(_) => {
                cluster.nodes.iter().for_each(|node| self.update_status(now, node, cluster));
                let committed = cluster.ledger.last_index();
                if self.commits.last().map_or(Index(0), |&(_, index)| index) < committed {
                    self.commits.push((now, committed));
                }
            }
            _ => {}
        }
    }
}
