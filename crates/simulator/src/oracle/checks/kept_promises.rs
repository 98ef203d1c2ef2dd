//! `kept-promises`: a node remembers every term, vote and acknowledgement that it has sent to
//! another node, even across a restart. These are its *promises*. A correct node syncs its hard
//! state and its log before it replies.
//!
//! State that no message has revealed may be lost in a crash. A later term releases a vote, and a
//! later leader may overwrite acknowledged entries.

use super::prelude::*;
use super::term_regression::require_term;

pub(super) const PROPERTY: Property = Property {
    rule: "A node keeps each term, vote and acknowledged entry that it sent out, restarts included, until a later term releases it.",
    relies_on: &[Duty::Recovery, Duty::State, Duty::Appended, Duty::Term, Duty::Ack],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct KeptPromises;

impl Oracle for KeptPromises {
    /// Notices a node that clears its vote without changing its term. That is not yet a violation,
    /// but the node could now vote twice, so it is recorded for the fault injector to exploit.
    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let Standing { term, vote, .. } = scene.replica().standing();
        if let Some(candidate) = before.vote
            && term == before.term
            && vote.is_none()
        {
            scene.foresee(Hazard::SpareVote { voter: scene.node, term, candidate });
        }
    }

    fn recovered(&mut self, scene: &mut Scene<'_>) {
        let (node, replica, promises) =
            (scene.node, scene.replica(), &scene.cluster.promises[scene.node]);
        require_term(scene, Check::KeptPromises, promises.term);
        if let Some((term, candidate)) = promises.vote
            && replica.term <= term
            && (replica.term, replica.vote) != (term, Some(candidate))
            && !(replica.term == term && scene.cluster.ballots.is_for_winner(term, replica.vote))
        {
            scene.report(Check::KeptPromises, || {
                breach!("{node} restarted without its vote for {candidate} in term {term}.")
                    .by("a vote")
            });
            scene.foresee(Hazard::SpareVote { voter: node, term, candidate });
        }
        let (index, term) = promises.entry;
        let replaced = term.is_some() && replica.term_at(index) != term;
        if index > replica.base() && (index > replica.last_index() || replaced) {
            scene.report(Check::KeptPromises, || {
                breach!("{node} restarted without entry {index}, which it had acknowledged.")
                    .by("an entry")
                    .at_index(index)
            });
        }
    }

    /// A node must not remove an entry that it has acknowledged in its current term, because that
    /// term's leader may be counting it towards a commit. Only a later leader may overwrite it.
    fn removed(&mut self, scene: &mut Scene<'_>, before: BeforeRemoval) {
        let (node, replica) = (scene.node, scene.replica());
        let (term, index) = scene.cluster.promises[node].to_leader;
        if term == replica.term && index > replica.base() && before.acknowledged.is_some() {
            scene.require(Check::KeptPromises, replica.term_at(index) == before.acknowledged, || breach!("{node} dropped entry {index} in term {term}, after acknowledging it to that term's leader. An entry may be removed only if it conflicts with one from a later leader.").by("an entry").at_index(index));
        }
    }
}
