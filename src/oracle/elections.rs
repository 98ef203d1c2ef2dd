//! Terms, votes and leaders: `term-regression`, `vote-safety`, `election-safety`,
//! `elected-by-quorum`, `leader-completeness` and `lease-overlap`.

use rustc_hash::FxHashMap;

use super::{Breach, Check, Doom, Moment, Oracle};
use crate::subject::{NodeId, NodeSet, PerNode, Role, Term, Time};

/// What happened in each term. Only ever looked up, so its order cannot affect a run.
pub(super) type Ballots = FxHashMap<Term, Ballot>;

#[derive(Default)]
pub(super) struct Ballot {
    leader: Option<NodeId>,
    /// For each candidate, who sent it a vote. A vote that never left its node does not count.
    voters: PerNode<NodeSet>,
}

impl Oracle {
    pub(super) fn on_state(&mut self, node: NodeId, role: Role, term: Term, vote: Option<NodeId>) {
        let vote = vote.filter(|candidate| self.exists(*candidate));
        let replica = &mut self.replicas[node];
        let (old_role, old_term, old_vote) = (replica.role, replica.term, replica.vote);
        (replica.role, replica.term, replica.vote) = (role, term, vote);
        if term < old_term {
            self.findings
                .report(Check::TermRegression, Breach::TermFell { node, from: old_term, to: term });
        }
        if let Some(candidate) = old_vote
            && term == old_term
            && vote.is_none()
        {
            self.moments.foresee(Doom::SpareVote { voter: node, term, candidate });
        }
        if (role, term) == (old_role, old_term) {
            return;
        }
        replica.lease_until = Time(0);
        self.leaders = self.leaders.without(node);
        match role {
            Role::Leader => self.on_elected(node, term),
            Role::Candidate => self.moments.note(Moment::Campaigned, node),
            Role::Follower if old_role == Role::Leader => {
                self.moments.note(Moment::SteppedDown, node)
            }
            Role::Follower => {}
        }
    }

    pub(super) fn on_vote_sent(&mut self, node: NodeId, term: Term, candidate: NodeId) {
        let voters = &mut self.ballots.entry(term).or_default().voters;
        if voters[candidate].contains(node) {
            return;
        }
        voters[candidate] = voters[candidate].with(node);
        if let Some(first) =
            self.nodes.without(candidate).iter().find(|&other| voters[other].contains(node))
        {
            self.findings.report(
                Check::VoteSafety,
                Breach::TwoVotes { node, term, first, second: candidate },
            );
        }
        if candidate != node {
            self.moments.note(Moment::Voted, node);
        }
    }

    fn on_elected(&mut self, node: NodeId, term: Term) {
        self.leaders = self.leaders.with(node);
        self.moments.note(Moment::Elected, node);
        let members = self.replica(node).members();
        let ballot = self.ballots.entry(term).or_default();
        let first = *ballot.leader.get_or_insert(node);
        if first != node {
            self.findings
                .report(Check::ElectionSafety, Breach::TwoLeaders { term, first, second: node });
        }
        let voters = ballot.voters[node].with(node);
        if self.knows_quorums && !members.has_quorum(voters) {
            self.findings
                .report(Check::ElectedByQuorum, Breach::NoMandate { node, term, voters, members });
        }
        self.check_leaders_complete();
    }

    /// Only entries committed in an earlier term count: a leader may win its term late, after a
    /// successor has committed entries that it never saw.
    pub(super) fn check_leaders_complete(&mut self) {
        for node in self.leaders.iter() {
            let (term, index) = (self.replica(node).term, self.replica(node).agreed.next());
            if let Some(&(entry, committed_in)) = self.ledger.get(index)
                && committed_in < term
            {
                self.findings.report(
                    Check::LeaderCompleteness,
                    Breach::LeaderLacks { node, term, index, entry, committed_in },
                );
            }
        }
    }

    /// `successor` has just committed, so what any earlier leader would read is out of date.
    #[inline]
    pub(super) fn check_leases(&mut self, successor: NodeId, clock: impl Fn(NodeId) -> Time) {
        for node in self.leaders.without(successor).iter() {
            let replica = self.replica(node);
            if replica.term < self.replica(successor).term && clock(node) < replica.lease_until {
                self.findings.report(
                    Check::LeaseOverlap,
                    Breach::LeaseOutlived { node, term: replica.term, successor },
                );
            }
        }
    }
}
