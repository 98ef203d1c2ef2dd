//! The ballot and the log that a node's synced records amount to.

use super::{LONGEST_LEAP, Replica};
use crate::subject::{Held, Index, NodeId, Term};

#[derive(Clone, Default)]
pub(crate) struct Stored {
    /// The node may know of more than this: a crash found unsynced records, it wrote as it
    /// started, or it once recovered less than was there.
    pub(crate) is_uncertain: bool,
    pub(crate) ballot: (Term, Option<NodeId>),
    pub(crate) snapshot: Index,
    /// The term of each entry, by index. Those under the snapshot mean nothing.
    terms: Vec<Term>,
}

impl Stored {
    pub(super) fn reset_to(&mut self, replica: &Replica) {
        self.is_uncertain |= replica.last_index() < self.last_index();
        self.ballot = (replica.term, replica.vote);
        self.snapshot = replica.base();
        self.terms.reserve(256_usize.saturating_sub(self.terms.len()));
        self.terms.resize(self.snapshot.0 as usize + 1, Term(0));
        let indices = (self.snapshot.0 + 1..=replica.last_index().0).map(Index);
        self.terms.extend(indices.filter_map(|index| replica.term_at(index)));
    }

    pub(crate) fn last_index(&self) -> Index {
        Index(self.terms.len() as u32).previous().max(self.snapshot)
    }

    pub(crate) fn holds(&self, index: Index, term: Term) -> bool {
        index <= self.snapshot || self.terms.get(index.0 as usize) == Some(&term)
    }

    /// A record that replaces all earlier ones has been synced.
    pub(crate) fn clear(&mut self) {
        (self.ballot, self.snapshot) = Default::default();
        self.terms.clear();
    }

    /// Part of a record has been synced.
    #[inline(always)]
    pub(crate) fn add(&mut self, held: Held) {
        match held {
            Held::Ballot(term, vote) => self.ballot = (term, vote),
            Held::Entry(index, term) => {
                if self.terms.len() != index.0 as usize {
                    if index.0 as usize > self.terms.len() + LONGEST_LEAP {
                        return;
                    }
                    self.terms.resize(index.0 as usize, Term(0));
                }
                self.terms.push(term);
            }
            Held::Cut(from) => self.terms.truncate(from.0 as usize),
            Held::Snapshot(index) => self.snapshot = index,
        }
    }
}
