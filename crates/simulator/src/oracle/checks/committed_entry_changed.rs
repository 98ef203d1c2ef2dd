//! `committed-entry-changed`: no node commits a different entry at an index that is already
//! committed, and no node removes an entry that it should know to be committed.
//!
//! Not every removal is wrong. A follower of a deposed leader may overwrite an entry that, unknown
//! to both, has since been committed. So a removal counts only if the node had committed the entry
//! itself, or has reached the term in which the entry was committed.
//!
//! In the second case, the removal is still allowed if the node's log conflicts with a later
//! committed entry. A quorum without this node committed that later entry, and that quorum holds
//! every earlier entry too.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "A committed entry is never replaced, nor dropped by a node that had committed it or has reached the term of its commit.",
    relies_on: &[Duty::Committed],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct CommittedEntryChanged;

impl Oracle for CommittedEntryChanged {
    fn committing(&mut self, scene: &mut Scene<'_>, commit: Index) {
        let (node, index) = (scene.node, scene.replica().agreed.next());
        scene.exercise(Check::CommittedEntryChanged);
        if index <= commit
            && let Some(&(earlier, _)) = scene.cluster.ledger.get(index)
            && let Some(&entry) = scene.replica().entry(index)
        {
            scene.report(Check::CommittedEntryChanged, || {
                breach!(
                    "At index {index}, {node} committed {entry}, but {earlier} was committed there."
                )
                .by("a second commit")
                .at_index(index)
            });
        }
    }

    fn lost(&mut self, scene: &mut Scene<'_>, index: Index, before: BeforeRemoval) {
        let node = scene.node;
        if let Some(&(entry, committed_in)) = scene.cluster.ledger.get(index)
            && (index <= before.commit || (before.term >= committed_in && !before.is_overruled))
        {
            scene.report(Check::CommittedEntryChanged, || {
                breach!("{node} dropped committed entry {index}, {entry}.")
                    .by("a removal")
                    .at_index(index)
            });
        }
    }
}
