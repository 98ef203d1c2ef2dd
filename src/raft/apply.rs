//! From a committed entry to a client's answer (dissertation 6.2 and 6.3).

use super::{Io, Leader, Server};
use crate::bug::Bug;
use crate::kv::Applied;
use crate::subject::{Entry, Observation, Payload};

impl Server {
    /// Every node applies every entry. Only a leader answers the client.
    #[inline(always)]
    pub(super) fn apply_committed(&mut self, mut leader: Option<&mut Leader>, io: &mut Io) {
        if self.options.apply_ms > 0 {
            return self.apply_slowly(leader, io);
        }
        let limit =
            if self.bug.is(Bug::ApplyBeforeCommit) { self.log.last_index() } else { self.commit };
        while self.applied < limit
            && let Some(&entry) = self.log.get(self.applied.next())
        {
            self.apply(entry, leader.as_deref_mut(), io);
        }
    }

    #[inline(never)]
    pub(super) fn apply(&mut self, entry: Entry, leader: Option<&mut Leader>, io: &mut Io) {
        self.applied = self.applied.next();
        let mut executed = None;
        if let Payload::Command(command) = entry.payload {
            let applied = if self.bug.is(Bug::NoSessionDedup) {
                Applied::Executed(self.store.execute(&command))
            } else {
                self.store.apply(&command)
            };
            executed = applied.executed();
            if let (Some(_), Some(answer)) = (leader, applied.answer()) {
                io.answer(&command, answer);
            }
        } else if let Some(members) = entry.payload.membership() {
            if self.bug.is(Bug::RejoinerReplaysRemoval) {
                self.planted.has_retired |= self.is_earlier_removal(members);
            }
            self.applied_members = members;
            if self.bug.is(Bug::ConfigOnCommit)
                && let Some(leader) = leader
            {
                leader.track_new_members(self);
            }
        }
        let (index, digest) = (self.applied, self.digest());
        io.observe(Observation::Applied { index, entry, executed, digest });
        self.snapshot_if_due(entry.term, io);
    }

    /// Covers all replicated state: data, sessions and configuration.
    pub(super) fn digest(&self) -> u64 {
        self.store.digest() ^ self.applied_members.bits()
    }
}
