//! `leader-append-only`: a leader never overwrites or deletes entries in its log (Figure 3 of the
//! paper). A correct node truncates its log only as a follower.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "A leader never removes or overwrites entries of its log.",
    relies_on: &[Duty::Order],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct LeaderAppendOnly;

impl Oracle for LeaderAppendOnly {
    fn elected(&mut self, scene: &mut Scene<'_>) {
        scene.exercise(Check::LeaderAppendOnly);
    }

    fn truncated(&mut self, scene: &mut Scene<'_>, from: Index) {
        let (node, term) = (scene.node, scene.replica().term);
        if scene.replica().role == Role::Leader {
            scene.report(Check::LeaderAppendOnly, || {
                breach!("{node}, leading term {term}, removed its entries from index {from}.")
                    .at_index(from)
            });
        }
    }
}
