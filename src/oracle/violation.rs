//! A violation as a value, and the sentence that explains it.

use std::fmt;

use super::{Check, CheckSet};
use crate::subject::{ClientId, Command, Entry, Index, Key, NodeId, NodeSet, Term, Time};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Violation {
    pub(crate) check: Check,
    pub(crate) at: Time,
    pub(crate) breach: Breach,
}

/// What exactly went wrong.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Breach {
    TermFell { node: NodeId, from: Term, to: Term },
    TwoVotes { node: NodeId, term: Term, first: NodeId, second: NodeId },
    CommitBeyondLog { node: NodeId, commit: Index, last: Index },
    SnapshotUncommitted { node: NodeId, index: Index },
    SnapshotMovedBack { node: NodeId, from: Index, to: Index },
    Electable { node: NodeId, voters: NodeSet, lacks: Index },
    NotDurable { node: NodeId, index: Index, on_disk: NodeSet, members: NodeSet },
    NoMandate { node: NodeId, term: Term, voters: NodeSet, members: NodeSet },
    ForgotVote { node: NodeId, term: Term, candidate: NodeId },
    ForgotEntry { node: NodeId, index: Index },
    DroppedAcknowledged { node: NodeId, index: Index, term: Term },
    StateDiffers { node: NodeId, other: NodeId, index: Index },
    DisjointQuorums { nodes: [NodeId; 2], members: [NodeSet; 2] },
    LeaseOutlived { node: NodeId, term: Term, successor: NodeId },
    Behind { node: NodeId, has: Index, needs: Index },
    Storm { sent: u64, budget: u64 },
    Panic { node: NodeId, message: String },
    TwoLeaders { term: Term, first: NodeId, second: NodeId },
    LeaderTruncated { node: NodeId, term: Term, from: Index },
    LogsDiffer { node: NodeId, other: NodeId, index: Index, term: Term },
    LogGap { node: NodeId, index: Index, last: Index },
    LeaderLacks { node: NodeId, term: Term, index: Index, entry: Entry, committed_in: Term },
    AppliedOther { node: NodeId, other: NodeId, index: Index, entry: Entry, earlier: Entry },
    CommittedOther { node: NodeId, index: Index, entry: Entry, earlier: Entry },
    DroppedCommitted { node: NodeId, index: Index, entry: Entry },
    ExecutedTwice { node: NodeId, index: Index, command: Command },
    NotLinearizable { key: Key },
    Unanswered { client: ClientId, since: Time },
}

impl Breach {
    /// The key that the breach is about.
    pub(crate) fn key(&self) -> Option<Key> {
        if let Self::NotLinearizable { key } = *self { Some(key) } else { None }
    }

    /// The log position that the breach is about.
    pub(crate) fn index(&self) -> Option<Index> {
        use Breach::*;
        match *self {
            SnapshotUncommitted { index, .. }
            | NotDurable { index, .. }
            | ForgotEntry { index, .. }
            | DroppedAcknowledged { index, .. }
            | StateDiffers { index, .. }
            | LogsDiffer { index, .. }
            | LogGap { index, .. }
            | LeaderLacks { index, .. }
            | AppliedOther { index, .. }
            | CommittedOther { index, .. }
            | DroppedCommitted { index, .. }
            | ExecutedTwice { index, .. }
            | Electable { lacks: index, .. }
            | LeaderTruncated { from: index, .. }
            | CommitBeyondLog { commit: index, .. }
            | Behind { has: index, .. } => Some(index),
            _ => None,
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Breach::*;
        match self {
            TermFell { node, from, to } => {
                write!(f, "{node} went back from term {from} to term {to}.")
            }
            TwoVotes { node, term, first, second } => {
                write!(f, "{node} voted for both {first} and {second} in term {term}.")
            }
            CommitBeyondLog { node, commit, last } => {
                write!(f, "{node} has commit index {commit}, but its log ends at {last}.")
            }
            SnapshotUncommitted { node, index } => write!(
                f,
                "{node} has a snapshot up to index {index}, where its entry is not committed."
            ),
            SnapshotMovedBack { node, from, to } => write!(
                f,
                "{node} replaced its snapshot at index {from} with an older one, at {to}."
            ),
            Electable { node, voters, lacks } => {
                write!(f, "{node} lacks committed entry {lacks}, yet {voters} would elect it.")
            }
            NotDurable { node, index, on_disk, members } => write!(
                f,
                "{node} committed entry {index}, which only {on_disk} of {members} have synced."
            ),
            NoMandate { node, term, voters, members } => {
                write!(f, "{node} leads term {term} with only the votes {voters} of {members}.")
            }
            ForgotVote { node, term, candidate } => {
                write!(f, "{node} restarted without its vote for {candidate} in term {term}.")
            }
            ForgotEntry { node, index } => {
                write!(f, "{node} restarted without entry {index}, which it had acknowledged.")
            }
            DroppedAcknowledged { node, index, term } => write!(
                f,
                "{node} dropped entry {index} in term {term}, after acknowledging it to that term's leader."
            ),
            StateDiffers { node, other, index } => write!(
                f,
                "The state of {node} at index {index} differs from what {other} had there."
            ),
            DisjointQuorums { nodes: [a, b], members: [of_a, of_b] } => write!(
                f,
                "{a} could be elected by {of_a} and {b} by {of_b}, with no voter in common."
            ),
            LeaseOutlived { node, term, successor } => write!(
                f,
                "{node} still holds a lease of term {term}, after {successor} committed in a later term."
            ),
            Behind { node, has, needs } => write!(
                f,
                "{node} stays at entry {has} on a healed network, though {needs} is committed."
            ),
            Storm { sent, budget } => {
                write!(f, "The nodes sent {sent} messages, where the budget was {budget}.")
            }
            Panic { node, message } => write!(f, "{node} panicked: {message}"),
            TwoLeaders { term, first, second } => {
                write!(f, "{first} and {second} both became leader of term {term}.")
            }
            LeaderTruncated { node, term, from } => {
                write!(f, "{node}, leading term {term}, removed its entries from index {from}.")
            }
            LogsDiffer { node, other, index, term } => write!(
                f,
                "{node} holds entry {index} of term {term} in a log that differs from the one in which {other} first stored it."
            ),
            LogGap { node, index, last } => {
                write!(f, "{node} stored entry {index}, though its log ends at {last}.")
            }
            LeaderLacks { node, term, index, entry, committed_in } => write!(
                f,
                "{node} leads term {term} without entry {index}, {entry}, which was committed in term {committed_in}."
            ),
            AppliedOther { node, other, index, entry, earlier } => write!(
                f,
                "At index {index}, {node} applied {entry}, but {other} applied {earlier}."
            ),
            CommittedOther { node, index, entry, earlier } => write!(
                f,
                "At index {index}, {node} committed {entry}, but {earlier} was committed there."
            ),
            DroppedCommitted { node, index, entry } => {
                write!(f, "{node} dropped committed entry {index}, {entry}.")
            }
            ExecutedTwice { node, index, command } => {
                write!(f, "{node} executed {command} a second time, at index {index}.")
            }
            NotLinearizable { key } => {
                write!(f, "No order of the operations on k{} explains their answers.", key.0)
            }
            Unanswered { client, since } => write!(
                f,
                "Client c{} has had no answer since {since}, on a healed network.",
                client.0
            ),
        }
    }
}

/// The first violation of each check in a run, in the order found.
pub(crate) struct Findings {
    pub(super) now: Time,
    enabled: CheckSet,
    fired: CheckSet,
    pub(crate) violations: Vec<Violation>,
}

impl Findings {
    pub(super) fn new(enabled: CheckSet) -> Self {
        Self { now: Time(0), enabled, fired: CheckSet::default(), violations: Vec::new() }
    }

    pub(crate) fn is_enabled(&self, check: Check) -> bool {
        self.enabled.contains(check)
    }

    #[cold]
    pub(super) fn report(&mut self, check: Check, breach: Breach) {
        if self.enabled.contains(check) && !self.fired.contains(check) {
            self.fired = self.fired.with(check);
            self.violations.push(Violation { check, at: self.now, breach });
        }
    }
}
