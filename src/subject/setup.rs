//! What a node is told when it starts.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{NodeId, NodeSet, Random};

/// A node's identity and settings.
#[non_exhaustive]
pub struct Setup<'a> {
    /// This node.
    pub id: NodeId,
    /// The voters with which the cluster began. This node may not be one of them.
    pub first_members: NodeSet,
    /// The name of the variant to run, or `None` for the correct one.
    pub variant: Option<&'a str>,
    /// The world's `raft` table.
    pub raft: RaftOptions,
    /// The node's only source of randomness; different at each start.
    pub random: Random,
    pub(crate) options: &'a BTreeMap<String, bool>,
}

impl Setup<'_> {
    /// The value of a switch declared with [`About::option`](super::About::option).
    pub fn option(&self, name: &str) -> bool {
        self.options.get(name).copied().unwrap_or_default()
    }
}

/// The settings that most Rafts share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RaftOptions {
    /// The shortest and the longest election timeout.
    pub election_ms: [u32; 2],
    /// The time between heartbeats.
    pub heartbeat_ms: u32,
    /// Ask whether an election could be won before raising the term.
    pub pre_vote: bool,
    /// Ignore candidates while a leader is being heard.
    pub stickiness: bool,
    /// A leader that cannot reach a quorum steps down.
    pub check_quorum: bool,
    /// A new leader appends an empty entry.
    pub noop: bool,
    /// The most entries in one append.
    pub max_batch: u32,
    /// Applied entries between snapshots; 0 for no snapshots.
    pub snapshot_every: u32,
    /// How gets are served.
    pub reads: ReadPath,
}

/// How a leader serves a get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ReadPath {
    /// As a log entry, like a write.
    Log,
    /// From its own state, once a quorum has confirmed that it still leads.
    ReadIndex,
    /// From its own state, while a time-limited lease lasts.
    Lease,
}

impl fmt::Display for ReadPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
impl RaftOptions {
    /// Every extension is off but the no-op.
    pub(crate) fn for_tests() -> Self {
        Self {
            election_ms: [150, 300],
            heartbeat_ms: 50,
            pre_vote: false,
            stickiness: false,
            check_quorum: false,
            noop: true,
            max_batch: 8,
            snapshot_every: 0,
            reads: ReadPath::Log,
        }
    }
}
