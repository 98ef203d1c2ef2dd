//! Handles the library's outputs. raft-rs returns them in batches, each called a Ready, which hold
//! state to write, messages to send and entries to apply.
//!
//! The library documents two ways to handle a Ready, which are in `sync_loop.rs` and
//! `async_loop.rs`. This file has the steps that they share.

use raft::eraftpb::{Entry, EntryType, HardState, Message, MessageType, Snapshot};
use raft::{Ready, StateRole};
use raft_mutants::storage::{Role, Write};

use crate::codec::{self, Wire};
use crate::node::{Io, Mistake, Node};
use crate::variety::ReadyLoop;

/// A Ready that has been written to the disk, but not synced.
pub struct Written {
    pub ready: Ready,
    /// The messages that must wait until the Ready is durable.
    pub messages: Vec<Message>,
    /// Whether the Ready had anything to write.
    pub wrote: bool,
}

impl Node {
    /// Takes the library's next Ready, sends the messages that need not wait, and starts its writes.
    pub fn write_ready(&mut self, io: &mut Io) -> Written {
        let mut ready = self.raw.ready();
        let mut messages = ready.take_messages();
        // A leader's messages can normally be sent before the sync. But a sole voter becomes
        // leader before its new term is on disk, and could lead that term again after a crash.
        // So hold the messages if the term has changed. `defects.rs` shows that defect.
        if !self.sync_term_first || self.raw.raft.term == self.raw.store().hard.term {
            self.send(std::mem::take(&mut messages), io);
        }
        if self.mistake == Some(Mistake::SendBeforePersist) {
            self.send(ready.take_persisted_messages(), io);
        }
        let wrote = self.persist(&ready, io);
        self.note_standing();
        let confirmed = ready.take_read_states().into_iter();
        self.reads.extend(
            confirmed.filter_map(|read| Some((read.index, codec::decode(&read.request_ctx)?))),
        );
        messages.extend(ready.take_persisted_messages());
        Written { ready, messages, wrote }
    }

    /// Applies committed entries, and answers the reads that were waiting for them.
    pub fn apply_all(&mut self, committed: &[Entry], io: &mut Io) {
        for entry in committed {
            if entry.index > self.applied {
                self.apply(entry, io);
            }
        }
        if self.mistake == Some(Mistake::ApplyUncommitted) {
            let stored = self.raw.store().entries.iter().filter(|entry| entry.index > self.applied);
            let commands: Vec<_> = stored
                .take_while(|entry| entry.entry_type == EntryType::EntryNormal)
                .cloned()
                .collect();
            commands.iter().for_each(|entry| self.apply(entry, io));
        }
        for (_, command) in self.reads.extract_if(.., |(index, _)| *index <= self.applied) {
            io.answer(&command);
        }
    }

    /// Writes a Ready's hard state, snapshot and entries to the disk, without syncing them. Returns
    /// whether anything was written.
    fn persist(&mut self, ready: &Ready, io: &mut Io) -> bool {
        let old = self.raw.store().hard.clone();
        let mut hard = ready.hs().unwrap_or(&old).clone();
        if self.mistake == Some(Mistake::NoPersistVote) {
            hard.vote = 0;
        }
        // A crash may keep only the first few of these writes, and the disk must be valid whichever
        // remain. So the term is written before the entries of that term, and the commit index
        // after the entries that it covers.
        let installs = !ready.snapshot().is_empty();
        let commit = if installs { ready.snapshot().get_metadata().index } else { old.commit };
        self.raw.mut_store().hard = HardState { commit, ..hard.clone() };
        let early = codec::hard_state(&self.raw.store().hard);
        if installs {
            let storage = self.raw.mut_store();
            storage.snapshot = ready.snapshot().clone();
            storage.entries.clear();
            let install = [
                Write::Cut(codec::index(commit + 1)),
                Write::Install(codec::snapshot(ready.snapshot())),
            ];
            io.write(early.into_iter().chain(install));
            (self.members, self.applied) =
                (codec::members(ready.snapshot().get_metadata().get_conf_state()), commit);
            io.configured(self.members);
        } else if (hard.term, hard.vote) != (old.term, old.vote) {
            io.write(early);
        }
        ready.entries().iter().for_each(|entry| self.raw.mut_store().append(entry));
        let entries = ready.entries().iter().map(codec::entry);
        if self.atomic_changes && self.overtakes_a_change(ready.entries(), commit) {
            io.write(entries.chain(codec::hard_state(&hard)));
        } else {
            entries.for_each(|entry| io.write([entry]));
            if hard.commit != commit {
                io.write(codec::hard_state(&hard));
            }
        }
        let wrote = installs || hard != old || !ready.entries().is_empty();
        self.raw.mut_store().hard = hard;
        wrote
    }

    /// Whether `entries` include a membership change, and the log now has more than one membership
    /// change after `commit`, the commit index on disk.
    ///
    /// Such entries must be written atomically with the new commit index. Otherwise the node could
    /// restart with two changes unapplied, and use a configuration that is two steps out of date.
    fn overtakes_a_change(&self, entries: &[Entry], commit: u64) -> bool {
        let is_change = |entry: &&Entry| entry.entry_type != EntryType::EntryNormal;
        let open = self.raw.store().entries.iter().filter(|entry| entry.index > commit);
        entries.iter().any(|entry| is_change(&entry)) && open.filter(is_change).count() > 1
    }

    /// Sends messages to peers. This may be called between taking a Ready and advancing it, when
    /// the library must not be called. So a sent snapshot is only noted here, and reported to the
    /// library later.
    pub fn send(&mut self, messages: Vec<Message>, io: &mut Io) {
        for message in messages {
            if message.msg_type == MessageType::MsgSnapshot {
                self.snapshot_ages.insert(message.to, 0);
            }
            if let Some(to) = codec::node(message.to) {
                io.send(to, Wire(Box::new(message)));
            }
        }
    }

    fn apply(&mut self, entry: &Entry, io: &mut Io) {
        io.apply(codec::index(entry.index));
        self.applied = entry.index;
        let before = self.members;
        if entry.entry_type != EntryType::EntryNormal {
            self.apply_change(entry);
            io.configured(self.members);
        } else if let Some(command) = codec::decode(&entry.data).filter(|_| self.leads()) {
            io.answer(&command);
        }
        let grew = !(self.members.all() - before.all()).is_empty();

        // The library on a new server ignores a snapshot whose configuration does not include that
        // server. So take a fresh snapshot whenever a server is added.
        let every = u64::from(self.options.snapshot_every);
        if every > 0
            && (grew || self.applied - self.raw.store().base() >= every)
            && self.applied <= self.raw.store().hard.commit
        {
            self.compact(entry, io);
        }
    }

    fn compact(&mut self, last: &Entry, io: &mut Io) {
        let mut snapshot = Snapshot::default();
        let metadata = snapshot.mut_metadata();
        (metadata.index, metadata.term) = (last.index, last.term);
        metadata.set_conf_state(codec::conf_state(self.members));
        io.write([Write::Snapshot(codec::snapshot(&snapshot))]);
        let storage = self.raw.mut_store();
        storage.entries.retain(|entry| entry.index > last.index);
        storage.snapshot = snapshot;
        // The synchronous loop leaves the snapshot to become durable with its next sync. Until then,
        // a crash brings back the entries that the snapshot replaced.
        if self.ready_loop == ReadyLoop::Asynchronous {
            self.sync_own_snapshot(io);
        }
    }

    pub fn note_standing(&mut self) {
        self.commit = codec::index(self.raw.raft.raft_log.committed);
        self.role = match self.raw.raft.state {
            StateRole::Leader => Role::Leader,
            StateRole::Candidate => Role::Candidate,
            StateRole::Follower | StateRole::PreCandidate => Role::Follower,
        };
    }
}
