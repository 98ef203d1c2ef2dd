//! Stepping one node, whatever it is written in. A failure of the node's code becomes a value.

mod as_child;
mod child;
mod group;
mod native;
mod panics;
mod process;
mod watchdog;
mod wire;

use std::fmt::Debug;

pub(crate) use as_child::answer_calls;
pub(crate) use child::ChildPool;
pub(crate) use group::ProcessGroup;
pub(crate) use native::Native;
pub(crate) use panics::Panic;
pub(crate) use process::{LastWords, Process};
pub(crate) use watchdog::Pulse;

use crate::subject::{Held, Input, Output, Parcel, Setup, Slot, Time};

/// Runs the nodes of one run. [`Subject`](crate::subject::Subject) documents each call.
pub(crate) trait Driver {
    type Node;
    type Message: Clone + Debug;
    type Record;

    /// Returns the node and its deadline.
    fn boot(
        &mut self,
        setup: &Setup<'_>,
        disk: &[Slot<Self::Record>],
        now: Time,
    ) -> Result<(Self::Node, Time), BootFailure>;

    /// Returns the node's next deadline. A message is taken from the output's parcels.
    fn step(
        &mut self,
        node: &mut Self::Node,
        input: Input<Parcel>,
        now: Time,
    ) -> Result<Time, Panic>;

    fn contents(&self, record: &Self::Record, visit: impl FnMut(Held)) -> Result<(), Panic>;

    /// What the last call produced. The caller empties it.
    fn output(&mut self) -> &mut Output<Self::Message, Self::Record>;

    /// Where a child process's standard error is kept.
    fn last_words(&self) -> Option<LastWords> {
        None
    }
}

pub(crate) enum BootFailure {
    /// The node will not start from this disk, for this reason.
    Refused(String),
    Panicked(Panic),
}
