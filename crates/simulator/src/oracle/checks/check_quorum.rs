//! `check-quorum`: with the option `check_quorum` on, a leader that has not heard from a quorum for
//! about two election timeouts must step down.
//!
//! The check runs whenever a leader sends a message, because that shows it still acts as leader.
//! The time limit starts again when the leader resumes from a pause, and when the configuration
//! changes, because new voters need time to reply.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::CheckQuorum),
    rule: "With check-quorum on, a leader that has heard from no quorum for two election timeouts stops leading.",
    needs_configuration: true,
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct CheckQuorum {
    /// When each leader was elected, or last changed the configuration.
    excused_at: PerNode<Time>,
}

impl Oracle for CheckQuorum {
    fn elected(&mut self, scene: &mut Scene<'_>) {
        self.excused_at[scene.node] = scene.cluster.now;
    }

    fn appended(&mut self, scene: &mut Scene<'_>, _: Index, entry: &Entry, _: Term) {
        if Roster::set_by(entry.payload).is_some() {
            self.elected(scene);
        }
    }

    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, _: Promise) {
        if scene.cluster.options.check_quorum && scene.replica().role == Role::Leader {
            self.review(scene);
        }
    }
}

impl CheckQuorum {
    fn review(&mut self, scene: &mut Scene<'_>) {
        let (cluster, node, roster) = (scene.cluster, scene.node, scene.replica().roster());
        if scene.knows_configuration(Check::CheckQuorum, node)
            && let Some(heard) = cluster.lately_heard_by(node, self.excused_at[node])
        {
            scene.require(Check::CheckQuorum, roster.is_quorum(heard), || breach!("{node} still leads, though it has heard from only {heard} of {roster} in two election timeouts."));
        }
    }
}
