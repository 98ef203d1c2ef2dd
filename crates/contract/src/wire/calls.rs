//! What the harness says to a child.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::correspond;
use crate::harness::OptionValue;
use crate::subject::{
    Change, ClientId, Command, Input, Key, NodeId, NodeSet, Operation, RaftOptions, Slot, Time,
    Value,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question<B> {
    Hello { protocol: u32 },
    Begin { traced: bool },
    Boot(Box<BootCall<B>>),
    Step { node: NodeId, now: Time, input: WireInput<B> },
}

#[derive(Serialize, Deserialize)]
pub struct BootCall<B> {
    pub node: NodeId,
    pub now: Time,
    pub first_members: NodeSet,
    pub variant: Option<String>,
    pub seed: u64,
    pub raft: RaftOptions,
    pub options: BTreeMap<String, OptionValue>,
    pub disk: Vec<WireSlot<B>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WireSlot<B> {
    Whole(B),
    Torn {},
    Lost {},
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WireInput<B> {
    Message { from: NodeId, body: B },
    Request(WireCommand),
    Add { server: NodeId },
    Remove { server: NodeId },
    Reshape { voters: NodeSet, learners: NodeSet },
    Transfer { server: NodeId },
    Timer {},
    Synced {},
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WireCommand {
    client: u8,
    sequence: u32,
    operation: WireOperation,
    key: u8,
    value: u32,
    expected: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WireOperation {
    Get,
    Put,
    Cas,
    Append,
}

correspond! { Operation, WireOperation;
    [Operation::Get] = [WireOperation::Get],
    [Operation::Put] = [WireOperation::Put],
    [Operation::Cas] = [WireOperation::Cas],
    [Operation::Append] = [WireOperation::Append],
}

impl From<Command> for WireCommand {
    fn from(Command { client, sequence, operation, key, value, expected }: Command) -> Self {
        let (client, key, value, expected) = (client.0, key.0, value.0, expected.0);
        Self { client, sequence, operation: operation.into(), key, value, expected }
    }
}

impl From<WireCommand> for Command {
    fn from(wire: WireCommand) -> Self {
        Self {
            client: ClientId(wire.client),
            sequence: wire.sequence,
            operation: wire.operation.into(),
            key: Key(wire.key),
            value: Value(wire.value),
            expected: Value(wire.expected),
        }
    }
}

impl<B> WireInput<B> {
    pub fn of<M>(input: Input<M>, body: impl FnOnce(M) -> B) -> Self {
        match input {
            Input::Message(from, message) => Self::Message { from, body: body(message) },
            Input::Request(command) => Self::Request(command.into()),
            Input::Reconfigure(Change::Add(server)) => Self::Add { server },
            Input::Reconfigure(Change::Remove(server)) => Self::Remove { server },
            Input::Reconfigure(Change::To { voters, learners }) => {
                Self::Reshape { voters, learners }
            }
            Input::Transfer(server) => Self::Transfer { server },
            Input::Timer => Self::Timer {},
            Input::Synced => Self::Synced {},
        }
    }

    /// `None` if `message` knows no such body.
    pub fn input<M>(self, message: impl FnOnce(B) -> Option<M>) -> Option<Input<M>> {
        Some(match self {
            Self::Message { from, body } => Input::Message(from, message(body)?),
            Self::Request(command) => Input::Request(command.into()),
            Self::Add { server } => Input::Reconfigure(Change::Add(server)),
            Self::Remove { server } => Input::Reconfigure(Change::Remove(server)),
            Self::Reshape { voters, learners } => {
                Input::Reconfigure(Change::To { voters, learners })
            }
            Self::Transfer { server } => Input::Transfer(server),
            Self::Timer {} => Input::Timer,
            Self::Synced {} => Input::Synced,
        })
    }
}

impl<B> From<Slot<B>> for WireSlot<B> {
    fn from(slot: Slot<B>) -> Self {
        match slot {
            Slot::Whole(body) => Self::Whole(body),
            Slot::Torn => Self::Torn {},
            Slot::Lost => Self::Lost {},
        }
    }
}

impl<B> From<WireSlot<B>> for Slot<B> {
    fn from(slot: WireSlot<B>) -> Self {
        match slot {
            WireSlot::Whole(body) => Self::Whole(body),
            WireSlot::Torn {} => Self::Torn,
            WireSlot::Lost {} => Self::Lost,
        }
    }
}
