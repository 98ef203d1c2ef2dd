//! `leader-append-only`.

use super::prelude::*;
use crate::subject::{Index, Role};

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "A leader never removes or overwrites entries of its log.",
};

#[derive(Default)]
pub(in crate::oracle) struct LeaderAppendOnly;

impl Oracle for LeaderAppendOnly {
    fn elected(&mut self, scene: &mut Scene<'_>) {
        scene.exercise(Check::LeaderAppendOnly);
    }

    fn truncated(&mut self, scene: &mut Scene<'_>, from: Index) {
        let (node, term) = (scene.node, scene.replica().term);
        if scene.replica().role == Role::Leader {
            scene.report(Check::LeaderAppendOnly, || {
                breach!("{node}, leading term {term}, removed its entries from index {from}.")
                    .at_index(from)
            });
        }
    }
}
