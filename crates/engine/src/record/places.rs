//! Finds client requests, faults and violations in a run's event log, so that an HTML page can link
//! to the step in which each happened. A *place* is an index into the event log.

use contract::harness::{Effect, Reply};
use contract::subject::{Command, NodeId};
use rustc_hash::FxHashMap;
use simulator::oracle::history::Call;
use simulator::oracle::{Check, Violation};
use simulator::sim::log::{Log, Logged, Prompt};

use super::Record;
use super::panic::fatal_input;

/// A client, and the sequence number of its request.
type Request = (u8, u32);

#[derive(Default)]
pub(super) struct Places {
    asked: FxHashMap<Request, usize>,
    /// For each request, the index in the event log and the sender of the last answer that was sent
    /// before the client received an answer.
    answered: FxHashMap<Request, (usize, NodeId)>,
    faults: Vec<usize>,
    violations: FxHashMap<&'static str, usize>,
}

impl Places {
    pub(super) fn in_log(log: &Log) -> Self {
        let (mut places, mut replies) = (Self::default(), FxHashMap::default());
        for (place, (_, event)) in log.events.iter().enumerate() {
            match *event {
                Logged::Prompted(_, Prompt::Request(command)) => {
                    _ = places.asked.entry((command.client.0, command.sequence)).or_insert(place)
                }
                Logged::Did(node, Effect::Reply { client, sequence, reply: Reply::Answer(_) }) => {
                    _ = replies.insert((client.0, sequence), (place, node))
                }
                Logged::Answered(command) => places
                    .answered
                    .extend(replies.remove_entry(&(command.client.0, command.sequence))),
                Logged::Fault(_) => places.faults.push(place),
                Logged::Violated(check) => _ = places.violations.insert(check.name(), place),
                _ => {}
            }
        }
        places
    }
}

impl Record {
    /// Returns the index in the event log at which a node first received this client request.
    pub fn place_of_request(&self, call: &Call) -> Option<usize> {
        self.places.asked.get(&(call.command.client.0, call.command.sequence)).copied()
    }

    /// Returns the index in the event log at which this request was answered, and the answering
    /// node.
    pub fn place_of_answer(&self, call: &Call) -> Option<(usize, NodeId)> {
        self.place_of_answer_to(&call.command)
    }

    pub(super) fn place_of_answer_to(&self, command: &Command) -> Option<(usize, NodeId)> {
        self.places.answered.get(&(command.client.0, command.sequence)).copied()
    }

    /// Returns the index in the event log of the first step that any node takes once fault `number`
    /// has begun. Returns `None` if no node takes a step in that same millisecond.
    pub fn place_of_fault(&self, number: usize) -> Option<usize> {
        let place = *self.places.faults.get(number)?;
        let (at, _) = self.log.events[place];
        let mut instant =
            (place..).zip(&self.log.events[place..]).take_while(|(_, event)| event.0 == at);
        instant
            .find(|(_, (_, event))| matches!(event, Logged::Prompted(..)))
            .map(|(place, _)| place)
    }

    /// Returns the index in the event log at which the violation happened. Linearizability is
    /// checked only when the run is over, so for that check this is the index of the wrong answer.
    pub fn place_of_violation(&self, violation: &Violation) -> Option<usize> {
        if violation.check == Check::NodePanic {
            return fatal_input(&self.log, violation.node).map(|(place, _)| place);
        } else if violation.check != Check::Linearizability {
            return self.places.violations.get(violation.check.name()).copied();
        }
        let is_suspect = |call: &&Call| {
            Some(call.command.key) == violation.breach.key()
                && call.answered.is_some_and(|it| it.at == violation.at)
        };
        let culprit = self.culprit().map(|(call, _)| call).filter(is_suspect);
        let call = culprit.or_else(|| self.outcome.history.calls.iter().find(is_suspect))?;
        self.place_of_answer(call).map(|(place, _)| place)
    }
}
