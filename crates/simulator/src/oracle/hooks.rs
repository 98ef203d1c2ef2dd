//! The hooks: the events of a run at which a check is called to inspect the cluster.

use contract::subject::{
    Change, ClientId, Command, Entry, Index, NodeId, NodeSet, Promise, Term, Time, Value,
};

use super::history::History;
use super::obligations::Stall;
use super::violation::{Breach, breach};
use super::{Check, Findings, Hazard};
use crate::cluster::{Cluster, Replica, Roster, Standing, Stimulus};

/// The context that every hook receives: the cluster's state, the node that acted, and the findings
/// in which to record violations.
pub(super) struct Scene<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) node: NodeId,
    pub(super) findings: &'a mut Findings,
}

impl<'a> Scene<'a> {
    pub(super) fn replica(&self) -> &'a Replica {
        self.cluster.replica(self.node)
    }

    /// Records that `check` had something to judge, and records a violation if `holds` is false.
    pub(super) fn require(&mut self, check: Check, holds: bool, breach: impl FnOnce() -> Breach) {
        self.exercise(check);
        if !holds {
            self.report(check, breach);
        }
    }

    /// Whether `check` may assume that `node` uses the latest configuration in its log. It is
    /// always true for a check that does not depend on configurations.
    pub(super) fn knows_configuration(&self, check: Check, node: NodeId) -> bool {
        !check.needs_configuration() || self.cluster.uses_latest_configuration(node)
    }

    /// Returns the acting node's configuration, and whether `nodes` are a quorum of it or of
    /// another configuration that the node may just have used. Returns `None` if the configuration
    /// is unknown.
    pub(super) fn quorum(&self, nodes: NodeSet) -> Option<(Roster, bool)> {
        let mut rosters = self.cluster.rosters_in_use(self.node);
        Some((rosters.clone().next()?, rosters.any(|roster| roster.is_quorum(nodes))))
    }

    /// Like `quorum`, for the nodes that hold an entry as it is committed. `holders` need not be a
    /// majority, as long as every election quorum includes one of them: 2 of 4 voters are enough.
    /// That must then also be true in the configuration before the commit.
    pub(super) fn commit_quorum(&self, holders: NodeSet) -> Option<(Roster, bool)> {
        let (roster, is_majority) = self.quorum(holders)?;
        let blocks = |roster: Roster| roster.is_blocked_by(holders);
        let is_enough = || {
            self.cluster.rosters_in_use(self.node).any(blocks)
                && (!self.cluster.knows_quorums || blocks(self.cluster.roster_before_commit))
        };
        Some((roster, is_majority || is_enough()))
    }

    pub(super) fn exercise(&mut self, check: Check) {
        self.findings.exercised |= check;
    }

    pub(super) fn report(&mut self, check: Check, breach: impl FnOnce() -> Breach) {
        let (cluster, own) = (self.cluster, self.replica().term);
        self.findings.report(check, cluster.now, self.node, || match cluster.stimulus {
            // A node must ignore a message of an earlier term, so this is a likely cause.
            Stimulus::Message(
                from,
                Promise::Term(term) | Promise::Ack(term, _) | Promise::Vote(term, _),
            ) if term < own && !matches!(check, Check::NodePanic | Check::OwnRule) => breach().and(Some(breach!(
                "It was acting on a message of term {term} from {from}, though it is in term {own}."
            ))),
            _ => breach(),
        });
    }

    pub(super) fn foresee(&mut self, hazard: Hazard) {
        self.findings.hazard = Some(hazard);
    }
}

/// A node's state just before a step removed entries from its log. Removals are judged at the end
/// of the step, because the same step may put the entries back.
#[derive(Clone, Copy)]
pub(super) struct BeforeRemoval {
    pub(super) term: Term,
    pub(super) agreed: Index,
    pub(super) commit: Index,
    /// Whether the node's log had an entry that differs from the committed entry at that index.
    pub(super) is_overruled: bool,
    /// The term of the entry at the highest index that the node had acknowledged to its leader.
    pub(super) acknowledged: Option<Term>,
}

/// Declares the trait `Oracle`, with an empty default for each hook, and implements it for a pair
/// of checks by calling both. The compiler then removes the calls to empty hooks.
macro_rules! hooks {
    ($($(#[$doc:meta])* fn $hook:ident($($argument:ident: $type:ty),*);)*) => {
        /// The state and the code of one check. A hook is called after the event that it names,
        /// unless its comment says otherwise. "The node" means `Scene::node`.
        pub(super) trait Oracle: Default {
            $($(#[$doc])* fn $hook(&mut self, _: &mut Scene<'_>, $(_: $type),*) {})*
        }

        impl<A: Oracle, B: Oracle> Oracle for (A, B) {
            $(
                #[inline(always)]
                fn $hook(&mut self, scene: &mut Scene<'_>, $($argument: $type),*) {
                    self.0.$hook(scene, $($argument),*);
                    self.1.$hook(scene, $($argument),*);
                }
            )*
        }
    };
}

impl Oracle for () {}

hooks! {
    // These hooks are called during a step, as the node reports each change.

    /// The node reported its role, term and vote. `before` has the previous values.
    fn state_reported(before: Standing);
    /// The node became leader.
    fn elected();
    /// The node appended an entry to its log. `preceding` is the term of the entry before it.
    fn appended(index: Index, entry: &Entry, preceding: Term);
    /// The node reported an entry that would leave a gap in its log. The entry is ignored.
    fn left_gap(index: Index);
    fn truncated(from: Index);
    /// The node is about to take or restore a snapshot. `term` is the term of the snapshot's last
    /// entry.
    fn snapshotting(index: Index, term: Option<Term>);
    /// The node's commit index is about to change to `commit`.
    fn committing(commit: Index);
    /// The node committed entries that no node had committed before. They are now at the end of the
    /// ledger, which is the harness's copy of the committed log.
    fn ledger_grew();
    /// The node is about to apply an entry to its state machine.
    fn applying(index: Index, entry: &Entry);
    /// The node is about to apply an entry beyond `commit`, the commit index that it reports at the
    /// end of this step. This is called only at the reporting level `storage`.
    fn applying_beyond(index: Index, commit: Index);
    /// The node's state machine has reached `index`, and its hash is `digest`. This is called when
    /// the node restores a snapshot, or applies an index that some node has applied before.
    fn reached(index: Index, digest: u64);
    /// The application's own state machine, which a Raft may run beside the key-value store, has
    /// reached `index`, and its hash is `digest`.
    fn digested(index: Index, digest: u64);
    /// The node executed a client's command. `first` is true if no node had applied this index
    /// before.
    fn executed(index: Index, command: &Command, first: bool);
    /// The node replaced its state machine with a snapshot.
    fn restored(index: Index);

    // These hooks are called at the end of a step, in this order.

    /// The node is starting, and has reported all that it recovered from its disk.
    fn recovered();
    /// The node's log or commit index changed.
    fn log_changed();
    /// The node held the committed entry at `index` before this step, and no longer does.
    fn lost(index: Index, before: BeforeRemoval);
    /// The node truncated its log or installed a snapshot.
    fn removed(before: BeforeRemoval);
    /// Entries were committed in this step that no node had committed before.
    fn committed();
    /// The node's ability to win an election may have changed. If `anyone` is true, so may that of
    /// every other node.
    fn prospects_changed(anyone: bool);

    /// New entries were committed, or the node reported a read lease, so leases need checking
    /// again. `clock` gives any node's local time.
    /// `is_renewed` is true if the node reported a lease.
fn leases_matter(clock: &dyn Fn(NodeId) -> Time, is_renewed: bool);
    /// This is the last hook of any step in which the node reported something.
    fn step_ended();

    // These hooks are called for events other than a node's reports of its own state.

    /// The node is starting, and is about to report what it recovered from its disk.
    fn starting();
    /// The node began a disk sync while it was starting.
    fn synced_at_start();
    /// The node sent a message that acknowledges entries up to `index`.
    fn acknowledged(to: NodeId, term: Term, index: Index);
    /// The node sent a message of any kind. `promise` is the term, vote or acknowledgement in it.
    /// For an acknowledgement, this is called after `acknowledged`.
    fn sent(to: NodeId, promise: Promise);
    /// The node has handled a message from `from`, and is still running. `timed` is true if the
    /// sender sent the message when its timer fired, as with a heartbeat.
    fn handled(from: NodeId, promise: Promise, timed: bool);
    /// The node is about to receive a client's request. `clock` is its local time.
    fn requested(command: &Command, clock: Time);
    /// The node has started an election as the successor in a leadership transfer. `clock` gives
    /// any node's local time.
    fn handed_over(clock: &dyn Fn(NodeId) -> Time);
    /// The node's disk has been erased.
    fn wiped();
    /// The operator is about to ask the node for a membership change.
    fn asked(change: Change);
    /// The operator is about to ask the node to transfer leadership to `successor`.
    fn asked_to_hand_over(successor: NodeId);
    /// The node sent the answer to a client's request. `clock` is its local time.
    fn answered(client: ClientId, sequence: u32, clock: Time);
    /// The answer that the node has just sent is that of a get, and has this value.
    fn read(client: ClientId, sequence: u32, value: Value);
    /// The node told a client to try another node.
    fn redirected(client: ClientId, sequence: u32);
    fn panicked(message: &str);
    /// The node reported that a rule of its own is broken.
    fn broke(rule: &str, detail: &str);
    /// The node took `steps` steps without simulated time passing, and was stopped.
    fn livelocked(steps: u64);
    /// The wait for progress after the faults is over, because the cluster has either done all that
    /// is required or stalled. `stall` lists what is still missing. `Scene::node` is a node that is
    /// behind, if there is one.
    fn settled(stall: Stall);
    /// The run is over. `Scene::node` has no meaning here.
    fn ended(history: &History);
}
