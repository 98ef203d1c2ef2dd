//! The effects and reports that a node has passed to its [`Io`](crate::subject::Io), in the form in
//! which the harness reads them.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::{Handle, Slab};
use crate::subject::{Answer, ClientId, Held, Index, NodeId, Observation, Promise, Slot};

/// The most effects, or observations, that one step may produce. A step that reaches this is stuck
/// in a loop, and is made to panic before it exhausts the memory.
const MAX_PER_STEP: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Answer(Answer),
    Redirect(Option<NodeId>),
}

/// One thing that a step asks the simulator to do. Whatever interface a Raft uses, its driver
/// translates the step into these, and nothing else in the harness knows the difference.
///
/// `M` stands for a message and `R` for a disk record. A run refers to them by handle. The log from
/// which a run is explained holds descriptions of them instead.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Effect<M = Handle, R = Written> {
    Send { to: NodeId, promise: Promise, message: M },
    Write(R),
    Sync,
    Reply { client: ClientId, sequence: u32, reply: Reply },
}

/// A record that a step writes to the disk.
#[derive(Clone, Copy)]
pub struct Written {
    pub record: Handle,
    /// Whether every earlier record is deleted once this one is synced.
    pub replaces: bool,
    /// The record's contents are listed in [`Output::held`], from the previous write's `held_end`
    /// up to this position.
    pub held_end: u32,
}

/// A node's report that a rule of its own is broken.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Broken {
    pub rule: String,
    #[serde(default)]
    pub detail: String,
}

impl Broken {
    pub fn new(rule: &str, detail: &str) -> Box<Self> {
        Box::new(Self { rule: rule.to_owned(), detail: detail.to_owned() })
    }
}

/// The effects and observations of one step. The type is the same for every Raft under test.
#[derive(Default)]
pub struct Output {
    pub effects: Vec<Effect>,
    pub held: Vec<Held>,
    pub observations: Vec<Observation>,
    /// A hash of the output of every step of the run so far.
    pub digest: Digest,
    /// For each effect, the number of observations that came before it, so that the two lists can
    /// be merged in their original order. It is recorded only if this is `Some`.
    pub interleaving: Option<Vec<usize>>,
    /// A description of the first impossible request that a node made in this run, such as applying
    /// an entry that it never wrote.
    pub slip: Option<String>,
    /// The first rule of its own that the node has reported broken in this step.
    pub broken: Option<Box<Broken>>,
    /// Set when a node applies an entry beyond its commit index, at the reporting level `storage`.
    /// It holds the node, the entry's index, and the commit index that the node reported at the end
    /// of the step.
    pub early_apply: Option<(NodeId, Index, Index)>,
}

/// An [`Output`], together with the messages (`M`) and disk records (`R`) that the handles in this
/// and earlier steps' effects refer to.
pub struct Outbox<M, R> {
    pub output: Box<Output>,
    pub messages: Slab<M>,
    pub records: Slab<R>,
}

impl Output {
    #[cold]
    pub fn report(&mut self, broken: Box<Broken>) {
        self.digest.broken();
        self.broken.get_or_insert(broken);
    }

    #[inline(always)]
    pub fn effect(&mut self, effect: Effect) {
        if let Some(interleaving) = &mut self.interleaving {
            interleaving.push(self.observations.len());
        }
        push(&mut self.effects, effect);
    }

    #[inline(always)]
    pub fn send(&mut self, to: NodeId, promise: Promise, message: Handle) {
        self.digest.send(to, promise);
        self.effect(Effect::Send { to, promise, message });
    }

    /// Adds the effect of writing a record. First call [`Output::hold`] for each item in the
    /// record.
    #[inline(always)]
    pub fn write(&mut self, record: Handle, replaces: bool) {
        self.effect(Effect::Write(Written { record, replaces, held_end: self.held.len() as u32 }));
    }

    /// Notes one item of the contents of the record that is about to be written.
    #[inline(always)]
    pub fn hold(&mut self, held: Held) {
        self.digest.write(held);
        self.held.push(held);
    }

    #[inline]
    pub fn reply(&mut self, client: ClientId, sequence: u32, reply: Reply) {
        self.digest.reply(sequence, reply);
        self.effect(Effect::Reply { client, sequence, reply });
    }

    #[inline(always)]
    pub fn observe(&mut self, observation: Observation) {
        self.digest.observation(&observation);
        push(&mut self.observations, observation);
    }
}

impl<M, R> Outbox<M, R> {
    pub fn with_capacity(room: usize) -> Self {
        let (messages, records) = (Slab::with_capacity(room), Slab::with_capacity(4 * room));
        Self { output: Box::default(), messages, records }
    }

    #[inline(always)]
    pub fn send(&mut self, to: NodeId, promise: Promise, message: M) {
        self.output.send(to, promise, self.messages.put(message));
    }

    #[inline(always)]
    pub fn write(&mut self, record: R, replaces: bool) {
        self.output.write(self.records.put(record), replaces);
    }

    /// Takes out the records that a disk's handles refer to, to give them to a node that is
    /// starting. `put_back` returns them.
    pub fn take_records(&mut self, disk: &[Slot<Handle>]) -> Vec<Slot<R>> {
        let mut take =
            |handle| self.records.place(handle).take().expect("a disk names a record once");
        disk.iter().map(|slot| slot.map(&mut take)).collect()
    }

    pub fn put_back(&mut self, disk: &[Slot<Handle>], records: Vec<Slot<R>>) {
        for taken in disk.iter().zip(records) {
            if let (&Slot::Whole(handle), Slot::Whole(record)) = taken {
                *self.records.place(handle) = Some(record);
            }
        }
    }
}

#[inline(always)]
pub(crate) fn push<T>(items: &mut Vec<T>, item: T) {
    assert!(items.len() < MAX_PER_STEP, "its step produces output without end");
    items.push(item);
}
