//! What goes into a step, and what comes out.

use super::digest::Digest;
use super::{
    Answer, ClientId, Command, NodeId, NodeSet, Observation, Parcel, Parcels, Promise, Subject,
};

/// Why a node is stepped.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input<M> {
    /// A message from another node.
    Message(NodeId, M),
    /// A client's request. Answer it or redirect it; the client retries after silence.
    Request(Command),
    /// The operator asks for a membership change. A node may refuse by doing nothing.
    Reconfigure(Change),
    /// The node's deadline has passed.
    Timer,
    /// The oldest outstanding [`Io::sync`] has completed.
    Synced,
}

/// A single-server membership change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Make this server a voter.
    Add(NodeId),
    /// Remove this voter, who may be the leader.
    Remove(NodeId),
}

impl Change {
    /// The configuration that results from making this change to `members`.
    pub fn applied_to(self, members: NodeSet) -> NodeSet {
        match self {
            Self::Add(server) => members.with(server),
            Self::Remove(server) => members.without(server),
        }
    }
}

/// What recovery finds where a record was written. Only unsynced records are ever damaged.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slot<R> {
    /// The record, as written.
    Whole(R),
    /// Part of a record: its checksum fails.
    Torn,
    /// Nothing, although a later write reached the disk.
    Lost,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reply {
    Answer(Answer),
    Redirect(Option<NodeId>),
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Effect {
    Send {
        to: NodeId,
        parcel: Parcel,
        promise: Promise,
    },
    /// Writes the next of the step's records.
    Write {
        replaces: bool,
    },
    Sync,
    Reply {
        client: ClientId,
        sequence: u32,
        reply: Reply,
    },
}

/// Collects the output of one step.
///
/// Effects are carried out in order once the step returns, and a crash may fall between any two.
pub struct Io<S: Subject> {
    pub(crate) effects: Vec<Effect>,
    pub(crate) records: Vec<Slot<S::Record>>,
    pub(crate) observations: Vec<Observation>,
    /// These two last for the whole run.
    pub(crate) parcels: Parcels<S::Message>,
    pub(crate) digest: Digest,
}

impl<S: Subject> Io<S> {
    pub(crate) fn new() -> Self {
        Self {
            effects: Vec::with_capacity(48),
            records: Vec::with_capacity(48),
            observations: Vec::with_capacity(128),
            parcels: Parcels::new(),
            digest: Digest::default(),
        }
    }

    /// Takes back all effects but the first `count`.
    pub(crate) fn keep_effects(&mut self, count: usize) {
        for effect in self.effects.drain(count..) {
            match effect {
                Effect::Send { parcel, .. } => self.parcels.discard(parcel),
                Effect::Write { .. } => _ = self.records.pop(),
                Effect::Sync | Effect::Reply { .. } => {}
            }
        }
    }

    /// Sends a message, which may be lost, delayed or duplicated.
    #[inline(always)]
    pub fn send(&mut self, to: NodeId, message: S::Message) {
        let promise = S::promise(&message);
        self.digest.send(to, promise);
        let parcel = self.parcels.put(message);
        self.effects.push(Effect::Send { to, parcel, promise });
    }

    /// Appends a record to the disk. It is durable once a later sync completes.
    #[inline(always)]
    pub fn write(&mut self, record: S::Record) {
        self.record(record, false);
    }

    /// Like [`Io::write`], and deletes every earlier record once this one is synced.
    pub fn replace(&mut self, record: S::Record) {
        self.record(record, true);
    }

    /// Starts to sync every write so far. Syncs complete in order, each with an [`Input::Synced`].
    #[inline]
    pub fn sync(&mut self) {
        self.effects.push(Effect::Sync);
    }

    /// Answers a client.
    pub fn answer(&mut self, command: &Command, answer: Answer) {
        self.reply(command, Reply::Answer(answer));
    }

    /// Tells a client to try elsewhere, at `leader` if one is known.
    pub fn redirect(&mut self, command: &Command, leader: Option<NodeId>) {
        self.reply(command, Reply::Redirect(leader));
    }

    /// Tells the oracles about a change of state, in the order in which changes happen.
    #[inline(always)]
    pub fn observe(&mut self, observation: Observation) {
        self.digest.observation(&observation);
        self.observations.push(observation);
    }

    #[inline(always)]
    fn record(&mut self, record: S::Record, replaces: bool) {
        S::contents(&record, |held| self.digest.write(held));
        self.records.push(Slot::Whole(record));
        self.effects.push(Effect::Write { replaces });
    }

    fn reply(&mut self, command: &Command, reply: Reply) {
        self.digest.reply(command.sequence, reply);
        self.effects.push(Effect::Reply {
            client: command.client,
            sequence: command.sequence,
            reply,
        });
    }
}
