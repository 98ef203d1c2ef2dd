//! `liveness`: after the faults end, every client gets answers again. Raft makes progress whenever
//! a majority can communicate in good time.
//!
//! The module `obligations` decides how long to wait. This check only reports the result.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Client,
    scope: Scope::Classic,
    needs: subject::Level::Clients,
    rule: "After faults end, every client is served again, and goes on being served.",
    awaits: Some(Owed::Answers),
    premises: &[Premise::Timing, Premise::Clocks],
    ..Property::USUAL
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
                .awaited_by(client, since)
            });
        }
    }
}
