//! Progress after healing: `liveness` and `catch-up`.
//!
//! No fixed wait is long enough: with one entry a batch and no snapshots, a correct follower takes
//! a long time to catch up. So a run that still owes something at its end is extended a window at
//! a time, and is reported only after several windows in which nothing owed has moved.

use super::history::History;
use super::{Breach, Check, Oracle};
use crate::subject::{Index, NodeSet, Time};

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

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    /// Nothing is owed, or a stall has been reported.
    Finished,
    Extend,
    Undecided,
}

impl Debt {
    pub(crate) fn new(oracle: &Oracle, healed_at: Time) -> Self {
        Self {
            healed_at,
            committed: oracle.ledger.last_index(),
            horizon: None,
            best: 0,
            silent: 0,
            windows: 0,
        }
    }

    /// Called at the end of the run, and of each extension. No fault holds `reachable` back.
    pub(crate) fn review(
        &mut self,
        oracle: &mut Oracle,
        history: &History,
        reachable: NodeSet,
    ) -> Ruling {
        let unanswered = history.unanswered_since(self.healed_at);
        // The leader owes nothing to a server that it is removing.
        let leaders_members =
            oracle.leader().map_or(reachable, |leader| oracle.replica(leader).members());
        let members = oracle.ledger.members() & leaders_members & reachable;
        let behind = members.iter().find(|&node| oracle.replica(node).agreed < self.committed);
        if (unanswered.is_none() && behind.is_none()) || !oracle.is_viable(reachable) {
            return Ruling::Finished;
        }

        let longest = oracle.nodes.iter().map(|node| oracle.replica(node).last_index()).max();
        let horizon = *self.horizon.get_or_insert(longest.unwrap_or_default().next());
        let progress = reachable
            .iter()
            .map(|node| oracle.replica(node))
            .flat_map(|replica| [replica.agreed, replica.last_index()]);
        let progress = progress.map(|index| u64::from(index.min(horizon).0)).sum();
        self.silent = if progress > self.best { 0 } else { self.silent + 1 };
        self.best = self.best.max(progress);
        self.windows += 1;
        if self.silent < SILENT_WINDOWS {
            return if self.windows <= MAX_WINDOWS { Ruling::Extend } else { Ruling::Undecided };
        }

        if let Some(node) = behind {
            let has = oracle.replica(node).agreed;
            oracle
                .findings
                .report(Check::CatchUp, Breach::Behind { node, has, needs: self.committed });
        }
        if let Some((client, since)) = unanswered {
            oracle.findings.report(Check::Liveness, Breach::Unanswered { client, since });
        }
        Ruling::Finished
    }
}
