//! An in-memory implementation of the library's `Storage` trait. It is rebuilt from the simulated
//! disk each time that the node starts.

use std::cell::Cell;

use protobuf::Message as _;
use raft::eraftpb::{ConfState, Entry, HardState, Snapshot};
use raft::{GetEntriesContext, RaftState, StorageError};
use raft_mutants::storage::{Disk, StorageCall, StorageErrors};

use crate::codec;

#[derive(Default)]
pub struct Storage {
    pub hard: HardState,
    pub snapshot: Snapshot,
    /// The entries after the snapshot.
    pub entries: Vec<Entry>,
    /// The library survives only a snapshot that is not available for the moment, so no other call fails.
    pub errors: Cell<StorageErrors>,
}

/// The library's own values, which are stored with each write to the simulated disk and come back
/// at a restart.
#[derive(Clone)]
pub enum Data {
    Entry(Entry),
    Snapshot(Snapshot),
    Commit(u64),
}

impl Storage {
    pub fn recover(disk: Disk<Data>, first_members: ConfState) -> Self {
        let mut storage = Self::default();
        storage.snapshot.mut_metadata().set_conf_state(first_members);
        (storage.hard.term, storage.hard.vote) =
            (disk.term.0.into(), disk.vote.map_or(0, codec::peer));
        let entries = disk.entries.into_iter().map(|stored| stored.data);
        for data in
            disk.snapshot.map(|snapshot| snapshot.data).into_iter().chain(entries).chain(disk.note)
        {
            match data {
                Data::Entry(entry) => storage.entries.push(entry),
                Data::Snapshot(snapshot) => storage.snapshot = snapshot,
                Data::Commit(commit) => storage.hard.commit = commit,
            }
        }
        storage
    }

    pub fn base(&self) -> u64 {
        self.snapshot.get_metadata().index
    }

    pub fn last(&self) -> u64 {
        self.base() + self.entries.len() as u64
    }

    pub fn append(&mut self, entry: &Entry) {
        self.entries.truncate((entry.index - self.base() - 1) as usize);
        self.entries.push(entry.clone());
    }
}

impl raft::Storage for Storage {
    fn initial_state(&self) -> raft::Result<RaftState> {
        Ok(RaftState::new(self.hard.clone(), self.snapshot.get_metadata().get_conf_state().clone()))
    }

    fn entries(
        &self,
        low: u64,
        high: u64,
        max_size: impl Into<Option<u64>>,
        _: GetEntriesContext,
    ) -> raft::Result<Vec<Entry>> {
        if low <= self.base() {
            return Err(StorageError::Compacted.into());
        }
        let wanted =
            &self.entries[(low - self.base() - 1) as usize..(high - self.base() - 1) as usize];
        let (limit, mut size) = (max_size.into().unwrap_or(u64::MAX), 0);
        let fitting = wanted.iter().take_while(|entry| {
            let first = size == 0;
            size += u64::from(entry.compute_size());
            first || size <= limit
        });
        Ok(fitting.cloned().collect())
    }

    fn term(&self, index: u64) -> raft::Result<u64> {
        match index.checked_sub(self.base()) {
            None => Err(StorageError::Compacted.into()),
            Some(0) => Ok(self.snapshot.get_metadata().term),
            Some(offset) => self
                .entries
                .get(offset as usize - 1)
                .map(|entry| entry.term)
                .ok_or(StorageError::Unavailable.into()),
        }
    }

    fn first_index(&self) -> raft::Result<u64> {
        Ok(self.base() + 1)
    }

    fn last_index(&self) -> raft::Result<u64> {
        Ok(self.last())
    }

    fn snapshot(&self, _: u64, _: u64) -> raft::Result<Snapshot> {
        let mut errors = self.errors.get();
        let fails = errors.fails(StorageCall::LoadSnapshot);
        self.errors.set(errors);
        if fails {
            Err(StorageError::SnapshotTemporarilyUnavailable.into())
        } else {
            Ok(self.snapshot.clone())
        }
    }
}
