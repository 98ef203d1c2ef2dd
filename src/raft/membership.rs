//! Single-server membership changes (dissertation 4.1 and 4.2).
//!
//! Two configurations that differ by one server have no disjoint majorities. Each rule here keeps
//! any two nodes that could be elected within one such step of each other.

use super::{Io, Node, Role};
use crate::bug::Bug;
use crate::subject::{Change, NodeSet, Payload};

impl Node {
    /// The voters: those of the latest configuration in the log, committed or not. A node learns
    /// of commits late and forgets them in a crash, so going by those it could fall two steps behind.
    pub(super) fn members(&self) -> NodeSet {
        if self.bug.is(Bug::ConfigOnCommit) {
            self.applied_members
        } else {
            self.log.config().members
        }
    }

    pub(super) fn peers(&self) -> NodeSet {
        self.members().without(self.id)
    }

    fn change_is_pending(&self) -> bool {
        self.log.config().index > self.commit
    }

    /// A server whose removal may be uncommitted can hold the only log fit to lead, so it stands.
    pub(super) fn may_campaign(&self) -> bool {
        self.members().contains(self.id) || self.change_is_pending()
    }

    pub(super) fn on_reconfigure(&mut self, change: Change, io: &mut Io) {
        if !self.leads() {
            return;
        }
        if self.change_is_pending() && !self.bug.is(Bug::ConfigConcurrent) {
            return;
        }
        // An earlier leader's rival change may survive on some node. Committing in this term
        // first leaves that node unable to win.
        if !self.has_committed_in_term() && !self.bug.is(Bug::ConfigBeforeTermCommit) {
            return;
        }
        let members = change.applied_to(self.members());
        if members != self.members() && !members.is_empty() {
            self.propose(Payload::Config(members), io);
        }
    }

    pub(super) fn track_new_members(&mut self) {
        let peers = self.peers();
        if let Role::Leader(leadership) = &mut self.role {
            leadership.track(peers, self.log.last_index());
        }
    }

    /// A leader that removes itself leads, without counting itself, until the change commits.
    #[inline]
    pub(super) fn leave_if_removed(&mut self, io: &mut Io) {
        if !self.may_campaign() {
            self.become_follower(self.term, None, io);
        }
    }
}
