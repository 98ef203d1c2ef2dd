//! openraft's log store, on the simulated disk.

use std::cell::RefCell;
use std::fmt::Debug;
use std::io::{Error, Result};
use std::ops::{Bound, RangeBounds};
use std::rc::Rc;

use openraft::OptionalSend;
use openraft::storage::{IOFlushed, LogState, RaftLogReader, RaftLogStorage};
use openraft::type_config::alias::EntryOf;
use raft_mutants::storage::{Disk, Index, StorageCall, StorageErrors, StoredEntry, Write};
use tasks::Io;

use crate::types::{self, Data, LogId, Types, Vote, Wire, candidate, index, term};

/// What the log store keeps on disk besides entries: the vote, the last committed log id and the
/// last purged log id.
#[derive(Clone, Copy, Default)]
pub struct Note {
    pub(crate) vote: Option<Vote>,
    pub(crate) committed: Option<LogId>,
    purged: Option<LogId>,
}

/// A node's storage. Each write goes to the harness through `io`, and also to `disk`, an in-memory
/// copy that serves reads. The copy includes writes that are not synced yet.
#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) io: Io<Wire>,
    pub(crate) disk: Rc<RefCell<Disk<Data>>>,
}

impl Store {
    pub(crate) fn note(&self) -> Note {
        if let Some(Data::Note(note)) = self.disk.borrow().note { note } else { Note::default() }
    }

    /// Returns an error if one of these calls on the storage must fail. openraft stops after any such error.
    pub(crate) fn begin(&self, calls: &[StorageCall]) -> Result<()> {
        let fails = calls.iter().any(|&call| self.io.fails(call));
        if fails { Err(Error::other(StorageErrors::MESSAGE)) } else { Ok(()) }
    }

    pub(crate) fn write(&self, writes: impl IntoIterator<Item = Write<Data>>) {
        let mut disk = self.disk.borrow_mut();
        self.io.write(writes.into_iter().inspect(|write| disk.write(write.clone())));
    }
}

fn noting(note: Note) -> Write<Data> {
    Write::Note(Data::Note(note))
}

fn entry_in(stored: &StoredEntry<Data>) -> &EntryOf<Types> {
    let Data::Entry(entry) = &stored.data else { unreachable!("only entries are stored as such") };
    entry
}

impl RaftLogReader<Types> for Store {
    async fn try_get_log_entries<R>(&mut self, range: R) -> Result<Vec<EntryOf<Types>>>
    where
        R: RangeBounds<u64> + Clone + Debug + OptionalSend,
    {
        self.begin(&[StorageCall::Read])?;
        let first = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before + 1,
            Bound::Unbounded => 0,
        };
        let disk = self.disk.borrow();
        let entries = disk.since(Index(first as u32)).iter().map(entry_in);
        Ok(entries.take_while(|entry| range.contains(&entry.log_id.index)).cloned().collect())
    }

    async fn read_vote(&mut self) -> Result<Option<Vote>> {
        Ok(self.note().vote)
    }
}

impl RaftLogStorage<Types> for Store {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> Result<LogState<Types>> {
        let last = self.disk.borrow().entries.last().map(|stored| entry_in(stored).log_id);
        let purged = self.note().purged;
        Ok(LogState { last_purged_log_id: purged, last_log_id: last.or(purged) })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> Result<()> {
        self.begin(&[StorageCall::Write, StorageCall::Sync])?;
        let ballot = Write::Ballot(term(vote), (vote.leader_id.term > 0).then(|| candidate(vote)));
        self.write([ballot, noting(Note { vote: Some(*vote), ..self.note() })]);
        self.io.sync().await;
        Ok(())
    }

    async fn save_committed(&mut self, committed: Option<LogId>) -> Result<()> {
        self.write([noting(Note { committed, ..self.note() })]);
        Ok(())
    }

    async fn read_committed(&mut self) -> Result<Option<LogId>> {
        Ok(self.note().committed)
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>> + OptionalSend,
    {
        self.begin(&[StorageCall::Write])?;
        if let Err(error) = self.begin(&[StorageCall::Sync]) {
            flushed.io_completed(Err(Error::other(StorageErrors::MESSAGE)));
            return Err(error);
        }
        let writes = Vec::from_iter(entries.into_iter().map(|entry| {
            let described = types::entry(&entry);
            // Tell the harness explicitly when a new configuration takes effect. After this append,
            // openraft may still save a commit index that it computed under the previous
            // configuration.
            described.payload.membership().inspect(|&members| self.io.configured(members));
            Write::Entry(index(&entry.log_id), described, Data::Entry(entry))
        }));
        self.write(writes);
        self.io.sync_then(|| flushed.io_completed(Ok(())));
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> Result<()> {
        self.begin(&[StorageCall::Write])?;
        self.write([Write::Cut(last.map_or(Index(0), |last| index(&last).next()))]);
        Ok(())
    }

    async fn purge(&mut self, last: LogId) -> Result<()> {
        self.write([Write::Trim(index(&last)), noting(Note { purged: Some(last), ..self.note() })]);
        Ok(())
    }
}
