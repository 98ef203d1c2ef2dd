//! The usual way to connect a Raft to the harness: the Raft says what it stores, and the harness
//! works out the rest. This is the reporting level `storage`.
//!
//! A node makes typed [`Write`]s, says which entries to apply, and gives its [`Status`] after each
//! step. The harness keeps the node's disk, hands back what survived a crash, and runs the
//! key-value state machine.
//!
//! Runs must be repeatable, so a node may not use a real clock, threads, global state or its own
//! source of randomness.

mod disk;
mod io;

pub use disk::{Disk, Snapshot, StoredEntry, Write};
pub use io::Io;

pub use crate::subject::{
    About, Answer, Assumption, Change, ClientOperation, Command, ConfigRule, Entry, Feature,
    Guarantee, Index, Input, Knob, Membership, NodeId, NodeSet, Operation, Payload, Promise,
    RaftOptions, Random, ReadPath, Role, Setup, StorageCall, StorageErrors, Term, Time, Value,
    Variant,
};

/// One node of a Raft implementation.
pub trait Raft: Sized {
    /// What nodes send each other. Traces show its `Debug` form.
    type Message: Clone + std::fmt::Debug;
    /// Extra data that the node stores with an entry, a snapshot or a note. It is often `()`.
    type Data: Clone;

    /// Describes the implementation: its name, what it assumes, its deliberately buggy variants,
    /// and the settings that it supports.
    fn about() -> About;

    /// Starts a node from its disk, which is empty the first time. The node's state machine starts
    /// from the snapshot on that disk.
    ///
    /// # Errors
    ///
    /// A node may refuse to start by returning the reason. It then stays down.
    fn boot(
        setup: &Setup<'_>,
        disk: Disk<Self::Data>,
        now: Time,
        io: &mut Io<Self>,
    ) -> Result<Self, String>;

    /// Handles one input. `now` is this node's own clock, which drifts.
    fn step(&mut self, input: Input<Self::Message>, now: Time, io: &mut Io<Self>);

    /// The node's role, commit index and next deadline. The harness calls this after each start and
    /// each step.
    fn status(&self) -> Status;

    /// The term, vote or acknowledgement that this message conveys, which its sender must then
    /// remember. Implementing this is optional, but lets more checks judge a run.
    fn promise(_message: &Self::Message) -> Promise {
        Promise::None
    }

    /// A short name for this kind of message. A search for failures uses it to tell different
    /// defects apart. By default it is the first word of the message's `Debug` form.
    fn message_kind(_message: &Self::Message) -> Option<&'static str> {
        None
    }
}

/// The state that a node reports after each step. The harness learns the node's term, vote and log
/// from its writes, so they are not included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The node's role. A candidate that has not voted for itself, as during a pre-vote, counts as
    /// a follower.
    pub role: Role,
    /// The node's commit index. Any entry that the node has applied also counts as committed.
    pub commit: Index,
    /// The local time at which the node next wants [`Input::Timer`].
    pub deadline: Time,
}
