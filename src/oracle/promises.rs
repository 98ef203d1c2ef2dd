//! What a node has told others, and whether it stands by it: `kept-promises`.
//!
//! A term or a vote in memory binds nobody. It becomes a promise when a message carries it out.

use super::{Breach, Check, Doom, Moment, Oracle, Replica};
use crate::subject::{Index, NodeId, Promise, Term};

#[derive(Clone, Default)]
pub(super) struct Promised {
    term: Term,
    vote: Option<(Term, NodeId)>,
    /// The last entry acknowledged, and its term.
    entry: (Index, Option<Term>),
    /// The latest term in which it acknowledged anything, and how much.
    to_leader: (Term, Index),
}

impl Promised {
    pub(super) fn acknowledged(&self) -> Index {
        self.to_leader.1
    }

    /// A later leader may overwrite acknowledged entries, which ends the promise to keep them.
    pub(super) fn release_beyond(&mut self, replica: &Replica) {
        let last = replica.last_index();
        if self.entry.0 > last {
            // If it ends at a snapshot that is not yet synced, the disk may hold anything there.
            self.entry = if last > replica.base() {
                (last, replica.term_at(last))
            } else {
                (Index(0), None)
            };
        }
    }
}

impl Oracle {
    /// A message has left `node`.
    #[inline(always)]
    pub(crate) fn sent(&mut self, node: NodeId, promise: Promise) {
        self.count_message();
        let (Promise::Term(term) | Promise::Vote(term, _) | Promise::Ack(term, _)) = promise else {
            return;
        };
        self.promised[node].term = self.promised[node].term.max(term);
        match promise {
            Promise::Vote(_, candidate) if self.exists(candidate) => {
                self.promised[node].vote = self.promised[node].vote.max(Some((term, candidate)));
                self.on_vote_sent(node, term, candidate);
            }
            Promise::Ack(_, index) if (term, index) > self.promised[node].to_leader => {
                let (replica, promised) = (&self.replicas[node], &mut self.promised[node]);
                // One that waited for the disk may be about a log that a later term has replaced.
                if term == replica.term && index <= replica.last_index() {
                    promised.to_leader = (term, index);
                    if index > promised.entry.0 {
                        promised.entry = (index, replica.term_at(index));
                    }
                    self.moments.note(Moment::Acknowledged, node);
                }
            }
            _ => {}
        }
    }

    /// Only a later leader may undo an acknowledgement: this term's may be counting on it.
    /// `before` is the log's entry at the acknowledged index before the step removed anything.
    pub(super) fn check_acknowledged_kept(&mut self, node: NodeId, before: Option<Term>) {
        let (replica, (term, index)) = (self.replica(node), self.promised[node].to_leader);
        if term == replica.term
            && index > replica.base()
            && before.is_some()
            && replica.term_at(index) != before
        {
            self.findings
                .report(Check::KeptPromises, Breach::DroppedAcknowledged { node, index, term });
        }
    }

    pub(super) fn check_promises(&mut self, node: NodeId) {
        let (replica, promised) = (&self.replicas[node], &self.promised[node]);
        if replica.term < promised.term {
            let breach = Breach::TermFell { node, from: promised.term, to: replica.term };
            self.findings.report(Check::TermRegression, breach.clone());
            self.findings.report(Check::KeptPromises, breach);
        }
        if let Some((term, candidate)) = promised.vote
            && replica.term <= term
            && (replica.term, replica.vote) != (term, Some(candidate))
        {
            self.findings.report(Check::KeptPromises, Breach::ForgotVote { node, term, candidate });
            self.moments.foresee(Doom::SpareVote { voter: node, term, candidate });
        }
        let (index, term) = promised.entry;
        if index > replica.base()
            && (index > replica.last_index() || term.is_some() && replica.term_at(index) != term)
        {
            self.findings.report(Check::KeptPromises, Breach::ForgotEntry { node, index });
        }
    }
}
