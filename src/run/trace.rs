//! A run, one event to a line.

use crate::cluster::Cluster;
use crate::sim::{Note, Watcher};
use crate::subject::{Observation, Time};

/// Passes each line to a function.
pub(crate) struct Trace<F>(pub(crate) F);

impl<F: FnMut(String)> Watcher for Trace<F> {
    fn note(&mut self, now: Time, note: Note<'_>, _: &Cluster) {
        if let Some(line) = describe(&note) {
            self.0(format!("{now:>10}  {line}"));
        }
    }
}

/// A message has its line when it arrives, so the effects of a step have none.
pub(super) fn describe(note: &Note<'_>) -> Option<String> {
    Some(match note {
        Note::Delivered { from, to, message, .. } => format!("{from} -> {to}  {message:?}"),
        Note::Blocked { from, to, message, .. } => format!("{from} -> {to}  (cut off) {message:?}"),
        Note::Requested(node, command) => format!("{node} is asked to {command}"),
        Note::Answered(command) => format!("{command} is answered"),
        Note::Observed(node, observation) => format!("{node} {}", change(observation)),
        Note::Started(node) => format!("{node} starts"),
        Note::RefusedToStart(node, reason) => format!("{node} refuses to start: {reason}"),
        Note::Wiped(node) => format!("{node} loses its disk"),
        Note::Stopped(node) => format!("{node} goes down"),
        Note::Fault(fault) => format!("FAULT: {fault}"),
        Note::Violated(violation) => {
            format!("VIOLATION of {}: {}", violation.check, violation.breach)
        }
        Note::Did(..) | Note::Woke(..) | Note::Settled => return None,
    })
}

pub(super) fn change(observation: &Observation) -> String {
    match observation {
        Observation::State { role, term, vote } => {
            let vote = vote.map_or(String::new(), |vote| format!(", having voted for {vote}"));
            format!("is {} in term {term}{vote}", format!("{role:?}").to_lowercase())
        }
        Observation::Appended(index, entry) => format!("stores entry {index}, {entry}"),
        Observation::Truncated(from) => format!("removes its entries from {from} on"),
        Observation::Committed(index) => format!("commits up to {index}"),
        Observation::Applied { index, entry, .. } => format!("applies entry {index}, {entry}"),
        Observation::Compacted(index) => format!("takes a snapshot at {index}"),
        Observation::Restored { index, .. } => format!("restores a snapshot at {index}"),
        Observation::Configured(membership) => format!("counts quorums by {membership}"),
        Observation::Lease(until) => format!("holds a lease until {until} by its clock"),
    }
}
