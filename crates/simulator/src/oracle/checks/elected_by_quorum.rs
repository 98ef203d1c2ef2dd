//! `elected-by-quorum`.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Every,
    rule: "A quorum of distinct voters granted each leader its term.",
    relies_on: &[Duty::Vote],
    counts_by_log: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ElectedByQuorum;

impl Oracle for ElectedByQuorum {
    #[inline]
    fn elected(&mut self, scene: &mut Scene<'_>) {
        let (node, term) = (scene.node, scene.replica().term);
        let voters = scene.cluster.ballots.voters(term, node).with(node);
        if let Some((roster, holds)) = scene.quorum(voters) {
            scene.require(Check::ElectedByQuorum, holds, || {
                breach!("{node} leads term {term} with only the votes {voters} of {roster}.")
            });
        }
    }
}
