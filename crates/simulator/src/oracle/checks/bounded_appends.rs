//! `bounded-appends`: one AppendEntries carries at most `max_batch` entries.
//!
//! The harness cannot look inside messages, so it counts the entries that a follower stores in one
//! step. A follower handles at most one message in a step.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::BoundedAppends),
    rule: "A follower is sent no more than `max_batch` entries at a time.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct BoundedAppends {
    /// The number of entries that the node has stored in the current step.
    in_step: u32,
}

impl Oracle for BoundedAppends {
    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, _: &Entry, _: Term) {
        self.in_step += 1;
        let (node, most) = (scene.node, scene.cluster.options.max_batch);
        if self.in_step >= most
            && scene.replica().role == Role::Follower
            && scene.cluster.booting.is_none()
        {
            scene.require(Check::BoundedAppends, self.in_step == most, || {
                breach!("{node} took more than {most} entries from one append.").at_index(index)
            });
        }
    }

    fn step_ended(&mut self, _: &mut Scene<'_>) {
        self.in_step = 0;
    }
}
