//! `bounded-log`: a node takes snapshots often enough to keep its log short, and writes them to
//! disk.
//!
//! A correct node takes a snapshot about every `snapshot_every` applied entries. The check allows
//! twice that many, plus one batch.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::BoundedLog),
    rule: "A node applies no more than twice `snapshot_every` entries, and a few, beyond a snapshot that reaches its disk.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct BoundedLog {
    /// For each node, the index of a snapshot that has not yet been looked for on its disk, and the
    /// node's last log index when it took that snapshot.
    unwritten: PerNode<Option<[Index; 2]>>,
}

impl Oracle for BoundedLog {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        self.unwritten[scene.node] = None;
    }

    fn truncated(&mut self, scene: &mut Scene<'_>, _: Index) {
        self.starting(scene);
    }

    /// Checks that an earlier snapshot has reached the disk. Writes are synced in order, so once an
    /// entry that was appended after that snapshot is on the disk, the snapshot must be too.
    fn snapshotting(&mut self, scene: &mut Scene<'_>, index: Index, _: Option<Term>) {
        let (node, replica, stored) =
            (scene.node, scene.replica(), &scene.cluster.stored[scene.node]);
        let is_overtaken = |[_, last]: &mut [Index; 2]| {
            replica.entry(last.next()).is_some_and(|later| stored.holds(last.next(), later.term))
        };
        if let Some([taken, _]) = self.unwritten[node].take_if(is_overtaken) {
            scene.require(Check::BoundedLog, stored.snapshot >= taken, || {
                breach!(
                    "{node} took a snapshot at {taken}, but its disk still holds the log instead."
                )
                .at_index(taken)
            });
        }
        self.unwritten[node].get_or_insert([index, replica.last_index()]);
    }

    fn applying(&mut self, scene: &mut Scene<'_>, index: Index, _: &Entry) {
        let (node, snapshot, every) = (
            scene.node,
            scene.replica().snapshot,
            scene.cluster.conditions.snapshot_every[scene.node],
        );
        let beyond = index.0.saturating_sub(snapshot.0);
        if beyond >= every && every > 0 {
            let bound = every.saturating_mul(2).saturating_add(scene.cluster.options.max_batch);
            scene.require(Check::BoundedLog, beyond <= bound, || breach!("{node} has applied entry {index} with its snapshot at {snapshot}, though one is due every {every} entries.").at_index(index));
        }
    }
}
