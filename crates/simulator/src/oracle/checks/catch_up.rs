//! `catch-up`: after the faults end, every reachable member stores and applies the committed log. A
//! correct leader retries AppendEntries until each follower has it.
//!
//! The module `obligations` decides how long to wait. This check only reports the result.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "After healing, every reachable member receives and applies the committed log.",
    awaits: Some(Owed::Log),
    premises: &[Premise::Timing, Premise::Clocks],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct CatchUp;

impl Oracle for CatchUp {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if stall.under_faults {
            return;
        }
        scene.exercise(Check::CatchUp);
        if let Some((node, needs)) = stall.unapplied {
            let has = scene.cluster.replica(node).applied;
            scene.report(Check::CatchUp, || breach!("{node} has applied only up to entry {has} on a healed network, though it holds {needs}, which is committed."
                )
                .and(stall.has_lost_disk.then(|| breach!("It had restarted with less on its disk, so the leader must send it entries that it had already acknowledged.")))
                .at_index(has));
        }
        if let Some((node, needs)) = stall.behind {
            let has = scene.cluster.replica(node).agreed;
            scene.report(Check::CatchUp, || {
                breach!(
                    "{node} stays at entry {has} on a healed network, though {needs} is committed."
                )
                .at_index(has)
            });
        }
    }
}
