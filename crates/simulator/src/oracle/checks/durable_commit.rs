//! `durable-commit`: when an entry is first committed, it is synced to so many disks that every
//! possible election quorum includes one of them. A correct node syncs an entry before it counts
//! towards a commit.
//!
//! This holds only at the moment of the commit, and only in the committing node's configuration. A
//! later configuration may include servers that have not yet received the entry. Entries that are
//! part of a new cluster's initial state are exempt.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "At the moment of commit, an entry is on so many synced disks that every election meets one.",
    relies_on: &[Duty::Contents],
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct DurableCommit;

impl Oracle for DurableCommit {
    fn ledger_grew(&mut self, scene: &mut Scene<'_>) {
        let Scene { cluster, node, .. } = *scene;
        if cluster.is_founding() {
            return;
        }
        let index = cluster.ledger.last_index();
        let Some((entry, _)) = cluster.ledger.get(index) else { return };
        // Count a node that is starting as having the entry on disk. It has just read its log from
        // there, and a crash may have kept records that were never synced.
        let on_disk = cluster.nodes.filter(|other| {
            cluster.stored[other].holds(index, entry.term) || cluster.booting == Some(other)
        });
        let Some((roster, holds)) = scene.commit_quorum(on_disk) else { return };
        scene.exercise(Check::DurableCommit);
        if !holds {
            let synced = on_disk & roster.voters();
            scene.report(Check::DurableCommit, || {
                breach!(
                    "{node} committed entry {index}, which only {synced} of {roster} have synced."
                )
                .at_index(index)
            });
            scene.foresee(Hazard::Volatile { on_disk });
        }
    }
}
