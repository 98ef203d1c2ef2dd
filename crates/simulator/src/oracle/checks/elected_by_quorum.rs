//! `elected-by-quorum`: a node becomes leader only after a quorum of distinct voters has voted for
//! it in that term (§5.2).
//!
//! Normally a vote counts once a message has carried it. Below the reporting level `full`, a Raft
//! need not say what its messages mean, so a vote also counts once the voter has written it.

use std::collections::BTreeMap;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "A quorum of distinct voters granted each leader its term.",
    relies_on: &[Duty::Vote],
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ElectedByQuorum {
    written: BTreeMap<Term, PerNode<NodeSet>>,
}

impl Oracle for ElectedByQuorum {
    fn state_reported(&mut self, scene: &mut Scene<'_>, _: Standing) {
        if scene.cluster.level != subject::Level::Full
            && let Some(candidate) = scene.replica().vote
        {
            let voters = &mut self.written.entry(scene.replica().term).or_default()[candidate];
            *voters = voters.with(scene.node);
        }
    }

    fn elected(&mut self, scene: &mut Scene<'_>) {
        let (node, term) = (scene.node, scene.replica().term);
        let written = self.written.get(&term).map_or(NodeSet::EMPTY, |voters| voters[node]);
        let voters = scene.cluster.ballots.voters(term, node).with(node) | written;
        if let Some((roster, holds)) = scene.quorum(voters) {
            let replica = scene.replica();
            scene.require(Check::ElectedByQuorum, holds, || { let earlier = replica.roster_before(replica.commit.next());
let clue = breach!("They are a quorum of {earlier}, the last configuration that it knows to be committed, but it must use the latest in its log.");
                breach!("{node} leads term {term} with only the votes {voters} of {roster}.").and((roster == replica.roster() && earlier.is_quorum(voters)).then_some(clue)) });
        }
    }
}
