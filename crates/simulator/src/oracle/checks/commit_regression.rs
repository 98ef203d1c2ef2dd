//! `commit-regression`: a running node's commit index never decreases.
//!
//! Figure 2 of the paper says that `commitIndex` increases monotonically. Its rule for followers,
//! taken literally, lets a short AppendEntries lower the index, so implementations must guard
//! against that. The commit index is volatile state, so a restart may reset it.

use super::prelude::*;

pub(super) const PROPERTY: Property =
    Property { rule: "A running node's commit index never falls.", ..Property::USUAL };

#[derive(Default)]
pub(in crate::oracle) struct CommitRegression;

impl Oracle for CommitRegression {
    fn committing(&mut self, scene: &mut Scene<'_>, commit: Index) {
        let (node, before) = (scene.node, scene.replica().commit);
        let has_restored = scene.replica().base() == commit && commit > Index(0);
        scene.require(Check::CommitRegression, commit >= before, || {
            breach!("{node} lowered its commit index from {before} to {commit}.").and(has_restored.then(|| breach!("It has installed a snapshot that ends there, and so is older than its own state."))).at_index(before)
        });
    }
}
