//! `acknowledged-commit`: a leader may commit an entry only after a quorum has acknowledged that
//! entry to it in its term. A correct leader advances its commit index only from such replies.
//!
//! The check `durable-commit` looks at the disks, so it passes a leader that commits without
//! evidence and happens to be right. This check looks at what the leader could have known.
//!
//! There is one exception. A leader that also won the entry's own, earlier term may still use the
//! acknowledgements that it was sent in that term.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::SyncedPromises),
    rule: "A leader commits only entries that a quorum has acknowledged to it in its term.",
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct AcknowledgedCommit {
    /// The highest term and index that each node has acknowledged to each other node, indexed by
    /// recipient and then by sender.
    acknowledged: PerNode<PerNode<(Term, Index)>>,
    /// Whether any message has been reported as an acknowledgement. Below the reporting level
    /// `full`, a Raft need not say what its messages mean, and the check then cannot judge.
    has_promises: bool,
}

impl Oracle for AcknowledgedCommit {
    fn acknowledged(&mut self, scene: &mut Scene<'_>, to: NodeId, term: Term, index: Index) {
        let latest = &mut self.acknowledged[to][scene.node];
        *latest = (term, index).max(*latest);
        self.has_promises = true;
    }

    fn ledger_grew(&mut self, scene: &mut Scene<'_>) {
        let Scene { cluster, node, .. } = *scene;
        let (term, index) = (scene.replica().term, cluster.ledger.last_index());
        let written = cluster.ledger.get(index).map_or(term, |(entry, _)| entry.term);
        let is_late = written < term && cluster.ballots.is_for_winner(written, Some(node));
        let needed = (if is_late { written } else { term }, index);
        let holders =
            cluster.nodes.filter(|other| other == node || self.acknowledged[node][other] >= needed);
        if scene.replica().role == Role::Leader
            && !cluster.is_founding()
            && (cluster.level == subject::Level::Full || self.has_promises)
            && let Some((roster, holds)) = scene.commit_quorum(holders)
        {
            scene.require(Check::AcknowledgedCommit, holds, || {
                breach!("{node} committed entry {index} in term {term}, on the word of only {holders} of {roster}.").at_index(index)
            });
        }
    }

    fn wiped(&mut self, scene: &mut Scene<'_>) {
        scene
            .cluster
            .nodes
            .iter()
            .for_each(|leader| self.acknowledged[leader][scene.node] = Default::default());
    }
}
