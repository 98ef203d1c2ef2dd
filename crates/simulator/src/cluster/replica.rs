//! The simulator's copy of one node's state and log, built from what the node reports. A faulty
//! node may report impossible things, so this code must not panic on them.

use contract::subject::{Entry, Index, NodeId, Role, Term, Time};

use super::{Ledger, Roster};

/// A node's role, term and vote.
#[derive(Clone, Copy, PartialEq)]
pub struct Standing {
    pub role: Role,
    pub term: Term,
    pub vote: Option<NodeId>,
}

#[derive(Clone, Default)]
pub struct Replica {
    pub role: Role,
    pub term: Term,
    pub vote: Option<NodeId>,
    pub commit: Index,
    pub applied: Index,
    /// The highest index that the node had applied before it restarted. It is kept until the node
    /// applies another entry, because a durable state machine need not apply those entries again.
    pub(crate) applied_before: Index,
    /// The hash of the node's state machine at the index `applied`.
    pub digest: Option<u64>,
    /// The last index that the node's latest snapshot covers.
    pub snapshot: Index,
    /// The node's log equals the committed log up to and including this index.
    pub agreed: Index,
    pub lease_until: Time,
    /// The configurations that the node has reported using, oldest first: the one in use at its
    /// last commit, and any later ones.
    pub used: Vec<Roster>,
    /// The time at which the node reported the last configuration in `used`.
    pub(super) configured_at: Time,
    /// The term and index of the last entry in the snapshot that the node last loaded. `entries`
    /// begins after it. When the node compacts its own log, this copy keeps the entries.
    base: (Term, Index),
    entries: Vec<Entry>,
    /// The term and index of the last entry, or `base` if there are no entries.
    last: (Term, Index),
    base_roster: Roster,
    /// The configurations that `entries` contains, each with its log index.
    rosters: Vec<(Index, Roster)>,
}

impl Replica {
    pub(super) fn new(base_roster: Roster) -> Self {
        Self { base_roster, ..Self::default() }
    }

    /// Resets this copy for a node that is starting. It keeps the log's allocation, and remembers
    /// in `applied_before` how far the node had applied.
    pub(super) fn reset(&mut self, roster: Roster) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.clear();
        entries.reserve(256);
        *self = Self {
            entries,
            applied_before: self.applied.max(self.applied_before),
            ..Self::new(roster)
        };
    }

    pub(crate) fn standing(&self) -> Standing {
        Standing { role: self.role, term: self.term, vote: self.vote }
    }

    pub fn base(&self) -> Index {
        self.base.1
    }

    pub fn last_index(&self) -> Index {
        self.last.1
    }

    /// The term and index of the last log entry. Of two logs, the one with the greater pair is more
    /// up to date (§5.4.1).
    pub fn freshness(&self) -> (Term, Index) {
        self.last
    }

    /// The log entries after the index `base`.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn entry(&self, index: Index) -> Option<&Entry> {
        self.entries.get(index.offset_after(self.base.1)?)
    }

    pub fn term_at(&self, index: Index) -> Option<Term> {
        if index == self.base.1 {
            Some(self.base.0)
        } else {
            self.entry(index).map(|entry| entry.term)
        }
    }

    /// The latest configuration in the node's log, which may not be the one that the node uses.
    pub fn roster(&self) -> Roster {
        self.rosters.last().map_or(self.base_roster, |&(_, roster)| roster)
    }

    pub(crate) fn roster_before(&self, index: Index) -> Roster {
        self.rosters
            .iter()
            .rfind(|&&(at, _)| at < index)
            .map_or(self.base_roster, |&(_, roster)| roster)
    }

    /// The configuration that the node last reported using or, if it has reported none, the latest
    /// in its log.
    pub fn roster_in_use(&self) -> Roster {
        self.used.last().copied().unwrap_or(self.roster())
    }

    pub(crate) fn rosters_after(&self, index: Index) -> impl Iterator<Item = Roster> {
        let rosters =
            [(self.base(), self.base_roster)].into_iter().chain(self.rosters.iter().copied());
        rosters.filter(move |&(at, _)| at > index).map(|(_, roster)| roster)
    }

    pub(super) fn push(&mut self, entry: &Entry) {
        self.entries.push(*entry);
        self.last = (entry.term, self.last.1.next());
        if let Some(roster) = Roster::set_by(entry.payload) {
            self.rosters.push((self.last_index(), roster));
        }
    }

    /// Advances `agreed` for as long as the node's log equals the committed log. Entries that its
    /// snapshot covers are assumed to be equal.
    #[inline(always)]
    pub(super) fn extend_agreement(&mut self, ledger: &Ledger) {
        while let Some((committed, _)) = ledger.get(self.agreed.next())
            && (self.entry(self.agreed.next()) == Some(committed) || self.agreed < self.base())
        {
            self.agreed = self.agreed.next();
        }
        debug_assert!(self.agreed <= ledger.last_index().min(self.last_index()));
    }

    fn find_last(&mut self) -> Index {
        let index = Index(self.base.1.0 + self.entries.len() as u32);
        self.last = (self.entries.last().map_or(self.base.0, |entry| entry.term), index);
        index
    }

    pub(super) fn truncate(&mut self, from: Index) {
        self.entries.truncate(from.offset_after(self.base.1).unwrap_or(0));
        let last = self.find_last();
        self.rosters.retain(|&(at, _)| at <= last);
        self.agreed = self.agreed.min(last);
    }

    /// Replaces the log up to and including `index` with a snapshot, whose configuration is
    /// `roster`. Later entries are kept.
    pub(super) fn rebase(&mut self, term: Term, index: Index, roster: Roster) {
        let covered =
            index.0.checked_sub(self.base.1.0).map_or(usize::MAX, |covered| covered as usize);
        self.entries.drain(..covered.min(self.entries.len()));
        self.base = (term, index);
        let last = self.find_last();
        self.rosters.retain(|&(at, _)| index < at && at <= last);
        self.base_roster = roster;
    }
}
