//! The Raft with planted bugs, for any harness to drive.
//!
#![doc = include_str!("../../docs/grade.md")]

mod config;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::config::NodeConfig;
use crate::bug::Bug;
use crate::raft;
use crate::subject::{
    Answer, ClientId, Effect, Input, Io, MAX_NODES, NodeId, Observation, Output, Random, Reply,
    Setup, Slot, Subject, Time,
};

/// One running node. It does no I/O and reads no clock. To crash it, drop it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MutantNode {
    raft: raft::Node,
    /// Set if no timeout depends on chance. Putting the random stream back after each step then
    /// changes nothing, and keeps equal states equal for a model checker.
    idle_random: Option<Random>,
}

/// What nodes send each other. Its serialised form and its order may change between versions.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PeerMessage(<raft::Node as Subject>::Message);

/// What a node writes to its disk. Its serialised form may change between versions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DiskRecord(<raft::Node as Subject>::Record);

/// What a step asks for or reports. Carry them out in order; a crash may fall between any two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeOutput {
    /// A change in its memory, for checks. A black-box harness ignores these.
    Observed(Observation),
    /// Pass this to that node in an [`Input::Message`], or lose, delay or duplicate it.
    Send(NodeId, PeerMessage),
    /// Append a record to its disk. A crash may lose or tear it until a later sync completes.
    Write {
        /// The record.
        record: DiskRecord,
        /// Once this record is synced, every earlier one may be deleted.
        replaces: bool,
    },
    /// Make every write so far durable, and then step the node with [`Input::Synced`].
    Sync,
    /// The result of a command. It may come more than once, and from any node.
    Answer {
        /// Who asked.
        client: ClientId,
        /// The command's number.
        sequence: u32,
        /// The result.
        answer: Answer,
    },
    /// This node did not take a command.
    Redirect {
        /// Who asked.
        client: ClientId,
        /// The command's number.
        sequence: u32,
        /// Where to try, if it knows.
        leader: Option<NodeId>,
    },
}

impl MutantNode {
    /// Starts node `id` from what its disk holds, which is nothing the first time.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, or the node refuses its disk. The correct Raft never does.
    pub fn start(
        config: &NodeConfig,
        id: NodeId,
        disk: impl IntoIterator<Item = Slot<DiskRecord>>,
        now: Time,
    ) -> Result<(Self, Vec<NodeOutput>), String> {
        config.validate()?;
        NodeId::try_from(id.0)?;
        let unwrap = |slot| match slot {
            Slot::Whole(DiskRecord(record)) => Slot::Whole(record),
            Slot::Torn => Slot::Torn,
            Slot::Lost => Slot::Lost,
        };
        let disk: Vec<_> = disk.into_iter().map(unwrap).collect();
        let which_start = u64::from(now.0) * MAX_NODES as u64 + u64::from(id.0);
        let setup = Setup {
            id,
            first_members: config.voters,
            variant: config.bug.map(Bug::name),
            raft: config.raft,
            random: Random::stream(config.seed, "node", which_start),
            seed: config.seed,
            options: &BTreeMap::new(),
        };
        let mut io = Io(Output::new());
        let raft = raft::Node::boot(&setup, &disk, now, &mut io)?;
        let idle_random = (!config.uses_chance()).then(|| raft.server.random.clone());
        Ok((Self { raft, idle_random }, outputs(io)))
    }

    /// Handles one input. `now` is this node's clock, which must not run backwards.
    #[must_use = "the outputs must be carried out"]
    pub fn step(&mut self, input: Input<PeerMessage>, now: Time) -> Vec<NodeOutput> {
        let input = match input {
            Input::Message(from, PeerMessage(message)) => Input::Message(from, message),
            Input::Request(command) => Input::Request(command),
            Input::Reconfigure(change) => Input::Reconfigure(change),
            Input::Transfer(successor) => Input::Transfer(successor),
            Input::Timer => Input::Timer,
            Input::Synced => Input::Synced,
        };
        let mut io = Io(Output::new());
        self.raft.step(input, now, &mut io);
        if let Some(random) = &self.idle_random {
            self.raft.server.random.clone_from(random);
        }
        outputs(io)
    }

    /// When it next wants [`Input::Timer`]. Each step may move this.
    pub fn deadline(&self) -> Time {
        self.raft.deadline()
    }
}

/// The observations come first, because the node's memory changes before any effect is seen.
fn outputs(Io(mut output): Io<raft::Node>) -> Vec<NodeOutput> {
    let mut records = output.records.into_iter();
    let effects = output.effects.into_iter().map(|effect| match effect {
        Effect::Send { to, parcel, .. } => {
            NodeOutput::Send(to, PeerMessage(output.parcels.take(parcel)))
        }
        Effect::Write { replaces } => {
            let Some(Slot::Whole(record)) = records.next() else {
                unreachable!("each write has its record")
            };
            NodeOutput::Write { record: DiskRecord(record), replaces }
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
