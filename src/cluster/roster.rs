//! Who votes, and what makes a quorum.
//!
//! Every quorum that the harness counts goes through [`Roster`]. Its arithmetic is its own: if it
//! shared `NodeSet::majority` with a Raft, one slip there would blind both.

use std::fmt;

use crate::subject::{NodeSet, Payload};

/// A configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Roster {
    voters: NodeSet,
}

impl Roster {
    pub(crate) fn of(voters: NodeSet) -> Self {
        Self { voters }
    }

    /// The configuration that an entry brings in, if it is a membership change.
    pub(crate) fn set_by(payload: Payload) -> Option<Self> {
        if let Payload::Config(voters) = payload { Some(Self::of(voters)) } else { None }
    }

    pub(crate) fn voters(self) -> NodeSet {
        self.voters
    }

    /// Whether more voters are among `nodes` than outside.
    pub(crate) fn is_quorum(self, nodes: NodeSet) -> bool {
        (self.voters & nodes).len() > (self.voters - nodes).len()
    }

    /// A quorum of each configuration with no server in both, if there is such a pair.
    pub(crate) fn disjoint_quorums(self, other: Self) -> Option<[NodeSet; 2]> {
        // Take as few of the shared voters as will do, and leave the rest to the other.
        let (mut ours, mut shared) =
            (self.voters - other.voters, (self.voters & other.voters).iter());
        while !self.is_quorum(ours) {
            ours = ours.with(shared.next()?);
        }
        other.is_quorum(other.voters - ours).then_some([ours, other.voters - ours])
    }
}

impl fmt::Display for Roster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.voters.fmt(f)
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
    fn disjoint_quorums_agree_with_trying_every_subset() {
        for (a, b) in pairs().map(|(a, b)| (Roster::of(a), Roster::of(b))) {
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
