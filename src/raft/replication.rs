//! The leader's side of log replication, and the commit rule (paper 5.3 and 5.4.2).
//!
//! Each follower has one batch in flight, and newer entries wait for its reply. The heartbeat
//! timer gives that batch up for lost, and sends from `next` again.

use super::message::{Append, Body, Message, Outcome, Stamp};
use super::progress::Leadership;
use super::{Io, Node, Role};
use crate::bug::Bug;
use crate::subject::{Entry, NodeId, Payload, ReadPath, Time};

impl Node {
    pub(super) fn become_leader(&mut self, io: &mut Io) {
        let mut leadership = Box::new(Leadership::new(self.now));
        leadership.track(self.peers(), self.log.last_index().next());
        self.set_role(Role::Leader(leadership), io);
        self.deadline = self.now + self.options.heartbeat_ms;
        if self.options.noop {
            // Earlier entries can only commit behind one of this term, so provide one at once.
            self.propose(Payload::Noop, io);
        } else {
            self.send_heartbeats(io);
        }
    }

    /// Appends an entry and sends it on, without waiting for its own disk (dissertation 10.2.1).
    pub(super) fn propose(&mut self, payload: Payload, io: &mut Io) {
        self.append(&Entry { term: self.term, payload }, io);
        if matches!(payload, Payload::Config(_)) && !self.bug.is(Bug::NewMemberNeverProbed) {
            self.track_new_members();
        }
        for peer in self.peers().iter() {
            self.replicate(peer, io);
        }
    }

    pub(super) fn on_heartbeat_timer(&mut self, io: &mut Io) {
        self.deadline = self.now + self.options.heartbeat_ms;
        if self.options.check_quorum {
            let Role::Leader(leadership) = &self.role else { return };
            let supported_at = self.quorum_heard_after(leadership.supported_at);
            let Role::Leader(leadership) = &mut self.role else { return };
            leadership.supported_at = supported_at;
            if !self.hears_quorum(supported_at) {
                return self.become_follower(self.term, None, io);
            }
        }
        for peer in self.peers().iter() {
            self.keep_in_touch(peer, io);
        }
    }

    /// Sends a heartbeat, unless a batch has only just left and will do for one.
    fn keep_in_touch(&mut self, peer: NodeId, io: &mut Io) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let Some(progress) = leadership.peer(peer) else { return };
        let recent = self.options.heartbeat_ms / 4;
        if progress.in_flight.is_some_and(|batch| self.now.since(batch.sent) < recent) {
            return;
        }
        progress.in_flight = None;
        if progress.next <= self.log.last_index() {
            self.replicate(peer, io);
        } else {
            self.send_append(peer, 0, io);
        }
    }

    pub(super) fn hears_quorum(&self, supported_at: Time) -> bool {
        self.now.since(supported_at) <= self.options.election_ms[1]
    }

    /// A quorum has answered messages sent at or after this time, if it is later than `floor`.
    pub(super) fn quorum_heard_after(&self, floor: Time) -> Time {
        let Role::Leader(leadership) = &self.role else { return floor };
        let (members, own) = (self.members(), (self.id, self.now));
        leadership.reached_by(members.majority(), members, own, floor, |peer| peer.heard.sent)
    }

    pub(super) fn send_heartbeats(&mut self, io: &mut Io) {
        for peer in self.peers().iter() {
            self.send_append(peer, 0, io);
        }
    }

    /// Sends a follower what it lacks, unless something is already in flight.
    #[inline(always)]
    fn replicate(&mut self, peer: NodeId, io: &mut Io) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let serial = leadership.serial + 1;
        let Some(progress) = leadership.peer(peer) else { return };
        if progress.in_flight.is_some() || progress.next > self.log.last_index() {
            return;
        }
        progress.in_flight = Some(Stamp { serial, sent: self.now });
        if progress.next <= self.log.base().index {
            self.send_snapshot(peer, io);
        } else {
            self.send_append(peer, self.options.max_batch as usize, io);
        }
    }

    fn send_append(&mut self, peer: NodeId, limit: usize, io: &mut Io) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let Some(progress) = leadership.peer(peer) else { return };
        let (previous, entries) = self.log.after(progress.next.previous());
        let entries = &entries[..entries.len().min(limit)];
        let batch = (!entries.is_empty()).then(|| leadership.batches.of(previous.index, entries));
        let append =
            Append { previous, batch, commit: self.commit, stamp: leadership.stamp(self.now) };
        io.send(peer, Message { term: self.term, body: Body::Append(append) });
    }

    pub(super) fn on_appended(
        &mut self,
        from: NodeId,
        outcome: Outcome,
        stamp: Stamp,
        io: &mut Io,
    ) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let round = leadership.reads.round;
        let Some(progress) = leadership.peer(from) else { return };
        let discarded = self.bug.is(Bug::ReadRoundStarvation) && stamp.serial < round;
        if stamp.serial > progress.heard.serial && !discarded {
            progress.heard = stamp;
        }
        // A duplicate or overtaken reply says nothing about the batch in flight, unless it moves
        // `next`. When a round trip outlasts a heartbeat, every reply is to an earlier copy.
        let news = match outcome {
            Outcome::Matched(index) => index >= progress.next,
            Outcome::RetryFrom(index) => progress.matched < index && index < progress.next,
        };
        let current = news || progress.in_flight.is_none_or(|batch| stamp.serial >= batch.serial);
        if current {
            progress.in_flight = None;
        }
        match outcome {
            Outcome::Matched(index) => {
                let advanced = index > progress.matched;
                progress.matched = progress.matched.max(index);
                progress.next = progress.next.max(progress.matched.next());
                if advanced && index > self.commit {
                    self.advance_commit(io);
                }
            }
            // With nothing in flight even a stale rejection counts, which costs one needless resend.
            Outcome::RetryFrom(index) if current => progress.next = progress.next.min(index),
            Outcome::RetryFrom(_) => {}
        }
        if self.options.reads == ReadPath::Lease {
            self.renew_lease(io);
        }
        if self.bug.is(Bug::AckTriggersResend) {
            self.send_append(from, self.options.max_batch as usize, io);
        } else if self.members().contains(from) {
            self.replicate(from, io);
        }
    }

    pub(super) fn advance_commit(&mut self, io: &mut Io) {
        let Role::Leader(leadership) = &self.role else { return };
        let members = self.members();
        let quorum = if self.bug.is(Bug::EvenQuorumOffByOne) {
            members.len().div_ceil(2)
        } else {
            members.majority()
        };
        let own = if self.bug.is(Bug::LeaderCountsUnsyncedSelf) {
            self.log.last_index()
        } else {
            self.wal.durable
        };
        let index = leadership
            .reached_by(quorum, members, (self.id, own), self.commit, |peer| peer.matched);
        // An entry of an earlier term can be on a majority and still be overwritten, by a node
        // whose log ends in a later term (Figure 8). One of this term on a majority rules that out.
        let safe = self.log.term_at(index) == Some(self.term) || self.bug.is(Bug::Figure8Commit);
        if index > self.commit && safe {
            self.set_commit(index, io);
        }
    }

    /// Until this holds, a new leader does not know which of its entries are committed.
    pub(super) fn has_committed_in_term(&self) -> bool {
        self.log.term_at(self.commit) == Some(self.term)
    }
}
