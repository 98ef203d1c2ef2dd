//! `transfers-happen`.
//!
//! `obligations` decides when to stop waiting. A leader rightly gives up on a successor that cannot catch up
//! within an election timeout, so only requests that found it close behind count.

use super::prelude::*;
use crate::oracle::obligations::{Handover, Stall};

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::CompletesTransfers),
    rule: "After healing, a voter that keeps up, and to which the leader is asked to hand over again and again, comes to lead.",
    awaits: Some(Owed::Handover),
    premises: &[Premise::Timing, Premise::Clocks],
    ..Property::USUAL
};

/// More than fit before the network is calmed.
const ENOUGH_CHANCES: u32 = 8;

#[derive(Default)]
pub(in crate::oracle) struct TransfersHappen;

impl Oracle for TransfersHappen {
    #[inline]
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if let Some(Handover { successor, is_done, chances }) = stall.handover
            && (is_done || chances >= ENOUGH_CHANCES)
        {
            scene.require(Check::TransfersHappen, is_done, || {
                breach!("The healed cluster's leader was asked to hand over to {successor}, who never came to lead.")
            });
        }
    }
}
