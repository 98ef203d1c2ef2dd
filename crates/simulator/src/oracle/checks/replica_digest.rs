//! `replica-digest`.

use contract::subject::Index;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Every,
    rule: "Replicas at the same applied index have the same data, sessions and configuration.",
    relies_on: &[Duty::Applied, Duty::Digest],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ReplicaDigest;

impl Oracle for ReplicaDigest {
    #[inline]
    fn reached(&mut self, scene: &mut Scene<'_>, index: Index, digest: u64) {
        let Some(first) = scene.cluster.applications.first(index) else { return };
        let (node, other) = (scene.node, first.node);
        scene.require(Check::ReplicaDigest, digest == first.digest, || {
            breach!("The state of {node} at index {index} differs from what {other} had there.")
                .at_index(index)
        });
    }
}
