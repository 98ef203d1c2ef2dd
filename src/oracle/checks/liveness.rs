//! `liveness`.
//!
//! `debt` decides when to stop waiting.

use super::prelude::*;
use crate::oracle::debt::Stall;

pub(super) const PROPERTY: Property = Property {
    level: Level::Client,
    scope: Scope::Classic,
    rule: "After faults end, every client is served again, and goes on being served.",
};

#[derive(Default)]
pub(in crate::oracle) struct Liveness;

impl Oracle for Liveness {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if stall.under_faults {
            return;
        }
        scene.exercise(Check::Liveness);
        if let Some((client, since)) = stall.unanswered {
            scene.report(Check::Liveness, || {
                breach!(
                    "Client c{} has had no answer since {since}, on a healed network.",
                    client.0
                )
            });
        }
    }
}
