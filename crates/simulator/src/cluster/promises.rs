//! The terms, votes and acknowledgements that each node has sent to other nodes.
//!
//! These are called *promises*, because the node must remember them even after a crash. A term or a
//! vote that is only in memory is not yet a promise: no other node can rely on it until it has been
//! sent in a message.

use contract::subject::{Index, NodeId, NodeSet, Promise, Term};
use rustc_hash::FxHashMap;

use super::{Cluster, Moment, PerNode, Replica, Stimulus};

/// The latest term, vote and acknowledgement that one node has sent, and must therefore remember.
#[derive(Clone, Default)]
pub struct Promises {
    pub term: Term,
    pub vote: Option<(Term, NodeId)>,
    /// The index and term of the last log entry that the node has acknowledged, and must keep.
    pub entry: (Index, Option<Term>),
    /// The latest term in which the node acknowledged entries, and the highest index that it
    /// acknowledged in that term.
    pub(crate) to_leader: (Term, Index),
    /// The latest term in which the node changed its recorded vote to the candidate that had
    /// already won that term. Such a change is harmless, so the checks on votes allow it.
    pub(crate) conceded: Option<Term>,
}

impl Promises {
    /// Limits the promise to keep acknowledged entries to those that remain after a truncation. A
    /// later leader may legally overwrite entries that the node has acknowledged.
    pub(super) fn release_beyond(&mut self, replica: &Replica) {
        let last = replica.last_index();
        if self.entry.0 > last {
            // If the log now ends at a snapshot, drop the promise altogether. The snapshot may not
            // be synced yet, so the disk may hold any entry at that index.
            self.entry = if last > replica.base() {
                (last, replica.term_at(last))
            } else {
                (Index(0), None)
            };
        }
    }
}

/// For each term, which nodes sent each candidate their vote, and which candidate won. No code
/// depends on the order of this hash map, so runs stay deterministic.
#[derive(Default)]
pub struct Ballots(FxHashMap<Term, Election>);

#[derive(Default)]
struct Election {
    voters: PerNode<NodeSet>,
    winner: Option<NodeId>,
}

impl Ballots {
    pub(super) fn forget(&mut self, voter: NodeId) {
        for Election { voters, .. } in self.0.values_mut() {
            *voters = PerNode::new(|candidate| voters[candidate].without(voter));
        }
    }

    pub(super) fn elect(&mut self, term: Term, winner: NodeId) {
        self.0.entry(term).or_default().winner = Some(winner);
    }

    /// Whether `vote` is for the node that has already won the election of `term`. Such a vote
    /// cannot help to elect a second leader.
    pub(crate) fn is_for_winner(&self, term: Term, vote: Option<NodeId>) -> bool {
        vote.is_some() && self.0.get(&term).is_some_and(|election| election.winner == vote)
    }

    pub fn voters(&self, term: Term, candidate: NodeId) -> NodeSet {
        self.0.get(&term).map_or(NodeSet::EMPTY, |election| election.voters[candidate])
    }
}

impl Cluster {
    /// Records that `node` has sent a message, and the term, vote or acknowledgement that the
    /// message carries.
    pub(crate) fn sent(&mut self, node: NodeId, promise: Promise) {
        self.messages += 1;
        if self.stimulus == Stimulus::Timer
            && !self.leaders.contains(node)
            && self.moments.wanted.contains(Moment::TimedOut)
            && self.moments.fresh.last() != Some(&(Moment::TimedOut, node))
        {
            self.moments.note(Moment::TimedOut, node);
        }
        let (Promise::Term(term) | Promise::Vote(term, _) | Promise::Ack(term, _)) = promise else {
            return;
        };
        self.promises[node].term = self.promises[node].term.max(term);
        match promise {
            Promise::Vote(_, candidate) => self.note_vote(node, term, candidate),
            Promise::Ack(_, index) => self.note_acknowledgement(node, term, index),
            _ => {}
        }
    }

    #[inline(never)]
    fn note_vote(&mut self, node: NodeId, term: Term, candidate: NodeId) {
        if !self.exists(candidate) {
            return;
        }
        self.promises[node].vote = self.promises[node].vote.max(Some((term, candidate)));
        let voters = &mut self.ballots.0.entry(term).or_default().voters[candidate];
        if !voters.contains(node) && candidate != node {
            self.moments.note(Moment::Voted, node);
        }
        *voters = voters.with(node);
    }

    #[cold]
    pub(super) fn note_changed_vote(&mut self, node: NodeId, term: Term, vote: Option<NodeId>) {
        if self.ballots.is_for_winner(term, vote) {
            self.promises[node].conceded = Some(term);
        }
    }

    fn note_acknowledgement(&mut self, node: NodeId, term: Term, index: Index) {
        if self.now >= self.conditions.steady_from {
            self.note_keeping_up(node, term, index);
        }
        let (replica, promises) = (&self.replicas[node], &mut self.promises[node]);
        // Count only a new acknowledgement from the node's current term. One that was delayed by a
        // sync may be about entries that a later leader has since replaced.
        if (term, index) > promises.to_leader
            && term == replica.term
            && index <= replica.last_index()
        {
            promises.to_leader = (term, index);
            if index > promises.entry.0 {
                promises.entry = (index, replica.term_at(index));
            }
            self.moments.note(Moment::Acknowledged, node);
        }
    }
}
