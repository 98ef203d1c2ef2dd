//! The library's asynchronous Ready loop, with `advance_append_async` and `on_persist_ready`.
//!
//! Only one Ready is being synced at a time, and the node keeps handling inputs meanwhile. A
//! leader's messages are sent at once. Other messages wait for the sync. So does applying entries,
//! so that the commit index is on disk first. This loop therefore syncs every write, whatever
//! `must_sync` says.

use raft::eraftpb::{Entry, Message};
use raft_mutants::storage::{Input, Time};

use crate::codec::Wire;
use crate::node::{Io, Node};
use crate::ready::Written;

/// The work that must wait until the current sync completes: messages to send, and committed
/// entries to apply.
#[derive(Default)]
pub struct Unsynced {
    /// The number of the Ready that is being synced, or `None` if the sync is only for a snapshot
    /// that this node took.
    ready: Option<u64>,
    messages: Vec<Message>,
    committed: Vec<Entry>,
}

/// The thread that applies entries. It keeps up with the commits, except while a fault stalls it.
#[derive(Default)]
pub struct Applier {
    /// One batch in this many is delayed, by up to `longest_ms`. With 0, none is.
    one_in: u32,
    longest_ms: u32,
    waiting: Vec<Entry>,
    stalled_until: Option<Time>,
}

impl Applier {
    pub fn deadline(&self) -> Time {
        self.stalled_until.unwrap_or(Time::NEVER)
    }
}

impl Node {
    pub fn step_asynchronously(&mut self, input: Input<Wire>, now: Time, io: &mut Io) {
        match input {
            Input::Synced => self.finish_unsynced(now, io),
            Input::Stall { one_in, longest_ms } => {
                (self.applier.one_in, self.applier.longest_ms) = (one_in, longest_ms)
            }
            Input::Timer if now < self.next_tick => {}
            input => self.feed(input, now, io),
        }
        if self
            .applier
            .stalled_until
            .take_if(|until| *until <= now || self.applier.one_in == 0)
            .is_some()
        {
            self.apply_waiting(io);
        }
        self.leave_joint();
        while self.unsynced.is_none() && self.raw.has_ready() {
            let Written { mut ready, messages, wrote } = self.write_ready(io);
            let committed = ready.take_committed_entries();
            self.unsynced = Some(Unsynced { ready: Some(ready.number()), messages, committed });
            self.raw.advance_append_async(ready);
            self.presume_snapshots_delivered();
            if wrote { io.sync() } else { self.finish_unsynced(now, io) }
        }
    }

    fn finish_unsynced(&mut self, now: Time, io: &mut Io) {
        let Some(Unsynced { ready, messages, committed }) = self.unsynced.take() else { return };
        ready.into_iter().for_each(|number| self.raw.on_persist_ready(number));
        self.send(messages, io);
        self.presume_snapshots_delivered();
        let Applier { one_in, longest_ms, waiting, stalled_until } = &mut self.applier;
        if *one_in > 0 && !committed.is_empty() && self.random.between([1, *one_in]) == 1 {
            stalled_until.get_or_insert(now + self.random.between([1, (*longest_ms).max(1)]));
        }
        waiting.extend(committed);
        if stalled_until.is_none() {
            self.apply_waiting(io);
        }
    }

    fn apply_waiting(&mut self, io: &mut Io) {
        let mut committed = std::mem::take(&mut self.applier.waiting);
        // If a snapshot has arrived meanwhile, it covers these entries, and the library has
        // already taken its configuration. Applying an older membership change now would corrupt
        // that configuration, so skip the entries.
        if self.raw.raft.snap().is_some() {
            return;
        }
        // During a stall, a snapshot may have arrived and have been written too.
        committed.retain(|entry| entry.index > self.applied);
        self.apply_all(&committed, io);
        let durable = self.raw.store().base().min(self.raw.raft.raft_log.persisted);
        let done = committed.last().map_or(durable, |entry| entry.index);
        if done > self.raw.raft.raft_log.applied {
            self.raw.advance_apply_to(done);
        }
    }

    /// Syncs a snapshot that this node has taken, unless a sync is already in progress. In that
    /// case the snapshot becomes durable with the next sync.
    pub fn sync_own_snapshot(&mut self, io: &mut Io) {
        if self.unsynced.is_none() {
            self.unsynced = Some(Unsynced::default());
            io.sync();
        }
    }
}
