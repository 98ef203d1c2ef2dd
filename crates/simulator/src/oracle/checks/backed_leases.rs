//! `backed-leases`: a leader's read lease must not outlast its followers' refusal to vote.
//!
//! With leader stickiness, a follower ignores candidates for the shortest election timeout after it
//! hears from the leader. It heard from the leader no later than it sent its reply. So a safe lease
//! ends at most one such timeout after a quorum last sent the leader a message.
//!
//! The check `lease-overlap` fires only if another leader commits during the lease. This check
//! fires as soon as the lease is too long.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::ConfirmedReads),
    rule: "A lease ends within an election timeout of the last time that a quorum spoke to its holder.",
    needs_configuration: true,
    premises: &[Premise::Leases],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct BackedLeases;

impl Oracle for BackedLeases {
    /// In a leadership transfer, followers vote for the successor even if they have just heard from
    /// the old leader. So the old leader must have given up its lease by now.
    fn handed_over(&mut self, scene: &mut Scene<'_>, clock: &dyn Fn(NodeId) -> Time) {
        let successor = scene.node;
        for node in scene.cluster.leaders.without(successor).iter() {
            let leader = scene.cluster.replica(node);
            if leader.term < scene.replica().term && clock(node) < leader.lease_until {
                scene.report(Check::BackedLeases, || {
                    breach!("{node} still holds a lease, though it has told {successor} to start an election.")
                        .by("a transfer") });
                scene.foresee(Hazard::LoneReader { leader: node, heard: NodeSet::only(node) });
            }
        }
    }

    fn leases_matter(
        &mut self,
        scene: &mut Scene<'_>,
        clock: &dyn Fn(NodeId) -> Time,
        is_renewed: bool,
    ) {
        let (cluster, node, roster) = (scene.cluster, scene.node, scene.replica().roster());
        let left_ms = scene.replica().lease_until.since(clock(node));
        if !is_renewed || left_ms == 0 || !scene.knows_configuration(Check::BackedLeases, node) {
            return;
        }
        // Allow 2% more than the election timeout, for clock drift and rounding.
        let loyalty_ms = cluster.options.election_ms[0];
        let loyal = cluster.heard_by(node, |contact| {
            contact.sent + loyalty_ms + loyalty_ms / 50 >= cluster.now + left_ms
        });
        scene.require(Check::BackedLeases, roster.is_quorum(loyal), || breach!("{node} holds a lease for {left_ms} ms more, but only {loyal} of {roster} are bound to it for so long.").by("no quorum"));
    }
}
