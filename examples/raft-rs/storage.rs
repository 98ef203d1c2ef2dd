//! The library's `Storage`, in memory, and the disk records from which it is rebuilt.

use protobuf::Message as _;
use raft::eraftpb::{ConfState, Entry, HardState, Snapshot};
use raft::{GetEntriesContext, RaftState, StorageError};
use raft_mutants::subject::{Held, Slot};

use crate::codec;

#[derive(Clone, Default)]
pub struct Storage {
    pub hard: HardState,
    pub snapshot: Snapshot,
    /// The entries after the snapshot.
    pub entries: Vec<Entry>,
}

pub enum Record {
    Hard(HardState),
    Entry(Entry),
    /// Entries, and the commit index that came with them, in one atomic write.
    Batch(Vec<Entry>, HardState),
    /// Everything at once; it replaces earlier records.
    Checkpoint(Box<Storage>),
}

impl Record {
    pub fn contents(&self, visit: &mut impl FnMut(Held)) {
        let ballot =
            |hard: &HardState| Held::Ballot(codec::term(hard.term), codec::node(hard.vote));
        let stored =
            |entry: &Entry| Held::Entry(codec::index(entry.index), codec::term(entry.term));
        match self {
            Self::Hard(hard) => visit(ballot(hard)),
            Self::Entry(entry) => visit(stored(entry)),
            Self::Batch(entries, hard) => {
                entries.iter().map(stored).chain([ballot(hard)]).for_each(visit)
            }
            Self::Checkpoint(storage) => {
                let base = codec::index(storage.base());
                let head = [ballot(&storage.hard), Held::Snapshot(base), Held::Cut(base.next())];
                head.into_iter().chain(storage.entries.iter().map(stored)).for_each(visit);
            }
        }
    }
}

impl Storage {
    pub fn new(voters: ConfState) -> Self {
        let mut storage = Self::default();
        storage.snapshot.mut_metadata().set_conf_state(voters);
        storage
    }

    /// Replays the disk up to its first damaged record. Returns whether it was whole.
    pub fn recover(&mut self, disk: &[Slot<Record>]) -> bool {
        disk.iter().all(|slot| {
            match slot {
                Slot::Whole(Record::Hard(hard)) => self.hard = hard.clone(),
                Slot::Whole(Record::Entry(entry)) => self.append(entry),
                Slot::Whole(Record::Batch(entries, hard)) => {
                    entries.iter().for_each(|entry| self.append(entry));
                    self.hard = hard.clone();
                }
                Slot::Whole(Record::Checkpoint(storage)) => self.clone_from(storage),
                _ => return false,
            }
            true
        })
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
        Ok(self.snapshot.clone())
    }
}
