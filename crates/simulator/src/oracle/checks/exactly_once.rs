//! `exactly-once`: no write is executed twice on any replica, even if retries put it in the log
//! twice. Client sessions ensure this (§8).
//!
//! A client starts a write only after its previous write has taken effect. So on each replica, the
//! sequence numbers of a client's executed writes must strictly increase.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    rule: "No request takes effect twice on any replica.",
    relies_on: &[Duty::Applied, Duty::Executed],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ExactlyOnce {
    clients: Vec<Writes>,
}

/// The writes of one client.
#[derive(Default)]
struct Writes {
    /// The log index and the sequence number of each write, as first executed by any node.
    executed: Vec<(Index, u32)>,
    /// For each node, the sequence number of the latest write that its state machine includes.
    latest: PerNode<u32>,
}

impl Oracle for ExactlyOnce {
    /// A restarted node rebuilds its state, and so executes everything again.
    fn starting(&mut self, scene: &mut Scene<'_>) {
        self.restored(scene, Index(0));
    }

    fn executed(&mut self, scene: &mut Scene<'_>, index: Index, command: &Command, first: bool) {
        if command.operation == Operation::Get {
            return;
        }
        let (node, client) = (scene.node, usize::from(command.client.0));
        if self.clients.len() <= client {
            self.clients.resize_with(client + 1, Writes::default);
        }
        let writes = &mut self.clients[client];
        let is_new = command.sequence > writes.latest[node];
        scene.require(Check::ExactlyOnce, is_new, || {
            let command = *command;
            breach!("{node} executed {command} a second time, at index {index}.").at_index(index)
        });
        if is_new {
            writes.latest[node] = command.sequence;
            if first {
                writes.executed.push((index, command.sequence));
            }
        }
    }

    /// Works out from the snapshot's index which writes it includes. The snapshot's own session
    /// table is not trusted, because a faulty Raft may have lost it.
    fn restored(&mut self, scene: &mut Scene<'_>, index: Index) {
        for Writes { executed, latest } in &mut self.clients {
            let included = &executed[..executed.partition_point(|&(at, _)| at <= index)];
            latest[scene.node] = included.last().map_or(0, |&(_, sequence)| sequence);
        }
    }
}
