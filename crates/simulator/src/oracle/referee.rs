//! The referee receives every event of a run. It updates the harness's copy of the cluster's state,
//! and calls the matching hook of every check.

use contract::harness::{Broken, MAX_NODES};
use contract::subject::{
    Change, ClientId, Command, Entry, Index, NodeId, Observation, Payload, Promise, Role, Term,
    Time, Value,
};

use super::checks::Oracles;
use super::duties::{Contradictions, Omissions};
use super::history::History;
use super::hooks::{BeforeRemoval, Oracle, Scene};
use super::obligations::Stall;
use super::violation::breach;
use super::{CheckSet, Duty, Findings};
use crate::cluster::{Application, Cluster, Moment, Standing};

pub(crate) struct Referee {
    pub cluster: Cluster,
    pub(crate) findings: Findings,
    oracles: (Oracles, (Omissions, Contradictions)),
    step: StepChanges,
}

/// What the current step has changed so far. This decides which hooks to call when the step ends.
#[derive(Default)]
struct StepChanges {
    log_changed: bool,
    commit_moved: bool,
    ledger_grew: bool,
    leased: bool,
    before_removal: Option<BeforeRemoval>,
}

/// Calls one hook of every check.
macro_rules! call {
    ($referee:ident, $node:expr, $hook:ident($($argument:expr),*)) => {{
        let Referee { cluster, findings, oracles, .. } = &mut *$referee;
        oracles.$hook(&mut Scene { cluster, node: $node, findings }, $($argument),*)
    }};
}

impl Referee {
    pub(crate) fn new(cluster: Cluster, checks: CheckSet) -> Self {
        let findings = Findings::new(checks);
        Self { cluster, findings, oracles: Default::default(), step: StepChanges::default() }
    }

    /// The node is about to report what it recovered.
    pub(crate) fn begin_boot(&mut self, node: NodeId) {
        self.cluster.begin_boot(node);
        self.step.log_changed = true;
        call!(self, node, starting());
    }

    pub(crate) fn observe(&mut self, node: NodeId, observation: &Observation) {
        match *observation {
            Observation::State { role, term, vote } => {
                self.on_state(node, Standing { role, term, vote })
            }
            Observation::Appended(index, ref entry) => self.on_appended(node, index, entry),
            Observation::Truncated(from) => self.on_truncated(node, from),
            Observation::Committed(index) => self.on_committed(node, index),
            Observation::Applied { index, ref entry, executed, digest } => {
                self.on_applied(node, index, entry, executed.is_some(), digest)
            }
            Observation::Compacted(index) => {
                let term = self.cluster.replica(node).term_at(index);
                call!(self, node, snapshotting(index, term));
                self.cluster.compact(node, index);
            }
            Observation::Restored { index, term, digest } => {
                self.on_restored(node, index, term, digest)
            }
            Observation::Configured(membership) => {
                self.cluster.set_used_roster(node, membership.into())
            }
            Observation::Digested { index, digest } => call!(self, node, digested(index, digest)),
            Observation::Lease(until) => {
                self.cluster.set_lease(node, until);
                self.step.leased = true;
            }
            _ => unreachable!("the contract and the simulator are of one version"),
        }
    }

    pub(crate) fn on_state(&mut self, node: NodeId, standing: Standing) {
        let before = self.cluster.set_standing(node, standing);
        call!(self, node, state_reported(before));
        if standing.role == Role::Leader
            && (before.role, before.term) != (Role::Leader, standing.term)
        {
            call!(self, node, elected());
        }
    }

    fn on_appended(&mut self, node: NodeId, index: Index, entry: &Entry) {
        self.step.log_changed = true;
        if index <= self.cluster.replica(node).last_index() {
            self.on_truncated(node, index);
            // Ignore an entry at index 0, or one that the node's snapshot already covers.
            if index <= self.cluster.replica(node).base() {
                return;
            }
        }
        let (preceding, last) = self.cluster.replica(node).freshness();
        if index.previous() != last {
            return call!(self, node, left_gap(index));
        }
        self.cluster.append(node, entry);
        call!(self, node, appended(index, entry, preceding));
    }

    pub(crate) fn on_truncated(&mut self, node: NodeId, from: Index) {
        let from = from.max(Index(self.cluster.replica(node).base().0.saturating_add(1)));
        if from <= self.cluster.replica(node).last_index() {
            self.begin_removal(node);
            self.cluster.truncate(node, from);
            call!(self, node, truncated(from));
        }
    }

    fn on_committed(&mut self, node: NodeId, commit: Index) {
        self.step.commit_moved = true;
        call!(self, node, committing(commit));
        self.cluster.set_commit(node, commit);
        if commit > self.cluster.ledger.last_index() && self.cluster.extend_ledger(node) {
            self.step.ledger_grew = true;
            call!(self, node, ledger_grew());
        }
        self.cluster.forget_used_rosters(node);
    }

    fn on_applied(
        &mut self,
        node: NodeId,
        index: Index,
        entry: &Entry,
        executed: bool,
        digest: u64,
    ) {
        if index == Index(0) {
            return;
        }
        call!(self, node, applying(index, entry));
        let first = self.cluster.applications.first(index).is_none();
        if first {
            if !self.cluster.is_plausible(index) {
                return;
            }
            self.cluster
                .applications
                .record_first(index, Application { node, entry: *entry, digest });
        } else {
            call!(self, node, reached(index, digest));
        }
        if executed && let Payload::Command(command) = &entry.payload {
            call!(self, node, executed(index, command, first));
        }
        self.cluster.set_applied(node, index, digest);
    }

    pub(crate) fn applying_beyond(&mut self, node: NodeId, index: Index, commit: Index) {
        call!(self, node, applying_beyond(index, commit));
    }

    fn on_restored(&mut self, node: NodeId, index: Index, term: Term, digest: u64) {
        if self.cluster.is_founding() {
            self.cluster.found_ledger(index, term);
        }
        self.begin_removal(node);
        call!(self, node, snapshotting(index, Some(term)));
        self.cluster.restore(node, index, term);
        self.cluster.set_applied(node, index, digest);
        call!(self, node, reached(index, digest));
        call!(self, node, restored(index));
    }

    fn begin_removal(&mut self, node: NodeId) {
        let replica = self.cluster.replica(node);
        self.step.log_changed = true;
        self.step.before_removal.get_or_insert(BeforeRemoval {
            term: replica.term,
            agreed: replica.agreed,
            commit: replica.commit,
            is_overruled: replica.agreed
                < replica.last_index().min(self.cluster.ledger.last_index()),
            acknowledged: replica.term_at(self.cluster.promises[node].to_leader.1),
        });
    }

    /// Calls the hooks whose rules hold only once a step is complete. `clock` gives any node's
    /// local time.
    pub(crate) fn end_step(&mut self, node: NodeId, clock: impl Fn(NodeId) -> Time) {
        let step = std::mem::take(&mut self.step);
        if step.log_changed || step.commit_moved {
            self.review_log(node, &step);
        }
        if step.ledger_grew || step.leased {
            call!(self, node, leases_matter(&clock, step.leased));
        }
        call!(self, node, step_ended());
    }

    fn review_log(&mut self, node: NodeId, step: &StepChanges) {
        let (booted, is_founding) = (self.cluster.booting.is_some(), self.cluster.is_founding());
        if booted {
            call!(self, node, recovered());
            self.cluster.end_boot(node);
        } else if step.before_removal.is_some() {
            self.cluster.fall_back_on_snapshot(node);
        }
        let replica = self.cluster.replica(node);
        self.cluster.has_lagged |= replica.applied < replica.commit;
        call!(self, node, log_changed());
        if let Some(before) = step.before_removal.filter(|_| !booted) {
            let lacks = self.cluster.replica(node).agreed.next();
            if lacks <= before.agreed {
                call!(self, node, lost(lacks, before));
            }
            call!(self, node, removed(before));
        }
        if step.ledger_grew {
            call!(self, node, committed());
        }
        if !is_founding && (step.log_changed || step.ledger_grew) {
            // Appending entries can make only this node more electable. A commit, a restart or a
            // removal can affect whether any node could be elected without a committed entry.
            let anyone = step.ledger_grew || booted || step.before_removal.is_some();
            call!(self, node, prospects_changed(anyone));
        }
    }

    /// Records that `node` has sent a message. `promise` is the term, vote or acknowledgement in
    /// it.
    pub(crate) fn sent(&mut self, node: NodeId, to: NodeId, promise: Promise) {
        self.cluster.sent(node, promise);
        // A faulty Raft may send to any id. Map ids that are out of range to a spare slot of the
        // per-node tables, which belongs to no node.
        let to = NodeId(to.0.min(MAX_NODES as u8));
        if let Promise::Ack(term, index) = promise {
            call!(self, node, acknowledged(to, term, index));
        }
        call!(self, node, sent(to, promise));
    }

    /// Records that `node` has handled a message from `from`. `timed` is true if the sender sent
    /// the message when its timer fired, as with a heartbeat.
    pub(crate) fn handled(&mut self, node: NodeId, from: NodeId, promise: Promise, timed: bool) {
        call!(self, node, handled(from, promise, timed));
    }

    /// Records that `node` has started an election as the successor in a leadership transfer.
    /// `clock` gives any node's local time.
    pub(crate) fn handed_over(&mut self, node: NodeId, clock: impl Fn(NodeId) -> Time) {
        call!(self, node, handed_over(&clock));
    }

    pub(crate) fn wiped(&mut self, node: NodeId) {
        self.cluster.wipe(node);
        self.cluster.moments.note(Moment::Wiped, node);
        call!(self, node, wiped());
    }

    pub(crate) fn requested(&mut self, node: NodeId, command: &Command, clock: Time) {
        self.cluster.requests += 1;
        call!(self, node, requested(command, clock));
    }

    pub(crate) fn asked(&mut self, node: NodeId, change: Change) {
        self.cluster.requests += 1;
        call!(self, node, asked(change));
        self.cluster.unsettle();
    }

    pub(crate) fn asked_to_hand_over(&mut self, node: NodeId, successor: NodeId) {
        call!(self, node, asked_to_hand_over(successor));
        self.cluster.transfer_asked(node, successor);
        self.cluster.moments.note(Moment::TransferAsked, node);
        self.cluster.unsettle();
    }

    pub(crate) fn read(&mut self, node: NodeId, client: ClientId, sequence: u32, value: Value) {
        call!(self, node, read(client, sequence, value));
    }

    pub(crate) fn answered(&mut self, node: NodeId, client: ClientId, sequence: u32, clock: Time) {
        self.cluster.moments.note(Moment::Answered, node);
        call!(self, node, answered(client, sequence, clock));
    }

    pub(crate) fn redirected(&mut self, node: NodeId, client: ClientId, sequence: u32) {
        call!(self, node, redirected(client, sequence));
    }

    pub(crate) fn panicked(&mut self, node: NodeId, message: &str) {
        call!(self, node, panicked(message));
    }

    pub(crate) fn broke(&mut self, node: NodeId, Broken { rule, detail }: &Broken) {
        call!(self, node, broke(rule, detail));
    }

    /// Records whether `node`, which has restarted with less on its disk, got the entry at `committed`.
    pub(crate) fn waited_after_loss(&mut self, node: NodeId, committed: Index) {
        let is_behind = self.cluster.replica(node).agreed < committed;
        let behind = is_behind.then_some((node, committed));
        self.settled(Stall { behind, has_lost_disk: true, ..Stall::default() });
    }

    /// Records that `node` keeps taking steps without simulated time passing.
    pub(crate) fn livelocked(&mut self, node: NodeId, steps: u64) {
        call!(self, node, livelocked(steps));
    }

    /// The node, which has only just started, has begun a sync.
    pub(crate) fn synced_at_start(&mut self, node: NodeId) {
        call!(self, node, synced_at_start());
    }

    /// Records that a node asked the harness for something impossible, such as applying an entry
    /// that it never wrote. This is reported as a probable mistake in the adapter.
    pub(crate) fn slipped(&mut self, slip: String) {
        let Self { cluster, findings, .. } = self;
        Scene { cluster, node: NodeId(0), findings }.blame(Duty::Sense, || breach!("{slip}"));
    }

    pub(super) fn settled(&mut self, stall: Stall) {
        let behind = stall.behind.or(stall.unapplied).map_or(NodeId(0), |(node, _)| node);
        call!(self, behind, settled(stall));
    }

    pub(crate) fn end_run(&mut self, history: &History) {
        call!(self, NodeId(0), ended(history));
    }
}
