//! `heeded-terms`: a node that receives a message with a later term moves to that term (§5.1), and
//! a candidate that hears from the leader of its term becomes a follower (§5.2).
//!
//! The first rule has two exceptions. Leader stickiness lets a node ignore a RequestVote, unless it
//! comes from the successor in a leadership transfer. And a node that has written the new term to
//! disk may wait for the sync before it moves.
//!
//! For the second rule, only heartbeats count. When a leader rejects an old request, the reply
//! shows its term, but not that it is the leader.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::HeedsTerms),
    rule: "A node takes up any later term that a message shows it, and a candidate yields to its term's leader.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct HeededTerms;

impl Oracle for HeededTerms {
    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, timed: bool) {
        let (Promise::Term(term) | Promise::Vote(term, _) | Promise::Ack(term, _)) = promise else {
            return;
        };
        let (node, own, role) = (scene.node, scene.replica().term, scene.replica().role);
        scene.exercise(Check::HeededTerms);
        let may_ignore = || {
            let is_successor = scene.cluster.transfers.has_begun(from, term)
                && scene.replica().roster().voters().contains(from);
            (promise == Promise::Vote(term, from) && !is_successor)
                || scene.cluster.stored[node].written_term >= term
        };
        if own < term && !may_ignore() {
            scene.report(Check::HeededTerms, || {
                breach!("{node} stays in term {own}, though {from} has told it of term {term}.")
            });
        } else if role == Role::Candidate
            && timed
            && promise == Promise::Term(own)
            && scene.cluster.leaders.contains(from)
            && scene.cluster.replica(from).term == own
        {
            scene.report(Check::HeededTerms, || {
                breach!("{node} is still a candidate in term {term}, after a heartbeat from {from}, who leads it.")
            });
        }
    }
}
