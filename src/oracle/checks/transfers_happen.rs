//! `transfers-happen`.
//!
//! `debt` decides when to stop waiting.

use super::prelude::*;
use crate::oracle::debt::{Handover, Stall};

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::CompletesTransfers),
    rule: "After healing, a voter to which the leader is asked to hand over, again and again, comes to lead.",
};

#[derive(Default)]
pub(in crate::oracle) struct TransfersHappen;

impl Oracle for TransfersHappen {
    fn settled(&mut self, scene: &mut Scene<'_>, stall: Stall) {
        if let Some(Handover { successor, is_done }) = stall.handover {
            scene.require(Check::TransfersHappen, is_done, || {
                breach!("The healed cluster's leader was asked to hand over to {successor}, who never came to lead.")
            });
        }
    }
}
