//! Leadership transfer (dissertation 3.10).
//!
//! The leader stops taking writes, brings its successor up to date, and tells it to stand at once.
//! That election passes over pre-vote and stickiness, which exist to protect this very leader. Its
//! lease rests on that stickiness, so it is void for the rest of the term: the order to stand may
//! arrive at any later time, even if the leader has given up on it.

use super::message::{Body, Message};
use super::{Io, Leader, Node, Server};
use crate::bug::Bug;
use crate::subject::NodeId;

impl Leader {
    pub(super) fn on_transfer(&mut self, server: &mut Server, successor: NodeId, io: &mut Io) {
        if successor == server.id || !server.is_voter(successor) || server.successor.is_some() {
            return;
        }
        server.successor = Some(successor);
        self.transfer_until = Some(server.now + server.options.election_ms[1]);
        if !server.bug.is(Bug::LeaseReadDuringTransfer) {
            self.reads.give_up_lease(io);
        }
        self.hand_over_if_ready(server, successor, io);
    }

    /// `peer` has answered, or has just been named the successor.
    pub(super) fn hand_over_if_ready(&self, server: &Server, peer: NodeId, io: &mut Io) {
        if self.transfer_until.is_some()
            && server.successor == Some(peer)
            && self
                .followers
                .get(peer)
                .is_some_and(|progress| progress.matched == server.log.last_index())
        {
            io.send(peer, Message { term: server.term, body: Body::TimeoutNow });
        }
    }

    /// The successor may be down, and writes cannot wait for ever.
    pub(super) fn give_up_late_transfer(&mut self, server: &mut Server) {
        if self.transfer_until.take_if(|until| *until <= server.now).is_some() {
            server.successor = None;
        }
    }
}

impl Node {
    pub(super) fn on_timeout_now(&mut self, from: NodeId, io: &mut Io) {
        self.follow(from, io);
        if self.server.stands_for_election() {
            self.campaign(!self.server.bug.is(Bug::TransferBlockedByStickiness), io);
        }
    }
}
