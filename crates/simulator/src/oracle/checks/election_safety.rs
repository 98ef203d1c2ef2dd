//! `election-safety`.
//!
//! A lone voter may take office before its new term is on disk. If it crashes with nothing sent and
//! nothing committed in that term, nobody can tell that it ever led.

use std::collections::BTreeMap;

use contract::subject::{NodeId, Role, Term};

use super::prelude::*;
use crate::cluster::Standing;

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
    #[inline]
    fn stood(&mut self, scene: &mut Scene<'_>, _: Standing) {
        let (node, Standing { role, term, .. }) = (scene.node, scene.replica().standing());
        if role == Role::Leader {
            let first = *self.leaders.entry(term).or_insert(node);
            scene.require(Check::ElectionSafety, first == node, || {
                breach!("{first} and {node} both became leader of term {term}.")
            });
        }
    }

    #[inline]
    fn recovered(&mut self, scene: &mut Scene<'_>) {
        let (cluster, node) = (scene.cluster, scene.node);
        let committed_in = cluster.ledger.latest_commit_term();
        let known = scene.replica().term.max(cluster.promises[node].term);
        self.leaders.retain(|&term, &mut leader| {
            leader != node || term <= known || Some(term) <= committed_in
        });
    }
}
