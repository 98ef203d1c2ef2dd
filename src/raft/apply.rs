//! From a client's request to its answer: propose, commit, apply (dissertation 6.2 and 6.3).

use super::{Io, Node, Role};
use crate::bug::Bug;
use crate::kv::Applied;
use crate::subject::{Answer, Command, Entry, Observation, Payload};

impl Node {
    pub(super) fn on_request(&mut self, command: Command, io: &mut Io) {
        match self.role {
            Role::Leader(_) if self.bypasses_log(&command) => self.on_read(command, io),
            Role::Leader(_) => self.propose(Payload::Command(command), io),
            Role::Follower { leader } => io.redirect(&command, leader),
            Role::PreCandidate(_) | Role::Candidate(_) => io.redirect(&command, None),
        }
    }

    #[inline]
    pub(super) fn apply_committed(&mut self, io: &mut Io) {
        let limit =
            if self.bug.is(Bug::ApplyBeforeCommit) { self.log.last_index() } else { self.commit };
        while self.applied < limit
            && let Some(&entry) = self.log.get(self.applied.next())
        {
            self.apply(entry, io);
        }
    }

    fn apply(&mut self, entry: Entry, io: &mut Io) {
        self.applied = self.applied.next();
        let mut executed = None;
        match entry.payload {
            Payload::Noop => {}
            Payload::Command(command) => executed = self.apply_command(&command, io),
            Payload::Config(members) => {
                self.applied_members = members;
                if self.bug.is(Bug::ConfigOnCommit) {
                    self.track_new_members();
                }
            }
        }
        io.observe(Observation::Applied {
            index: self.applied,
            entry,
            executed,
            digest: self.digest(),
        });
        self.snapshot_if_due(entry.term, io);
    }

    fn apply_command(&mut self, command: &Command, io: &mut Io) -> Option<Answer> {
        let applied = if self.bug.is(Bug::NoSessionDedup) {
            Applied::Executed(self.store.execute(command))
        } else {
            self.store.apply(command)
        };
        if self.leads()
            && let Some(answer) = applied.answer()
        {
            io.answer(command, answer);
        }
        applied.executed()
    }

    /// Covers all replicated state: data, sessions and configuration.
    pub(super) fn digest(&self) -> u64 {
        self.store.digest() ^ self.applied_members.bits()
    }
}
