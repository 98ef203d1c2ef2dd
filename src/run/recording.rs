//! A recording of one run: what timelines, stories and pages are drawn from.

use std::collections::VecDeque;

use super::trace::describe;
use super::values::Values;
use super::{Harness, Scenario};
use crate::cluster::{Cluster, Replica};
use crate::oracle::{Check, Violation};
use crate::sim::{Note, Outcome, Watcher};
use crate::subject::{Index, NodeId, NodeSet, Observation, Role, Term, Time};

/// How many of the messages and of the story's events before the violation are kept.
const MESSAGES: usize = 60;
const STORY: usize = 26;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Status {
    pub(crate) up: bool,
    pub(crate) role: Role,
    pub(crate) term: Term,
    pub(crate) member: bool,
    pub(crate) learner: bool,
}

#[derive(Default)]
pub(crate) struct Tape {
    /// The violation to explain.
    pub(crate) focus: Option<Violation>,
    /// For each node, each change of status.
    pub(crate) statuses: Vec<Vec<(Time, Status)>>,
    pub(crate) commits: Vec<(Time, Index)>,
    pub(crate) story: VecDeque<(Time, String)>,
    pub(crate) messages: VecDeque<(Time, String)>,
    /// The nodes as they were at the violation.
    pub(crate) replicas: Vec<Replica>,
    pub(crate) values: Values,
    up: NodeSet,
    /// A node that is reporting what it recovered, which is no news.
    booting: Option<NodeId>,
    /// The last term in which each node was seen to commit as leader.
    committing: Vec<Term>,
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
        let nodes = scenario.world.nodes as usize;
        let mut tape = Tape {
            focus,
            statuses: vec![Vec::new(); nodes],
            committing: vec![Term(0); nodes],
            ..Tape::default()
        };
        let outcome = scenario.run(harness, variant, Some(&mut tape));
        Self { variant: variant.map(str::to_owned), scenario, outcome, tape }
    }
}

fn keep_last(lines: &mut VecDeque<(Time, String)>, most: usize, line: (Time, String)) {
    lines.push_back(line);
    if lines.len() > most {
        lines.pop_front();
    }
}

impl Tape {
    /// The line that an event adds to the story, if it matters.
    fn narrate(&mut self, now: Time, note: &Note<'_>, cluster: &Cluster) -> Option<String> {
        let at_issue = self.focus.as_ref().and_then(|focus| focus.breach.index());
        let &Note::Observed(node, observation) = note else {
            let matters = matches!(
                note,
                Note::Fault(_) | Note::Wiped(_) | Note::Violated(_) | Note::RefusedToStart(..)
            ) || (matches!(note, Note::Started(_)) && now > Time(0));
            return matters.then(|| describe(note));
        };
        let replica = cluster.replica(node);
        let was = self.statuses[node.slot()].last().map(|(_, status)| status.role);
        match observation {
            _ if self.booting == Some(node) => None,
            Observation::State { role: Role::Leader, term, .. } if was != Some(Role::Leader) => {
                let (last_term, last) = replica.freshness();
                Some(format!(
                    "{node} is elected leader of term {term}; its log ends at entry {last}, of term {last_term}"
                ))
            }
            Observation::Committed(index) if replica.role == Role::Leader => {
                let first = std::mem::replace(&mut self.committing[node.slot()], replica.term)
                    != replica.term;
                let before = self.commits.last().map_or(Index(0), |&(_, index)| index);
                let covers_issue = at_issue.is_some_and(|issue| before < issue && issue <= index);
                let of = replica.term_at(index).filter(|_| first || covers_issue)?;
                Some(format!(
                    "{node}, leading term {}, commits up to entry {index}, of term {of}",
                    replica.term
                ))
            }
            Observation::Appended(index, entry)
                if Some(index) == at_issue
                    || (entry.payload.membership().is_some() && replica.role == Role::Leader) =>
            {
                Some(describe(note))
            }
            Observation::Truncated(_) | Observation::Restored { .. } => Some(describe(note)),
            _ => None,
        }
    }

    fn update_status(&mut self, now: Time, node: NodeId, cluster: &Cluster) {
        let replica = cluster.replica(node);
        let member = (replica.role == Role::Leader && replica.roster().voters().contains(node))
            || cluster.ledger.roster().voters().contains(node);
        let learner = !member && cluster.ledger.roster().members().contains(node);
        let status = Status {
            up: self.up.contains(node),
            role: replica.role,
            term: replica.term,
            member,
            learner,
        };
        let changes = &mut self.statuses[node.slot()];
        if changes.last().is_none_or(|(_, last)| *last != status) {
            changes.push((now, status));
        }
    }
}

impl Watcher for Tape {
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster) {
        match note {
            Note::Started(node) => (self.up, self.booting) = (self.up.with(node), Some(node)),
            Note::Stopped(node) => self.up = self.up.without(node),
            Note::Observed(_, Observation::Applied { entry, executed: Some(answer), .. }) => {
                self.values.learn(entry.payload, answer)
            }
            Note::Observed(..) => {}
            _ => self.booting = None,
        }
        if self.replicas.is_empty() && self.focus.as_ref().is_none_or(|focus| now <= focus.at) {
            if let Some(line) = self.narrate(now, &note, cluster) {
                keep_last(&mut self.story, STORY, (now, line));
            }
            if matches!(note, Note::Delivered { .. } | Note::Blocked { .. })
                && self.focus.as_ref().is_some_and(|focus| focus.at.since(now) < 2000)
            {
                keep_last(&mut self.messages, MESSAGES, (now, describe(&note)));
            }
        }
        if matches!(note, Note::Violated(violation) if self.focus.as_ref().is_some_and(|focus| focus.check == violation.check))
        {
            self.replicas =
                cluster.nodes.iter().map(|node| cluster.replica(node).clone()).collect();
        }
        cluster.nodes.iter().for_each(|node| self.update_status(now, node, cluster));
        if self.commits.last().map_or(Index(0), |&(_, index)| index) < cluster.ledger.last_index() {
            self.commits.push((now, cluster.ledger.last_index()));
        }
    }
}
