//! `state-machine-safety`: no two nodes apply different entries at the same index (Figure 3 of the
//! paper). A correct node applies only committed entries, and those never change.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "No two nodes apply different entries at one index.",
    relies_on: &[Duty::Applied],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct StateMachineSafety;

impl Oracle for StateMachineSafety {
    fn applying(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry) {
        let Some(first) = scene.cluster.applications.first(index) else { return };
        let node = scene.node;
        scene.require(Check::StateMachineSafety, *entry == first.entry, || {
            let (entry, other, earlier) = (*entry, first.node, first.entry);
            breach!("At index {index}, {node} applied {entry}, but {other} applied {earlier}.")
                .at_index(index)
        });
    }
}
