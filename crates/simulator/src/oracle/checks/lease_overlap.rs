//! `lease-overlap`: once a leader has committed an entry, no leader of an earlier term still holds
//! a read lease. Such a leader would answer reads from stale state.
//!
//! A correct lease expires before any other node can be elected.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "No node would serve a lease read once a later leader has committed.",
    premises: &[Premise::Leases],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct LeaseOverlap {
    /// About when each node's latest lease ends, in true time.
    ends: PerNode<Time>,
}

impl Oracle for LeaseOverlap {
    /// An election during another leader's lease is not yet a violation, since the new leader may
    /// wait for the lease to end. The nemesis is told of the deciding vote, so that it can see
    /// whether the new leader does.
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, promise: Promise) {
        let (Promise::Vote(term, candidate), cluster) = (promise, scene.cluster) else { return };
        for leader in cluster.leaders.iter().filter(|&leader| cluster.now < self.ends[leader]) {
            let (voters, old) = (cluster.ballots.voters(term, candidate), cluster.replica(leader));
            if old.term < term && old.lease_until > Time(0) && old.roster().is_quorum(voters) {
                scene.foresee(Hazard::LoneReader { leader, heard: NodeSet::only(leader) });
            }
        }
    }

    fn leases_matter(
        &mut self,
        scene: &mut Scene<'_>,
        clock: &dyn Fn(NodeId) -> Time,
        is_renewed: bool,
    ) {
        let cluster = scene.cluster;
        if is_renewed {
            self.ends[scene.node] =
                cluster.now + scene.replica().lease_until.since(clock(scene.node));
        }
        let Some(latest) = cluster.ledger.latest_commit_term() else { return };
        for node in cluster.leaders.iter() {
            let (term, until) = (cluster.replica(node).term, cluster.replica(node).lease_until);
            if term < latest && until > Time(0) {
                scene.require(Check::LeaseOverlap, clock(node) >= until, || {
                    breach!("{node} still holds a lease of term {term}, after a commit in term {latest}.")
                });
            }
        }
    }
}
