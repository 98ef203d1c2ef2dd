//! What a healed cluster owes, and how long to wait for it.
//!
//! No fixed wait is long enough: with one entry a batch and no snapshots, a correct follower takes
//! a long time to catch up. So a run that still owes something at its end is extended a window at
//! a time, and is reported only after several windows in which nothing owed has moved.

use super::history::History;
use super::{Check, Referee};
use crate::cluster::Cluster;
use crate::subject::{ClientId, Index, NodeId, NodeSet, Time};

/// Windows without progress that confirm a stall.
pub(crate) const SILENT_WINDOWS: u32 = 8;
/// Windows after which a run that still makes progress is left undecided.
const MAX_WINDOWS: u32 = 60;

/// What the cluster owes since it healed.
pub(crate) struct Debt {
    healed_at: Time,
    /// The log that every reachable member must receive.
    committed: Index,
    /// The request that is being waited for.
    waiting: Option<(ClientId, Time)>,
    /// The furthest that it can stand in the log. Entries beyond are no progress towards it.
    horizon: Index,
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
            waiting: None,
            horizon: Index(0),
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
        let owed = history.owed_since(self.healed_at);
        let unanswered = owed.map(|call| (call.command.client, call.at));
        // The leader owes nothing to a server that it is removing.
        let leaders_members =
            cluster.leader().map_or(reachable, |leader| cluster.replica(leader).roster().voters());
        let members = cluster.ledger.roster().voters() & leaders_members & reachable;
        let behind = members.iter().find(|&node| cluster.replica(node).agreed < self.committed);
        if unanswered.is_none() && behind.is_none() {
            referee.settled(Stall::default());
            return Ruling::Finished;
        }

        // Each request in turn may have to wait for the whole backlog, and for every other client.
        if self.windows == 0 || self.waiting != unanswered {
            let longest =
                cluster.nodes.iter().map(|node| cluster.replica(node).last_index().0).max();
            let open = history.calls.iter().filter(|call| call.answered.is_none()).count();
            self.horizon = Index(longest.unwrap_or(0).saturating_add(1 + open as u32));
            self.waiting = unanswered;
        }
        let progress = reachable
            .iter()
            .map(|node| cluster.replica(node))
            .flat_map(|replica| [replica.agreed, replica.last_index()]);
        let progress = progress.map(|index| u64::from(index.min(self.horizon).0)).sum();
        self.silent = if progress > self.best { 0 } else { self.silent + 1 };
        self.best = self.best.max(progress);
        self.windows += 1;
        if self.silent < SILENT_WINDOWS {
            if self.windows <= MAX_WINDOWS {
                return Ruling::Extend;
            }
            referee.findings.leave_undecided(if unanswered.is_some() {
                Check::Liveness
            } else {
                Check::CatchUp
            });
            return Ruling::Finished;
        }

        referee.settled(Stall { behind: behind.map(|node| (node, self.committed)), unanswered });
        Ruling::Finished
    }
}
