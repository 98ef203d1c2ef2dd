//! The requests that the harness sends to a Raft that runs in a child process.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::correspond;
use crate::harness::{Commands, OptionValue};
use crate::subject::{
    Change, ClientId, Command, Input, Key, NodeId, NodeSet, Operation, RaftOptions, Setup, Slot,
    StorageErrors, Time, Value,
};

/// One request from the harness to the child process. `B` is the type of a message's body. `D` is
/// the type that describes a disk, which depends on the child's reporting level.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question<B, D> {
    Hello {
        protocol: u32,
    },
    Begin {
        traced: bool,
        #[serde(default, skip_serializing_if = "RunNumber::is_first")]
        run: RunNumber,
    },
    Boot(Box<BootCall<D>>),
    Step {
        node: NodeId,
        now: Time,
        input: WireInput<B>,
        #[serde(default, skip_serializing_if = "RunNumber::is_first")]
        run: RunNumber,
    },
}

/// Tells apart the runs that one child process hosts at the same time. The number 0 is left out of a
/// request, so a child that hosts only one run never sees this key.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RunNumber(pub u8);

impl RunNumber {
    fn is_first(&self) -> bool {
        self.0 == 0
    }
}

impl<B, D> Question<B, D> {
    pub fn run(&self) -> RunNumber {
        match self {
            Self::Hello { .. } => RunNumber(0),
            Self::Begin { run, .. } | Self::Step { run, .. } => *run,
            Self::Boot(call) => call.run,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct BootCall<D> {
    node: NodeId,
    now: Time,
    first_members: NodeSet,
    variant: Option<String>,
    seed: u64,
    raft: RaftOptions,
    options: BTreeMap<String, OptionValue>,
    disk: D,
    #[serde(default, skip_serializing_if = "StorageErrors::is_empty")]
    storage_errors: StorageErrors,
    #[serde(default, skip_serializing_if = "RunNumber::is_first")]
    run: RunNumber,
}

impl<D> BootCall<D> {
    pub fn new(
        run: RunNumber,
        setup: &Setup<'_>,
        variant: Option<&str>,
        disk: D,
        now: Time,
    ) -> Self {
        let Setup { id: node, first_members, seed, raft, storage_errors, .. } = *setup;
        let (variant, options) = (variant.map(str::to_owned), setup.options.clone());
        Self { node, now, first_members, variant, seed, raft, options, disk, storage_errors, run }
    }

    /// Calls `boot` with the node's setup, its disk and its local time.
    pub fn unpack<T>(self, boot: impl FnOnce(Setup<'_>, D, Time) -> T) -> T {
        let mut setup =
            Setup::new(self.node, self.first_members, self.raft, self.seed, &self.options);
        (setup.variant, setup.storage_errors) = (self.variant.as_deref(), self.storage_errors);
        boot(setup, self.disk, self.now)
    }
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
    Disconnected { peer: NodeId },
    Stall { one_in: u32, longest_ms: u32 },
    StorageErrors(StorageErrors),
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
    /// The number by which the child refers to this command. It is sent only at the reporting level
    /// `storage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<u32>,
    /// The command's size in bytes. It is sent only if the option `max_bytes` is above 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u32>,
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
        Self {
            client,
            sequence,
            operation: operation.into(),
            key,
            value,
            expected,
            number: None,
            size: None,
        }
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
    pub fn of<M>(input: Input<M>, max_bytes: u32, body: impl FnOnce(M) -> B) -> Self {
        match input {
            Input::Message(from, message) => Self::Message { from, body: body(message) },
            Input::Request(command) => Self::Request(WireCommand {
                size: (max_bytes > 0).then(|| command.size(max_bytes)),
                ..command.into()
            }),
            Input::Reconfigure(Change::Add(server)) => Self::Add { server },
            Input::Reconfigure(Change::Remove(server)) => Self::Remove { server },
            Input::Reconfigure(Change::To { voters, learners }) => {
                Self::Reshape { voters, learners }
            }
            Input::Transfer(server) => Self::Transfer { server },
            Input::Timer => Self::Timer {},
            Input::Synced => Self::Synced {},
            Input::Stall { one_in, longest_ms } => Self::Stall { one_in, longest_ms },
            Input::Disconnected(peer) => Self::Disconnected { peer },
            Input::StorageErrors(errors) => Self::StorageErrors(errors),
        }
    }

    /// If this input is a client's request, adds the number by which the child will refer to it.
    pub fn numbered(mut self) -> Self {
        if let Self::Request(command) = &mut self {
            command.number = Some(Commands::number(ClientId(command.client), command.sequence));
        }
        self
    }

    /// Converts this to an `Input`, using `message` to turn a body into a message. Returns `None`
    /// if `message` does.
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
            Self::Stall { one_in, longest_ms } => Input::Stall { one_in, longest_ms },
            Self::Disconnected { peer } => Input::Disconnected(peer),
            Self::StorageErrors(errors) => Input::StorageErrors(errors),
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
