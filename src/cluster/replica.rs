//! The oracles' copy of one node, built from its observations. It survives nonsense input.

use crate::subject::{Entry, Index, NodeId, NodeSet, Payload, Role, Term, Time};

#[derive(Clone)]
pub(crate) struct Replica {
    pub(crate) role: Role,
    pub(crate) term: Term,
    pub(crate) vote: Option<NodeId>,
    pub(crate) commit: Index,
    /// The index of its latest snapshot.
    pub(crate) snapshot: Index,
    /// Its log equals the committed log up to here.
    pub(crate) agreed: Index,
    pub(crate) lease_until: Time,
    /// The last entry of the snapshot it last restored. Its own compactions do not move this.
    base: (Term, Index),
    entries: Vec<Entry>,
    /// The last entry, or else `base`.
    last: (Term, Index),
    base_members: NodeSet,
    /// The configurations among the entries.
    configs: Vec<(Index, NodeSet)>,
}

impl Replica {
    pub(crate) fn new(members: NodeSet) -> Self {
        Self {
            role: Role::Follower,
            term: Term(0),
            vote: None,
            commit: Index(0),
            snapshot: Index(0),
            agreed: Index(0),
            lease_until: Time(0),
            base: (Term(0), Index(0)),
            entries: Vec::new(),
            last: (Term(0), Index(0)),
            base_members: members,
            configs: Vec::new(),
        }
    }

    /// As `new`, but with room for a log.
    pub(crate) fn reset(&mut self, members: NodeSet) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.clear();
        entries.reserve(256);
        *self = Self { entries, ..Self::new(members) };
    }

    pub(crate) fn base(&self) -> Index {
        self.base.1
    }

    pub(crate) fn last_index(&self) -> Index {
        self.last.1
    }

    /// Compares as voters compare logs.
    pub(crate) fn freshness(&self) -> (Term, Index) {
        self.last
    }

    pub(crate) fn entry(&self, index: Index) -> Option<&Entry> {
        self.entries.get(index.offset_after(self.base.1)?)
    }

    pub(crate) fn term_at(&self, index: Index) -> Option<Term> {
        if index == self.base.1 {
            Some(self.base.0)
        } else {
            self.entry(index).map(|entry| entry.term)
        }
    }

    /// The latest configuration in its log, whatever the node itself believes.
    pub(crate) fn members(&self) -> NodeSet {
        self.configs.last().map_or(self.base_members, |&(_, members)| members)
    }

    pub(crate) fn configs_after(&self, index: Index) -> impl Iterator<Item = NodeSet> {
        let configs =
            [(self.base(), self.base_members)].into_iter().chain(self.configs.iter().copied());
        configs.filter(move |&(at, _)| at > index).map(|(_, members)| members)
    }

    pub(crate) fn push(&mut self, entry: &Entry) {
        self.entries.push(*entry);
        self.last = (entry.term, self.last.1.next());
        if let Payload::Config(members) = entry.payload {
            self.configs.push((self.last_index(), members));
        }
    }

    fn find_last(&mut self) -> Index {
        let index = Index(self.base.1.0 + self.entries.len() as u32);
        self.last = (self.entries.last().map_or(self.base.0, |entry| entry.term), index);
        index
    }

    pub(crate) fn truncate(&mut self, from: Index) {
        self.entries.truncate(from.offset_after(self.base.1).unwrap_or(0));
        let last = self.find_last();
        self.configs.retain(|&(at, _)| at <= last);
        self.agreed = self.agreed.min(last);
    }

    /// Replaces the log up to `index` with a snapshot.
    pub(crate) fn rebase(&mut self, term: Term, index: Index, members: NodeSet) {
        let covered =
            index.0.checked_sub(self.base.1.0).map_or(usize::MAX, |covered| covered as usize);
        self.entries.drain(..covered.min(self.entries.len()));
        self.base = (term, index);
        let last = self.find_last();
        self.configs.retain(|&(at, _)| index < at && at <= last);
        self.base_members = members;
    }
}
