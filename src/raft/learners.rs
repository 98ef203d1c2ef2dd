//! Learners: servers that receive the log and count for nothing (dissertation 4.2.1).
//!
//! They need almost no code. `Membership::has_quorum` leaves them out of every count, and
//! `may_campaign` keeps them from standing. A learner does grant votes: it may have been promoted by
//! an entry that has yet to reach it, and only a candidate that counts it as a voter will ask.

use super::Server;
use crate::bug::Bug;
use crate::subject::NodeSet;

impl Server {
    /// Whether these servers' replies show that this node still leads.
    pub(super) fn confirms_reads(&self, servers: NodeSet) -> bool {
        let members = self.members();
        if self.bug.is(Bug::LearnerConfirmsReads) {
            let missing = (members.electors() - servers).iter();
            return members.has_quorum(
                servers | missing.take((servers - members.electors()).len()).collect(),
            );
        }
        members.has_quorum(servers)
    }

    pub(super) fn stands_for_election(&self) -> bool {
        if self.bug.is(Bug::LearnerCampaigns) && self.members().learners.contains(self.id) {
            return true;
        }
        if self.bug.is(Bug::RemovedLeaderNeverStands) && !self.is_voter(self.id) {
            return false;
        }
        self.may_campaign() && self.takes_part_in_elections()
    }

    /// Always true but for a planted bug: the configuration in the log says all there is to know.
    pub(super) fn takes_part_in_elections(&self) -> bool {
        !(self.bug.is(Bug::PromotedStaysLearner) && self.was_learner && self.is_voter(self.id))
    }
}
