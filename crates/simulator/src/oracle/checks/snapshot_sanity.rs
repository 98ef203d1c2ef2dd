//! `snapshot-sanity`: a snapshot covers only committed entries, and a running node never replaces
//! its snapshot with an older one. A correct node snapshots only what it has applied (§7).
//!
//! A restart may go back to an older snapshot, because a crash can lose one that was not synced.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Classic,
    rule: "A snapshot covers only committed entries, and a node's snapshot point never moves back.",
    relies_on: &[Duty::Compacted, Duty::Order],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct SnapshotSanity;

impl Oracle for SnapshotSanity {
    fn snapshotting(&mut self, scene: &mut Scene<'_>, index: Index, term: Option<Term>) {
        let (node, from) = (scene.node, scene.replica().snapshot);
        let committed =
            scene.cluster.ledger.get(index).is_some_and(|(entry, _)| Some(entry.term) == term);
        scene.require(Check::SnapshotSanity, committed || index == Index(0), || {
            breach!("{node} has a snapshot up to index {index}, where its entry is not committed.")
                .by("uncommitted")
                .at_index(index)
        });
        scene.require(Check::SnapshotSanity, index >= from, || {
            breach!("{node} replaced its snapshot at index {from} with an older one, at {index}.")
                .by("an older one")
        });
    }
}
