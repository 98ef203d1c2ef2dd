//! `replica-digest`.

use super::prelude::*;
use crate::subject::Index;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Every,
    rule: "Replicas at the same applied index have the same data, sessions and configuration.",
};

#[derive(Default)]
pub(in crate::oracle) struct ReplicaDigest;

impl Oracle for ReplicaDigest {
    fn reached(&mut self, scene: &mut Scene<'_>, index: Index, digest: u64) {
        let Some(first) = scene.cluster.applications.first(index) else { return };
        let (node, other) = (scene.node, first.node);
        scene.require(Check::ReplicaDigest, digest == first.digest, || {
            breach!("The state of {node} at index {index} differs from what {other} had there.")
                .at_index(index)
        });
    }
}
