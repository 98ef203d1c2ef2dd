//! `election-safety`: at most one leader is elected in a term (Figure 3 of the paper). Each voter
//! votes once in a term, and any two quorums overlap.
//!
//! There is one exception. The only voter of a cluster may become leader before its new term is on
//! disk. If it then crashes, having sent nothing and committed nothing in that term, no other node
//! can tell that it ever led, so the check forgets that leadership.

use std::collections::BTreeMap;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "A term has at most one leader.",
    relies_on: &[Duty::State],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ElectionSafety {
    leaders: BTreeMap<Term, NodeId>,
}

impl Oracle for ElectionSafety {
    fn state_reported(&mut self, scene: &mut Scene<'_>, _: Standing) {
        let (node, Standing { role, term, .. }) = (scene.node, scene.replica().standing());
        if role == Role::Leader {
            let first = *self.leaders.entry(term).or_insert(node);
            scene.require(Check::ElectionSafety, first == node, || {
                breach!("{first} and {node} both became leader of term {term}.")
            });
        }
    }

    fn recovered(&mut self, scene: &mut Scene<'_>) {
        let (cluster, node) = (scene.cluster, scene.node);
        let committed_in = cluster.ledger.latest_commit_term();
        let known = scene.replica().term.max(cluster.promises[node].term);
        self.leaders.retain(|&term, &mut leader| {
            leader != node || term <= known || Some(term) <= committed_in
        });
    }
}
