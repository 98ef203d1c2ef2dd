//! What an [`Io`](super::Io) has collected, as the simulator reads it.

use super::digest::Digest;
use super::{Answer, ClientId, NodeId, Observation, Parcel, Parcels, Promise, Slot};

/// A step that produces this much is in a loop, which must not take all memory with it.
const MAX_PER_STEP: usize = 1 << 22;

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
        promise: Promise,
        parcel: Parcel,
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

/// The effects and observations of one step, for messages `M` and records `R`.
pub(crate) struct Output<M, R> {
    pub(crate) effects: Vec<Effect>,
    pub(crate) records: Vec<Slot<R>>,
    pub(crate) observations: Vec<Observation>,
    /// The messages of this step, and those of earlier ones that are still on their way.
    pub(crate) parcels: Parcels<M>,
    /// Covers every step of the run so far.
    pub(crate) digest: Digest,
    /// If wanted: for each effect, the number of observations before it.
    pub(crate) interleaving: Option<Vec<usize>>,
}

impl<M, R> Output<M, R> {
    pub(crate) fn new() -> Self {
        Self {
            effects: Vec::with_capacity(32),
            observations: Vec::with_capacity(64),
            records: Vec::with_capacity(32),
            parcels: Parcels::new(),
            digest: Digest::default(),
            interleaving: None,
        }
    }

    pub(crate) fn effect(&mut self, effect: Effect) {
        if let Some(interleaving) = &mut self.interleaving {
            interleaving.push(self.observations.len());
        }
        push(&mut self.effects, effect);
    }

    /// The caller adds what the record holds to the digest.
    #[inline(always)]
    pub(crate) fn write(&mut self, record: R, replaces: bool) {
        self.records.push(Slot::Whole(record));
        self.effect(Effect::Write { replaces });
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

    #[inline(always)]
    pub(crate) fn send(&mut self, to: NodeId, promise: Promise, message: M) {
        self.digest.send(to, promise);
        let parcel = self.parcels.put(message);
        self.effect(Effect::Send { to, promise, parcel });
    }

    pub(crate) fn reply(&mut self, client: ClientId, sequence: u32, reply: Reply) {
        self.digest.reply(sequence, reply);
        self.effect(Effect::Reply { client, sequence, reply });
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, observation: Observation) {
        self.digest.observation(&observation);
        push(&mut self.observations, observation);
    }
}

#[inline(always)]
fn push<T>(items: &mut Vec<T>, item: T) {
    assert!(items.len() < MAX_PER_STEP, "its step produces output without end");
    items.push(item);
}
