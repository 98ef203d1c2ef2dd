//! `elected-by-quorum`.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Every,
    rule: "A quorum of distinct voters granted each leader its term.",
};

#[derive(Default)]
pub(in crate::oracle) struct ElectedByQuorum;

impl Oracle for ElectedByQuorum {
    fn elected(&mut self, scene: &mut Scene<'_>) {
        let (node, term, roster) = (scene.node, scene.replica().term, scene.replica().roster());
        let voters = scene.cluster.ballots.voters(term, node).with(node);
        if scene.cluster.knows_quorums {
            scene.require(Check::ElectedByQuorum, roster.is_quorum(voters), || {
                breach!("{node} leads term {term} with only the votes {voters} of {roster}.")
            });
        }
    }
}
