//! `fresh-reads`: a node does not answer a get with a value that had been overwritten, by a write
//! that was answered before the get arrived (§8).
//!
//! The check `linearizability` sees such a stale read only if both answers reach their clients, and
//! if the get was sent after the write's answer arrived. A node cannot know what the network will do,
//! so a correct Raft never relies on it, and this check judges by what the nodes send and receive.
//!
//! A write that is committed but not yet answered need not be seen, since no client knows of it. A
//! node may also know a value before it has applied the write, so the value must be a stale one too.

use contract::kv::Store;
use contract::subject::Value;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "A get never returns a value that an answered write had replaced before the get arrived.",
    premises: &[Premise::Leases],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct FreshReads {
    /// The latest request of each client.
    requests: Vec<Option<Request>>,
    /// The state machine after every command that some node has executed.
    store: Store,
    keys: Vec<Writes>,
}

/// What has been written to one key.
#[derive(Default)]
struct Writes {
    /// The log index of each executed write, and the key's value after it.
    executed: Vec<(Index, Value)>,
    /// The highest log index of those that a node has answered.
    answered: Index,
}

#[derive(Clone, Copy)]
struct Request {
    command: Command,
    /// The key's `Writes::answered` when the first copy of the request reached any node.
    must_see: Index,
    /// The log index at which the request was executed, if it has gone through the log.
    executed: Option<Index>,
}

impl Oracle for FreshReads {
    fn requested(&mut self, _: &mut Scene<'_>, command: &Command, _: Time) {
        let (client, must_see) = (usize::from(command.client.0), self.writes(command.key).answered);
        self.requests.resize(self.requests.len().max(client + 1), None);
        if self.requests[client].is_none_or(|last| last.command.sequence < command.sequence) {
            self.requests[client] = Some(Request { command: *command, must_see, executed: None });
        }
    }

    fn executed(&mut self, _: &mut Scene<'_>, index: Index, command: &Command, first: bool) {
        if !first {
            return;
        }
        if command.operation != Operation::Get {
            self.store.execute(command);
            let value = self.store.read(command.key);
            self.writes(command.key).executed.push((index, value));
        }
        if let Some(request) = self.find(command.client, command.sequence) {
            request.executed.get_or_insert(index);
        }
    }

    fn answered(&mut self, _: &mut Scene<'_>, client: ClientId, sequence: u32, _: Time) {
        if let Some(&mut Request { command, executed: Some(index), .. }) =
            self.find(client, sequence)
            && command.operation != Operation::Get
        {
            let writes = self.writes(command.key);
            writes.answered = writes.answered.max(index);
        }
    }

    fn read(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32, value: Value) {
        let Some(&mut Request { command, must_see, executed: None }) = self.find(client, sequence)
        else {
            return;
        };
        let (node, replica) = (scene.node, scene.replica());
        let applied = replica.applied.max(replica.applied_before);
        let is_fresh =
            must_see <= applied || !self.writes(command.key).has_replaced(value, must_see);
        scene.require(Check::FreshReads, is_fresh, || {
            breach!("{node} answered {command} from its state at index {applied}, though the write at index {must_see} had been answered before that get arrived.").at_index(must_see)
        });
    }
}

impl FreshReads {
    fn find(&mut self, client: ClientId, sequence: u32) -> Option<&mut Request> {
        let latest = self.requests.get_mut(usize::from(client.0))?.as_mut();
        latest.filter(|request| request.command.sequence == sequence)
    }

    fn writes(&mut self, key: Key) -> &mut Writes {
        let key = usize::from(key.0);
        self.keys.resize_with(self.keys.len().max(key + 1), Writes::default);
        &mut self.keys[key]
    }
}

impl Writes {
    /// Whether the key had this value before the write at `index`, and never since.
    fn has_replaced(&self, value: Value, index: Index) -> bool {
        match self.executed.iter().rfind(|(_, written)| *written == value) {
            Some(&(last, _)) => last < index,
            None => value == Value::ABSENT,
        }
    }
}
