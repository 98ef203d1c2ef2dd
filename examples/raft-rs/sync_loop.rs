//! The library's default Ready loop. It writes a Ready, syncs it only if `must_sync` says so, sends
//! the messages that had to wait, advances, and applies the committed entries.
//!
//! Nothing may step the library between taking a Ready and advancing it. So inputs that arrive
//! during a sync wait in an inbox, and their results come out together in the next Ready.

use raft_mutants::storage::{Input, Time};

use crate::codec::{self, Wire};
use crate::node::{Io, Node};
use crate::ready::Written;

/// A Ready that is being synced, and the inputs that have arrived meanwhile.
pub struct Blocked {
    written: Written,
    inbox: Vec<Input<Wire>>,
}

impl Blocked {
    /// Keeps an input for later. Only one tick is kept, as when a thread waits on a timer.
    fn keep(&mut self, input: Input<Wire>) {
        let is_tick = |input: &Input<Wire>| matches!(input, Input::Timer);
        if !is_tick(&input) || !self.inbox.iter().any(is_tick) {
            self.inbox.push(input);
        }
    }
}

impl Node {
    pub fn step_synchronously(&mut self, input: Input<Wire>, now: Time, io: &mut Io) {
        if matches!(input, Input::Timer) {
            self.schedule_tick(now);
        }
        match (&mut self.blocked, input) {
            (Some(_), Input::Synced) => self.unblock(now, io),
            (Some(blocked), input) => return blocked.keep(input),
            (None, input) => self.feed(input, now, io),
        }
        self.leave_joint();
        while self.blocked.is_none() && self.raw.has_ready() {
            let written = self.write_ready(io);
            if written.ready.must_sync() {
                self.blocked = Some(Blocked { written, inbox: Vec::new() });
                io.sync();
            } else {
                self.advance(written, io);
            }
        }
    }

    fn unblock(&mut self, now: Time, io: &mut Io) {
        let Some(Blocked { written, inbox }) = self.blocked.take() else { return };
        self.advance(written, io);
        inbox.into_iter().for_each(|input| self.feed(input, now, io));
    }

    /// Finishes a Ready that is as durable as it has to be.
    ///
    /// The library's `advance` is `advance_append` followed by a report of what has been applied.
    /// The two halves are called separately here, with the entries applied between them. Applying
    /// a change can make a leader step down, which must not happen while a Ready is open.
    fn advance(&mut self, Written { mut ready, messages, .. }: Written, io: &mut Io) {
        self.send(messages, io);
        let mut committed = ready.take_committed_entries();
        let mut light = self.raw.advance_append(ready);
        // The library asks for the commit index to be stored before its entries are applied. The
        // write needs no sync, because a crash that loses it also loses any later snapshot, and the
        // state machine restarts from the snapshot.
        if let Some(commit) = light.commit_index() {
            self.raw.mut_store().hard.commit = commit;
            io.write(codec::hard_state(&self.raw.store().hard));
            self.note_standing();
        }
        self.send(light.take_messages(), io);
        self.presume_snapshots_delivered();
        committed.extend(light.take_committed_entries());
        self.apply_all(&committed, io);
        self.raw.advance_apply();
    }
}
