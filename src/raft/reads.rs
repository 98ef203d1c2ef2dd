//! Reads that bypass the log: ReadIndex and leases (dissertation 6.4).
//!
//! A leader's state is current if it has committed in its term and nobody has replaced it. To show
//! the second, ReadIndex has a quorum answer a message sent after the read arrived. A lease skips
//! that round trip by trusting clocks: sticky followers elect nobody for an election timeout after
//! hearing from a leader. A clock that stops breaks it.

use std::collections::VecDeque;

use super::{Io, Node, Role};
use crate::bug::Bug;
use crate::subject::{Answer, Command, Observation, Operation, ReadPath, Time};

/// The reads that a leader has yet to answer.
#[derive(Default)]
pub(super) struct Reads {
    /// Each with the serial number of the first message sent after it arrived.
    waiting: VecDeque<(u32, Command)>,
    /// The serial number with which the latest round of heartbeats began.
    pub(super) round: u32,
    lease_until: Time,
}

impl Node {
    pub(super) fn bypasses_log(&self, command: &Command) -> bool {
        // Without the election no-op, only an entry can bring about the term's first commit.
        command.operation == Operation::Get
            && self.options.reads != ReadPath::Log
            && (self.options.noop || self.has_committed_in_term())
    }

    pub(super) fn on_read(&mut self, command: Command, io: &mut Io) {
        let Role::Leader(leadership) = &mut self.role else { return };
        if self.now < leadership.reads.lease_until {
            return io.answer(&command, Answer::Read(self.store.read(command.key)));
        }
        // Serial number 0 needs no confirmation.
        let serial = if self.bug.is(Bug::ReadWithoutQuorum) { 0 } else { leadership.serial + 1 };
        leadership.reads.waiting.push_back((serial, command));
        if self.bug.is(Bug::ReadRoundStarvation) {
            self.open_read_round(io);
        }
    }

    #[inline]
    pub(super) fn serve_reads(&mut self, io: &mut Io) {
        if matches!(&self.role, Role::Leader(leadership) if !leadership.reads.waiting.is_empty()) {
            self.serve_waiting_reads(io);
        }
    }

    fn serve_waiting_reads(&mut self, io: &mut Io) {
        let members = self.members();
        let current = self.has_committed_in_term() || self.bug.is(Bug::ReadBeforeTermCommit);
        let Role::Leader(leadership) = &mut self.role else { return };
        let confirmed =
            leadership.reached_by(members.majority(), members, (self.id, u32::MAX), 0, |peer| {
                peer.heard.serial
            });
        let reads = &mut leadership.reads;
        while let Some((_, command)) =
            reads.waiting.pop_front_if(|(serial, _)| current && *serial <= confirmed)
        {
            io.answer(&command, Answer::Read(self.store.read(command.key)));
        }
        // Reads that arrive during a round share the next one.
        let unconfirmed = reads.waiting.back().is_some_and(|(serial, _)| *serial > confirmed);
        if unconfirmed && reads.round <= confirmed {
            self.open_read_round(io);
        }
    }

    fn open_read_round(&mut self, io: &mut Io) {
        let Role::Leader(leadership) = &mut self.role else { return };
        leadership.reads.round = leadership.serial + 1;
        self.send_heartbeats(io);
    }

    pub(super) fn renew_lease(&mut self, io: &mut Io) {
        if !self.has_committed_in_term() {
            return;
        }
        // The lease is shorter than the followers' loyalty, to allow for drift and for rounding.
        let until = self.quorum_heard_after(Time(0))
            + (self.options.election_ms[0] * 9 / 10).saturating_sub(2);
        if let Role::Leader(leadership) = &mut self.role
            && leadership.reads.lease_until != until
        {
            leadership.reads.lease_until = until;
            io.observe(Observation::Lease(until));
        }
    }
}
