//! `commit-regression`.
//!
//! Figure 2 of the paper says that it increases monotonically, though its rule for followers, taken
//! to the letter, lets a short append lower it. A restart may forget it.

use contract::subject::Index;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Every,
    rule: "A running node's commit index never falls.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct CommitRegression;

impl Oracle for CommitRegression {
    #[inline]
    fn committing(&mut self, scene: &mut Scene<'_>, commit: Index) {
        let (node, before) = (scene.node, scene.replica().commit);
        scene.require(Check::CommitRegression, commit >= before, || {
            breach!("{node} lowered its commit index from {before} to {commit}.").at_index(before)
        });
    }
}
