//! `leader-completeness`: a leader holds every entry that was committed in an earlier term (Figure
//! 3 of the paper). The election restriction ensures this (§5.4.1).
//!
//! What matters is the term of the commit, not its time. Delayed votes can make a node leader of an
//! old term after a newer leader has committed entries that the node has never seen.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "A leader holds every entry committed in an earlier term.",
    relies_on: &[Duty::Committed],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct LeaderCompleteness;

impl Oracle for LeaderCompleteness {
    fn elected(&mut self, scene: &mut Scene<'_>) {
        if scene.cluster.ledger.last_index() > Index(0) {
            scene.exercise(Check::LeaderCompleteness);
        }
        self.committed(scene);
    }

    fn committed(&mut self, scene: &mut Scene<'_>) {
        let cluster = scene.cluster;
        for node in cluster.leaders.iter() {
            let (term, index) = (cluster.replica(node).term, cluster.replica(node).agreed.next());
            if let Some(&(entry, committed_in)) = cluster.ledger.get(index)
                && committed_in < term
            {
                scene.report(Check::LeaderCompleteness, || breach!("{node} leads term {term} without entry {index}, {entry}, which was committed in term {committed_in}.").and(careless_voter(cluster, node)).at_index(index));
            }
        }
    }
}

/// Points out a node that voted for this leader, although its own log is more up to date.
fn careless_voter(cluster: &Cluster, leader: NodeId) -> Option<Breach> {
    let own = cluster.replica(leader);
    let is_careless = |&voter: &NodeId| {
        let other = cluster.replica(voter);
        (other.term, other.vote) == (own.term, Some(leader)) && other.freshness() > own.freshness()
    };
    let voter = cluster.nodes.iter().find(is_careless)?;
    Some(breach!("{voter} voted for it, though the log of {voter} is more up to date."))
}
