//! The types with which a node describes its state, its messages and its disk records to the
//! checks.
//!
//! A node reports only facts. The checks decide whether those facts break a rule.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Answer, Command, Index, Membership, NodeId, NodeSet, Term, Time};

/// A node's role in its current term. A node that is only asking for pre-votes is still a follower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The node is neither a leader nor a candidate.
    #[default]
    Follower,
    /// The node has started an election.
    Candidate,
    /// The node believes that it has won the election for its term.
    Leader,
}

/// A log entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Entry {
    /// The term of the leader that created the entry.
    pub term: Term,
    /// The entry's contents.
    pub payload: Payload,
}

/// What an entry carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[repr(u32)]
pub enum Payload {
    /// Nothing. A new leader appends such an entry in order to commit something in its term.
    Noop,
    /// A client's command.
    Command(Command),
    /// The whole set of voters after a membership change.
    Config(NodeSet),
    /// The whole configuration after a change that may be joint, or may have learners.
    Membership(Membership),
    /// A joint configuration that was begun while another was still in force. A quorum then also
    /// needs a majority of a third set of voters, which is the second field.
    ThreeWay(Membership, NodeSet),
}

impl Payload {
    /// The configuration that this entry sets, or `None` if it is not a membership change.
    #[inline]
    pub fn membership(self) -> Option<Membership> {
        match self {
            Self::Config(voters) => Some(Membership::of(voters)),
            Self::Membership(membership) | Self::ThreeWay(membership, _) => Some(membership),
            Self::Noop | Self::Command(_) => None,
        }
    }
}

/// A node's report to the checks of one change in its in-memory state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Observation {
    /// The node's role, term or vote changed.
    State {
        /// The role now.
        role: Role,
        /// The term now.
        term: Term,
        /// The candidate that the node has voted for in this term, if any.
        vote: Option<NodeId>,
    },
    /// The node stored this entry at this index, after removing any entries at or after that index.
    Appended(Index, Entry),
    /// The entries from this index on were removed.
    Truncated(Index),
    /// The commit index changed to this value.
    Committed(Index),
    /// An entry was given to the state machine.
    Applied {
        /// The entry's index.
        index: Index,
        /// The entry.
        entry: Entry,
        /// The result, if the entry's command was executed. It is `None` if the entry has no
        /// command, or the command was recognised as a retry.
        executed: Option<Answer>,
        /// A hash of the replicated state afterwards: the data, the client sessions and the
        /// configuration.
        digest: u64,
    },
    /// The node took a snapshot of its own state at this index.
    Compacted(Index),
    /// The node loaded a snapshot, from a leader or from its disk. The snapshot replaced its state
    /// machine, and its log up to `index`. Later entries stay unless they are reported as
    /// truncated.
    Restored {
        /// The last index that the snapshot covers.
        index: Index,
        /// The term of that entry.
        term: Term,
        /// A hash of the restored state. Compute it from that state, and do not copy it from the
        /// snapshot.
        digest: u64,
    },
    /// The node holds a read lease until this local time. Until then, for as long as it is leader,
    /// it may answer reads without contacting other nodes.
    Lease(Time),
    /// The node now counts quorums in this configuration. If a Raft does not always use the latest
    /// configuration in its log, as under [`ConfigRule::OnApply`](super::ConfigRule::OnApply), it
    /// should report this at each start and each change. The checks then use it to judge a leader's
    /// quorums.
    Configured(Membership),
    /// Reports a hash of the application's own state machine, if the Raft runs one beside the
    /// key-value store. Report it after applying an entry or restoring a snapshot. Every node must
    /// report the same hash for the same index.
    Digested {
        /// The index of the last entry that the state machine includes.
        index: Index,
        /// Any hash of the state machine's contents.
        digest: u64,
    },
}

/// The term, vote or acknowledgement that a message conveys. Other nodes will rely on it, so the
/// sender must remember it, even after a crash. The harness cannot read messages, so the checks
/// learn their meaning from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Promise {
    /// The message binds its sender to nothing, as with a pre-vote.
    None,
    /// The sender has reached this term.
    Term(Term),
    /// The sender votes for this node in this term. A RequestVote counts as a vote for its own
    /// sender. But if a RequestVote may be sent before that vote is synced, report it as `None`.
    Vote(Term, NodeId),
    /// The sender's log matches the log of this term's leader up to this index, as in a successful
    /// reply to AppendEntries.
    Ack(Term, Index),
}

/// One item of the contents of a disk record. The checks use these to tell what would survive a
/// crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Held {
    /// The hard state: a term, and the vote cast in that term. It is checked only under
    /// [`Guarantee::SyncedPromises`](super::Guarantee::SyncedPromises).
    Ballot(Term, Option<NodeId>),
    /// An entry with this index and term. It replaces any entries at or after that index.
    Entry(Index, Term),
    /// The removal of the entries from this index on.
    Cut(Index),
    /// A snapshot that covers the log up to this index.
    Snapshot(Index),
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Noop => write!(f, "no-op"),
            Self::Command(command) => write!(f, "{command}"),
            Self::Config(members) => write!(f, "config {members}"),
            Self::Membership(membership) => write!(f, "config {membership}"),
            Self::ThreeWay(membership, third) => write!(f, "config {membership}, and with {third}"),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of term {}", self.payload, self.term)
    }
}

/// Formats the observation to follow a node's name in a sentence, as in "n0 commits up to 3".
impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State { role, term, vote } => {
                write!(f, "is {role} in term {term}")?;
                vote.map_or(Ok(()), |vote| write!(f, ", having voted for {vote}"))
            }
            Self::Appended(index, entry) => write!(f, "stores entry {index}, {entry}"),
            Self::Truncated(from) => write!(f, "removes its entries from {from} on"),
            Self::Committed(index) => write!(f, "commits up to {index}"),
            Self::Applied { index, entry, .. } => write!(f, "applies entry {index}, {entry}"),
            Self::Compacted(index) => write!(f, "takes a snapshot at {index}"),
            Self::Restored { index, .. } => write!(f, "restores a snapshot at {index}"),
            Self::Configured(membership) => write!(f, "counts quorums by {membership}"),
            Self::Digested { index, digest } => {
                write!(f, "has its own state machine at index {index}, with digest {digest:x}")
            }
            Self::Lease(until) => write!(f, "holds a lease until {until} by its clock"),
        }
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ballot(term, Some(vote)) => write!(f, "term {term} with a vote for {vote}"),
            Self::Ballot(term, None) => write!(f, "term {term} with no vote"),
            Self::Entry(index, term) => write!(f, "entry {index} of term {term}"),
            Self::Cut(from) => write!(f, "the removal of entries from {from} on"),
            Self::Snapshot(index) => write!(f, "a snapshot at {index}"),
        }
    }
}
