//! Decides what progress the cluster must make after the faults end (after it has *healed*), and
//! how long to wait for that progress.
//!
//! No fixed wait is long enough. With one entry in each batch and no snapshots, a correct follower
//! can take very long to catch up. So a run with work outstanding is extended by one period, called
//! a *window*, at a time. A stall is reported only after several windows in a row bring no progress
//! on that work.

use contract::subject::{
    Change, ClientId, Index, Level, Membership, NodeId, NodeSet, Role, Term, Time,
};

use super::history::History;
use super::{Owed, Referee};
use crate::cluster::{Cluster, PerNode, Replica};

/// The number of consecutive windows (extensions of the run) without progress that make a stall.
pub(crate) const SILENT_WINDOWS: u32 = 8;
/// The number of windows after which a run that is still making progress is left undecided.
const MAX_WINDOWS: u32 = 60;
/// If this many of the windows without progress end in a split vote, and the world's timing makes
/// split votes likely, the stall is put down to bad luck and the run is left undecided.
const SPLIT_WINDOWS: u32 = 3;

/// Tracks the progress that the cluster must make after the faults have ended.
#[derive(Default)]
pub(crate) struct Obligations {
    healed_at: Time,
    /// Every client call that was made before this time must be answered.
    overdue: Time,
    /// The last committed index when the faults ended. Every reachable member must store and apply
    /// the log up to here.
    pub committed: Index,
    /// The client whose unanswered call the run is waiting for, and the time of that call.
    waiting: Option<(ClientId, Time)>,
    /// The highest log index that the awaited request can have. Entries beyond this index do not
    /// count as progress towards answering it.
    horizon: Index,
    /// Whether a client's request that is still unanswered has been found in a leader's log, so that
    /// `horizon` covers it.
    located: bool,
    best: u64,
    /// What each node had acknowledged at the end of the last window.
    acknowledged: PerNode<(Term, Index)>,

    silent: u32,
    /// How many of the current windows without progress ended with two or more candidates in the
    /// highest term.
    split: u32,
    windows: u32,
}

/// What the simulator knows about the cluster after the faults have ended.
#[derive(Clone, Copy)]
pub(crate) struct Healed {
    /// The nodes that no remaining fault hinders, except perhaps for cut links.
    pub(crate) free: NodeSet,
    /// The membership change that the operator has asked for since the faults ended, and whether it
    /// is complete.
    pub change: Option<(Change, bool)>,
    pub(crate) handover: Option<Handover>,
}

/// A leadership transfer that the operator has asked for since the faults ended.
#[derive(Clone, Copy)]
pub(crate) struct Handover {
    pub successor: NodeId,
    pub(crate) is_done: bool,
    /// How many times the transfer was requested while the successor was within one batch of the
    /// end of the leader's log.
    pub(crate) chances: u32,
}

/// The required progress that the cluster has not yet made. It may be none.
#[derive(Clone, Copy, Default)]
pub(super) struct Stall {
    /// Whether some links are still cut. If so, only answers to clients are required.
    pub(super) under_faults: bool,
    /// A member, and a committed index that it has not stored.
    pub(super) behind: Option<(NodeId, Index)>,
    /// A member, and a committed index that it has stored but not applied.
    pub(super) unapplied: Option<(NodeId, Index)>,
    /// A client that is still waiting for an answer, and the time of its call.
    pub(super) unanswered: Option<(ClientId, Time)>,
    /// Whether the member in `behind` has restarted with less on its disk.
    pub(super) has_lost_disk: bool,
    pub(super) asked_for_change: bool,
    pub(super) unchanged: Option<Change>,
    pub(super) handover: Option<Handover>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Review {
    /// The run can end: all required progress was made, a stall was reported, or the result is
    /// undecided.
    Finished,
    Extend,
}

impl Stall {
    /// The most important kind of progress that is still missing, if any is.
    fn owed(&self) -> Option<Owed> {
        match self {
            Self { unanswered: Some(_), under_faults: true, .. } => Some(Owed::AnswersUnderFaults),
            Self { unanswered: Some(_), .. } => Some(Owed::Answers),
            Self { behind: Some(_), .. } | Self { unapplied: Some(_), .. } => Some(Owed::Log),
            Self { unchanged: Some(_), .. } => Some(Owed::Change),
            Self { handover: Some(Handover { is_done: false, .. }), .. } => Some(Owed::Handover),
            _ => None,
        }
    }
}

impl Obligations {
    pub(crate) fn new(cluster: &Cluster, overdue: Time) -> Self {
        Self {
            healed_at: cluster.now,
            overdue,
            committed: cluster.ledger.last_index(),
            ..Self::default()
        }
    }

    /// Decides whether to end the run or extend it by another window. It is called at the planned
    /// end of the run, and after each extension. `splits_votes` says whether the world's timing
    /// lets even a correct Raft have split votes indefinitely.
    pub(crate) fn review(
        &mut self,
        referee: &mut Referee,
        history: &History,
        healed: Healed,
        splits_votes: impl Fn() -> bool,
    ) -> Review {
        let Some(stall) = self.stall(&referee.cluster, history, healed) else {
            return Review::Finished;
        };
        if let Some(owed) = stall.owed() {
            let has_hope = self.has_hope(&referee.cluster, history, healed.free, &stall);
            if has_hope && self.windows <= MAX_WINDOWS {
                return Review::Extend;
            }
            if has_hope || (self.split >= SPLIT_WINDOWS && splits_votes()) {
                referee.findings.leave_undecided(owed.check());
                return Review::Finished;
            }
        }
        referee.settled(stall);
        Review::Finished
    }

    /// Whether clients should stop making new requests. If the Raft reports only its answers, they
    /// are the only sign of progress, and answers to new requests could hide for ever that an old
    /// request is being ignored.
    pub(crate) fn needs_quiet(&self, cluster: &Cluster) -> bool {
        cluster.level == Level::Clients && self.windows >= SILENT_WINDOWS
    }

    pub(crate) fn is_open(&self, cluster: &Cluster, history: &History, healed: Healed) -> bool {
        self.stall(cluster, history, healed).is_some_and(|stall| stall.owed().is_some())
    }

    /// Works out what progress is still missing. Returns `None` if Raft guarantees no progress
    /// under the faults that remain.
    fn stall(
        &self,
        cluster: &Cluster,
        history: &History,
        Healed { free, change, handover }: Healed,
    ) -> Option<Stall> {
        let owed = history.owed_since(self.healed_at, self.overdue);
        let unanswered = owed.map(|call| (call.command.client, call.at));
        if cluster.nodes.iter().any(|node| cluster.linked_to(node) != cluster.nodes) {
            let options = cluster.options;
            let is_promised = options.pre_vote
                && options.stickiness
                && options.check_quorum
                && cluster.has_viable_core(free);
            return is_promised.then_some(Stall {
                under_faults: true,
                unanswered,
                ..Stall::default()
            });
        }
        let leader = cluster.leader().map(|leader| cluster.replica(leader));
        // Leave out a server that the leader is removing. The leader need not replicate to it.
        let members = cluster.ledger.roster().members()
            & leader.map_or(free, |leader| leader.roster().members())
            & free;
        let behind = members.iter().find(|&node| cluster.replica(node).agreed < self.committed);
        // Require applying only what the leader knows to be committed. Without a no-op entry, a new
        // leader may not learn of earlier commits until a client sends a request.
        let known = leader.map_or(Index(0), |leader| leader.commit.min(self.committed));
        let unapplied = members.iter().find(|&node| {
            let replica = cluster.replica(node);
            cluster.ledger.has_command_between(replica.applied.max(replica.applied_before), known)
        });
        // A committed joint configuration must be completed, even if it was asked for earlier.
        let Membership { voters, learners, .. } = cluster.ledger.roster().0;
        let joint =
            cluster.ledger.roster().is_joint().then_some((Change::To { voters, learners }, false));
        // A leader may not change the membership until it has committed an entry in its term.
        // Without a no-op entry that may never happen, so no change is required until it does.
        let is_ready = |leader: &Replica| leader.term_at(leader.commit) == Some(leader.term);
        let change =
            joint.or(change).filter(|_| cluster.options.noop || leader.is_none_or(is_ready));
        cluster.is_viable(free).then_some(Stall {
            under_faults: false,
            behind: behind.map(|node| (node, self.committed)),
            unapplied: unapplied.filter(|_| behind.is_none()).map(|node| (node, known)),
            unanswered,
            has_lost_disk: false,
            asked_for_change: change.is_some(),
            unchanged: change.filter(|&(_, done)| !done).map(|(change, _)| change),
            handover,
        })
    }

    /// Records whether the window that has just ended brought progress. Returns false once too many
    /// windows in a row have brought none.
    fn has_hope(
        &mut self,
        cluster: &Cluster,
        history: &History,
        free: NodeSet,
        stall: &Stall,
    ) -> bool {
        if self.windows == 0 || self.waiting != stall.unanswered {
            let longest = cluster.nodes.iter().map(|node| cluster.replica(node).last_index()).max();
            self.horizon = longest.unwrap_or_default().next();
            (self.waiting, self.located) = (stall.unanswered, false);
        }
        // Under load, the awaited request may enter the log later, behind many others. Committing
        // those others is then progress too.
        if !self.located
            && let Some(index) = self.place_in_queue(cluster, history)
        {
            (self.horizon, self.located) = (self.horizon.max(index), true);
        }
        let replicas = free.iter().map(|node| cluster.replica(node));
        let indices =
            replicas.flat_map(|replica| [replica.agreed, replica.last_index(), replica.applied]);
        // At the reporting level `clients` the harness sees no logs, so any answer counts as
        // progress.
        let progress = match cluster.level {
            Level::Clients => history.answers() as u64,
            _ => indices.map(|index| u64::from(index.min(self.horizon).0)).sum(),
        };
        let is_verifying = self.acknowledgements_rose(cluster, free);
        self.silent = if progress > self.best || is_verifying { 0 } else { self.silent + 1 };
        self.split = if self.silent == 0 { 0 } else { self.split + u32::from(is_split(cluster)) };
        self.best = self.best.max(progress);
        self.windows += 1;
        self.silent < SILENT_WINDOWS
    }

    /// Whether some follower has acknowledged more of the log in this window. A leader that has
    /// lowered `next_index` too far resends entries that the follower already holds. No log changes
    /// meanwhile, so rising acknowledgements are the only sign of progress.
    fn acknowledgements_rose(&mut self, cluster: &Cluster, free: NodeSet) -> bool {
        let now = PerNode::new(|node| cluster.promises[node].to_leader);
        let before = std::mem::replace(&mut self.acknowledged, now);
        free.iter().any(|node| {
            let ((term, from), (same, to)) = (before[node], self.acknowledged[node]);
            term == same && from < to && to < self.horizon
        })
    }

    fn place_in_queue(&self, cluster: &Cluster, history: &History) -> Option<Index> {
        cluster.place_in_queue(&history.owed_since(self.healed_at, self.overdue)?.command)
    }
}

fn is_split(cluster: &Cluster) -> bool {
    let running = || cluster.running.iter().map(|node| cluster.replica(node));
    let term = running().map(|replica| replica.term).max();
    running()
        .filter(|replica| replica.role == Role::Candidate && Some(replica.term) == term)
        .count()
        > 1
}
