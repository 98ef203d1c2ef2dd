//! The interface through which the simulator runs the nodes of the Raft under test, whatever
//! language they are written in.

use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use contract::harness::{Handle, Output, Slab};
use contract::subject::{Input, NodeId, Setup, Slot, Time};

/// Owns the nodes of one run, with their messages and disk records. The simulator refers to a
/// message or a record only by its [`Handle`].
///
/// `boot` starts a node and `step` gives it one input, as [`Subject`](contract::subject::Subject)
/// documents. Both add what the node did to `output`, and return the time on the node's own clock
/// at which it next wants its timer to fire.
pub trait Driver {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: &[Slot<Handle>],
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, BootFailure>;

    /// Gives a node one input. If the input is a message, its handle is no longer valid afterwards.
    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, Panic>;

    fn stop(&mut self, node: NodeId);

    fn messages(&mut self) -> &mut dyn Messages;

    /// The name that the Raft under test gives to this kind of message, if it gives one.
    fn message_kind(&self, message: Handle) -> Option<&str>;

    /// Frees records that are no longer on any disk.
    fn discard_records(&mut self, records: &[Slot<Handle>]);
}

/// The store of messages that have been sent, but not yet delivered or lost.
pub trait Messages {
    fn get(&self, message: Handle) -> &dyn Debug;

    fn copy(&mut self, message: Handle) -> Handle;

    /// Frees a message that will never be delivered.
    fn discard(&mut self, message: Handle);
}

impl<M: Clone + Debug> Messages for Slab<M> {
    fn get(&self, message: Handle) -> &dyn Debug {
        &self[message]
    }

    fn copy(&mut self, message: Handle) -> Handle {
        self.put(self[message].clone())
    }

    fn discard(&mut self, message: Handle) {
        self.take(message);
    }
}

/// The message of a node's panic, with its file and line.
pub struct Panic(pub Box<str>);

pub enum BootFailure {
    /// The node refuses to start from the records on its disk, and gives this reason.
    Refused(String),
    Panicked(Panic),
}

/// State that a run shares with the threads that watch it. A watcher can see whether the run still
/// advances, which it does not if a node hangs, and can ask the run to end.
#[derive(Default)]
pub struct Progress {
    batches: AtomicU64,
    is_judging: AtomicBool,
    is_abandoned: AtomicBool,
    has_lost_subject: AtomicBool,
}

impl Progress {
    pub(crate) fn advance(&self) {
        self.batches.fetch_add(1, Relaxed);
    }

    /// Asks the run to end soon. An abandoned run neither passes nor fails.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Relaxed)
    }

    /// Records that the process that hosts all the nodes has died, so that the run ends after the
    /// current step.
    pub fn lose_subject(&self) {
        self.has_lost_subject.store(true, Relaxed);
    }

    pub fn has_lost_subject(&self) -> bool {
        self.has_lost_subject.load(Relaxed)
    }

    /// Records that no node will be stepped again. The final checks may then take any time without
    /// being mistaken for a node that hangs.
    pub fn finish(&self) {
        self.is_judging.store(true, Relaxed);
    }

    /// Undoes [`Self::finish`], for a wait on nodes that begins now.
    pub fn resume(&self) {
        self.advance();
        self.is_judging.store(false, Relaxed);
    }

    /// A counter that keeps rising while the run handles events, or `None` once the run has
    /// finished stepping its nodes.
    pub fn count(&self) -> Option<u64> {
        (!self.is_judging.load(Relaxed)).then(|| self.batches.load(Relaxed))
    }
}
