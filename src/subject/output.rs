//! What an [`Io`](super::Io) has collected, as the simulator reads it.

use super::digest::Digest;
use super::{Answer, ClientId, Command, NodeId, Observation, Promise};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reply {
    Answer(Answer),
    Redirect(Option<NodeId>),
}

pub(crate) enum Effect<M, R> {
    Send { to: NodeId, promise: Promise, message: M },
    Write { record: R, replaces: bool },
    Sync,
    Reply { client: ClientId, sequence: u32, reply: Reply },
}

/// The effects and observations of one step, for messages `M` and records `R`.
pub(crate) struct Output<M, R> {
    pub(crate) effects: Vec<Effect<M, R>>,
    pub(crate) observations: Vec<Observation>,
    /// Covers every step of the run so far.
    pub(crate) digest: Digest,
}

impl<M, R> Output<M, R> {
    pub(crate) fn new() -> Self {
        Self { effects: Vec::new(), observations: Vec::new(), digest: Digest::default() }
    }

    pub(crate) fn send(&mut self, to: NodeId, promise: Promise, message: M) {
        self.digest.send(to, promise);
        self.effects.push(Effect::Send { to, promise, message });
    }

    pub(crate) fn reply(&mut self, command: &Command, reply: Reply) {
        let Command { client, sequence, .. } = *command;
        self.digest.reply(sequence, reply);
        self.effects.push(Effect::Reply { client, sequence, reply });
    }

    pub(crate) fn observe(&mut self, observation: Observation) {
        self.digest.observation(&observation);
        self.observations.push(observation);
    }
}
