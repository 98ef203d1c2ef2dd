//! Reads that bypass the log: ReadIndex and leases (dissertation 6.4).
//!
//! A leader's state is current if it has committed in its term and nobody has replaced it. To show
//! the second, ReadIndex has a quorum answer a message sent after the read arrived. A lease skips
//! that round trip by trusting clocks: sticky followers elect nobody for an election timeout after
//! hearing from a leader. A clock that stops breaks it.

use std::collections::VecDeque;

use super::planted::with_learners_as_voters;
use super::{Io, Leader, Server};
use crate::bug::Bug;
use crate::subject::{Command, NodeId, Observation, Operation, ReadPath, Time};

/// The reads that a leader has yet to answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Reads {
    /// Each with the serial number of the first message sent after it arrived, and the node
    /// that the client asked.
    waiting: VecDeque<(u32, NodeId, Command)>,
    /// The serial number with which the latest round of heartbeats began.
    pub(super) round: Option<u32>,
    lease_until: Time,
    /// A transfer has begun in this term.
    lease_is_void: bool,
}

impl Server {
    pub(super) fn bypasses_log(&self, command: &Command) -> bool {
        // Without the election no-op, only an entry can bring about the term's first commit.
        command.operation == Operation::Get
            && self.options.reads != ReadPath::Log
            && (self.options.noop || self.has_committed_in_term())
    }
}

impl Reads {
    pub(super) fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn give_up_lease(&mut self, io: &mut Io) {
        (self.lease_until, self.lease_is_void) = (Time(0), true);
        io.observe(Observation::Lease(Time(0)));
    }
}

impl Leader {
    /// `reader` is the node that the client asked.
    pub(super) fn on_read(
        &mut self,
        server: &mut Server,
        reader: NodeId,
        command: Command,
        io: &mut Io,
    ) {
        if server.now < self.reads.lease_until {
            return server.grant_read(reader, command, io);
        }
        self.reads.waiting.push_back((self.serial + 1, reader, command));
        if server.bug.is(Bug::ReadRoundStarvation) {
            self.open_read_round(server, io);
        }
    }

    pub(super) fn serve_reads(&mut self, server: &mut Server, io: &mut Io) {
        while let Some(&(serial, reader, command)) = self.reads.waiting.front()
            && self.is_confirmed(server, serial)
            && (server.has_committed_in_term()
                || server.bug.is(Bug::ReadBeforeTermCommit)
                || (server.bug.is(Bug::ForwardedReadBeforeTermCommit) && reader != server.id))
        {
            self.reads.waiting.pop_front();
            server.grant_read(reader, command, io);
        }
        // Reads that arrive during a round share the next one.
        if let Some(&(newest, ..)) = self.reads.waiting.back()
            && self.reads.round.is_none_or(|round| self.is_confirmed(server, round))
            && !self.is_confirmed(server, newest)
        {
            self.open_read_round(server, io);
        }
    }

    /// Whether a quorum has answered the message with this serial number, or a later one.
    fn is_confirmed(&self, server: &Server, serial: u32) -> bool {
        if server.bug.is(Bug::ReadWithoutQuorum) {
            return true;
        }
        let has_answered = |member| {
            member == server.id
                || self.followers.get(member).is_some_and(|peer| peer.heard.serial >= serial)
        };
        let members = server.members();
        let answered = members.all().filter(has_answered);
        if server.bug.is(Bug::LearnerConfirmsReads) {
            return members.has_quorum(with_learners_as_voters(members, answered));
        }
        members.has_quorum(answered)
    }

    fn open_read_round(&mut self, server: &Server, io: &mut Io) {
        self.reads.round = Some(self.serial + 1);
        self.send_heartbeats(server, io);
    }

    pub(super) fn renew_lease(&mut self, server: &Server, io: &mut Io) {
        if !server.has_committed_in_term() || self.reads.lease_is_void {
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
