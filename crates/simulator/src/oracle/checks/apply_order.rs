//! `apply-order`: a node applies the entries of its own log, in order, and only once they are
//! committed. This is the paper's rule for `lastApplied`.
//!
//! There are two exceptions to the order. A node may skip entries that carry no client command.
//! After a restart it may begin at any later index, because its state machine may be durable.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "A node applies the entries of its own log, in order, and only up to its commit index.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ApplyOrder {
    /// The nodes that have applied nothing since they started.
    restarted: NodeSet,
    /// The highest commit index that each node has reported since it last started.
    commits: PerNode<Option<Index>>,
}

impl Oracle for ApplyOrder {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        self.restarted = self.restarted.with(scene.node);
        self.commits[scene.node] = None;
    }

    fn committing(&mut self, scene: &mut Scene<'_>, commit: Index) {
        self.commits[scene.node] = self.commits[scene.node].max(Some(commit));
    }

    fn applying(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry) {
        let (node, replica) = (scene.node, scene.replica());
        let applied = replica.applied;
        if index != applied.next() && !self.may_follow(scene, index) {
            scene.report(Check::ApplyOrder, || {
                breach!("{node} applied entry {index} right after entry {applied}.")
                    .by("out of turn")
                    .at_index(index)
            });
        }
        self.restarted = self.restarted.without(node);
        scene.require(Check::ApplyOrder, replica.entry(index) == Some(entry), || {
            let entry = *entry;
            breach!("{node} applied {entry} at index {index}, which its log does not hold there.")
                .by("another entry")
                .at_index(index)
        });
    }

    /// Applying an entry beyond the node's own commit index is allowed if some node has committed
    /// that entry. After a restart, a node may replay entries that it had applied before, and learn
    /// its commit index only later.
    fn applying_beyond(&mut self, scene: &mut Scene<'_>, index: Index, commit: Index) {
        if index > scene.cluster.ledger.last_index() {
            report_early(scene, index, commit);
        }
    }

    fn step_ended(&mut self, scene: &mut Scene<'_>) {
        let (node, replica) = (scene.node, scene.replica());
        // A node may recover its commit index from disk without reporting it. Until it reports one,
        // allow it to apply whatever any node has committed.
        let commit = self.commits[node].unwrap_or(scene.cluster.ledger.last_index());
        let applied = replica.applied;
        if applied > commit && applied > replica.base() {
            report_early(scene, applied, commit);
        }
    }
}

fn report_early(scene: &mut Scene<'_>, applied: Index, commit: Index) {
    let node = scene.node;
    scene.report(Check::ApplyOrder, || {
        breach!("{node} has applied entry {applied}, though it knows of no commit past {commit}.")
            .by("before its commit")
            .at_index(applied)
    });
}

impl ApplyOrder {
    #[cold]
    fn may_follow(&self, scene: &Scene<'_>, index: Index) -> bool {
        let replica = scene.replica();
        let is_idle = |index| {
            replica
                .entry(Index(index))
                .is_some_and(|entry| !matches!(entry.payload, Payload::Command(_)))
        };
        index > replica.applied
            && (self.restarted.contains(scene.node)
                || (replica.applied.0 + 1..index.0).all(is_idle))
    }
}
