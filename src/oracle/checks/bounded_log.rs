//! `bounded-log`.

use super::prelude::*;
use crate::subject::{Entry, Index};

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::BoundedLog),
    rule: "A node applies no more than twice `snapshot_every` entries, and a few, beyond its snapshot.",
};

#[derive(Default)]
pub(in crate::oracle) struct BoundedLog;

impl Oracle for BoundedLog {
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
