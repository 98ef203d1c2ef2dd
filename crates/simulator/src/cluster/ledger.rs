//! The *ledger* is the simulator's own copy of the committed log. At each index it holds the entry
//! that was first reported as committed there, by any node. The safety checks compare the nodes'
//! logs with it.

use contract::subject::{Entry, Index, Payload, Term};

use super::Roster;

#[derive(Default)]
pub struct Ledger {
    /// Each committed entry, with the term of the node that first committed it. That term may be
    /// later than the entry's own.
    entries: Vec<(Entry, Term)>,
    /// The initial configuration, and then each committed configuration with its log index.
    rosters: Vec<(Index, Roster)>,
}

impl Ledger {
    pub(super) fn new(roster: Roster) -> Self {
        Self { entries: Vec::with_capacity(256), rosters: vec![(Index(0), roster)] }
    }

    pub fn last_index(&self) -> Index {
        Index(self.entries.len() as u32)
    }

    pub fn get(&self, index: Index) -> Option<&(Entry, Term)> {
        self.entries.get(index.offset_after(Index(0))?)
    }

    /// Whether the committed entry at `index` has the term `term`.
    pub(crate) fn holds(&self, index: Index, term: Term) -> bool {
        self.get(index).is_some_and(|(entry, _)| entry.term == term)
    }

    /// The term that the committing node was in when the last entry was first committed.
    pub(crate) fn latest_commit_term(&self) -> Option<Term> {
        self.entries.last().map(|&(_, committed_in)| committed_in)
    }

    /// Whether any committed entry after `applied`, up to and including `index`, is a client's
    /// command. Some Rafts apply only commands, so they are not behind if only other entries
    /// remain.
    pub(crate) fn has_command_between(&self, applied: Index, index: Index) -> bool {
        let mut entries = self.entries.iter().take(index.0 as usize).skip(applied.0 as usize);
        entries.any(|(entry, _)| matches!(entry.payload, Payload::Command(_)))
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().map(|(entry, _)| entry)
    }

    pub fn roster(&self) -> Roster {
        self.rosters[self.rosters.len() - 1].1
    }

    pub(crate) fn roster_at(&self, index: Index) -> Roster {
        self.rosters[self.rosters.partition_point(|&(at, _)| at <= index) - 1].1
    }

    /// The last `count` committed configurations, oldest first, each with its log index.
    pub(crate) fn recent_rosters(&self, count: usize) -> &[(Index, Roster)] {
        &self.rosters[self.rosters.len().saturating_sub(count)..]
    }

    pub(super) fn push(&mut self, entry: Entry, committed_in: Term) {
        self.entries.push((entry, committed_in));
        if let Some(roster) = Roster::set_by(entry.payload) {
            self.rosters.push((self.last_index(), roster));
        }
    }
}
