//! Tracks which configuration each node uses to count quorums.
//!
//! In the Raft paper and dissertation, a node uses the latest configuration in its log, committed
//! or not. Some implementations switch to a configuration only when they apply its entry. After a
//! membership change, the simulator knows which configuration such a node uses only if the node
//! reports it.

use contract::subject::{NodeId, Role, Time};

use super::{Cluster, Roster};

impl Cluster {
    /// Whether `node` is known to use the latest configuration in its log.
    pub(crate) fn uses_latest_configuration(&self, node: NodeId) -> bool {
        let replica = self.replica(node);
        // A node that applies its log again after a restart may pass through an old configuration
        // that happens to equal the latest.
        let is_replaying = || replica.rosters_after(replica.applied).nth(1).is_some();
        self.knows_quorums || (replica.used.last() == Some(&replica.roster()) && !is_replaying())
    }

    /// The time at which `node` reported switching to its current configuration. A check that waits
    /// for the node to act must not count time before this. It is 0 if the logs alone tell which
    /// configuration is in use.
    pub(crate) fn configured_at(&self, node: NodeId) -> Time {
        if self.knows_quorums { Time(0) } else { self.replica(node).configured_at }
    }

    /// Whether the simulator can no longer tell which configurations are in use. That happens after
    /// a membership change, if the Raft switches configuration on apply and does not report doing
    /// so.
    pub(crate) fn has_lost_track_of_configurations(&self) -> bool {
        !self.knows_quorums && !self.reports_configurations
    }

    /// The configurations that `node` may have used to count the quorum for an election or commit
    /// that it has just reported. The result is empty if they are not known.
    pub(crate) fn rosters_in_use(&self, node: NodeId) -> impl Iterator<Item = Roster> + Clone {
        let replica = self.replica(node);
        let reported = if replica.role == Role::Leader { &replica.used[..] } else { &[] };
        self.knows_quorums
            .then(|| replica.roster())
            .into_iter()
            .chain(reported.iter().rev().copied())
    }

    pub(crate) fn set_used_roster(&mut self, node: NodeId, roster: Roster) {
        self.reports_configurations = true;
        self.replicas[node].used.push(roster);
        self.replicas[node].configured_at = self.now;
    }

    /// Forgets all but the latest configuration that the node has reported using. This is called
    /// after a commit, since any later quorum is counted in that configuration or a newer one.
    pub(crate) fn forget_used_rosters(&mut self, node: NodeId) {
        let used = &mut self.replicas[node].used;
        if used.len() > 1 {
            used.drain(..used.len() - 1);
        }
    }
}
