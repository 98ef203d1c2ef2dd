//! `leader-completeness`.
//!
//! Only entries committed in an earlier term count: a leader may win its term late, after a
//! successor has committed entries that it never saw.

use contract::subject::Index;

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "A leader holds every entry committed in an earlier term.",
    relies_on: &[Duty::Committed],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct LeaderCompleteness;

impl Oracle for LeaderCompleteness {
    #[inline]
    fn elected(&mut self, scene: &mut Scene<'_>) {
        if scene.cluster.ledger.last_index() > Index(0) {
            scene.exercise(Check::LeaderCompleteness);
        }
        self.committed(scene);
    }

    #[inline]
    fn committed(&mut self, scene: &mut Scene<'_>) {
        let cluster = scene.cluster;
        for node in cluster.leaders.iter() {
            let (term, index) = (cluster.replica(node).term, cluster.replica(node).agreed.next());
            if let Some(&(entry, committed_in)) = cluster.ledger.get(index)
                && committed_in < term
            {
                scene.report(Check::LeaderCompleteness, || breach!("{node} leads term {term} without entry {index}, {entry}, which was committed in term {committed_in}.").at_index(index));
            }
        }
    }
}
