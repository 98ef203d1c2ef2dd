//! Leader election (paper 5.2 and 5.4.1), with pre-vote and stickiness (dissertation 9.6, 4.2.3).

use super::log::Position;
use super::message::{Body, Message};
use super::{Io, Node, Role};
use crate::bug::Bug;
use crate::subject::{NodeId, NodeSet, Term};

/// The votes or pre-votes received so far.
#[derive(Default)]
pub(super) struct Tally {
    voters: NodeSet,
    replies: usize,
}

impl Node {
    pub(super) fn reset_election_timer(&mut self) {
        self.deadline = self.now + self.random.between(self.options.election_ms);
    }

    /// Notes that a leader has just been heard.
    pub(super) fn stay_loyal(&mut self) {
        self.loyal_until = self.now + self.options.election_ms[0];
    }

    pub(super) fn on_election_timeout(&mut self, io: &mut Io) {
        self.reset_election_timer();
        if !self.may_campaign() {
            // Stop sending clients to a leader that has gone quiet.
            self.set_role(Role::Follower { leader: None }, io);
        } else if self.options.pre_vote {
            self.ask_for_pre_votes(io);
        } else {
            self.campaign(io);
        }
    }

    /// Asks whether an election could be won, so that a node that cannot win raises no term.
    fn ask_for_pre_votes(&mut self, io: &mut Io) {
        self.set_role(Role::PreCandidate(Tally::default()), io);
        let term = self.term.next();
        for peer in self.peers().iter() {
            io.send(peer, Message { term, body: Body::PreVote { last: self.log.last() } });
        }
        self.on_pre_vote_granted(self.id, term, io);
    }

    fn campaign(&mut self, io: &mut Io) {
        self.reset_election_timer();
        self.save_ballot(self.term.next(), Some(self.id), io);
        self.set_role(Role::Candidate(Tally::default()), io);
        for peer in self.peers().iter() {
            self.send_when_durable(
                peer,
                Body::Vote { candidate: self.id, last: self.log.last() },
                io,
            );
        }
        // Its own vote counts like any other: once it is on disk.
        self.send_when_durable(self.id, Body::VoteGranted { candidate: self.id }, io);
    }

    /// Whether to drop a request for a vote or a pre-vote without even adopting its term.
    pub(super) fn ignores_candidate(&self, candidate: NodeId, last: Position) -> bool {
        let has_leader = match &self.role {
            Role::Leader(leadership) => {
                self.hears_quorum(self.quorum_heard_after(leadership.supported_at))
            }
            _ => self.now < self.loyal_until,
        };
        // A removed server is no longer sent the log, and would otherwise depose leaders for ever.
        let removed = !self.members().contains(candidate) && !self.is_up_to_date(last);
        (self.options.stickiness && has_leader) || removed
    }

    /// The election restriction: a majority holds each committed entry, so a candidate that no
    /// voter of a majority finds behind holds them all.
    fn is_up_to_date(&self, candidate: Position) -> bool {
        let own = self.log.last();
        if self.bug.is(Bug::NoLogUpToDateCheck) {
            return true;
        }
        if self.bug.is(Bug::VoteCompareIndexOnly) {
            return candidate.index >= own.index;
        }
        if self.bug.is(Bug::VoteCompareBothFields) {
            return candidate.term >= own.term && candidate.index >= own.index;
        }
        candidate >= own
    }

    pub(super) fn on_pre_vote(&mut self, from: NodeId, term: Term, last: Position, io: &mut Io) {
        if term <= self.term {
            self.send_when_durable(from, Body::StaleTerm, io);
        } else if self.is_up_to_date(last) {
            io.send(from, Message { term, body: Body::PreVoteGranted });
        }
    }

    pub(super) fn on_pre_vote_granted(&mut self, from: NodeId, term: Term, io: &mut Io) {
        let members = self.members();
        let Role::PreCandidate(tally) = &mut self.role else { return };
        if term == self.term.next() {
            tally.voters = tally.voters.with(from);
            if members.has_quorum(tally.voters) {
                self.campaign(io);
            }
        }
    }

    pub(super) fn on_vote(&mut self, candidate: NodeId, last: Position, io: &mut Io) {
        if self.vote.is_none_or(|vote| vote == candidate) && self.is_up_to_date(last) {
            self.save_ballot(self.term, Some(candidate), io);
            self.set_role(Role::Follower { leader: None }, io);
            self.reset_election_timer();
            self.send_when_durable(candidate, Body::VoteGranted { candidate }, io);
        }
    }

    pub(super) fn on_vote_granted(&mut self, from: NodeId, io: &mut Io) {
        let members = self.members();
        let Role::Candidate(tally) = &mut self.role else { return };
        tally.voters = tally.voters.with(from);
        tally.replies += usize::from(members.contains(from));
        // The network can deliver one vote twice.
        let votes = if self.bug.is(Bug::DuplicateVotesCounted) {
            tally.replies
        } else {
            (tally.voters & members).len()
        };
        if votes >= members.majority() {
            self.become_leader(io);
        }
    }
}
