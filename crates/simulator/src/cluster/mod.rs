//! The simulator's record of the cluster's state. It is built from what the nodes report (their
//! *observations*), from the terms, votes and acknowledgements in their messages, and from their
//! disk records.
//!
//! The checks in `oracle` read this record to find violations, and the nemesis reads it to aim its
//! faults. Nothing here decides that a Raft is wrong.
//!
//! The code derives what it can instead of trusting a node, and does work in proportion to what has
//! changed. It must not panic on impossible reports, because a run continues after a violation.

mod applications;
mod configurations;
mod contacts;
mod ease;
mod ledger;
mod logs;
mod moment;
mod per_node;
mod promises;
mod replica;
mod roster;
mod round_trips;
mod stored;
mod transfers;
mod wipes;

pub(crate) use applications::Application;
pub(crate) use ledger::Ledger;
pub(crate) use moment::{Moment, Moments};
pub use per_node::PerNode;
pub(crate) use replica::{Replica, Standing};
pub use roster::Roster;
pub(crate) use stored::Stored;

use std::collections::BTreeSet;

use contract::subject::{
    Assumption, Command, ConfigRule, Entry, Index, Level, NodeId, NodeSet, Payload, Promise,
    RaftOptions, Role, Time,
};

use self::applications::Applications;
use self::contacts::{Conditions, Contact};
use self::ease::Ease;
use self::promises::{Ballots, Promises};
use self::round_trips::RoundTrips;
use self::transfers::Transfers;

/// How far a reported index may be beyond the known log. A larger index can only come from a bug,
/// and no table is grown to fit it, because that could exhaust the memory.
const LONGEST_LEAP: usize = 1 << 20;

/// What caused the step that a node is taking, as far as any check needs to know.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stimulus {
    Timer,
    /// A sync of the node's disk has completed.
    Sync,
    /// A message from this node, with the term, vote or acknowledgement that it carries.
    Message(NodeId, Promise),
    /// A request, or anything else from outside the cluster.
    #[default]
    Outside,
}

#[derive(Default)]
pub struct Cluster {
    pub now: Time,
    pub nodes: NodeSet,
    pub options: RaftOptions,
    pub(crate) assumes: BTreeSet<Assumption>,
    /// How much of their internal state the nodes report.
    pub(crate) level: Level,
    /// Whether the Raft is known to obey the option `stickiness`.
    pub(crate) obeys_stickiness: bool,
    pub running: NodeSet,
    /// The running nodes that believe they are the leader. Some of them may be in old terms.
    pub leaders: NodeSet,
    /// The node, if any, that is starting, and is now reporting what it recovered from its disk.
    pub booting: Option<NodeId>,
    pub(crate) stimulus: Stimulus,
    /// The node that has a damaged synced record on its disk. The set has at most one member.
    pub(crate) corrupted: NodeSet,
    pub(crate) ease: Option<Ease>,
    /// Whether each node is known to use the latest configuration in its log. For a Raft that
    /// switches configuration only on apply, this becomes false at the first membership change.
    pub(crate) knows_quorums: bool,
    /// Whether any node has reported which configuration it uses.
    reports_configurations: bool,
    pub ledger: Ledger,
    pub(crate) applications: Applications,
    pub(crate) ballots: Ballots,
    pub(crate) round_trips: PerNode<RoundTrips>,
    pub transfers: Transfers,
    pub(crate) promises: PerNode<Promises>,
    pub(crate) stored: PerNode<Stored>,
    pub(crate) moments: Moments,
    pub conditions: Conditions,
    /// When each node last heard from each other node, indexed by recipient and then by sender.
    contacts: PerNode<PerNode<Contact>>,
    /// Whether any node has ever ended a step with committed entries that it had not yet applied.
    pub(crate) has_lagged: bool,
    /// Whether the nodes wrote disk records, but never described the contents of any. It is set at
    /// the end of a run.
    pub(crate) has_only_blank_records: bool,
    /// The number of messages that nodes have sent to each other.
    pub messages: u64,
    /// The number of times that a fault has copied a message that was itself a copy. The limit on
    /// traffic allows for replies to these.
    pub(crate) copies: u64,
    /// The number of clients' requests and requests for membership changes that have reached a
    /// node.
    pub requests: u64,
    /// Every configuration entry that any leader has appended, with its index, whether or not it
    /// was committed.
    proposed_changes: Vec<(Index, Entry)>,
    replicas: PerNode<Replica>,
    pub(crate) first_roster: Roster,
    /// The committed configuration as it was just before the latest commit was added to `ledger`.
    pub(crate) roster_before_commit: Roster,
    /// Whether the Raft switches to a configuration only when it applies the entry.
    switches_on_apply: bool,
}

impl Cluster {
    pub fn new(
        nodes: NodeSet,
        members: NodeSet,
        options: RaftOptions,
        config_rule: ConfigRule,
    ) -> Self {
        let first_roster = Roster::of(members);
        Self {
            nodes,
            options,
            knows_quorums: true,
            ledger: Ledger::new(first_roster),
            replicas: PerNode::new(|_| Replica::new(first_roster)),
            first_roster,
            roster_before_commit: first_roster,
            switches_on_apply: config_rule != ConfigRule::OnAppend,
            ..Self::default()
        }
    }

    pub fn replica(&self, node: NodeId) -> &Replica {
        &self.replicas[node]
    }

    /// Whether `index` is at most `LONGEST_LEAP` past the committed log. A larger index can only
    /// come from a bug.
    pub(crate) fn is_plausible(&self, index: Index) -> bool {
        index.0 as usize <= self.ledger.last_index().0 as usize + LONGEST_LEAP
    }

    /// Whether `node` is one of the simulated nodes. A faulty Raft may report any number as a
    /// node's id.
    pub fn exists(&self, node: NodeId) -> bool {
        node.0 < u16::BITS as u8 && self.nodes.contains(node)
    }

    /// Whether a node is starting at time 0, and so is reporting its initial state instead of
    /// anything recovered.
    pub(crate) fn is_founding(&self) -> bool {
        self.booting.is_some() && self.now == Time(0)
    }

    /// The servers that may be members of the configuration after `roster`. That is every node,
    /// unless the Raft assumes that a removed server is never added again.
    pub(crate) fn eligible_after(&self, roster: Roster) -> NodeSet {
        if !self.assumes.contains(&Assumption::FreshIds) {
            return self.nodes;
        }
        let past = self.ledger.recent_rosters(usize::MAX).iter();
        past.fold(self.nodes, |fresh, (_, past)| fresh - past.members()) | roster.members()
    }

    /// Of the running nodes that believe they are the leader, the one with the highest term.
    pub fn leader(&self) -> Option<NodeId> {
        self.leaders.iter().max_by_key(|&node| self.replica(node).term)
    }

    /// The voters that would grant `candidate` their vote, or `None` if they are not a quorum.
    ///
    /// A candidate can always move to a new term in which nobody has voted, so only the election
    /// restriction (§5.4.1) matters: its log must be at least as up to date as the voter's. It
    /// counts votes in its own configuration, and counts its own vote only if it is a voter there.
    pub(crate) fn electorate(&self, candidate: NodeId) -> Option<NodeSet> {
        let (roster, freshness) =
            (self.replica(candidate).roster(), self.replica(candidate).freshness());
        let voters = (roster.voters() & self.nodes)
            .filter(|voter| self.replica(voter).freshness() <= freshness);
        roster.is_quorum(voters).then_some(voters)
    }

    /// The index at which the current leader has appended `command` in its own term, if that entry
    /// is not yet committed.
    pub(crate) fn place_in_queue(&self, command: &Command) -> Option<Index> {
        let leader = self.replica(self.leader()?);
        let queued = Entry { term: leader.term, payload: Payload::Command(*command) };
        let mut uncommitted = (self.ledger.last_index().0 + 1..=leader.last_index().0).map(Index);
        uncommitted.find(|&index| leader.entry(index) == Some(&queued))
    }

    /// Whether the cluster could make progress with `nodes` alone: they must include a quorum of
    /// every configuration that could still be in use.
    pub fn is_viable(&self, nodes: NodeSet) -> bool {
        // Usually only the last two committed configurations, and later ones, can be in use. A node
        // that switches configuration on apply may still be using any earlier one.
        let recent = self.ledger.recent_rosters(if self.knows_quorums { 2 } else { usize::MAX });
        let rosters_from = |first: usize| {
            let after = recent[first].0;
            let held =
                self.nodes.iter().flat_map(move |node| self.replica(node).rosters_after(after));
            recent[first..].iter().map(|&(_, roster)| roster).chain(held)
        };
        // Do not count learners. A learner whose promotion is not committed may have the most
        // up-to-date log, and then it neither starts an election nor grants anyone its vote.
        let able =
            rosters_from(recent.len() - 1).fold(nodes, |able, roster| able - roster.0.learners);
        // Ignore a configuration with no voters. Only a faulty Raft accepts one, and it must not
        // excuse a lack of progress.
        rosters_from(0).all(|roster| roster.voters().is_empty() || roster.is_quorum(able))
    }

    /// Clears the record of a node that is starting, before it reports what it recovered from its
    /// disk.
    pub(crate) fn begin_boot(&mut self, node: NodeId) {
        debug_assert!(!self.leaders.contains(node), "{node} starts while it runs");
        self.replicas[node].reset(self.first_roster);
        self.transfers.forget(node);
        self.booting = Some(node);
        self.running = self.running.with(node);
    }

    /// Called when a starting node has reported all that it recovered. From now on, its disk is
    /// taken to hold exactly that state.
    pub(crate) fn end_boot(&mut self, node: NodeId) {
        self.stored[node].reset_to(&self.replicas[node]);
        self.booting = None;
    }

    /// Records that a node has stopped. The copy of its log is kept, because all of that log may
    /// have reached its disk.
    pub(crate) fn stopped(&mut self, node: NodeId) {
        self.unsettle();
        self.running = self.running.without(node);
        self.replicas[node].role = Role::Follower;
        self.leaders = self.leaders.without(node);
    }

    /// Records a node's new role, term and vote, and returns the previous values.
    pub(crate) fn set_standing(&mut self, node: NodeId, standing: Standing) -> Standing {
        let Standing { role, term, vote } = standing;
        let vote = vote.filter(|&candidate| self.exists(candidate));
        let replica = &mut self.replicas[node];
        let before = replica.standing();
        (replica.role, replica.term, replica.vote) = (role, term, vote);
        if term == before.term && before.vote.is_some() && vote != before.vote {
            self.note_changed_vote(node, term, vote);
        }
        if (role, term) == (before.role, before.term) {
            return before;
        }
        self.unsettle();
        self.replicas[node].lease_until = Time(0);
        self.leaders = self.leaders.without(node);
        match role {
            Role::Leader => {
                self.ballots.elect(term, node);
                self.round_trips[node] = RoundTrips::default();
                self.leaders = self.leaders.with(node);
                self.moments.note(Moment::Elected, node);
            }
            Role::Candidate => self.moments.note(Moment::Campaigned, node),
            Role::Follower if before.role == Role::Leader => {
                self.moments.note(Moment::SteppedDown, node)
            }
            _ => {}
        }
        before
    }

    pub(crate) fn set_applied(&mut self, node: NodeId, index: Index, digest: u64) {
        if !self.is_plausible(index) {
            return;
        }
        let replica = &mut self.replicas[node];
        (replica.applied, replica.digest) = (index, Some(digest));
        if self.booting.is_none() {
            replica.applied_before = Index(0);
        }
    }

    pub(crate) fn set_lease(&mut self, node: NodeId, until: Time) {
        self.replicas[node].lease_until = until;
    }
}
