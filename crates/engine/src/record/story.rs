//! Tells the story of a run: the events worth mentioning, such as faults, elections and restarts.
//! The events that help to explain the violation are marked as such.

use std::collections::BTreeMap;

use contract::subject::{Command, Index, NodeId, NodeSet, Observation, Payload, Role, Term, Time};
use simulator::cluster::{Cluster, PerNode};
use simulator::oracle::Check;
use simulator::oracle::history::Call;
use simulator::sim::log::{Logged, Prompt};

use super::Record;
use super::repeats::fold_lines;
use super::trace::describe;

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Relevance {
    Routine,
    Fault,
    /// The line is about the log entry or the client operations that the violation concerns.
    Evidence,
    /// The line explains the violation, so it is shown however much earlier it happened.
    Cause,
    /// The line is of the first step in which the planted bug changed what a node did.
    Difference,
    Violation,
}

pub struct Line {
    pub at: Time,
    /// The index in the run's event log of the event that this line describes, if there is one.
    pub place: Option<usize>,
    pub relevance: Relevance,
    pub text: String,
}

/// One execution of a client request: its time, its index in the event log, the node that executed
/// it, and its index in the Raft log.
type Execution = (Time, Option<usize>, NodeId, Index);

struct Narrator<'a> {
    record: &'a Record,
    /// The story so far, in order of time.
    lines: Vec<Line>,
    /// The index in the event log of the event that is being described.
    place: Option<usize>,
    /// The last term in which each node advanced its commit index as leader.
    committing: PerNode<Term>,
    committed: Index,
    /// The nodes whose refusal to start may explain the violation.
    blamed: NodeSet,
    /// The first execution of each request, by client and sequence number. If a request is wrongly
    /// executed twice, its entry is taken out and added to the story.
    executions: BTreeMap<(u8, u32), Execution>,
}

impl Line {
    /// Adds this line to `lines`, which are in order of time. Within one millisecond, it goes before
    /// any later event, and before a violation that its own step caused.
    pub(super) fn insert_into(self, lines: &mut Vec<Self>) {
        let [first, end] = [
            lines.partition_point(|line| line.at < self.at),
            lines.partition_point(|line| line.at <= self.at),
        ];
        let follows = |line: &Self| match line.relevance {
            Relevance::Fault => false,
            Relevance::Violation => line.place.is_none() || line.place >= self.place,
            _ if self.relevance == Relevance::Difference => line.place >= self.place,
            _ => line.place > self.place,
        };
        let place = lines[first..end].iter().position(follows).map_or(end, |later| first + later);
        lines.insert(place, self);
    }

    /// Whether the line is needed to understand the violation, even if nearby lines are left out.
    pub fn is_key(&self) -> bool {
        !matches!(self.relevance, Relevance::Routine | Relevance::Fault)
    }
}

impl Record {
    pub fn story(&self) -> Vec<Line> {
        let (committing, committed, executions) = Default::default();
        let is_stall = self.focus.as_ref().is_some_and(|focus| focus.check.awaits().is_some());
        let all = NodeSet::first(self.scenario.world.nodes as u8);
        let mut narrator = Narrator {
            record: self,
            lines: Vec::new(),
            place: None,
            committing,
            committed,
            blamed: if is_stall { self.missed_nodes() } else { all },
            executions,
        };
        self.replay(|place, event, observation, cluster| {
            narrator.place = Some(place);
            narrator.note(event, observation, cluster);
        });
        self.conflict().iter().for_each(|call| narrator.tell_of(call));
        let mut lines = narrator.lines;
        for line in self.election_lines().into_iter().chain(self.panic_lines()) {
            line.insert_into(&mut lines);
        }
        if let Some(start) = self.stall_start() {
            fold_lines(&mut lines, start.at);
            start.insert_into(&mut lines);
        }
        lines
    }
}

impl Narrator<'_> {
    fn note(&mut self, event: &Logged, observation: Option<&Observation>, cluster: &Cluster) {
        let (now, outcome) = (cluster.now, &self.record.outcome);
        let (at, relevance) = match *event {
            // While a node starts, it reports the state that it recovered from disk. Those reports
            // are not new events, so the story omits them.
            Logged::Observed(node, _) if cluster.booting == Some(node) => return,
            Logged::Observed(node, _) => {
                observation.inspect(|&&it| self.observe(now, node, it, cluster));
                self.committed = cluster.ledger.last_index();
                return;
            }
            Logged::Fault(number) => {
                self.place = self.record.place_of_fault(number);
                (now, Relevance::Fault)
            }
            Logged::Prompted(_, Prompt::Start) if now > Time(0) => (now, Relevance::Routine),
            Logged::Prompted(_, Prompt::Wipe) => (now, Relevance::Routine),
            Logged::Prompted(node, Prompt::FailedStart(_)) if self.blamed.contains(node) => {
                (now, Relevance::Cause)
            }
            Logged::Prompted(_, Prompt::FailedStart(_)) => (now, Relevance::Routine),
            // Use the violation's own time. Linearizability is checked when the run is over, but
            // its violation carries the time of the wrong answer.
            Logged::Violated(check) => {
                let violation = outcome.violation(check);
                self.place = violation.and_then(|it| self.record.place_of_violation(it));
                (violation.map_or(now, |it| it.at), Relevance::Violation)
            }
            _ => return,
        };
        self.add(at, relevance, describe(event, outcome).unwrap_or_default());
    }

    fn add(&mut self, at: Time, relevance: Relevance, text: String) {
        let later = self.lines.partition_point(|line| line.at <= at);
        self.lines.insert(later, Line { at, place: self.place, relevance, text });
    }

    /// Adds a line about `call`, one of the client operations that together are not linearizable.
    fn tell_of(&mut self, call: &Call) {
        let (record, client) = (self.record, call.command.client.0);
        let (place, text) = match (record.exchange(call), record.place_of_answer(call)) {
            ((request, Some(answer)), Some((place, node))) => (
                Some(place),
                format!("{node} answers c{client}’s {request}, called at {}: {answer}", call.at),
            ),
            ((request, _), _) => (
                record.place_of_request(call),
                format!("c{client} calls {request}, and gets no answer"),
            ),
        };
        self.place = place;
        self.add(
            place.map_or(call.at, |place| record.log.events[place].0),
            Relevance::Evidence,
            text,
        );
    }

    fn observe(&mut self, now: Time, node: NodeId, observation: Observation, cluster: &Cluster) {
        let upcoming = self.record.focus.as_ref().filter(|focus| now <= focus.at);
        let at_issue = upcoming.and_then(|focus| focus.breach.index());
        let replica = cluster.replica(node);
        let plain = || format!("{node} {observation}");
        match observation {
            Observation::Committed(index) if replica.role == Role::Leader => {
                let term = replica.term;
                let first = std::mem::replace(&mut self.committing[node], term) != term;
                let covers = at_issue.is_some_and(|issue| self.committed < issue && issue <= index);
                if let Some(of) = replica.term_at(index).filter(|_| first || covers) {
                    let text = format!(
                        "{node}, leading term {term}, commits up to entry {index}, of term {of}"
                    );
                    self.add(
                        now,
                        if covers { Relevance::Evidence } else { Relevance::Routine },
                        text,
                    );
                }
            }
            Observation::Appended(index, _) if Some(index) == at_issue => {
                self.add(now, Relevance::Evidence, plain())
            }
            Observation::Appended(_, entry)
                if entry.payload.membership().is_some() && replica.role == Role::Leader =>
            {
                self.add(now, Relevance::Routine, plain())
            }
            Observation::Truncated(_) | Observation::Restored { .. } => {
                self.add(now, Relevance::Routine, plain())
            }
            Observation::Applied { index, entry, executed: Some(_), .. } => {
                if let Payload::Command(command) = entry.payload
                    && let Some(focus) = upcoming.filter(|focus| focus.check == Check::ExactlyOnce)
                {
                    let is_repeat = now == focus.at && Some(index) == at_issue;
                    self.executed(command, (now, self.place, node, index), is_repeat);
                }
            }
            _ => {}
        }
    }

    fn executed(&mut self, command: Command, execution: Execution, is_repeat: bool) {
        let request = (command.client.0, command.sequence);
        if !is_repeat {
            self.executions.entry(request).or_insert(execution);
        } else if let Some((at, place, node, index)) = self.executions.remove(&request) {
            self.place = place;
            let text = format!("{node} executes {command} for the first time, at index {index}");
            self.add(at, Relevance::Cause, text);
        }
    }
}
