//! `voters-stand`: a server that knows it is not a voter starts no election, and does not stay
//! leader (dissertation §4.2.2).
//!
//! A server whose removal may be uncommitted does not yet know that, and may be needed as a
//! candidate. A leader that knows its removal is committed has an election timeout to step down.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::MembershipChanges),
    rule: "A server that knows it is no voter starts no election, and soon stops leading.",
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct VotersStand {
    /// The term of a leader that knows it is no longer a voter, and when it was first seen to know.
    outstaying: Option<(Term, Time)>,
}

fn may_be_a_voter(node: NodeId, replica: &Replica) -> bool {
    replica.roster().voters().contains(node)
        || replica.rosters_after(replica.commit.max(replica.base())).next().is_some()
}

impl Oracle for VotersStand {
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, _: Promise) {
        let (cluster, node, replica) = (scene.cluster, scene.node, scene.replica());
        if cluster.stimulus == Stimulus::Timer
            && replica.role == Role::Leader
            && scene.knows_configuration(Check::VotersStand, node)
            && !may_be_a_voter(node, replica)
        {
            self.outstaying.take_if(|(term, _)| *term != replica.term);
            let (_, since) = *self.outstaying.get_or_insert((replica.term, cluster.now));
            let roster = replica.roster();
            scene.require(Check::VotersStand, cluster.awake_ms(node, since) <= cluster.options.election_ms[1], || {
            breach!("{node} goes on leading, though it has known since {since} that the cluster is {roster}.").by("a leader")
        });
        }
    }

    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (node, replica) = (scene.node, scene.replica());
        if replica.role == Role::Candidate
            && replica.term > before.term
            && scene.knows_configuration(Check::VotersStand, node)
        {
            let (term, roster) = (replica.term, replica.roster());
            scene.require(Check::VotersStand, may_be_a_voter(node, replica), || {
                breach!(
                    "{node} starts an election for term {term}, though it knows that the voters are {roster}."
                )
            });
        }
    }
}
