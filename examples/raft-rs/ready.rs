//! The adapter's outputs: the Ready loop.
//!
//! One Ready is on its way to disk at a time, while inputs go on being stepped. A leader's
//! messages leave at once. Other messages, and applying, wait for the sync: the commit index must
//! be on disk before a membership change takes effect.

use raft::eraftpb::{Entry, EntryType, HardState, Message, MessageType, Snapshot};
use raft::{Ready, StateRole};
use raft_mutants::kv::Store;
use raft_mutants::subject::{Answer, Observation, Payload, Role};

use crate::codec::{self, Wire};
use crate::node::{Io, Mistake, Node};
use crate::storage::Record;

/// What is waiting for a sync.
#[derive(Default)]
pub struct Unsynced {
    /// The number of the Ready, if the sync is for one.
    ready: Option<u64>,
    messages: Vec<Message>,
    committed: Vec<Entry>,
}

impl Node {
    pub fn report_recovery(&mut self, disk_was_whole: bool, io: &mut Io) {
        self.observe_state(io);
        io.observe(Observation::Configured(self.members));
        if self.raw.store().base() > 0 {
            self.restore(io);
        }
        observe_entries(&self.raw.store().entries, io);
        if !disk_was_whole {
            self.checkpoint_and_sync(io);
        }
    }

    pub fn handle_ready(&mut self, io: &mut Io) {
        while self.unsynced.is_none() && self.raw.has_ready() {
            let mut ready = self.raw.ready();
            let spans_terms = self.observe_passed_term(&ready, io);
            if !spans_terms {
                self.observe_state(io);
            }
            let mut held = ready.take_messages();
            // A lone voter leads before its term is on disk: see `defects.rs`.
            if !self.sync_term_first || self.raw.raft.term == self.raw.store().hard.term {
                self.send(std::mem::take(&mut held), io);
            }
            if self.mistake == Some(Mistake::SendBeforePersist) {
                self.send(ready.take_persisted_messages(), io);
            }
            let wrote = self.persist(&ready, io);
            self.observe_state(io);
            self.observe_commit(io);
            let confirmed = ready.take_read_states().into_iter();
            self.reads.extend(
                confirmed.filter_map(|read| Some((read.index, codec::decode(&read.request_ctx)?))),
            );
            held.extend(ready.take_persisted_messages());
            self.unsynced = Some(Unsynced {
                ready: Some(ready.number()),
                messages: held,
                committed: ready.take_committed_entries(),
            });
            self.raw.advance_append_async(ready);
            self.presume_snapshots_delivered();
            if wrote { io.sync() } else { self.finish_ready(io) }
        }
    }

    pub fn finish_ready(&mut self, io: &mut Io) {
        let Some(Unsynced { ready, messages, committed }) = self.unsynced.take() else { return };
        ready.into_iter().for_each(|number| self.raw.on_persist_ready(number));
        self.send(messages, io);
        self.presume_snapshots_delivered();
        // A snapshot that arrived meanwhile has already set the library's configuration, and
        // covers these entries. Applying their changes on top of it would undo it.
        if self.raw.raft.snap().is_some() {
            return;
        }
        for entry in &committed {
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
        let done = committed.last().map_or(self.raw.store().base(), |entry| entry.index);
        if done > self.raw.raft.raft_log.applied {
            self.raw.advance_apply_to(done);
        }
        for (_, command) in self.reads.extract_if(.., |(index, _)| *index <= self.applied) {
            io.answer(&command, Answer::Read(self.store.read(command.key)));
        }
    }

    /// Returns whether anything was written.
    fn persist(&mut self, ready: &Ready, io: &mut Io) -> bool {
        let old = self.raw.store().hard.clone();
        let mut hard = ready.hs().unwrap_or(&old).clone();
        if self.mistake == Some(Mistake::NoPersistVote) {
            hard.vote = 0;
        }
        // Any prefix of the records must be valid: the term first, the commit index last.
        let installs = !ready.snapshot().is_empty();
        let commit = if installs { ready.snapshot().get_metadata().index } else { old.commit };
        self.raw.mut_store().hard = HardState { commit, ..hard.clone() };
        if installs {
            let storage = self.raw.mut_store();
            storage.snapshot = ready.snapshot().clone();
            storage.entries.clear();
            io.observe(Observation::Truncated(codec::index(commit + 1)));
            self.restore(io);
            self.checkpoint(io);
        } else if (hard.term, hard.vote) != (old.term, old.vote) {
            io.write(Record::Hard(self.raw.store().hard.clone()));
        }
        observe_entries(ready.entries(), io);
        ready.entries().iter().for_each(|entry| self.raw.mut_store().append(entry));
        if self.atomic_changes && self.overtakes_a_change(ready.entries(), commit) {
            io.write(Record::Batch(ready.entries().clone(), hard.clone()));
        } else {
            ready.entries().iter().for_each(|entry| io.write(Record::Entry(entry.clone())));
            if hard.commit != commit {
                io.write(Record::Hard(hard.clone()));
            }
        }
        let wrote = installs || hard != old || !ready.entries().is_empty();
        self.raw.mut_store().hard = hard;
        wrote
    }

    /// Whether `entries` add a membership change while the disk does not show the last as committed.
    fn overtakes_a_change(&self, entries: &[Entry], commit: u64) -> bool {
        let is_change = |entry: &&Entry| entry.entry_type != EntryType::EntryNormal;
        let open = self.raw.store().entries.iter().filter(|entry| entry.index > commit);
        entries.iter().any(|entry| is_change(&entry)) && open.filter(is_change).count() > 1
    }

    fn checkpoint(&self, io: &mut Io) {
        io.replace(Record::Checkpoint(Box::new(self.raw.store().clone())));
    }

    /// Writes a checkpoint between Readies. If a sync is under way, the next one covers it.
    fn checkpoint_and_sync(&mut self, io: &mut Io) {
        self.checkpoint(io);
        if self.unsynced.is_none() {
            self.unsynced = Some(Unsynced::default());
            io.sync();
        }
    }

    /// Runs while a Ready is out, so it must not call into the library.
    fn send(&mut self, messages: Vec<Message>, io: &mut Io) {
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
        let (observed, mut executed, mut grew) = (codec::entry(entry), None, false);
        if let Payload::Command(command) = observed.payload {
            let applied = self.store.apply(&command);
            executed = applied.executed();
            applied
                .answer()
                .filter(|_| self.leads())
                .into_iter()
                .for_each(|answer| io.answer(&command, answer));
        } else if observed.payload.membership().is_some() {
            let before = self.members;
            self.apply_change(entry);
            io.observe(Observation::Configured(self.members));
            grew = !(self.members.all() - before.all()).is_empty();
        }
        self.applied = entry.index;
        io.observe(Observation::Applied {
            index: codec::index(entry.index),
            entry: observed,
            executed,
            digest: self.digest(),
        });

        // A new server ignores a snapshot that does not list it, so adding one calls for a new one.
        let every = u64::from(self.options.snapshot_every);
        if every > 0
            && (grew || self.applied - self.raw.store().base() >= every)
            && self.applied <= self.raw.store().hard.commit
        {
            self.compact(entry, io);
        }
    }

    fn compact(&mut self, last: &Entry, io: &mut Io) {
        let mut snapshot = Snapshot {
            data: serde_json::to_vec(&self.store).expect("a store serialises").into(),
            ..Snapshot::default()
        };
        let metadata = snapshot.mut_metadata();
        (metadata.index, metadata.term) = (last.index, last.term);
        metadata.set_conf_state(codec::conf_state(self.members));
        let storage = self.raw.mut_store();
        storage.entries.retain(|entry| entry.index > last.index);
        storage.snapshot = snapshot;
        io.observe(Observation::Compacted(codec::index(last.index)));
        self.checkpoint_and_sync(io);
    }

    fn restore(&mut self, io: &mut Io) {
        let snapshot = &self.raw.store().snapshot;
        let metadata = snapshot.get_metadata();
        self.store = Store::restore(
            &serde_json::from_slice(&snapshot.data).expect("the adapter encoded it"),
        );
        (self.members, self.applied) = (codec::members(metadata.get_conf_state()), metadata.index);
        io.observe(Observation::Restored {
            index: codec::index(metadata.index),
            term: codec::term(metadata.term),
            digest: self.digest(),
        });
        io.observe(Observation::Configured(self.members));
    }

    fn digest(&self) -> u64 {
        self.store.digest() ^ self.members.bits()
    }

    /// During a long sync a follower may take entries from one leader, and then hear of the next.
    /// One Ready has both, and the checks need the entries in the term in which they came.
    fn observe_passed_term(&self, ready: &Ready, io: &mut Io) -> bool {
        let (raft, stored) = (&self.raw.raft, self.raw.store());
        let Some(last) = ready.entries().last() else { return false };
        let overwrites = ready.entries()[0].index <= stored.last();
        let passed = overwrites
            && raft.state == StateRole::Follower
            && (stored.hard.term + 1..raft.term).contains(&last.term);
        if passed {
            io.observe(Observation::State {
                role: Role::Follower,
                term: codec::term(last.term),
                vote: None,
            });
        }
        passed
    }

    fn observe_state(&mut self, io: &mut Io) {
        let raft = &self.raw.raft;
        let role = match raft.state {
            StateRole::Leader => Role::Leader,
            StateRole::Candidate => Role::Candidate,
            StateRole::Follower | StateRole::PreCandidate => Role::Follower,
        };
        let state =
            Observation::State { role, term: codec::term(raft.term), vote: codec::node(raft.vote) };
        if self.observed.0.replace(state) != Some(state) {
            io.observe(state);
        }
    }

    fn observe_commit(&mut self, io: &mut Io) {
        let commit = self.raw.raft.raft_log.committed;
        if std::mem::replace(&mut self.observed.1, commit) != commit {
            io.observe(Observation::Committed(codec::index(commit)));
        }
    }
}

fn observe_entries(entries: &[Entry], io: &mut Io) {
    entries.iter().for_each(|entry| {
        io.observe(Observation::Appended(codec::index(entry.index), codec::entry(entry)))
    });
}
