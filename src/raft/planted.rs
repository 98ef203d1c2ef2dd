//! The state and the helpers that only bugs use. The correct Raft reaches nothing in this file.

use super::{Node, RoleState, Server};
use crate::subject::{Index, Membership, NodeId, NodeSet, Term};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Planted {
    /// The term of its latest election, and the replies to it.
    replies: (Term, usize),
    pub(super) applied_when_elected: Index,
    /// The server to which it was handing over when it last led.
    pub(super) successor: Option<NodeId>,
    pub(super) was_learner: bool,
    pub(super) has_retired: bool,
}

impl Server {
    /// Counts one more reply, whoever sent it before. Returns the count for this term.
    pub(super) fn count_reply(&mut self, from: NodeId) -> usize {
        let (term, earlier) = self.planted.replies;
        let earlier = if term == self.term { earlier } else { 0 };
        let count = earlier + usize::from(self.members().voters.contains(from));
        self.planted.replies = (self.term, count);
        count
    }

    pub(super) fn is_promoted_learner(&self) -> bool {
        self.planted.was_learner && self.is_voter(self.id)
    }

    /// The last entry that has been handed to the state machine, finished or not.
    pub(super) fn dispatched(&self) -> Index {
        Index(self.applied.0 + self.applier.batch.len() as u32)
    }

    /// Whether `next`, about to be applied, removes this server, which a later entry adds again.
    pub(super) fn is_earlier_removal(&self, next: Membership) -> bool {
        ((self.applied_members.all() - next.all()) & self.members().all()).contains(self.id)
    }
}

impl Node {
    pub(super) fn last_successor(&self) -> Option<NodeId> {
        match &self.role {
            RoleState::Leader(leader) => leader.successor(),
            _ => self.server.planted.successor,
        }
    }
}

/// Lets each learner among `servers` stand in for a voter that is not.
pub(super) fn with_learners_as_voters(members: Membership, servers: NodeSet) -> NodeSet {
    let learners = (servers - members.electors()).len();
    servers | (members.electors() - servers).iter().take(learners).collect()
}
