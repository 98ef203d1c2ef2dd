//! `stable-leader`: on a fast, reliable network, a leader that has been acknowledged by all the
//! voters that it can reach stays leader. Its heartbeats keep their election timers from expiring.
//!
//! If some links are cut, or the membership has changed, the check applies only with pre-vote and
//! leader stickiness on. Without them, a node that cannot hear the leader, or a removed server, may
//! legally depose it.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::StableLeader),
    rule: "On a timely network, a leader that all its reachable followers have answered stays in office, also through a change that keeps it a voter.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct StableLeader {
    reign: Option<Reign>,
}

#[derive(Clone, Copy)]
struct Reign {
    leader: NodeId,
    term: Term,
    /// The leader, and the nodes that have acknowledged it since the network became reliable.
    answered: NodeSet,
    /// The time from which nothing could legally depose this leader, once there is such a time.
    established: Option<Time>,
}

impl Oracle for StableLeader {
    fn acknowledged(&mut self, scene: &mut Scene<'_>, to: NodeId, term: Term, _: Index) {
        if scene.cluster.now >= scene.cluster.conditions.steady_from {
            self.count_answer(scene, to, term);
        }
    }

    fn starting(&mut self, _: &mut Scene<'_>) {
        self.reign = None;
    }

    fn asked(&mut self, scene: &mut Scene<'_>, change: Change) {
        let (cluster, options) = (scene.cluster, scene.cluster.options);
        let survives = |reign: &Reign| {
            let after = cluster.replica(reign.leader).roster().after(change);
            // With check-quorum on, the leader may step down before a new voter's first reply
            // arrives. So count only the nodes that have already replied.
            let counted = if options.check_quorum { reign.answered } else { cluster.nodes };
            reign.established.is_some()
                && ignores_outsiders(cluster)
                && after.voters().contains(reign.leader)
                && after.is_quorum(cluster.linked_to(reign.leader) & cluster.running & counted)
        };
        self.reign = self.reign.filter(survives);
    }

    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (node, term) = (scene.node, before.term);
        if let Some(Reign { leader, established: Some(since), .. }) = self.reign
            && leader == node
            && scene.replica().role != Role::Leader
        {
            self.reign = None;
            // Check-quorum may depose a leader while the last of its answers is still on its way.
            let has_heard = !scene.cluster.options.check_quorum
                || scene.cluster.now.since(since) > scene.cluster.conditions.round_trip_ms;
            if has_heard && since >= scene.cluster.conditions.steady_from
                && !scene.cluster.transfers.was_asked_in(term)
                // It may have been asked to leave just before its last follower answered.
                && scene.replica().roster().voters().contains(node)
            {
                scene.report(Check::StableLeader, || breach!("{node} stopped leading term {term}, though its followers had all heard it on a timely network since {since}."));
            }
        }
    }
}

impl StableLeader {
    fn count_answer(&mut self, scene: &mut Scene<'_>, leader: NodeId, term: Term) {
        let cluster = scene.cluster;
        if !cluster.leaders.contains(leader) || cluster.replica(leader).term != term {
            return;
        }
        let same = self.reign.filter(|reign| (reign.leader, reign.term) == (leader, term));
        let reign = self.reign.insert(same.unwrap_or(Reign {
            leader,
            term,
            answered: NodeSet::only(leader),
            established: None,
        }));
        reign.answered = reign.answered.with(scene.node);
        if reign.established.is_none() && is_secure(cluster, reign) {
            reign.established = Some(cluster.now);
            scene.exercise(Check::StableLeader);
        }
    }
}

fn is_secure(cluster: &Cluster, reign: &Reign) -> bool {
    let roster = cluster.replica(reign.leader).roster();
    let linked = cluster.linked_to(reign.leader) & cluster.running;
    let is_cut =
        cluster.running.iter().any(|node| !(cluster.running - cluster.linked_to(node)).is_empty());
    let has_strangers = cluster.moments.seen.contains(Moment::ConfigAppended);
    roster == cluster.ledger.roster()
        && !roster.is_joint()
        && roster.voters().contains(reign.leader)
        && roster.is_quorum(linked)
        && ((linked & roster.voters()) - reign.answered).is_empty()
        && cluster.running.iter().all(|node| cluster.replica(node).term <= reign.term)
        && (!(is_cut || has_strangers) || ignores_outsiders(cluster))
}

/// Whether a node that cannot hear the leader is unable to depose it. A Raft that does not have the
/// option `stickiness` is taken to be sticky only with check-quorum on, as etcd's Raft and raft-rs are.
fn ignores_outsiders(cluster: &Cluster) -> bool {
    let options = cluster.options;
    options.pre_vote && options.stickiness && (cluster.obeys_stickiness || options.check_quorum)
}
