//! What a node is told when it starts.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{NodeId, NodeSet, Random, StorageErrors};
use crate::harness::OptionValue;
use crate::harness::is_zero;

/// A node's identity and settings.
#[non_exhaustive]
pub struct Setup<'a> {
    /// This node.
    pub id: NodeId,
    /// The voters of the cluster's initial configuration. This node need not be among them.
    pub first_members: NodeSet,
    /// The name of the deliberately buggy variant to run, or `None` to run the correct Raft.
    pub variant: Option<&'a str>,
    /// The Raft settings for this run, from the `raft` table of the world (the file that describes
    /// the simulated cluster).
    pub raft: RaftOptions,
    /// The node's only source of randomness; different at each start.
    pub random: Random,
    /// The calls on the node's storage that fail as it starts.
    pub storage_errors: StorageErrors,
    /// The seed of `random`. It is sent to a node that runs in a child process.
    #[doc(hidden)]
    pub seed: u64,
    #[doc(hidden)]
    pub options: &'a BTreeMap<String, OptionValue>,
}

impl<'a> Setup<'a> {
    /// Makes the setup for a node that runs the correct Raft, with no buggy variant.
    #[doc(hidden)]
    pub fn new(
        id: NodeId,
        first_members: NodeSet,
        raft: RaftOptions,
        seed: u64,
        options: &'a BTreeMap<String, OptionValue>,
    ) -> Self {
        let storage_errors = StorageErrors::default();
        Self {
            id,
            first_members,
            variant: None,
            raft,
            storage_errors,
            random: Random::seeded(seed),
            seed,
            options,
        }
    }

    /// Whether the node should run the buggy variant `name`, alone or in a combination such as
    /// `A+B`.
    pub fn has_variant(&self, name: &str) -> bool {
        self.variant.is_some_and(|variant| variant.split('+').any(|part| part == name))
    }

    /// The value of a switch declared with [`About::option`](super::About::option).
    pub fn option(&self, name: &str) -> bool {
        self.options.get(name) == Some(&OptionValue::Switch(true))
    }

    /// The value of a number declared with [`About::number`](super::About::number). It is `None`
    /// when replaying a failure that was saved before the number was declared.
    pub fn number(&self, name: &str) -> Option<u32> {
        if let Some(&OptionValue::Number(number)) = self.options.get(name) {
            Some(number)
        } else {
            None
        }
    }
}

/// The settings that most Rafts share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RaftOptions {
    /// The shortest and the longest election timeout.
    pub election_ms: [u32; 2],
    /// The time between heartbeats.
    pub heartbeat_ms: u32,
    /// Ask whether an election could be won before raising the term.
    pub pre_vote: bool,
    /// Leader stickiness: a node ignores RequestVote if it has recently heard from a leader.
    pub stickiness: bool,
    /// A leader that cannot reach a quorum steps down.
    pub check_quorum: bool,
    /// A new leader appends an empty entry.
    pub noop: bool,
    /// The most entries in one AppendEntries.
    pub max_batch: u32,
    /// Applied entries between snapshots; 0 for no snapshots.
    pub snapshot_every: u32,
    /// How gets are served.
    pub reads: ReadPath,
    /// How many AppendEntries may be in flight to one follower. With 0, the Raft uses its own
    /// default. It is above 0 only under [`Feature::Pipelining`](super::Feature::Pipelining).
    #[serde(default)]
    pub window: u32,
    /// Followers serve gets that bypass the log. It is on only under
    /// [`Feature::FollowerReads`](super::Feature::FollowerReads).
    #[serde(default)]
    pub follower_reads: bool,
    /// The longest time that the state machine takes to apply a batch of entries. It is above 0
    /// only under [`Feature::SlowApply`](super::Feature::SlowApply).
    #[serde(default)]
    pub apply_ms: u32,
    /// The most messages into which a snapshot is split. With 0, the Raft uses its own default. It
    /// is above 0 only under [`Feature::ChunkedSnapshots`](super::Feature::ChunkedSnapshots).
    #[serde(default)]
    pub chunks: u32,
    /// A synced record may come back damaged. It is on only under
    /// [`Feature::Corruption`](super::Feature::Corruption).
    #[serde(default)]
    pub corruption: bool,
    /// Calls on a node's storage may fail. It is on only under
    /// [`Feature::StorageErrors`](super::Feature::StorageErrors).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub storage_errors: bool,
    /// A follower may restart with less on its disk. It is on only under
    /// [`Feature::LostDisks`](super::Feature::LostDisks).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lost_disks: bool,
    /// The most bytes of commands in one AppendEntries, unless it has a single command. Derive any other
    /// limit in bytes from it. It is above 0 only under [`Feature::Sizes`](super::Feature::Sizes).
    #[serde(default, skip_serializing_if = "is_zero")]
    pub max_bytes: u32,
}

/// How a leader serves a get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ReadPath {
    /// The get is appended to the log, like a write.
    Log,
    /// The leader answers from its state machine, once a quorum has confirmed that it still leads.
    ReadIndex,
    /// The leader answers from its state machine, without contacting other nodes, while it holds a
    /// time-limited lease.
    Lease,
}

impl fmt::Display for ReadPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Default for RaftOptions {
    /// Every optional behaviour is off, except that a new leader appends a no-op entry.
    fn default() -> Self {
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
            window: 0,
            follower_reads: false,
            apply_ms: 0,
            chunks: 0,
            corruption: false,
            storage_errors: false,
            lost_disks: false,
            max_bytes: 0,
        }
    }
}
