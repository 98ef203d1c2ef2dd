//! Membership changes. A request to add or remove one server becomes a `ConfChange`, and a request
//! for a whole new configuration becomes a `ConfChangeV2`.

use protobuf::Message as _;
use raft::eraftpb::{
    ConfChange, ConfChangeSingle, ConfChangeTransition, ConfChangeType, ConfChangeV2, Entry,
    EntryType,
};
use raft_mutants::storage::{Change, Membership, NodeId, NodeSet};

use crate::codec;
use crate::node::Node;

impl Node {
    /// Whether this node is a leader with no unapplied membership change. Only then is `members`,
    /// the applied configuration, also the latest configuration in the log.
    fn may_change(&self) -> bool {
        self.leads() && !self.raw.raft.has_pending_conf()
    }

    pub fn reconfigure(&mut self, change: Change) {
        // The library must itself refuse a change while another is pending.
        let is_offered = self.may_change() || (self.leads() && self.offers_every_change);
        if !is_offered || self.members.is_joint() {
            return;
        }
        let (change_type, server) = match change {
            Change::Add(server) => (ConfChangeType::AddNode, server),
            Change::Remove(server) => (ConfChangeType::RemoveNode, server),
            Change::To { voters, learners } => return self.reshape(voters, learners),
            _ => return,
        };
        let voters = change.applied_to(self.members.voters);
        if voters != self.members.voters && !voters.is_empty() {
            let change =
                ConfChange { change_type, node_id: codec::peer(server), ..ConfChange::default() };
            _ = self.raw.propose_conf_change(voters.iter().map(|node| node.0).collect(), change);
        }
    }

    fn reshape(&mut self, voters: NodeSet, learners: NodeSet) {
        let present = self.members;
        let mut change = ConfChangeV2::default();
        for (change_type, servers) in [
            (ConfChangeType::AddNode, voters - present.voters),
            (ConfChangeType::AddLearnerNode, learners - present.learners),
            (ConfChangeType::RemoveNode, present.all() - voters - learners),
        ] {
            for node_id in servers.iter().map(codec::peer) {
                change.changes.push(ConfChangeSingle {
                    change_type,
                    node_id,
                    ..Default::default()
                });
            }
        }
        match change.changes.len() {
            0 => {}
            1 => self.propose(change, Membership { voters, learners, outgoing: NodeSet::EMPTY }),
            _ => {
                // Leave the joint configuration explicitly, in `leave_joint`. If the library left
                // it automatically, its entry would lack the `context` from which the adapter reads
                // the resulting configuration.
                change.transition = ConfChangeTransition::Explicit;
                self.propose(change, Membership { voters, learners, outgoing: present.voters });
            }
        }
    }

    pub fn leave_joint(&mut self) {
        if self.members.is_joint() && self.may_change() {
            self.propose(
                ConfChangeV2::default(),
                Membership { outgoing: NodeSet::EMPTY, ..self.members },
            );
        }
    }

    fn propose(&mut self, change: ConfChangeV2, result: Membership) {
        let context = codec::conf_state(result).write_to_bytes().expect("it fits in memory");
        _ = self.raw.propose_conf_change(context, change);
    }

    pub fn apply_change(&mut self, entry: &Entry) {
        let applied = if entry.entry_type == EntryType::EntryConfChange {
            ConfChange::parse_from_bytes(&entry.data)
                .map(|change| self.raw.apply_conf_change(&change))
        } else {
            ConfChangeV2::parse_from_bytes(&entry.data)
                .map(|change| self.raw.apply_conf_change(&change))
        };
        self.members =
            codec::members(&applied.expect("the adapter encoded it").expect("a voter is left"));
        let is_own = |voter: NodeId| codec::peer(voter) == self.raw.raft.id;
        if self.step_down_removed && self.leads() && !self.members.electors().iter().any(is_own) {
            self.raw.raft.become_follower(self.raw.raft.term, raft::INVALID_ID);
        }
    }
}
