//! Reads at followers (dissertation 6.4).
//!
//! A follower asks the leader for a read index, which the leader confirms as for a read of its own.
//! The follower answers once it has applied that much. The index was current at some time after the
//! client asked, so a late or repeated reply does no harm.

use super::leader::LONG_QUEUE;
use super::message::{Body, Message};
use super::{Io, Server};
use crate::bug::Bug;
use crate::subject::{Answer, Command, Index, NodeId, Operation, ReadPath};

impl Server {
    pub(super) fn forwards(&self, command: &Command) -> bool {
        self.options.follower_reads
            && self.options.reads != ReadPath::Log
            && command.operation == Operation::Get
    }

    pub(super) fn forward_read(&mut self, leader: NodeId, command: Command, io: &mut Io) {
        self.send_when_durable(leader, Body::ReadRequest(command), io);
    }

    /// As leader, lets `reader`, which may be this node, answer a read that is confirmed.
    pub(super) fn grant_read(&mut self, reader: NodeId, command: Command, io: &mut Io) {
        if reader != self.id {
            io.send(
                reader,
                Message {
                    term: self.term,
                    body: Body::ReadGranted { command, index: self.commit },
                },
            );
        } else if self.options.apply_ms > 0 {
            self.on_read_granted(command, self.commit);
        } else {
            io.answer(&command, Answer::Read(self.store.read(command.key)));
        }
    }

    pub(super) fn on_read_granted(&mut self, command: Command, index: Index) {
        // A client has one command open, so it no longer waits for any that it sent before.
        if self.ready_reads.len() > LONG_QUEUE {
            self.ready_reads.retain(|(_, earlier)| earlier.client != command.client);
        }
        self.ready_reads.push((index, command));
    }

    pub(super) fn answer_ready_reads(&mut self, io: &mut Io) {
        let applied =
            if self.bug.is(Bug::AppliedOnDispatch) { self.dispatched() } else { self.applied };
        for (_, command) in self.ready_reads.extract_if(.., |(index, _)| *index <= applied) {
            io.answer(&command, Answer::Read(self.store.read(command.key)));
        }
    }
}
