//! `synced-promises`: a node syncs a term, a vote or an entry to disk before it sends a message
//! that depends on it. Figure 2 of the paper requires this of all persistent state.
//!
//! The invariant `durable-replies` requires this of granted votes and of acknowledgements. This check
//! also covers a term on its own, and a candidate's vote for itself. A Raft may safely send those
//! early, if it waits for the sync before it counts its own vote.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::SyncedPromises),
    rule: "No term, vote or acknowledgement leaves a node before it is on the node's disk.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct SyncedPromises;

impl Oracle for SyncedPromises {
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, promise: Promise) {
        require_on_disk(scene, Check::SyncedPromises, promise);
    }
}

/// Requires that the node's disk holds the term, and the vote or the entry, that it has just sent.
pub(super) fn require_on_disk(scene: &mut Scene<'_>, check: Check, promise: Promise) {
    let (Promise::Term(term) | Promise::Vote(term, _) | Promise::Ack(term, _)) = promise else {
        return;
    };
    let (node, stored) = (scene.node, &scene.cluster.stored[scene.node]);
    let (synced, vote) = stored.ballot;
    if synced != term {
        // The message's term is not the one on disk. That is fine if the disk has a later term,
        // because the node can then never act in the message's term again.
        return scene.require(check, synced > term, || {
            breach!("{node} sent a message of term {term}, with only term {synced} on its disk.")
                .by("a term")
        });
    }
    if let Promise::Vote(_, candidate) = promise {
        let is_kept =
            vote == Some(candidate) || scene.cluster.promises[node].conceded == Some(term);
        scene.require(check, is_kept, || {
            breach!(
                "{node} sent its vote for {candidate} in term {term}, which is not on its disk."
            )
            .by("a vote")
        });
    } else if let Promise::Ack(_, index) = promise
        && scene.replica().term == term
    {
        let held = scene.replica().term_at(index);
        let is_synced = held.is_none_or(|held| stored.holds(index, held));
        scene.require(check, is_synced, || {
            breach!("{node} acknowledged entry {index}, which is not on its disk.")
                .by("an entry")
                .at_index(index)
        });
    }
}
