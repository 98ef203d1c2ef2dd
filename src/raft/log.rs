//! The log in memory. `storage` keeps the disk in step with it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::subject::{Entry, Index, Membership, Term};

/// Where an entry is. The order is the paper's "more up to date" (5.4.1): term first, then index.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(super) struct Position {
    pub(super) term: Term,
    pub(super) index: Index,
}

/// A configuration, and the index from which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Config {
    pub(super) index: Index,
    pub(super) members: Membership,
}

/// The entries after the latest snapshot.
///
/// - Terms never fall along the log.
/// - Indices have no gaps: `entries[0]` follows `base`.
/// - `config` is the last configuration among the entries, or else the snapshot's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Log {
    base: Position,
    base_members: Membership,
    entries: Vec<Entry>,
    config: Config,
}

impl Log {
    pub(super) fn new(members: Membership) -> Self {
        Self {
            base: Position::default(),
            base_members: members,
            entries: Vec::with_capacity(64),
            config: Config { index: Index(0), members },
        }
    }

    /// The last entry that the snapshot covers.
    pub(super) fn base(&self) -> Position {
        self.base
    }

    pub(super) fn config(&self) -> Config {
        self.config
    }

    pub(super) fn last_index(&self) -> Index {
        Index(self.base.index.0 + self.entries.len() as u32)
    }

    pub(super) fn last(&self) -> Position {
        let term = self.entries.last().map_or(self.base.term, |entry| entry.term);
        Position { term, index: self.last_index() }
    }

    /// The place in `entries` of an index after the snapshot.
    fn offset(&self, index: Index) -> Option<usize> {
        (index > self.base.index).then(|| (index.0 - self.base.index.0 - 1) as usize)
    }

    pub(super) fn get(&self, index: Index) -> Option<&Entry> {
        self.entries.get(self.offset(index)?)
    }

    pub(super) fn term_at(&self, index: Index) -> Option<Term> {
        if index == self.base.index {
            Some(self.base.term)
        } else {
            self.get(index).map(|entry| entry.term)
        }
    }

    /// The position in this log that is nearest to `index`, and the entries after it.
    pub(super) fn after(&self, index: Index) -> (Position, &[Entry]) {
        let count = (index.0.saturating_sub(self.base.index.0) as usize).min(self.entries.len());
        let (before, after) = self.entries.split_at(count);
        let term = before.last().map_or(self.base.term, |entry| entry.term);
        (Position { term, index: Index(self.base.index.0 + count as u32) }, after)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Index, Entry)> {
        (self.base.index.0 + 1..).map(Index).zip(self.entries.iter().copied())
    }

    /// The first index of the run of same-term entries that includes `index`.
    pub(super) fn start_of_term_at(&self, index: Index) -> Index {
        let term = self.term_at(index);
        let mut start = index;
        while self.get(start.previous()).is_some_and(|entry| Some(entry.term) == term) {
            start = start.previous();
        }
        start
    }

    pub(super) fn push(&mut self, entry: Entry) -> Index {
        self.entries.push(entry);
        let index = self.last_index();
        if let Some(members) = entry.payload.membership() {
            self.config = Config { index, members };
        }
        index
    }

    /// Removes the entries from `from` on. Call `find_config` afterwards.
    pub(super) fn truncate(&mut self, from: Index) {
        self.entries.truncate(self.offset(from).unwrap_or(0));
    }

    /// Drops the entries that a snapshot up to `base` covers.
    pub(super) fn rebase(&mut self, base: Position, members: Membership) {
        let covered = base.index.0.saturating_sub(self.base.index.0) as usize;
        self.entries.drain(..covered.min(self.entries.len()));
        self.base = base;
        self.base_members = members;
        self.find_config();
    }

    /// Falls back to the last configuration that the log still holds.
    pub(super) fn find_config(&mut self) {
        let latest = self.entries.iter().enumerate().rev().find_map(|(offset, entry)| {
            let index = Index(self.base.index.0 + 1 + offset as u32);
            Some(Config { index, members: entry.payload.membership()? })
        });
        self.config =
            latest.unwrap_or(Config { index: self.base.index, members: self.base_members });
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (term {})", self.index, self.term)
    }
}
