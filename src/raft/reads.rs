//! Reads that bypass the log: ReadIndex and leases (dissertation 6.4).
//!
//! A leader's state is current if it has committed in its term and nobody has replaced it. To show
//! the second, ReadIndex has a quorum answer a message sent after the read arrived. A lease skips
//! that round trip by trusting clocks: sticky followers elect nobody for an election timeout after
//! hearing from a leader. A clock that stops breaks it.

use std::collections::VecDeque;

use super::{Io, Leader, Server};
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

impl Server {
    pub(super) fn bypasses_log(&self, command: &Command) -> bool {
        // Without the election no-op, only an entry can bring about the term's first commit.
        command.operation == Operation::Get
            && self.options.reads != ReadPath::Log
            && (self.options.noop || self.has_committed_in_term())
    }

    fn answer_read(&self, command: &Command, io: &mut Io) {
        io.answer(command, Answer::Read(self.store.read(command.key)));
    }
}

impl Leader {
    pub(super) fn on_read(&mut self, server: &Server, command: Command, io: &mut Io) {
        if server.now < self.reads.lease_until {
            return server.answer_read(&command, io);
        }
        // Serial number 0 needs no confirmation.
        let serial = if server.bug.is(Bug::ReadWithoutQuorum) { 0 } else { self.serial + 1 };
        self.reads.waiting.push_back((serial, command));
        if server.bug.is(Bug::ReadRoundStarvation) {
            self.open_read_round(server, io);
        }
    }

    pub(super) fn serve_reads(&mut self, server: &Server, io: &mut Io) {
        let Some(&(newest, _)) = self.reads.waiting.back() else { return };
        let is_quorum = |voters| server.members().has_quorum(voters);
        let confirmed = self
            .followers
            .reached(server, [0, u32::MAX], |progress| progress.heard.serial, is_quorum)
            .unwrap_or(0);
        if server.has_committed_in_term() || server.bug.is(Bug::ReadBeforeTermCommit) {
            while let Some((_, command)) =
                self.reads.waiting.pop_front_if(|(serial, _)| *serial <= confirmed)
            {
                server.answer_read(&command, io);
            }
        }
        // Reads that arrive during a round share the next one.
        if newest > confirmed && self.reads.round <= confirmed {
            self.open_read_round(server, io);
        }
    }

    fn open_read_round(&mut self, server: &Server, io: &mut Io) {
        self.reads.round = self.serial + 1;
        self.send_heartbeats(server, io);
    }

    pub(super) fn renew_lease(&mut self, server: &Server, io: &mut Io) {
        if !server.has_committed_in_term() {
            return;
        }
        // The lease is shorter than the followers' loyalty, to allow for drift and for rounding.
        let length_ms = (server.options.election_ms[0] * 9 / 10).saturating_sub(2);
        let until = self.quorum_heard_after(server, Time(0)) + length_ms;
        if self.reads.lease_until != until {
            self.reads.lease_until = until;
            io.observe(Observation::Lease(until));
        }
    }
}
