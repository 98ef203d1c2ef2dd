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
    /// The configuration at `base`, then those among the entries.
    configs: Vec<(Index, NodeSet)>,
}

impl Replica {
    pub(super) fn new(members: NodeSet) -> Self {
        Self {
            role: Role::Follower,
            term: Term(0),
            vote: None,
            commit: Index(0),
            snapshot: Index(0),
            agreed: Index(0),
            lease_until: Time(0),
            base: (Term(0), Index(0)),
            entries: Vec::with_capacity(48),
            configs: vec![(Index(0), members)],
        }
    }

    pub(crate) fn base(&self) -> Index {
        self.base.1
    }

    pub(crate) fn last_index(&self) -> Index {
        Index(self.base.1.0.saturating_add(self.entries.len() as u32))
    }

    /// Compares as voters compare logs.
    pub(crate) fn freshness(&self) -> (Term, Index) {
        (self.entries.last().map_or(self.base.0, |entry| entry.term), self.last_index())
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
        self.configs.last().map_or(NodeSet::EMPTY, |&(_, members)| members)
    }

    pub(super) fn configs_after(&self, index: Index) -> impl Iterator<Item = NodeSet> {
        self.configs.iter().filter(move |(at, _)| *at > index).map(|&(_, members)| members)
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
        if let Payload::Config(members) = entry.payload {
            self.configs.push((self.last_index(), members));
        }
    }

    pub(super) fn truncate(&mut self, from: Index) {
        self.entries.truncate(from.offset_after(self.base.1).unwrap_or(0));
        let last = self.last_index();
        self.configs.retain(|&(at, _)| at <= last);
        self.agreed = self.agreed.min(last);
    }

    /// Replaces the log up to `index` with a snapshot.
    pub(super) fn rebase(&mut self, term: Term, index: Index, members: NodeSet) {
        let covered =
            index.0.checked_sub(self.base.1.0).map_or(usize::MAX, |covered| covered as usize);
        self.entries.drain(..covered.min(self.entries.len()));
        self.base = (term, index);
        let last = self.last_index();
        self.configs.retain(|&(at, _)| index < at && at <= last);
        self.configs.insert(0, (index, members));
    }
}
