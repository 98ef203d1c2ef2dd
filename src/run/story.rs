//! The events of a run that a person would mention, and among them those that explain a violation.

use std::collections::BTreeMap;

use super::trace::describe;
use crate::cluster::{Cluster, PerNode};
use crate::oracle::{Check, Violation};
use crate::sim::Note;
use crate::subject::{Command, Index, NodeId, Observation, Payload, Role, Term, Time};

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Import {
    Routine,
    Fault,
    /// It is about the entry at issue.
    Evidence,
    /// It accounts for the violation, however long before it came.
    Cause,
    Violation,
}

pub(crate) struct Line {
    pub(crate) at: Time,
    pub(crate) import: Import,
    pub(crate) text: String,
}

#[derive(Default)]
pub(crate) struct Story {
    /// In order of time.
    pub(crate) lines: Vec<Line>,
    focus: Option<Violation>,
    /// The last term that each node was seen to lead, and to commit in as leader.
    leading: PerNode<Option<Term>>,
    committing: PerNode<Term>,
    committed: Index,
    /// The first execution of each request, by client and sequence, until one is repeated.
    executions: BTreeMap<(u8, u32), (Time, NodeId, Index)>,
}

impl Line {
    /// A reader needs it, even if the lines around it are left out.
    pub(crate) fn is_key(&self) -> bool {
        !matches!(self.import, Import::Routine | Import::Fault)
    }
}

impl Story {
    pub(super) fn about(focus: Option<Violation>) -> Self {
        Self { focus, ..Self::default() }
    }

    pub(super) fn is_about(&self, check: Check) -> bool {
        self.focus.as_ref().is_some_and(|focus| focus.check == check)
    }

    pub(super) fn note(&mut self, now: Time, note: &Note<'_>, cluster: &Cluster) {
        let (at, import) = match *note {
            // What a node reports as it starts is what it recovered, which is no news.
            Note::Observed(node, _) if cluster.booting == Some(node) => return,
            Note::Observed(node, observation) => {
                self.observe(now, node, observation, cluster);
                self.committed = cluster.ledger.last_index();
                return;
            }
            Note::Fault(_) => (now, Import::Fault),
            Note::Started(_) if now > Time(0) => (now, Import::Routine),
            Note::Wiped(_) => (now, Import::Routine),
            Note::RefusedToStart(..) => (now, Import::Cause),
            // A history is judged when the run is over, and its violation is dated back.
            Note::Violated(violation) => (violation.at, Import::Violation),
            _ => return,
        };
        self.add(at, import, describe(note).unwrap_or_default());
    }

    fn add(&mut self, at: Time, import: Import, text: String) {
        let place = self.lines.partition_point(|line| line.at <= at);
        self.lines.insert(place, Line { at, import, text });
    }

    fn observe(&mut self, now: Time, node: NodeId, observation: Observation, cluster: &Cluster) {
        let upcoming = self.focus.as_ref().filter(|focus| now <= focus.at);
        let at_issue = upcoming.and_then(|focus| focus.breach.index());
        let replica = cluster.replica(node);
        let plain = || describe(&Note::Observed(node, observation)).unwrap_or_default();
        match observation {
            Observation::State { role: Role::Leader, term, .. }
                if self.leading[node].replace(term) != Some(term) =>
            {
                let (last_term, last) = replica.freshness();
                let text = format!(
                    "{node} is elected leader of term {term}; its log ends at entry {last}, of term {last_term}"
                );
                self.add(now, Import::Routine, text);
            }
            Observation::Committed(index) if replica.role == Role::Leader => {
                let term = replica.term;
                let first = std::mem::replace(&mut self.committing[node], term) != term;
                let covers = at_issue.is_some_and(|issue| self.committed < issue && issue <= index);
                if let Some(of) = replica.term_at(index).filter(|_| first || covers) {
                    let text = format!(
                        "{node}, leading term {term}, commits up to entry {index}, of term {of}"
                    );
                    self.add(now, if covers { Import::Evidence } else { Import::Routine }, text);
                }
            }
            Observation::Appended(index, _) if Some(index) == at_issue => {
                self.add(now, Import::Evidence, plain())
            }
            Observation::Appended(_, entry)
                if entry.payload.membership().is_some() && replica.role == Role::Leader =>
            {
                self.add(now, Import::Routine, plain())
            }
            Observation::Truncated(_) | Observation::Restored { .. } => {
                self.add(now, Import::Routine, plain())
            }
            Observation::Applied { index, entry, executed: Some(_), .. } => {
                if let Payload::Command(command) = entry.payload
                    && let Some(focus) = upcoming.filter(|focus| focus.check == Check::ExactlyOnce)
                {
                    let is_repeat = now == focus.at && Some(index) == at_issue;
                    self.executed(command, (now, node, index), is_repeat);
                }
            }
            _ => {}
        }
    }

    fn executed(&mut self, command: Command, execution: (Time, NodeId, Index), is_repeat: bool) {
        let request = (command.client.0, command.sequence);
        if !is_repeat {
            self.executions.entry(request).or_insert(execution);
        } else if let Some((at, node, index)) = self.executions.remove(&request) {
            let text = format!("{node} executes {command} for the first time, at index {index}");
            self.add(at, Import::Cause, text);
        }
    }
}
