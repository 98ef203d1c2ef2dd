//! `durable-replies`: a node syncs a vote to disk before it grants that vote, and syncs an entry
//! before it acknowledges that entry. Figure 2 of the paper says that persistent state is updated on
//! stable storage before responding to RPCs.
//!
//! Another node may count the reply at once, and the sender may crash at any moment. The check
//! `kept-promises` fires only if that crash really falls before the sync. This check fires at the
//! send, so it needs no crash.
//!
//! It judges a node only once that node has described a term and a vote in its disk records. A Raft
//! may leave them out of its descriptions, and then nothing is known of what its disk holds.

use super::prelude::*;
use super::synced_promises::require_on_disk;

pub(super) const PROPERTY: Property = Property {
    rule: "A node grants a vote, or acknowledges an entry, only once that vote or entry is synced to its disk.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct DurableReplies;

impl Oracle for DurableReplies {
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, promise: Promise) {
        let is_counted = match promise {
            Promise::Vote(_, candidate) => candidate != scene.node,
            _ => matches!(promise, Promise::Ack(..)),
        };
        if is_counted && scene.cluster.stored[scene.node].describes_ballots {
            require_on_disk(scene, Check::DurableReplies, promise);
        }
    }
}
