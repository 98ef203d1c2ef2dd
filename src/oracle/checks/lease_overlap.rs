//! `lease-overlap`.
//!
//! Once a later leader has committed, what any earlier one would read is out of date.

use super::prelude::*;
use crate::subject::{NodeId, Time};

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    classic: false,
    rule: "No node would serve a lease read once a later leader has committed.",
};

#[derive(Default)]
pub(in crate::oracle) struct LeaseOverlap;

impl Oracle for LeaseOverlap {
    fn leases_matter(&mut self, scene: &mut Scene<'_>, clock: &dyn Fn(NodeId) -> Time) {
        let successor = scene.node;
        for node in scene.cluster.leaders.without(successor).iter() {
            let replica = scene.cluster.replica(node);
            let term = replica.term;
            if term < scene.replica().term && replica.lease_until > Time(0) {
                scene.require(Check::LeaseOverlap, clock(node) >= replica.lease_until, || breach!("{node} still holds a lease of term {term}, after {successor} committed in a later term."));
            }
        }
    }
}
