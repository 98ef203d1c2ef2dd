//! This project's Raft, in which planted bugs can be switched on, packaged so that any test harness
//! can drive it.
//!
#![doc = include_str!("../../docs/grade.md")]

mod config;
#[cfg(feature = "tools")]
pub(crate) mod served;

use std::collections::BTreeMap;

use contract::harness::{Effect, MAX_NODES, Outbox, Reply, Written};
use engine::run::canary::Mark;
use serde::{Deserialize, Serialize};

use crate::bug::Bug;
use crate::canary;
use crate::raft;
use crate::subject::{
    Answer, ClientId, Input, Io, NodeId, Observation, Random, Setup, Slot, Subject, Time,
};

pub use self::config::NodeConfig;

/// One running Raft node, which may have a planted bug. It does no I/O and reads no clock: you give
/// it inputs, and carry out its outputs. To crash the node, drop it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MutantNode {
    raft: raft::Node,
    /// A copy of the node's random number generator, kept only if no timeout is random. The
    /// generator is reset to this copy after each step. That does not change the node's behaviour,
    /// but it lets a model checker see two states as equal when they differ only in how many
    /// numbers were drawn.
    idle_random: Option<Random>,
    /// A copy of this node without the bug, which gets the same inputs so that their outputs can be
    /// compared. It exists only while the command `raft-mutants grade`, which scores a test
    /// harness, is finding out whether a bug that the harness missed ever changed a node's
    /// behaviour.
    twin: Option<Box<raft::Node>>,
}

/// A Raft message from one node to another. Its serialised form, and the order that `Ord` gives,
/// may change between versions of this crate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PeerMessage(<raft::Node as Subject>::Message);

/// A record that a node writes to its disk. Its serialised form may change between versions of this
/// crate.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DiskRecord(<raft::Node as Subject>::Record);

/// An action that a node asks its harness to perform, or an event that it reports. Carry out a
/// step's outputs in order. You may crash the node between any two of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeOutput {
    /// Reports a change of the node's in-memory state, for harnesses that check invariants. A
    /// black-box harness can ignore it.
    Observed(Observation),
    /// Deliver this message to the given node, in an [`Input::Message`]. You may also lose, delay
    /// or duplicate it.
    Send(NodeId, PeerMessage),
    /// Append a record to the node's disk. Until a later sync completes, a crash may lose the
    /// record or leave it half written.
    Write {
        /// The record to append.
        record: DiskRecord,
        /// If true, this record supersedes all earlier records, which may be deleted once it is
        /// synced.
        replaces: bool,
    },
    /// Make every write so far durable, and then step the node with [`Input::Synced`].
    Sync,
    /// The result of a client's command, to be delivered to that client. The same result may be
    /// output more than once, and by any node.
    Answer {
        /// The client that sent the command.
        client: ClientId,
        /// The command's sequence number within that client's session.
        sequence: u32,
        /// The result.
        answer: Answer,
    },
    /// This node did not accept a client's command, so the client should try another node.
    Redirect {
        /// The client that sent the command.
        client: ClientId,
        /// The command's sequence number within that client's session.
        sequence: u32,
        /// The node that this node believes to be the leader, if it knows of one.
        leader: Option<NodeId>,
    },
}

impl MutantNode {
    /// Starts node `id` from what its disk holds, which is nothing the first time.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, or if the node refuses to start from its disk. The correct
    /// Raft refuses only if the option `corruption` is on and a record that was synced is damaged.
    pub fn start(
        config: &NodeConfig,
        id: NodeId,
        disk: impl IntoIterator<Item = Slot<DiskRecord>>,
        now: Time,
    ) -> Result<(Self, Vec<NodeOutput>), String> {
        config.validate()?;
        NodeId::try_from(id.0)?;
        let disk: Vec<_> =
            disk.into_iter().map(|slot| slot.map(|DiskRecord(record)| record)).collect();
        let which_start = u64::from(now.0) * MAX_NODES as u64 + u64::from(id.0);
        let (seed, options) = (Random::seed_of(config.seed, "node", which_start), BTreeMap::new());
        let mut setup = Setup::new(id, config.voters, config.raft, seed, &options);
        let boot = |setup: &Setup<'_>| {
            let mut io = Io(Outbox::with_capacity(0));
            raft::Node::boot(setup, &disk, now, &mut io).map(|node| (node, outputs(io)))
        };
        let twin = canary::wants_twins().then(|| boot(&setup).ok()).flatten();
        setup.variant = config.bug.map(Bug::name);
        let booted = boot(&setup);
        if let Some((_, expected)) = &twin {
            canary::compare(booted.as_ref().map_or(&[], |(_, outputs)| outputs), expected);
            if !disk.is_empty() {
                canary::note_recovery();
            }
        }
        let (raft, outputs) = booted?;
        let idle_random = (!config.uses_chance()).then(|| raft.server.random.clone());
        Ok((Self { raft, idle_random, twin: twin.map(|(twin, _)| Box::new(twin)) }, outputs))
    }

    /// Handles one input. `now` is this node's clock, which must not run backwards.
    #[must_use = "the outputs must be carried out"]
    pub fn step(&mut self, input: Input<PeerMessage>, now: Time) -> Vec<NodeOutput> {
        let input = input.map(|PeerMessage(message)| message);
        let step = |node: &mut raft::Node, input| {
            let mut io = Io(Outbox::with_capacity(0));
            node.step(input, now, &mut io);
            outputs(io)
        };
        let twin = self.twin.as_mut().filter(|_| canary::wants_twins());
        let expected = twin.map(|twin| (step(twin, input.clone()), twin.deadline()));
        let outputs = step(&mut self.raft, input);
        match expected {
            Some((_, deadline)) if deadline != self.raft.deadline() => canary::set(Mark::Mattered),
            Some((expected, _)) => canary::compare(&outputs, &expected),
            None => {}
        }
        if let Some(random) = &self.idle_random {
            self.raft.server.random.clone_from(random);
        }
        outputs
    }

    /// The time at which the node next wants an [`Input::Timer`]. Each step may change it.
    pub fn deadline(&self) -> Time {
        self.raft.deadline()
    }
}

/// Converts what the Raft produced in one call to a list of [`NodeOutput`]s. The observations come
/// first, because the node's memory has already changed by the time that any message or write can
/// be seen from outside.
fn outputs(Io(outbox): Io<raft::Node>) -> Vec<NodeOutput> {
    let Outbox { output, mut messages, mut records } = outbox;
    let effects = output.effects.into_iter().map(|effect| match effect {
        Effect::Send { to, message, .. } => {
            NodeOutput::Send(to, PeerMessage(messages.take(message)))
        }
        Effect::Write(Written { record, replaces, .. }) => {
            NodeOutput::Write { record: DiskRecord(records.take(record)), replaces }
        }
        Effect::Sync => NodeOutput::Sync,
        Effect::Reply { client, sequence, reply: Reply::Answer(answer) } => {
            NodeOutput::Answer { client, sequence, answer }
        }
        Effect::Reply { client, sequence, reply: Reply::Redirect(leader) } => {
            NodeOutput::Redirect { client, sequence, leader }
        }
    });
    output.observations.into_iter().map(NodeOutput::Observed).chain(effects).collect()
}
