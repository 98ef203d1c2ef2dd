//! `progress-under-faults`: a connected quorum keeps serving clients, even while other links stay
//! cut.
//!
//! Raft ensures this only with pre-vote, leader stickiness and check-quorum all on. Without them, a
//! partly connected node can keep disrupting or blocking the others. The module `obligations`
//! decides whether the check applies, and how long to wait.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Client,
    scope: Scope::Declared(Guarantee::ProgressUnderFaults),
    needs: subject::Level::Clients,
    rule: "With pre-vote, stickiness and check-quorum on, a connected quorum serves every client while other links stay cut.",
    awaits: Some(Owed::AnswersUnderFaults),
    premises: &[Premise::Timing, Premise::Clocks],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ProgressUnderFaults;

impl Oracle for ProgressUnderFaults {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if !stall.under_faults {
            return;
        }
        scene.exercise(Check::ProgressUnderFaults);
        if let Some((client, since)) = stall.unanswered {
            scene.report(Check::ProgressUnderFaults, || breach!("Client c{} has had no answer since {since}, though a quorum is running and connected.", client.0).awaited_by(client, since));
        }
    }
}
