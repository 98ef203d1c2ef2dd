//! `log-matching`: if two logs have an entry with the same index and term, they are identical up to
//! that entry (Figure 3 of the paper).
//!
//! The check compares single entries, never whole logs. It requires that an index and a term always
//! come with the same payload, and the same term in the preceding entry. The property follows by
//! induction.
//!
//! There is one exception. A leader may lose an unsynced entry in a crash, and later write another
//! with the same index and term. That is harmless if the first entry was never committed and no
//! other node ever stores it.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    scope: Scope::Classic,
    rule: "Logs that share an entry's index and term are the same up to that entry.",
    relies_on: &[Duty::Appended],
    ..Property::USUAL
};

/// A record of every distinct entry that any node has ever stored, found by index and term.
#[derive(Default)]
pub(in crate::oracle) struct LogMatching {
    /// For each log index, the position in `origins` of the newest entry seen at that index.
    newest: Vec<Option<u32>>,
    origins: Vec<Origin>,
    /// How many times each node has started.
    starts: PerNode<u32>,
}

/// A log entry as it was first stored, and the node that stored it.
struct Origin {
    entry: Entry,
    preceding: Term,
    node: NodeId,
    /// How many times `node` had started when it last stored this entry.
    starts: u32,
    /// Whether any node other than `node` has stored this entry.
    is_shared: bool,
    /// The position in `origins` of the previous entry seen at the same log index.
    older: Option<u32>,
}

impl Oracle for LogMatching {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        self.starts[scene.node] += 1;
    }

    #[inline(always)]
    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry, preceding: Term) {
        let (node, term, starts) = (scene.node, entry.term, self.starts[scene.node]);
        let fresh =
            Origin { entry: *entry, preceding, node, starts, is_shared: false, older: None };
        let Some(origin) = self.find(index, term) else { return self.record(index, fresh) };
        let other = origin.node;
        if other != node {
            origin.is_shared = true;
        } else if !origin.is_shared
            && origin.starts < starts
            && !scene.cluster.ledger.holds(index, term)
        {
            if scene.cluster.booting.is_none() && scene.replica().role == Role::Leader {
                *origin = Origin { older: origin.older, ..fresh };
            }
            origin.starts = starts;
        }
        let expected = origin.preceding;
        scene.require(Check::LogMatching, origin.entry == *entry && expected == preceding, || {
            let clue = breach!("Its previous entry is of term {preceding}, where {other} had one of term {expected}.");
            breach!("{node} holds entry {index} of term {term} in a log that differs from the one in which {other} first stored it.")
                .and((expected != preceding).then_some(clue))
                .at_index(index)
        });
    }

    fn left_gap(&mut self, scene: &mut Scene<'_>, index: Index) {
        let (node, last) = (scene.node, scene.replica().last_index());
        scene.report(Check::LogMatching, || {
            breach!("{node} stored entry {index}, though its log ends at {last}.").at_index(index)
        });
    }

    /// After a snapshot is installed, checks the first entry that the node kept beyond it. That
    /// entry must originally have followed an entry with the snapshot's last term.
    fn removed(&mut self, scene: &mut Scene<'_>, _: BeforeRemoval) {
        let (replica, base) = (scene.replica(), scene.replica().base());
        if let (Some(entry), Some(preceding)) = (replica.entry(base.next()), replica.term_at(base))
        {
            self.appended(scene, base.next(), entry, preceding);
        }
    }
}

impl LogMatching {
    fn find(&mut self, index: Index, term: Term) -> Option<&mut Origin> {
        let mut place = (*self.newest.get(index.0 as usize)?)? as usize;
        while self.origins[place].entry.term != term {
            place = self.origins[place].older? as usize;
        }
        Some(&mut self.origins[place])
    }

    fn record(&mut self, index: Index, origin: Origin) {
        let place = index.0 as usize;
        if self.newest.len() <= place {
            self.newest.resize(place + 256, None);
            self.origins.reserve(256);
        }
        let older = self.newest[place].replace(self.origins.len() as u32);
        self.origins.push(Origin { older, ..origin });
    }
}
