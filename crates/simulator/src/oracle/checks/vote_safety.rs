//! `vote-safety`: a node votes for at most one candidate in a term (§5.2).
//!
//! Only votes that were sent in a message count, and the same vote may be sent again. A node may
//! also change its vote to the candidate that has already won the term. Some Rafts record their
//! leader in that way, and it cannot elect a second one.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Classic,
    rule: "A node sends out at most one vote in a term.",
    relies_on: &[Duty::Vote],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct VoteSafety;

impl Oracle for VoteSafety {
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, promise: Promise) {
        let Promise::Vote(term, second) = promise else { return };
        let Scene { cluster, node, .. } = *scene;
        if !cluster.exists(second) {
            return;
        }
        scene.exercise(Check::VoteSafety);
        if cluster.promises[node].conceded == Some(term)
            && cluster.ballots.is_for_winner(term, Some(second))
        {
            return;
        }
        for first in cluster.nodes.without(second).iter() {
            if cluster.ballots.voters(term, first).contains(node) {
                scene.report(Check::VoteSafety, || {
                    breach!("{node} voted for both {first} and {second} in term {term}.")
                });
            }
        }
    }
}
