//! `electability`: no node that lacks a committed entry could win an election now.
//!
//! The election restriction (§5.4.1) and the commit rule (§5.4.2) together guarantee this. The
//! check compares the logs to see who would vote for whom. So it detects that a committed entry
//! could be lost, even if the election that would lose it never happens.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "No node that could win a quorum's votes lacks a committed entry.",
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct Electability;

impl Oracle for Electability {
    fn prospects_changed(&mut self, scene: &mut Scene<'_>, anyone: bool) {
        let cluster = scene.cluster;
        let candidates = if anyone { cluster.nodes } else { NodeSet::only(scene.node) };
        for candidate in candidates.iter() {
            let lacks = cluster.replica(candidate).agreed.next();
            if lacks > cluster.ledger.last_index()
                || !scene.knows_configuration(Check::Electability, candidate)
            {
                continue;
            }
            scene.exercise(Check::Electability);
            if let Some(voters) = cluster.electorate(candidate) {
                scene.report(Check::Electability, || {
                    breach!(
                        "{candidate} lacks committed entry {lacks}, yet {voters} would elect it."
                    )
                    .and(old_commit(cluster))
                    .at_index(lacks)
                });
                scene.foresee(Hazard::Deficient { candidate, voters });
            }
        }
    }
}

/// Points out a last committed entry that is of an earlier term than the leader that committed it.
fn old_commit(cluster: &Cluster) -> Option<Breach> {
    let index = cluster.ledger.last_index();
    let &(Entry { term, .. }, committed_in) = cluster.ledger.get(index)?;
    (term < committed_in).then(|| breach!("The leader of term {committed_in} committed entry {index}, which is of the earlier term {term}, before any entry of its own term."))
}
