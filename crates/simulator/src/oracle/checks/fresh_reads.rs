//! `fresh-reads`: a node that answers a get from its own state machine has applied every write that
//! was answered before the get arrived (§8).
//!
//! The check `linearizability` sees a stale read only if the missing write was to the same key, and
//! if both answers reached their clients in time. A node can know neither, so a correct Raft never
//! relies on them, and this check does not wait for them.
//!
//! A write that is committed but not yet answered need not be seen, since no client knows of it. Nor
//! need a write that the node holds in its log, and can see to be for another key.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "A get is answered from a state that includes every write that was answered before the get arrived.",
    premises: &[Premise::Leases],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct FreshReads {
    /// The latest request of each client.
    requests: Vec<Option<Request>>,
    /// The highest log index of any write that a node has answered, and the key of that write.
    answered: Option<(Index, Key)>,
}

#[derive(Clone, Copy)]
struct Request {
    command: Command,
    /// The value of `FreshReads::answered` when the first copy of the request reached any node.
    must_see: Option<(Index, Key)>,
    /// The log index at which the request was executed, if it has gone through the log.
    executed: Option<Index>,
}

impl Oracle for FreshReads {
    fn requested(&mut self, _: &mut Scene<'_>, command: &Command, _: Time) {
        let client = usize::from(command.client.0);
        self.requests.resize(self.requests.len().max(client + 1), None);
        if self.requests[client].is_none_or(|last| last.command.sequence < command.sequence) {
            self.requests[client] =
                Some(Request { command: *command, must_see: self.answered, executed: None });
        }
    }

    fn executed(&mut self, _: &mut Scene<'_>, index: Index, command: &Command, first: bool) {
        if first && let Some(request) = self.find(command.client, command.sequence) {
            request.executed.get_or_insert(index);
        }
    }

    fn answered(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32, _: Time) {
        let Some(&mut Request { command, must_see, executed }) = self.find(client, sequence) else {
            return;
        };
        if command.operation != Operation::Get {
            self.answered = self.answered.max(executed.map(|index| (index, command.key)));
        } else if let (Some((index, key)), None) = (must_see, executed) {
            let (node, replica) = (scene.node, scene.replica());
            let applied = replica.applied.max(replica.applied_before);
            let is_fresh = index <= applied || (key != command.key && index <= replica.agreed);
            scene.require(Check::FreshReads, is_fresh, || {
                breach!("{node} answered {command} from its state at index {applied}, though the write at index {index} had been answered before that get arrived.").at_index(index)
            });
        }
    }
}

impl FreshReads {
    fn find(&mut self, client: ClientId, sequence: u32) -> Option<&mut Request> {
        let latest = self.requests.get_mut(usize::from(client.0))?.as_mut();
        latest.filter(|request| request.command.sequence == sequence)
    }
}
