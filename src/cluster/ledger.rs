//! The committed log: every entry that any node has declared committed, as first declared.

use crate::subject::{Entry, Index, NodeSet, Payload, Term};

pub(crate) struct Ledger {
    /// Each entry, with the term of the node that committed it. That may be later than its own.
    entries: Vec<(Entry, Term)>,
    /// The first configuration, then each committed one.
    configs: Vec<(Index, NodeSet)>,
}

impl Ledger {
    pub(crate) fn new(members: NodeSet) -> Self {
        Self { entries: Vec::with_capacity(256), configs: vec![(Index(0), members)] }
    }

    pub(crate) fn last_index(&self) -> Index {
        Index(self.entries.len() as u32)
    }

    pub(crate) fn get(&self, index: Index) -> Option<&(Entry, Term)> {
        self.entries.get(index.offset_after(Index(0))?)
    }

    pub(crate) fn members(&self) -> NodeSet {
        self.members_at(self.last_index())
    }

    pub(crate) fn members_at(&self, index: Index) -> NodeSet {
        self.configs[self.configs.partition_point(|&(at, _)| at <= index) - 1].1
    }

    /// The last `count` committed configurations, oldest first.
    pub(crate) fn recent_configs(&self, count: usize) -> &[(Index, NodeSet)] {
        &self.configs[self.configs.len().saturating_sub(count)..]
    }

    pub(crate) fn push(&mut self, entry: Entry, committed_in: Term) {
        self.entries.push((entry, committed_in));
        if let Payload::Config(members) = entry.payload {
            self.configs.push((self.last_index(), members));
        }
    }
}
