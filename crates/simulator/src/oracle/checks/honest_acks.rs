//! `honest-acks`: a follower that acknowledges an index holds the same log as its leader up to that
//! index. The consistency check of AppendEntries ensures this (§5.3).
//!
//! An acknowledgement is judged only if both nodes are still in its term. By the Log Matching
//! Property, it is enough to compare the terms of the two entries at the acknowledged index.
//!
//! Only a term's leader creates entries of that term. So if the follower holds such an entry and
//! the leader does not, the leader has lost it, and the violation names the leader.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "A follower acknowledges only entries that it holds as its leader does, and the leader still holds what it sent.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct HonestAcks;

impl Oracle for HonestAcks {
    fn acknowledged(&mut self, scene: &mut Scene<'_>, to: NodeId, term: Term, index: Index) {
        let (node, own, leader) = (scene.node, scene.replica(), scene.cluster.replica(to));
        if (own.term, leader.term, leader.role) != (term, term, Role::Leader)
            || index <= own.agreed.min(leader.agreed)
        {
            return;
        }
        // Inside a snapshot there are no terms to compare. Those entries are committed, as the
        // check `snapshot-sanity` verifies, so they are taken to match.
        let in_a_snapshot = index < own.base().max(leader.base());
        let holds = index <= own.last_index()
            && (in_a_snapshot || own.term_at(index) == leader.term_at(index));
        if !holds && own.term_at(index) == Some(term) && own.entry(index).is_some() {
            return scene.findings.report(Check::HonestAcks, scene.cluster.now, to, || {
                breach!("{to} leads term {term} without its own entry {index}, which it had sent to {node} in that term. A leader that loses entries in a restart must not lead the same term again.")
                    .by("a leader that lost its entry")
                    .at_index(index)
            });
        }
        scene.require(Check::HonestAcks, holds, || breach!("{node} acknowledged entry {index} to {to} in term {term}, but does not hold that leader's entry there.").at_index(index));
    }
}
