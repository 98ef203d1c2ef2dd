//! `liveness`.
//!
//! `debt` decides when to stop waiting.

use super::prelude::*;
use crate::oracle::debt::Stall;

pub(super) const PROPERTY: Property = Property {
    level: Level::Client,
    classic: true,
    rule: "After faults end, every client is served again.",
};

#[derive(Default)]
pub(in crate::oracle) struct Liveness;

impl Oracle for Liveness {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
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
