//! `message-storm`: the total number of messages stays within a budget. This catches a Raft that is
//! safe but floods the network.
//!
//! The budget grows with time, to cover heartbeats and elections. It also grows with each request,
//! to cover an AppendEntries and its reply for each follower, with room for retries and catching
//! up.
//!
//! That leaves room to answer one duplicate of each message. But a duplicate that a partition holds
//! back may be duplicated again when it is released, so the network alone can multiply a message
//! many times. Each such duplicate of a duplicate adds one message to the budget.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::FewMessages),
    needs: subject::Level::Clients,
    rule: "Traffic stays within a budget for the time passed and the work done.",
    ..Property::USUAL
};

/// The messages that each node may send for each heartbeat interval and, in the next constant, for
/// each request.
const PER_HEARTBEAT: u64 = 10;
const PER_REQUEST: u64 = 8;

#[derive(Default)]
pub(in crate::oracle) struct MessageStorm {
    /// The message budget as last computed. The true budget only grows, so it needs computing again
    /// only when this value is exceeded.
    budget: u64,
}

impl Oracle for MessageStorm {
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, _: Promise) {
        let sent = scene.cluster.messages;
        if sent > self.budget {
            self.budget = earned(scene.cluster);
            let budget = self.budget;
            scene.require(Check::MessageStorm, sent <= budget, || {
                breach!("The nodes sent {sent} messages, where the budget was {budget}.")
            });
        }
    }

    fn livelocked(&mut self, scene: &mut Scene<'_>, steps: u64) {
        let node = scene.node;
        scene.report(Check::MessageStorm, || {
            breach!("{node} began {steps} syncs, one after another, without time passing.")
        });
    }
}

pub(super) fn earned(cluster: &Cluster) -> u64 {
    let nodes = cluster.nodes.len() as u64;
    let heartbeats = 20 + u64::from(cluster.now.0 / cluster.options.heartbeat_ms);
    // All nodes may be candidates at once, and each then exchanges two messages with every other.
    // So the allowance for each node grows with the size of the cluster.
    let per_node = PER_HEARTBEAT.max(2 * nodes) * heartbeats + PER_REQUEST * cluster.requests;
    nodes * per_node + cluster.copies
}
