//! The type parameters of openraft, and conversions from its votes, log ids and entries to the
//! harness's types.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use openraft::type_config::alias::{EntryOf, LogIdOf, MembershipOf, SnapshotOf, VoteOf};
use openraft::{EmptyNode, EntryPayload};
use raft_mutants::storage::{
    Answer, Command, Entry, Index, Membership, NodeId, NodeSet, Payload, Term,
};

use crate::log::Note;
use crate::network::{Reply, Request};
use crate::own::Image;
use crate::runtime::Runtime;

/// A client's command in the log, with the command that the user's state machine drew for it, if any.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub(crate) command: Command,
    pub(crate) drawn: Option<Rc<[u8]>>,
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.command.fmt(f)
    }
}

openraft::declare_raft_types!(pub Types: D = Proposal, R = Option<Answer>, Node = EmptyNode, AsyncRuntime = Runtime);

pub(crate) type LogId = LogIdOf<Types>;
pub(crate) type Vote = VoteOf<Types>;
pub(crate) type Snapshot = SnapshotOf<Types, Image>;

pub struct Wire;

impl tasks::Protocol for Wire {
    type Request = Request;
    type Reply = Reply;
    type Data = Data;
}

#[derive(Clone)]
pub enum Data {
    Entry(EntryOf<Types>),
    Snapshot(Snapshot),
    Note(Note),
}

pub(crate) fn node(id: u64) -> NodeId {
    NodeId(id as u8)
}

/// Converts openraft's leader id, a term and a node, to the harness's `Term`. In openraft one term
/// may have several leaders, and the leader with the higher node id supersedes the others. So each
/// pair of a term and a node counts as a term of its own.
fn ranked(term: u64, candidate: u64) -> Term {
    if term == 0 { Term(0) } else { Term::ranked(term as u32, node(candidate)) }
}

pub(crate) fn term(vote: &Vote) -> Term {
    ranked(vote.leader_id.term, vote.leader_id.node_id)
}

pub(crate) fn candidate(vote: &Vote) -> NodeId {
    node(vote.leader_id.node_id)
}

pub(crate) fn index(id: &LogId) -> Index {
    Index(id.index as u32)
}

pub(crate) fn term_of(id: &LogId) -> Term {
    ranked(id.leader_id.term, id.leader_id.node_id)
}

pub(crate) fn ids(set: NodeSet) -> BTreeSet<u64> {
    set.iter().map(|node| node.0.into()).collect()
}

/// Converts openraft's membership to the harness's. A joint configuration in openraft can have
/// three sets of voters, but `Membership` holds only the newest two. The second result is the third
/// set, or the empty set if there is none.
pub(crate) fn membership(config: &MembershipOf<Types>) -> (Membership, NodeSet) {
    let mut sets =
        config.get_joint_config().iter().rev().map(|set| set.iter().copied().map(node).collect());
    let [voters, outgoing, third] = std::array::from_fn(|_| sets.next().unwrap_or(NodeSet::EMPTY));
    (
        Membership { voters, outgoing, learners: config.non_write_voter_ids().map(node).collect() },
        third,
    )
}

pub(crate) fn entry(entry: &EntryOf<Types>) -> Entry {
    let payload = match &entry.payload {
        EntryPayload::Blank => Payload::Noop,
        EntryPayload::Normal(proposal) => Payload::Command(proposal.command),
        EntryPayload::Membership(config) => match membership(config) {
            (members, NodeSet::EMPTY) => Payload::Membership(members),
            (members, third) => Payload::ThreeWay(members, third),
        },
    };
    Entry { term: term_of(&entry.log_id), payload }
}
