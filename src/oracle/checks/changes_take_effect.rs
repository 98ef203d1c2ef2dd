//! `changes-take-effect`.
//!
//! `debt` decides when to stop waiting.

use super::prelude::*;
use crate::oracle::debt::Stall;
use crate::subject::{Change, Membership};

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
        match stall.unchanged {
        Some(Change::Add(server)) => scene.report(Check::ChangesTakeEffect, || breach!("The healed cluster was asked again and again to add {server}, and has not.")),
        Some(Change::Remove(server)) if scene.cluster.ledger.roster().voters().contains(server) => scene.report(Check::ChangesTakeEffect, || breach!("The healed cluster was asked again and again to remove {server}, and has not.")),
        Some(Change::Remove(server)) => scene.report(Check::ChangesTakeEffect, || breach!("{server} goes on leading, though its removal is committed.")),
        None => {}
    }
    }
}
