//! A cluster configuration, here called a *roster*, and the rules for its quorums.
//!
//! The simulator counts every quorum with [`Roster`]. It deliberately does not use
//! `NodeSet::majority`, which a Raft under test may use: a mistake in shared code would affect the
//! Raft and its checks alike, and go unnoticed.

use std::fmt;

use contract::subject::{Change, Membership, NodeSet, Payload};

/// A cluster configuration. The second field is usually empty. It holds a third set of voters if a
/// Raft has begun a joint change on top of another, so that a quorum needs three majorities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roster(pub Membership, NodeSet);

impl From<Membership> for Roster {
    fn from(membership: Membership) -> Self {
        Self(membership, NodeSet::EMPTY)
    }
}

impl Roster {
    pub fn of(voters: NodeSet) -> Self {
        Membership::of(voters).into()
    }

    /// The configuration that a log entry sets, or `None` if the entry is not a membership change.
    pub(crate) fn set_by(payload: Payload) -> Option<Self> {
        match payload {
            Payload::ThreeWay(membership, third) => Some(Self(membership, third)),
            _ => payload.membership().map(Self::from),
        }
    }

    /// The configuration that results when `change` has been made to this configuration, and any
    /// joint phase is over.
    pub fn after(self, change: Change) -> Self {
        match change {
            Change::To { voters, learners } => {
                Membership { voters, learners, ..Membership::default() }.into()
            }
            change => Self::of(change.applied_to(self.voters())),
        }
    }

    /// All the voters. In a joint configuration, that includes both the old and the new voters.
    pub fn voters(self) -> NodeSet {
        self.0.voters | self.0.outgoing | self.1
    }

    /// The voters and the learners.
    pub fn members(self) -> NodeSet {
        self.voters() | self.0.learners
    }

    pub fn is_joint(self) -> bool {
        !self.0.outgoing.is_empty()
    }

    /// Whether `nodes` include a majority of the voters. A joint configuration needs a majority of
    /// each of its sets of voters.
    pub fn is_quorum(self, nodes: NodeSet) -> bool {
        self.holds_in_each_set(|set| (set & nodes).len() > (set - nodes).len())
    }

    /// Whether `nodes` overlap every majority of each set of voters. That takes at least half of
    /// each set, so with an even number of voters it takes one node fewer than a quorum.
    pub(crate) fn is_blocked_by(self, nodes: NodeSet) -> bool {
        self.holds_in_each_set(|set| !set.is_empty() && (set & nodes).len() >= (set - nodes).len())
    }

    #[inline(always)]
    fn holds_in_each_set(self, holds: impl Fn(NodeSet) -> bool) -> bool {
        holds(self.0.voters)
            && (!self.is_joint()
                || (holds(self.0.outgoing) && (self.1.is_empty() || holds(self.1))))
    }

    /// Finds a quorum of this configuration and a quorum of `other` that have no server in common,
    /// if there are any. Two such quorums could each elect a leader.
    pub(crate) fn disjoint_quorums(self, other: Self) -> Option<[NodeSet; 2]> {
        self.divide_voters(other, self.voters() - other.voters(), self.voters() & other.voters())
    }

    /// Searches for disjoint quorums by dividing up the `undecided` voters, which both
    /// configurations share. It adds them to `ours` until that is a quorum of this configuration,
    /// and leaves the rest to `other`.
    fn divide_voters(self, other: Self, ours: NodeSet, undecided: NodeSet) -> Option<[NodeSet; 2]> {
        if !self.is_quorum(ours | undecided) || !other.is_quorum(other.voters() - ours) {
            return None;
        }
        if self.is_quorum(ours) {
            return Some([ours, other.voters() - ours]);
        }
        let next = undecided.iter().next()?;
        let undecided = undecided.without(next);
        // If neither configuration is joint, the shared voters are interchangeable, so there is no
        // need to backtrack and try without `next`.
        let either_is_joint = self.is_joint() || other.is_joint();
        self.divide_voters(other, ours.with(next), undecided)
            .or_else(|| either_is_joint.then(|| self.divide_voters(other, ours, undecided))?)
    }
}

impl fmt::Display for Roster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)?;
        if self.1.is_empty() { Ok(()) } else { write!(f, ", and with {}", self.1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subsets() -> impl Iterator<Item = NodeSet> {
        (0..32_u8).map(|bits| NodeSet::first(5).filter(|node| bits >> node.0 & 1 == 1))
    }

    fn pairs() -> impl Iterator<Item = (NodeSet, NodeSet)> {
        subsets().flat_map(|a| subsets().map(move |b| (a, b)))
    }

    #[test]
    fn a_quorum_is_a_set_that_meets_every_half_of_the_voters() {
        for (voters, nodes) in pairs() {
            let mut halves = subsets().filter(|&half| {
                (half - voters).is_empty() && 2 * half.iter().count() >= voters.iter().count()
            });
            let naive = halves.all(|half| !(half & nodes).is_empty());
            assert_eq!(Roster::of(voters).is_quorum(nodes), naive, "{nodes} of {voters}");
        }
    }

    #[test]
    fn a_set_blocks_a_configuration_if_it_meets_every_quorum() {
        for (voters, nodes) in pairs().filter(|(voters, _)| !voters.is_empty()) {
            let roster = Roster::of(voters);
            let naive = subsets().all(|set| !roster.is_quorum(set) || !(set & nodes).is_empty());
            assert_eq!(roster.is_blocked_by(nodes), naive, "{nodes} of {voters}");
        }
    }

    #[test]
    fn disjoint_quorums_agree_with_trying_every_subset() {
        let joint = |(voters, outgoing)| {
            Roster::from(Membership { voters, outgoing, learners: NodeSet::first(5) - voters })
        };
        let rosters: Vec<_> =
            subsets().map(Roster::of).chain(pairs().step_by(7).map(joint)).collect();
        for (&a, &b) in rosters.iter().flat_map(|a| rosters.iter().map(move |b| (a, b))) {
            let exists =
                subsets().any(|side| a.is_quorum(side) && b.is_quorum(NodeSet::first(5) - side));
            let found = a.disjoint_quorums(b);
            assert_eq!(found.is_some(), exists, "{a} and {b}");
            assert!(found.is_none_or(|[of_a, of_b]| {
                a.is_quorum(of_a) && b.is_quorum(of_b) && (of_a & of_b).is_empty()
            }));
        }
    }
}
