//! The full interface between the simulator and the Raft under test, which is called the *subject*.
//! Most Rafts need only the simpler interface in [`storage`](crate::storage).
//!
//! A node is a deterministic state machine that does no I/O. It may not use a real clock, threads,
//! global state, the iteration order of a hash table, or its own source of randomness.
//!
//! In each step, the simulator gives the node an [`Input`] and its local time. The node responds
//! through an [`Io`], with effects for the simulator to carry out, and with [`Observation`]s, which
//! report its changes of state to the checks. After a crash, the node gets back what its disk kept,
//! and nothing else.
//!
//! The ordering, the hashes and the serialised forms of entries and commands may change between
//! versions.

mod about;
mod assumption;
mod command;
mod ids;
mod io;
mod membership;
mod observation;
mod random;
mod setup;
mod storage_errors;

#[doc(hidden)]
pub use about::Library;
pub use about::{About, ClientOperation, ConfigRule, Feature, Guarantee, Knob, Level, Variant};
pub use assumption::Assumption;
pub use command::{Answer, ClientId, Command, Key, Operation, Value};
pub use ids::{Index, NodeId, NodeSet, Term, Time};
pub use io::{Change, Input, Io, Slot};
pub use membership::Membership;
pub use observation::{Entry, Held, Observation, Payload, Promise, Role};
pub use random::Random;
pub use setup::{RaftOptions, ReadPath, Setup};
pub use storage_errors::{StorageCall, StorageErrors};

/// One node of a Raft implementation, as the simulator drives it.
pub trait Subject: Sized {
    /// What nodes send each other. Traces show its `Debug` form.
    type Message: Clone + std::fmt::Debug;
    /// What a node writes to its disk.
    type Record;

    /// Describes the implementation: its name, its deliberately buggy variants, and the settings
    /// that it supports.
    fn about() -> About;

    /// Starts a node from its disk, which is empty the first time.
    ///
    /// The node reports what it recovered: [`Observation::State`], then any
    /// [`Observation::Restored`], then an [`Observation::Appended`] for each entry.
    ///
    /// # Errors
    ///
    /// A node that refuses to start says why, and stays down.
    fn boot(
        setup: &Setup<'_>,
        disk: &[Slot<Self::Record>],
        now: Time,
        io: &mut Io<Self>,
    ) -> Result<Self, String>;

    /// Handles one input. `now` is this node's own clock, which drifts.
    fn step(&mut self, input: Input<Self::Message>, now: Time, io: &mut Io<Self>);

    /// The local time at which the node next wants [`Input::Timer`].
    fn deadline(&self) -> Time;

    /// The term, vote or acknowledgement that this message conveys, which its sender must then
    /// remember. A Raft at [`Level::Clients`] need not implement this.
    fn promise(_message: &Self::Message) -> Promise {
        Promise::None
    }

    /// Lists the contents of a disk record, in the order in which recovery would replay them. A
    /// Raft at [`Level::Clients`] need not implement this.
    fn contents(_record: &Self::Record, _visit: impl FnMut(Held)) {}

    /// A short name for this kind of message. A search for failures uses it to tell different
    /// defects apart. By default it is the first word of the message's `Debug` form.
    fn message_kind(_message: &Self::Message) -> Option<&'static str> {
        None
    }
}
