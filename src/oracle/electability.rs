//! Elections that could happen: `electability` and `config-overlap`.
//!
//! Any node can reach a fresh term, so only the logs decide who could win. Each candidate counts
//! votes by its own configuration, and its own vote only if it is a member.

use super::{Breach, Check, Doom, Oracle};
use crate::subject::{NodeId, NodeSet};

impl Oracle {
    /// The members that would vote for `candidate`, if they make a quorum.
    #[inline]
    fn electorate(&self, candidate: NodeId) -> Option<NodeSet> {
        let replica = self.replica(candidate);
        let (members, freshness) = (replica.members(), replica.freshness());
        let (mut voters, mut lead) = (NodeSet::EMPTY, 0);
        for member in members.iter() {
            if self.replica(member).freshness() <= freshness && self.nodes.contains(member) {
                (voters, lead) = (voters.with(member), lead + 1);
            } else {
                lead -= 1;
            }
        }
        (lead > 0).then_some(voters)
    }

    #[inline]
    pub(super) fn check_electability(&mut self, candidates: NodeSet) {
        for node in candidates.iter() {
            let agreed = self.replica(node).agreed;
            if agreed < self.ledger.last_index()
                && let Some(voters) = self.electorate(node)
            {
                self.findings.report(
                    Check::Electability,
                    Breach::Electable { node, voters, lacks: agreed.next() },
                );
                self.moments.foresee(Doom::Deficient { candidate: node, voters });
            }
        }
    }

    /// A node with a long-outdated configuration is harmless as long as it cannot win under it.
    #[inline]
    pub(super) fn check_config_overlap(&mut self, node: NodeId) {
        if !self.moments.has_seen(super::Moment::ConfigAppended) {
            return;
        }
        let ours = self.replica(node).members();
        for other in self.nodes.iter() {
            let theirs = self.replica(other).members();
            if ours != theirs
                && let Some(voters) = disjoint_quorums(ours, theirs)
                && self.electorate(node).is_some()
                && self.electorate(other).is_some()
            {
                let nodes = [node, other];
                self.findings.report(
                    Check::ConfigOverlap,
                    Breach::DisjointQuorums { nodes, members: [ours, theirs] },
                );
                self.moments.foresee(Doom::Split { candidates: nodes, voters });
            }
        }
    }
}

/// A majority of each configuration with no server in both, if there is such a pair.
pub(super) fn disjoint_quorums(a: NodeSet, b: NodeSet) -> Option<[NodeSet; 2]> {
    let borrowed = a.majority().saturating_sub((a - b).len());
    let of_a = (a - b) | (a & b).iter().take(borrowed).collect();
    (a.has_quorum(of_a) && b.has_quorum(b - of_a)).then_some([of_a, b - of_a])
}
