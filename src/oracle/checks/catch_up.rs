//! `catch-up`.
//!
//! `debt` decides when to stop waiting.

use super::prelude::*;
use crate::oracle::debt::Stall;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    classic: false,
    rule: "After healing, every reachable member receives the committed log.",
};

#[derive(Default)]
pub(in crate::oracle) struct CatchUp;

impl Oracle for CatchUp {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        scene.exercise(Check::CatchUp);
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
