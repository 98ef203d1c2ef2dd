//! `pre-vote`: with the option `pre_vote` on, a node starts an election only after a quorum has
//! granted it a pre-vote (dissertation §9.6).
//!
//! The harness cannot recognise a granted pre-vote. So it counts any message that could be one,
//! from a voter whose log is no more up to date than the candidate's.
//!
//! Three allowances prevent false alarms. A grant may be old, and a restart may lose a term or the
//! end of a log, so the check uses the highest term and the best log that the candidate has ever
//! had. A grant may wait for a sync while the voter's log grows, so the voter's log at the time of
//! the request counts too. The successor in a leadership transfer needs no pre-vote.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::PreVote),
    rule: "With pre-vote on, a node starts an election only if a quorum that could elect it has said so.",
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct PreVote {
    hopefuls: PerNode<Hopeful>,
}

#[derive(Default)]
struct Hopeful {
    highest_term: Term,
    best_log: (Term, Index),
    /// For each voter, its latest message that could have granted this node a pre-vote: this node's
    /// highest term at that moment, and the time.
    backed: PerNode<Option<(Term, Time)>>,
    /// The voters that have received what could be this node's pre-vote request, at a time when
    /// their logs allowed them to grant it, and have not yet replied.
    deciding: NodeSet,
}

impl Oracle for PreVote {
    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, _: bool) {
        let Promise::None = promise else { return };
        let hopeful = &mut self.hopefuls[from];
        if scene.replica().freshness() <= hopeful.best_log
            && hopeful.backed[scene.node].is_none_or(|(_, at)| at < scene.cluster.now)
        {
            hopeful.deciding = hopeful.deciding.with(scene.node);
        }
    }

    fn sent(&mut self, scene: &mut Scene<'_>, to: NodeId, promise: Promise) {
        let (Promise::None | Promise::Term(_)) = promise else { return };
        if promise == Promise::None || scene.replica().role != Role::Leader {
            let (hopeful, voter) = (&mut self.hopefuls[to], scene.node);
            if hopeful.deciding.contains(voter) || scene.replica().freshness() <= hopeful.best_log {
                hopeful.backed[voter] = Some((hopeful.highest_term, scene.cluster.now));
                hopeful.deciding = hopeful.deciding.without(voter);
            }
        }
    }

    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (cluster, node, replica) = (scene.cluster, scene.node, scene.replica());
        let (hopeful, term, roster) = (&mut self.hopefuls[node], replica.term, replica.roster());
        hopeful.highest_term = hopeful.highest_term.max(term);
        hopeful.best_log = hopeful.best_log.max(replica.freshness());
        let campaigns = replica.role == Role::Candidate && term > before.term;
        if campaigns
            && cluster.options.pre_vote
            && scene.knows_configuration(Check::PreVote, node)
            && !cluster.transfers.was_asked(node, term)
        {
            let backs = |voter| hopeful.backed[voter].is_some_and(|(term, _)| term >= before.term);
            let backers = cluster.nodes.filter(backs).with(node);
            scene.require(Check::PreVote, roster.is_quorum(backers), || breach!("{node} started an election for term {term}, though only {backers} of {roster} could have granted its pre-vote."));
        }
    }

    fn log_changed(&mut self, scene: &mut Scene<'_>) {
        let best_log = &mut self.hopefuls[scene.node].best_log;
        *best_log = scene.replica().freshness().max(*best_log);
    }
}
