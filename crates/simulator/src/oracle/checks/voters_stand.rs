//! `voters-stand`.
//!
//! One whose removal may be uncommitted does not know, and must stand.

use contract::subject::Role;

use super::prelude::*;
use crate::cluster::Standing;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::MembershipChanges),
    rule: "A server that knows it is no voter starts no election.",
    counts_by_log: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct VotersStand;

impl Oracle for VotersStand {
    #[inline]
    fn stood(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (node, replica) = (scene.node, scene.replica());
        if replica.role == Role::Candidate
            && replica.term > before.term
            && scene.cluster.knows_quorums
        {
            let (term, roster) = (replica.term, replica.roster());
            let may_be_a_voter = roster.voters().contains(node)
                || replica.rosters_after(replica.commit.max(replica.base())).next().is_some();
            scene.require(Check::VotersStand, may_be_a_voter, || {
                breach!(
                    "{node} stands for term {term}, though it knows that the voters are {roster}."
                )
            });
        }
    }
}
