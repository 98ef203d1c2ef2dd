//! Builds the operator's requests other than adding or removing one voter: changes with learners or
//! joint consensus, undoing a change, requests that should do nothing, leadership transfers and
//! disk wipes.

use contract::subject::{Membership, NodeId, NodeSet};

use super::Nemesis;
use crate::cluster::Cluster;
use crate::sim::FaultKind;

impl Nemesis<'_> {
    /// Builds a request to `node` for a new configuration, in which one random server changes
    /// between voter, learner and non-member. With joint consensus, up to three servers change.
    /// Returns `None` if the world does not allow the resulting configuration.
    pub(super) fn reshape(&mut self, node: NodeId, cluster: &Cluster) -> Option<FaultKind> {
        let Membership { mut voters, mut learners, .. } = cluster.replica(node).roster().0;
        let (operator, present) = (self.world.membership, voters);
        let moves = if operator.joint { self.random.between([1, 3]) } else { 1 };
        let eligible = cluster.eligible_after(cluster.replica(node).roster()) & cluster.nodes;
        for server in self.random_subset(eligible, moves as usize).iter() {
            let was_learner = learners.contains(server);
            let becomes_learner = operator.learners && !was_learner && self.random.percent(40);
            let becomes_voter = !becomes_learner
                && !voters.contains(server)
                && (!was_learner || self.random.percent(70));
            let place =
                |set: NodeSet, within| if within { set.with(server) } else { set.without(server) };
            (voters, learners) = (place(voters, becomes_voter), place(learners, becomes_learner));
        }
        // Also remove any server with a corrupted disk, so that it can be wiped and added again.
        (voters, learners) = (voters - cluster.corrupted, learners - cluster.corrupted);
        let changed = voters ^ present;
        let [least, most] = operator.size.map(|size| size as usize);
        ((least..=most).contains(&voters.len()) && (operator.joint || changed.len() <= 1))
            .then_some(FaultKind::Reshape { node, voters, learners })
    }

    /// Builds a request that the leader remove other voters. With joint consensus it removes as many as
    /// the world allows, and otherwise one.
    pub(super) fn shrink(&mut self, cluster: &Cluster) -> Option<FaultKind> {
        let node = cluster.leader().filter(|_| self.world.changes_membership())?;
        let Membership { voters, learners, .. } = cluster.replica(node).roster().0;
        let spare = voters.len().saturating_sub(self.world.membership.size[0] as usize);
        let count = if self.world.membership.joint { spare } else { spare.min(1) };
        let removed = self.random_subset(voters.without(node), count);
        let server = removed.iter().next()?;
        Some(if self.world.reshapes() {
            FaultKind::Reshape { node, voters: voters - removed, learners: learners - voters }
        } else {
            FaultKind::Remove { node, server }
        })
    }

    pub(super) fn undo(&self, cluster: &Cluster) -> Option<FaultKind> {
        let node = cluster.leader().filter(|_| self.world.changes_membership())?;
        let present = cluster.replica(node).roster();
        let mut past = cluster.ledger.recent_rosters(3).iter().rev().map(|&(_, roster)| roster);
        let earlier = past.find(|&roster| roster != present && !roster.is_joint())?;
        let Membership { voters, learners, .. } = earlier.0;
        let changed = voters ^ present.voters();
        if self.world.reshapes() {
            let is_possible =
                !voters.is_empty() && (self.world.membership.joint || changed.len() <= 1);
            return is_possible.then_some(FaultKind::Reshape {
                node,
                voters,
                learners: learners - voters,
            });
        }
        let server = changed.iter().next().filter(|_| changed.len() == 1)?;
        Some(order_to_match(voters, node, server))
    }

    /// Builds a request that should change nothing: a membership change that is already in effect,
    /// or a leadership transfer to the leader itself or to a non-voter.
    pub(super) fn idle_order(&mut self, cluster: &Cluster) -> Option<FaultKind> {
        let node = cluster.leader()?;
        let roster = cluster.replica(node).roster();
        let Membership { voters, learners, .. } = roster.0;
        let server = self.random.pick(cluster.nodes.iter())?;
        if self.world.membership.transfers && self.random.percent(50) {
            let server = if roster.voters().contains(server) { node } else { server };
            return Some(FaultKind::Transfer { node, server });
        }
        let order = if self.world.reshapes() {
            FaultKind::Reshape { node, voters, learners: learners - voters }
        } else {
            order_to_match(voters, node, server)
        };
        (self.world.changes_membership() && !voters.is_empty()).then_some(order)
    }

    /// Builds a request that the leader transfer leadership to `preferred` or, if that is not
    /// another voter, to a random other voter.
    pub(super) fn transfer(&mut self, preferred: NodeId, cluster: &Cluster) -> Option<FaultKind> {
        let node = cluster.leader().filter(|_| self.world.membership.transfers)?;
        let others = cluster.replica(node).roster().voters().without(node) & cluster.nodes;
        let server =
            if others.contains(preferred) { preferred } else { self.random.pick(others.iter())? };
        Some(FaultKind::Transfer { node, server })
    }

    /// Builds a fault that erases the disk of a removed server. The server must have a log that is
    /// not empty, and must be safe to wipe.
    pub(super) fn wipe(&mut self, cluster: &Cluster) -> Option<FaultKind> {
        let is_due = |node| cluster.replica(node).last_index().0 > 0 && cluster.may_wipe(node);
        let node = self.random.pick(
            cluster.nodes.filter(|node| self.world.membership.wipes && is_due(node)).iter(),
        )?;
        Some(FaultKind::Wipe { node })
    }
}

/// Builds a request to `node` to add `server` if it is in `voters`, and otherwise to remove it.
fn order_to_match(voters: NodeSet, node: NodeId, server: NodeId) -> FaultKind {
    if voters.contains(server) {
        FaultKind::Add { node, server }
    } else {
        FaultKind::Remove { node, server }
    }
}
