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
pub(in crate::oracle) struct LeaseOverlap;

impl Oracle for LeaseOverlap {
    fn leases_matter(&mut self, scene: &mut Scene<'_>, clock: &dyn Fn(NodeId) -> Time, _: bool) {
        let cluster = scene.cluster;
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
