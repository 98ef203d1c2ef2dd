//! A node's durable state: the term, vote, snapshot and log that its synced disk records add up to.
//! The checks use it to tell what would survive a crash.

use contract::subject::{Held, Index, NodeId, Term};

use super::{LONGEST_LEAP, Replica};

#[derive(Clone, Default)]
pub(crate) struct Stored {
    /// Whether the node's disk may hold more than is recorded here. That is so once the node has
    /// crashed with unsynced records, has written while starting, or has recovered a shorter log
    /// than was recorded.
    pub(crate) is_uncertain: bool,
    /// The synced hard state: the current term, and the vote in that term.
    pub ballot: (Term, Option<NodeId>),
    /// The term in the last hard state that the node has written since it started, synced or not.
    pub(crate) written_term: Term,
    /// Whether the node has ever said that a record holds its term and vote, before a restart too.
    pub(crate) describes_ballots: bool,
    pub snapshot: Index,
    /// The log index of the entry whose term is `terms[0]`.
    first: u32,
    /// The term of each stored entry. Values at indexes that the snapshot covers are ignored.
    terms: Vec<Term>,
}

impl Stored {
    pub(super) fn reset_to(&mut self, replica: &Replica) {
        self.is_uncertain |= replica.last_index() < self.last_index();
        self.ballot = (replica.term, replica.vote);
        self.written_term = Term(0);
        self.snapshot = replica.base();
        self.first = self.snapshot.0.saturating_add(1);
        self.terms.clear();
        self.terms.reserve(256);
        self.terms.extend(replica.entries().iter().map(|entry| entry.term));
    }

    pub(crate) fn last_index(&self) -> Index {
        self.end().previous().max(self.snapshot)
    }

    pub(crate) fn holds(&self, index: Index, term: Term) -> bool {
        let place = index.0.checked_sub(self.first);
        index <= self.snapshot
            || place.and_then(|place| self.terms.get(place as usize)) == Some(&term)
    }

    /// The index just after the last entry in `terms`.
    fn end(&self) -> Index {
        Index(self.first.saturating_add(self.terms.len() as u32))
    }

    /// Forgets the stored state, because a record that replaces all earlier records has been
    /// synced.
    pub(crate) fn clear(&mut self) {
        (self.ballot, self.snapshot, self.first) = Default::default();
        self.terms.clear();
    }

    /// Updates the stored state with one item of a record that has just been synced.
    pub(crate) fn add(&mut self, held: Held) {
        match held {
            Held::Ballot(term, vote) => self.ballot = (term, vote),
            Held::Entry(Index(0), _) => self.terms.clear(),
            Held::Entry(index, term) if index == self.end() => self.terms.push(term),
            Held::Entry(index, term) if self.is_near(index) => {
                self.end_at(index);
                self.terms.push(term);
            }
            Held::Cut(from) if from < self.end() => self.end_at(from),
            Held::Snapshot(index) => self.snapshot = index,
            _ => {}
        }
    }

    /// Whether an entry at `index` is close enough to the end of the log that the gap before it can
    /// be filled without exhausting the memory.
    fn is_near(&self, index: Index) -> bool {
        self.terms.is_empty() || index.0 as usize <= self.end().0 as usize + LONGEST_LEAP
    }

    /// Makes the log end just before the index `end`, by truncating it or by padding it with term
    /// 0.
    fn end_at(&mut self, end: Index) {
        if self.terms.is_empty() || end.0 < self.first {
            self.first = end.0;
        }
        self.terms.resize((end.0 - self.first) as usize, Term(0));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use contract::subject::Random;

    #[test]
    fn it_holds_what_a_map_of_the_same_records_does() {
        let mut random = Random::stream(1, "stored", 0);
        let (mut stored, mut map) = (Stored::default(), BTreeMap::new());
        for _ in 0..3000 {
            let (index, term) = (Index(random.between([1, 12])), Term(random.between([1, 3])));
            map.split_off(&index);
            if random.percent(10) {
                stored.clear();
                map.clear();
            } else if random.percent(20) {
                stored.add(Held::Cut(index));
            } else {
                stored.add(Held::Entry(index, term));
                map.insert(index, term);
                assert_eq!(stored.last_index(), index);
            }
            for index in (1..=13).map(Index) {
                assert_eq!(stored.holds(index, term), map.get(&index) == Some(&term));
            }
        }
    }

    #[test]
    fn the_entries_under_a_snapshot_take_no_room() {
        let mut stored = Stored::default();
        stored.add(Held::Snapshot(Index(3_000_000)));
        stored.add(Held::Entry(Index(3_000_001), Term(7)));
        assert!(stored.holds(Index(3_000_001), Term(7)));
        assert_eq!(stored.terms.len(), 1);
    }
}
