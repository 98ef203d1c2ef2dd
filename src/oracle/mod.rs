//! The oracles: what must hold in every run, checked after every event.
//!
//! [`Oracle`] keeps its own copy of each node, built from observations, message promises and disk
//! records, and does work in proportion to what changed. It derives what it can instead of trusting
//! the node. A violation is recorded and the run goes on, so every check must survive nonsense.
//!
//! Each file holds the checks on one topic.

mod applying;
mod check;
mod commits;
mod electability;
mod elections;
pub(crate) mod history;
pub(crate) mod linearizability;
pub(crate) mod liveness;
mod logs;
mod moment;
mod promises;
#[cfg(test)]
mod tests;
mod traffic;
mod violation;

pub(crate) use check::{Check, CheckSet, Level};
pub(crate) use moment::{Doom, Moment, Moments};
pub(crate) use violation::{Breach, Findings, Violation};

use crate::cluster::{Ledger, Replica};
use crate::subject::{ConfigRule, Index, NodeId, NodeSet, Observation, PerNode, Role, Term, Time};

/// The checks that count a quorum by the latest configuration in a log.
pub(crate) const NEED_CONFIG_ON_APPEND: [Check; 4] =
    [Check::Electability, Check::DurableCommit, Check::ElectedByQuorum, Check::ConfigOverlap];

/// An index further than this past any known one is nonsense, and no table grows to fit it.
const LONGEST_LEAP: usize = 1 << 20;

pub(crate) struct Oracle {
    pub(crate) nodes: NodeSet,
    pub(crate) ledger: Ledger,
    pub(crate) findings: Findings,
    pub(crate) moments: Moments,
    /// The running nodes that believe they lead.
    pub(crate) leaders: NodeSet,
    replicas: PerNode<Replica>,
    first_members: NodeSet,
    config_rule: ConfigRule,
    /// Whether the logs tell which configuration each node uses.
    knows_quorums: bool,
    step: Step,
    ballots: elections::Ballots,
    origins: logs::Origins,
    disks: PerNode<commits::Disk>,
    promised: PerNode<promises::Promised>,
    applied: applying::Applied,
    pub(crate) traffic: traffic::Traffic,
}

/// What the step under way has changed, for the checks that wait for its end.
#[derive(Default)]
struct Step {
    booting: bool,
    /// The log or the commit index of the node changed.
    log_changed: bool,
    /// The ledger grew.
    committed: bool,
    before_removal: Option<BeforeRemoval>,
}

/// A node as it was before a step removed entries. The same step may put them back.
#[derive(Clone, Copy)]
struct BeforeRemoval {
    agreed: Index,
    commit: Index,
    /// The term of the last entry that it had acknowledged.
    acknowledged: Option<Term>,
}

impl Oracle {
    pub(crate) fn new(
        nodes: NodeSet,
        members: NodeSet,
        heartbeat_ms: u32,
        config_rule: ConfigRule,
        checks: CheckSet,
    ) -> Self {
        let count = nodes.len();
        Self {
            nodes,
            ledger: Ledger::new(members),
            findings: Findings::new(checks),
            moments: Moments::default(),
            leaders: NodeSet::EMPTY,
            replicas: PerNode::new(|_| Replica::new(members)),
            first_members: members,
            config_rule,
            knows_quorums: true,
            step: Step::default(),
            ballots: elections::Ballots::default(),
            origins: logs::Origins::default(),
            disks: PerNode::default(),
            promised: PerNode::default(),
            applied: applying::Applied::new(count),
            traffic: traffic::Traffic::new(count, heartbeat_ms),
        }
    }

    pub(crate) fn replica(&self, node: NodeId) -> &Replica {
        &self.replicas[node]
    }

    /// A subject may name any number.
    fn exists(&self, node: NodeId) -> bool {
        node.slot() < self.nodes.len()
    }

    /// The running node that leads the highest term.
    pub(crate) fn leader(&self) -> Option<NodeId> {
        self.leaders.iter().max_by_key(|&node| self.replica(node).term)
    }

    /// Whether `nodes` include a majority of every configuration that could still be in use.
    pub(crate) fn is_viable(&self, nodes: NodeSet) -> bool {
        // A node that takes up configurations as it applies them may be using any of the past.
        let recent = self.ledger.recent_configs(if self.knows_quorums { 2 } else { usize::MAX });
        let pending =
            self.nodes.iter().flat_map(|node| self.replica(node).configs_after(recent[0].0));
        recent
            .iter()
            .map(|&(_, members)| members)
            .chain(pending)
            .all(|members| members.has_quorum(nodes))
    }

    #[inline]
    pub(crate) fn set_time(&mut self, now: Time) {
        self.findings.now = now;
    }

    /// The node is about to report what it recovered.
    pub(crate) fn begin_boot(&mut self, node: NodeId) {
        self.replicas[node].reset(self.first_members);
        self.applied.forget(node);
        self.step.booting = true;
        self.step.log_changed = true;
    }

    /// A stopped node keeps its log here: all of it may have reached the disk.
    pub(crate) fn stopped(&mut self, node: NodeId) {
        self.replicas[node].role = Role::Follower;
        self.leaders = self.leaders.without(node);
    }

    pub(crate) fn panicked(&mut self, node: NodeId, message: String) {
        self.findings.report(Check::NodePanic, Breach::Panic { node, message });
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, node: NodeId, observation: &Observation) {
        match *observation {
            Observation::State { role, term, vote } => self.on_state(node, role, term, vote),
            Observation::Appended(index, ref entry) => self.on_appended(node, index, entry),
            Observation::Truncated(from) => self.on_truncated(node, from),
            Observation::Committed(index) => self.on_committed(node, index),
            Observation::Applied { index, ref entry, executed, digest } => {
                self.on_applied(node, index, entry, executed.is_some(), digest)
            }
            Observation::Compacted(index) => self.on_compacted(node, index),
            Observation::Restored { index, term, digest } => {
                self.on_restored(node, index, term);
                self.on_state_restored(node, index, digest);
            }
            Observation::Lease(until) => self.replicas[node].lease_until = until,
        }
    }

    /// Runs the checks that only hold between steps. `clock` gives any node's local time.
    #[inline]
    pub(crate) fn end_step(&mut self, node: NodeId, clock: impl Fn(NodeId) -> Time) {
        if !self.step.log_changed {
            return;
        }
        let step = std::mem::take(&mut self.step);
        if step.booting {
            self.check_promises(node);
            self.disks[node].reset_to(&self.replicas[node]);
        }
        self.check_commit_within_log(node);
        if let Some(before) = step.before_removal.filter(|_| !step.booting) {
            self.check_committed_kept(node, before.agreed, before.commit);
            self.check_acknowledged_kept(node, before.acknowledged);
            self.check_log_follows_snapshot(node);
        }
        if step.committed {
            self.check_leaders_complete();
            self.check_leases(node, clock);
        }
        if self.knows_quorums {
            // A longer log makes only this node more electable; anything else may help any node.
            let anyone = step.committed || step.booting || step.before_removal.is_some();
            self.check_electability(if anyone { self.nodes } else { NodeSet::only(node) });
            self.check_config_overlap(node);
        }
    }
}
