//! `commit-beyond-log`: a node's commit index never exceeds its last log index.
//!
//! A correct leader commits only entries of its own log, and a correct follower limits the leader's
//! commit index to the last entry that it has received.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Classic,
    rule: "A node's commit index stays within its log.",
    relies_on: &[Duty::Appended],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct CommitBeyondLog;

impl Oracle for CommitBeyondLog {
    fn applying(&mut self, scene: &mut Scene<'_>, index: Index, _: &Entry) {
        if !scene.cluster.is_plausible(index) {
            require_within_log(scene, index);
        }
    }

    fn log_changed(&mut self, scene: &mut Scene<'_>) {
        require_within_log(scene, scene.replica().commit);
    }
}

fn require_within_log(scene: &mut Scene<'_>, commit: Index) {
    let (node, last) = (scene.node, scene.replica().last_index());
    scene.require(Check::CommitBeyondLog, commit <= last, || {
        breach!("{node} has commit index {commit}, but its log ends at {last}.").at_index(commit)
    });
}
