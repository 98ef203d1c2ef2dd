//! `changes-take-effect`.
//!
//! `debt` decides when to stop waiting.

use super::prelude::*;
use crate::oracle::debt::Stall;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::MembershipChanges),
    rule: "After healing, a membership change that the operator keeps asking for commits, and a removed leader steps down.",
};

#[derive(Default)]
pub(in crate::oracle) struct ChangesTakeEffect;

impl Oracle for ChangesTakeEffect {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if stall.asked_for_change {
            scene.exercise(Check::ChangesTakeEffect);
        }
        let roster = scene.cluster.ledger.roster();
        let Some(change) = stall.unchanged else { return };
        let goal = roster.after(change);
        match scene.cluster.leader().filter(|_| roster == goal) {
            Some(leader) => scene.report(Check::ChangesTakeEffect, || {
                breach!("{leader} goes on leading, though it is no longer a voter.")
            }),
            None => scene.report(Check::ChangesTakeEffect, || {
                breach!("The healed cluster should have come to {goal}, but stays at {roster}.")
            }),
        }
    }
}
