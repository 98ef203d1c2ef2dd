//! The last act of some runs: a follower restarts with less on its disk, and must catch up.
//!
//! Such a node has forgotten votes and acknowledgements, so an election could lose committed entries in
//! any Raft. The loss therefore comes only when the cluster has recovered from all other faults, and the
//! run ends as soon as the leader is challenged.

use contract::subject::{NodeId, Role, Term, Time};
use enumset::enum_set;

use super::{FaultKind, Simulation, Unsynced};
use crate::oracle::obligations::SILENT_WINDOWS;
use crate::oracle::{Check, CheckSet};

/// The checks that do not rest on a node's memory of its votes and acknowledgements.
const STILL_SOUND: CheckSet = enum_set!(
    Check::CatchUp
        | Check::NodePanic
        | Check::OwnRule
        | Check::ReplicaDigest
        | Check::StateMachineSafety
        | Check::Linearizability
        | Check::RunawayTraffic
);

impl Simulation<'_> {
    /// The node that is to lose records, and the percentage that it keeps.
    fn planned_loss(&self) -> Option<(NodeId, u8)> {
        self.faults.all.iter().find_map(|fault| match fault.kind {
            FaultKind::LoseDisk { node, kept_percent } => Some((node, kept_percent)),
            _ => None,
        })
    }

    pub(super) fn lose_a_disk(&mut self) {
        let Some((node, kept_percent)) = self.planned_loss() else { return };
        let Some((leader, term)) = self.leader_that_can_spare(node) else { return };
        self.calm_network();
        self.referee.findings.muted = !STILL_SOUND;
        self.kill(node, Unsynced::Lost);
        self.erase(node, kept_percent);
        self.start_if_allowed(node);

        let committed = self.referee.cluster.ledger.last_index();
        let patience_ms = SILENT_WINDOWS * self.world.window_ms();
        let (mut best, mut deadline) = (None, Time::NEVER);
        while self.referee.cluster.replica(node).agreed < committed && self.queue.now() < deadline {
            if self.referee.findings.runaway || self.is_challenged(leader, term) {
                return;
            }
            let agreed = Some(self.referee.cluster.replica(node).agreed);
            if agreed > best {
                (best, deadline) = (agreed, self.queue.now() + patience_ms);
            }
            // No message arrives in less than a millisecond, so a challenge is seen before it can do harm.
            self.run_until(self.queue.now() + 1);
        }
        self.referee.waited_after_loss(node, committed);
    }

    /// The leader and its term, if nothing has gone wrong, `node` is its follower, and the other nodes
    /// can go on without `node`.
    fn leader_that_can_spare(&self, node: NodeId) -> Option<(NodeId, Term)> {
        let (cluster, findings) = (&self.referee.cluster, &self.referee.findings);
        let leader = cluster.leader().filter(|&leader| leader != node)?;
        let (replica, working) = (cluster.replica(leader), self.working_nodes() & cluster.running);
        let is_sound =
            findings.fired.iter().all(|check| !check.is_invariant()) && !findings.runaway;
        let is_steady = !self.is_challenged(leader, replica.term)
            && replica.roster() == cluster.ledger.roster()
            && !replica.roster().is_joint()
            && replica.commit == cluster.ledger.last_index()
            && cluster.nodes.iter().all(|node| cluster.linked_to(node) == cluster.nodes);
        let is_spare = (replica.roster().members() & working).contains(node)
            && cluster.is_viable(working.without(node));
        (is_sound && is_steady && is_spare).then_some((leader, replica.term))
    }

    /// Whether `leader` has left office, or another member has started an election that it could win.
    fn is_challenged(&self, leader: NodeId, term: Term) -> bool {
        let cluster = &self.referee.cluster;
        let members = cluster.ledger.roster().members() & cluster.running;
        let challenges = |node| {
            let rival = cluster.replica(node);
            rival.term > term || (rival.term == term && rival.role != Role::Follower)
        };
        !cluster.leaders.contains(leader)
            || cluster.replica(leader).term != term
            || members.without(leader).iter().any(challenges)
    }
}
