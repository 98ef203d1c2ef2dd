//! What a healed cluster owes, and how long to wait for it.
//!
//! No fixed wait is long enough: with one entry a batch and no snapshots, a correct follower takes
//! a long time to catch up. So a run that still owes something at its end is extended a window at
//! a time, and is reported only after several windows in which nothing owed has moved.

use super::Referee;
use super::history::History;
use crate::cluster::Cluster;
use crate::subject::{ClientId, Index, NodeId, NodeSet, Time};

/// Windows without progress that confirm a stall.
const SILENT_WINDOWS: u32 = 8;
/// Windows after which a run that still makes progress is left undecided.
const MAX_WINDOWS: u32 = 60;

/// What the cluster owes since it healed.
pub(crate) struct Debt {
    healed_at: Time,
    /// The log that every reachable member must receive.
    committed: Index,
    /// The longest log when the run was first extended; no backlog reaches further.
    horizon: Option<Index>,
    best: u64,
    silent: u32,
    windows: u32,
}

/// What is still owed when the waiting ends.
#[derive(Clone, Copy, Default)]
pub(super) struct Stall {
    /// A member, and the index that it has not reached.
    pub(super) behind: Option<(NodeId, Index)>,
    /// A client, and when it called.
    pub(super) unanswered: Option<(ClientId, Time)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// Nothing is owed, a stall has been reported, or the run is left undecided.
    Finished,
    Extend,
}

impl Debt {
    pub(crate) fn new(cluster: &Cluster, healed_at: Time) -> Self {
        Self {
            healed_at,
            committed: cluster.ledger.last_index(),
            horizon: None,
            best: 0,
            silent: 0,
            windows: 0,
        }
    }

    /// Called at the end of the run, and of each extension. No fault holds `reachable` back.
    pub(crate) fn review(
        &mut self,
        referee: &mut Referee,
        history: &History,
        reachable: NodeSet,
    ) -> Ruling {
        let cluster = &referee.cluster;
        if !cluster.is_viable(reachable) {
            return Ruling::Finished;
        }
        let unanswered = history.unanswered_since(self.healed_at);
        // The leader owes nothing to a server that it is removing.
        let leaders_members =
            cluster.leader().map_or(reachable, |leader| cluster.replica(leader).roster().voters());
        let members = cluster.ledger.roster().voters() & leaders_members & reachable;
        let behind = members.iter().find(|&node| cluster.replica(node).agreed < self.committed);
        if unanswered.is_none() && behind.is_none() {
            referee.settled(Stall::default());
            return Ruling::Finished;
        }

        let longest = cluster.nodes.iter().map(|node| cluster.replica(node).last_index()).max();
        let horizon = *self.horizon.get_or_insert(longest.unwrap_or_default().next());
        let progress = reachable
            .iter()
            .map(|node| cluster.replica(node))
            .flat_map(|replica| [replica.agreed, replica.last_index()]);
        let progress = progress.map(|index| u64::from(index.min(horizon).0)).sum();
        self.silent = if progress > self.best { 0 } else { self.silent + 1 };
        self.best = self.best.max(progress);
        self.windows += 1;
        if self.silent < SILENT_WINDOWS {
            if self.windows <= MAX_WINDOWS {
                return Ruling::Extend;
            }
            referee.findings.undecided = true;
            return Ruling::Finished;
        }

        referee.settled(Stall { behind: behind.map(|node| (node, self.committed)), unanswered });
        Ruling::Finished
    }
}
