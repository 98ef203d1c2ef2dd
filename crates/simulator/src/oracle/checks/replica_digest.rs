//! `replica-digest`: replicas that have reached the same log index have the same state.
//!
//! The check compares digests, which are hashes of the data, the client sessions and the
//! configuration. Correct replicas apply the same entries in the same order, and a correct snapshot
//! preserves the result.

use rustc_hash::FxHashMap;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "Replicas at the same applied index have the same data, sessions and configuration.",
    relies_on: &[Duty::Applied, Duty::Digest],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ReplicaDigest {
    /// For a Raft that also runs its own application's state machine: the first node to report a
    /// digest of that state machine at each index, and the digest.
    own: FxHashMap<Index, (NodeId, u64)>,
}

impl Oracle for ReplicaDigest {
    fn digested(&mut self, scene: &mut Scene<'_>, index: Index, digest: u64) {
        let node = scene.node;
        let (other, first) = *self.own.entry(index).or_insert((node, digest));
        scene.require(Check::ReplicaDigest, digest == first, || {
        breach!("The application's own state machine on {node} at index {index} differs from what {other} had there.").by("the application's own").at_index(index)
    });
    }

    fn reached(&mut self, scene: &mut Scene<'_>, index: Index, digest: u64) {
        let Some(first) = scene.cluster.applications.first(index) else { return };
        let (node, other, is_restored) = (scene.node, first.node, scene.replica().base() == index);
        scene.require(Check::ReplicaDigest, digest == first.digest, || {
            breach!("The state of {node} at index {index} differs from what {other} had there.").and(is_restored.then(|| breach!("It has just restored that state from a snapshot, which must keep the data, the client sessions and the configuration."))).at_index(index)
        });
    }
}
