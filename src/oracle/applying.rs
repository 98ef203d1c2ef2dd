//! The state machines: `state-machine-safety`, `replica-digest` and `exactly-once`.

use super::{Breach, Check, LONGEST_LEAP, Oracle};
use crate::subject::{Entry, Index, NodeId, Operation, Payload};

pub(super) struct Applied {
    /// For each index, the first application of it.
    first: Vec<Option<Application>>,
    /// For each client, the index and sequence number of each write, as first executed.
    writes: Vec<Vec<(Index, u32)>>,
    /// For each node and client, the latest write that the node's state includes.
    latest: Vec<Vec<u32>>,
}

#[derive(Clone, Copy)]
struct Application {
    node: NodeId,
    entry: Entry,
    digest: u64,
}

impl Applied {
    pub(super) fn new(nodes: usize) -> Self {
        Self { first: Vec::new(), writes: Vec::new(), latest: vec![Vec::new(); nodes] }
    }

    /// A restarted node rebuilds its state, and so executes everything again.
    pub(super) fn forget(&mut self, node: NodeId) {
        self.latest[node.slot()].fill(0);
    }

    fn make_room_for(&mut self, client: usize) {
        self.writes.resize_with(client + 1, || Vec::with_capacity(64));
        self.latest.iter_mut().for_each(|latest| latest.resize(client + 1, 0));
    }
}

impl Oracle {
    #[inline(always)]
    pub(super) fn on_applied(
        &mut self,
        node: NodeId,
        index: Index,
        entry: &Entry,
        executed: bool,
        digest: u64,
    ) {
        let applied = &mut self.applied;
        let slot = index.0 as usize;
        if applied.first.len() <= slot {
            if slot - applied.first.len() > LONGEST_LEAP {
                let last = self.replica(node).last_index();
                return self.findings.report(
                    Check::CommitBeyondLog,
                    Breach::CommitBeyondLog { node, commit: index, last },
                );
            }
            applied.first.resize(slot + 256, None);
        }
        let is_first = applied.first[slot].is_none();
        let first = applied.first[slot].get_or_insert(Application { node, entry: *entry, digest });
        if first.entry != *entry {
            let breach = Breach::AppliedOther {
                node,
                other: first.node,
                index,
                entry: *entry,
                earlier: first.entry,
            };
            self.findings.report(Check::StateMachineSafety, breach);
        }
        if first.digest != digest {
            self.findings.report(
                Check::ReplicaDigest,
                Breach::StateDiffers { node, other: first.node, index },
            );
        }

        let Payload::Command(command) = entry.payload else { return };
        if !executed || command.operation == Operation::Get {
            return;
        }
        let client = usize::from(command.client.0);
        if applied.writes.len() <= client {
            applied.make_room_for(client);
        }
        // A client starts a write only after its last one took effect, so they execute in order.
        let latest = &mut applied.latest[node.slot()][client];
        if command.sequence <= *latest {
            return self
                .findings
                .report(Check::ExactlyOnce, Breach::ExecutedTwice { node, index, command });
        }
        *latest = command.sequence;
        if is_first {
            applied.writes[client].push((index, command.sequence));
        }
    }

    /// The writes that a snapshot includes are derived from its index, not from its sessions.
    pub(super) fn on_state_restored(&mut self, node: NodeId, index: Index, digest: u64) {
        let applied = &mut self.applied;
        if let Some(Some(first)) = applied.first.get(index.0 as usize)
            && first.digest != digest
        {
            self.findings.report(
                Check::ReplicaDigest,
                Breach::StateDiffers { node, other: first.node, index },
            );
        }
        for (latest, writes) in applied.latest[node.slot()].iter_mut().zip(&applied.writes) {
            *latest = writes[..writes.partition_point(|&(at, _)| at <= index)]
                .last()
                .map_or(0, |&(_, sequence)| sequence);
        }
    }
}
