//! `transfers-happen`: a leadership transfer that the operator asks for succeeds, and a leader
//! tells its successor to start an election only if the successor could win (dissertation §3.10).
//!
//! After the faults end, the module `obligations` decides how long to wait for a transfer. A leader
//! may rightly give up on a successor that cannot catch up within an election timeout. So only
//! requests made while the successor was nearly up to date count.
//!
//! A leader may accept writes again while its TimeoutNow message is on its way. So the successor's
//! log is judged only if no log has grown since the transfer was requested.

use super::prelude::*;
use crate::oracle::obligations::Handover;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::CompletesTransfers),
    rule: "A leader hands over only to a server that could be elected. After healing, a voter that keeps up comes to lead if the leader is asked again and again, and on a fast network the first time.",
    needs_configuration: true,
    awaits: Some(Owed::Handover),
    premises: &[Premise::Timing, Premise::Clocks],
    ..Property::USUAL
};

/// The number of requests, made while the successor was nearly up to date, after which the transfer
/// must have happened. It is more than can be made before the network stops losing messages.
const ENOUGH_CHANCES: u32 = 8;

#[derive(Default)]
pub(in crate::oracle) struct TransfersHappen {
    /// For each server, the leader's term and last log index when the operator first chose that
    /// server as the successor in that term.
    named: PerNode<(Term, Index)>,
    /// A successor whose transfer nothing should prevent, and the time at which it was requested.
    due: Option<(NodeId, Time)>,
}

/// Whether the successor can catch up before the leader gives up, and be elected before anyone else
/// times out.
fn has_a_clear_way(cluster: &Cluster, leader: NodeId, successor: NodeId) -> bool {
    let (office, options, round_trip_ms) =
        (cluster.replica(leader), &cluster.options, cluster.conditions.round_trip_ms);
    let lag = office.last_index().0.saturating_sub(cluster.replica(successor).last_index().0);
    let round_trips = lag.saturating_add(2 * options.chunks + 4);
    let voters = office.roster().voters() & cluster.running;
    cluster.conditions.is_swift
        && cluster
            .ease
            .is_some_and(|ease| ease.leader == leader && (voters - ease.in_step).is_empty())
        && voters.without(leader).contains(successor)
        && office.roster().is_quorum(voters)
        && cluster.running.iter().all(|node| {
            cluster.linked_to(node) == cluster.nodes && cluster.replica(node).term <= office.term
        })
        && !cluster.transfers.was_asked_in(office.term)
        && round_trips.saturating_mul(round_trip_ms) < options.election_ms[1] * 3 / 4
        && options.heartbeat_ms * 5 / 4 + 2 * round_trip_ms < options.election_ms[0] * 9 / 10
}

impl Oracle for TransfersHappen {
    fn asked_to_hand_over(&mut self, scene: &mut Scene<'_>, successor: NodeId) {
        let (cluster, leader) = (scene.cluster, scene.replica());
        if self.named[successor].0 < leader.term {
            self.named[successor] = (leader.term, leader.last_index());
        }
        self.due =
            has_a_clear_way(cluster, scene.node, successor).then_some((successor, cluster.now));
    }

    fn handed_over(&mut self, scene: &mut Scene<'_>, _: &dyn Fn(NodeId) -> Time) {
        let (cluster, successor, named) = (scene.cluster, scene.node, self.named[scene.node]);
        let best = cluster.nodes.iter().map(|node| cluster.replica(node).freshness()).max();
        if scene.knows_configuration(Check::TransfersHappen, successor)
            && best == Some(named)
            && named.0.number() + 1 == scene.replica().term.number()
        {
            scene.require(Check::TransfersHappen, cluster.electorate(successor).is_some(), || {
                breach!("{successor} was told to start an election, though no quorum would vote for its log.")
                    .by("a successor that cannot win")
            });
        }
    }

    fn asked(&mut self, _: &mut Scene<'_>, _: Change) {
        self.due = None;
    }

    fn elected(&mut self, scene: &mut Scene<'_>) {
        if self.due.take_if(|(successor, _)| *successor == scene.node).is_some() {
            scene.exercise(Check::TransfersHappen);
        }
    }

    fn acknowledged(&mut self, scene: &mut Scene<'_>, _: NodeId, _: Term, _: Index) {
        if let Some((successor, at)) = self.due
            && scene.cluster.now.since(at) > 2 * scene.cluster.options.election_ms[1]
        {
            scene.report(Check::TransfersHappen, || {
            breach!("{successor} was named the successor at {at} with nothing in its way, and has not come to lead.").by("the first time")
        });
        }
    }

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
