//! `acknowledged-commit`.
//!
//! `durable-commit` passes a leader that guesses right. This check asks what it could have known.

use super::prelude::*;
use crate::cluster::PerNode;
use crate::subject::{Index, NodeId, Promise, Role, Term};

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::SyncedPromises),
    rule: "A leader commits only entries that a quorum has acknowledged to it in its term.",
};

#[derive(Default)]
pub(in crate::oracle) struct AcknowledgedCommit {
    /// The highest acknowledgement sent, by recipient and then by sender.
    acknowledged: PerNode<PerNode<(Term, Index)>>,
}

impl Oracle for AcknowledgedCommit {
    fn sent(&mut self, scene: &mut Scene<'_>, to: NodeId, promise: Promise) {
        if let Promise::Ack(term, index) = promise {
            let latest = &mut self.acknowledged[to][scene.node];
            *latest = (term, index).max(*latest);
        }
    }

    fn ledger_grew(&mut self, scene: &mut Scene<'_>) {
        let Scene { cluster, node, .. } = *scene;
        if scene.replica().role != Role::Leader || !cluster.knows_quorums {
            return;
        }
        let (term, index, roster) =
            (scene.replica().term, cluster.ledger.last_index(), scene.replica().roster());
        let holders = roster
            .voters()
            .filter(|voter| voter == node || self.acknowledged[node][voter] >= (term, index));
        scene.require(Check::AcknowledgedCommit, roster.is_quorum(holders), || breach!("{node} committed entry {index} in term {term}, on the word of only {holders} of {roster}.").at_index(index));
    }
}
