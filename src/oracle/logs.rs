//! Changes to a log: `log-matching`, `leader-append-only` and `snapshot-sanity`.

use super::{BeforeRemoval, Breach, Check, LONGEST_LEAP, Moment, Oracle};
use crate::subject::{ConfigRule, Entry, Index, NodeId, Payload, Role, Term};

/// Every entry ever stored. If an index and a term always come with the same payload and the same
/// preceding term, then by induction they come with the same whole log.
#[derive(Default)]
pub(super) struct Origins {
    /// For each index, the place in `origins` of the newest entry seen there.
    newest: Vec<Option<u32>>,
    origins: Vec<Origin>,
}

struct Origin {
    entry: Entry,
    preceding: Term,
    node: NodeId,
    /// The entry seen before it at the same index.
    older: Option<u32>,
}

impl Origins {
    /// Records an entry, and returns the node that first stored a different one in its place.
    #[inline(always)]
    fn conflict(
        &mut self,
        node: NodeId,
        index: Index,
        entry: &Entry,
        preceding: Term,
    ) -> Option<NodeId> {
        let slot = index.0 as usize;
        if self.newest.len() <= slot {
            self.newest.resize(slot + 256, None);
            self.origins.reserve(256);
        }
        let mut next = self.newest[slot];
        while let Some(origin) = next.map(|place| &self.origins[place as usize]) {
            if origin.entry.term == entry.term {
                return (origin.entry != *entry || origin.preceding != preceding)
                    .then_some(origin.node);
            }
            next = origin.older;
        }
        let older = self.newest[slot].replace(self.origins.len() as u32);
        self.origins.push(Origin { entry: *entry, preceding, node, older });
        None
    }
}

impl Oracle {
    #[inline(always)]
    pub(super) fn on_appended(&mut self, node: NodeId, index: Index, entry: &Entry) {
        self.step.log_changed = true;
        if index <= self.replica(node).last_index() {
            self.on_truncated(node, index);
        }
        let replica = &mut self.replicas[node];
        let (preceding, last) = replica.freshness();
        if index.previous() != last {
            return self.findings.report(Check::LogMatching, Breach::LogGap { node, index, last });
        }
        replica.push(entry);
        if replica.agreed == last
            && self.ledger.get(index).is_some_and(|(committed, _)| committed == entry)
        {
            replica.agreed = index;
        }
        if let Some(other) = self.origins.conflict(node, index, entry, preceding) {
            self.findings.report(
                Check::LogMatching,
                Breach::LogsDiffer { node, other, index, term: entry.term },
            );
        }

        let leads = replica.role == Role::Leader;
        if entry.term != preceding && entry.term == replica.term && !leads && !self.step.booting {
            self.moments.note(Moment::FirstAppend, node);
        }
        if let Payload::Config(_) = entry.payload {
            self.knows_quorums &= self.config_rule == ConfigRule::OnAppend;
            if leads {
                self.moments.note(Moment::ConfigAppended, node);
            }
        }
    }

    pub(super) fn on_truncated(&mut self, node: NodeId, from: Index) {
        if from > self.replica(node).last_index() {
            return;
        }
        self.begin_removal(node);
        let replica = &mut self.replicas[node];
        if replica.role == Role::Leader {
            self.findings.report(
                Check::LeaderAppendOnly,
                Breach::LeaderTruncated { node, term: replica.term, from },
            );
        }
        replica.truncate(from);
        self.promised[node].release_beyond(replica);
        self.moments.note(Moment::Truncated, node);
    }

    pub(super) fn on_compacted(&mut self, node: NodeId, index: Index) {
        self.move_snapshot(node, index, self.replica(node).term_at(index));
        self.moments.note(Moment::Compacted, node);
    }

    pub(super) fn on_restored(&mut self, node: NodeId, index: Index, term: Term) {
        self.begin_removal(node);
        self.move_snapshot(node, index, Some(term));
        if index.0 as usize > self.ledger.last_index().0 as usize + LONGEST_LEAP {
            return;
        }
        let replica = &mut self.replicas[node];
        replica.rebase(term, index, self.ledger.members_at(index));
        // Whether the snapshot is really of the committed log is `snapshot-sanity`'s question.
        replica.agreed = index.min(self.ledger.last_index());
        self.extend_agreement(node);
        if !self.step.booting {
            self.moments.note(Moment::Installed, node);
        }
    }

    /// Entries that survive an install must be ones that followed the snapshot's last entry.
    pub(super) fn check_log_follows_snapshot(&mut self, node: NodeId) {
        let replica = &self.replicas[node];
        let index = replica.base().next();
        if let (Some(entry), Some(preceding)) =
            (replica.entry(index), replica.term_at(replica.base()))
            && let Some(other) = self.origins.conflict(node, index, entry, preceding)
        {
            self.findings.report(
                Check::LogMatching,
                Breach::LogsDiffer { node, other, index, term: entry.term },
            );
        }
    }

    fn begin_removal(&mut self, node: NodeId) {
        let replica = &self.replicas[node];
        self.step.log_changed = true;
        let acknowledged = replica.term_at(self.promised[node].acknowledged());
        self.step.before_removal.get_or_insert(BeforeRemoval {
            agreed: replica.agreed,
            commit: replica.commit,
            acknowledged,
        });
    }

    /// The snapshot point starts afresh at a restart, which may lose an unsynced snapshot.
    fn move_snapshot(&mut self, node: NodeId, index: Index, term: Option<Term>) {
        if index > Index(0)
            && self.ledger.get(index).is_none_or(|(entry, _)| Some(entry.term) != term)
        {
            self.findings
                .report(Check::SnapshotSanity, Breach::SnapshotUncommitted { node, index });
        }
        let from = std::mem::replace(&mut self.replicas[node].snapshot, index);
        if index < from {
            self.findings
                .report(Check::SnapshotSanity, Breach::SnapshotMovedBack { node, from, to: index });
        }
    }

    /// Moves a node's `agreed` index as far as its log equals the ledger.
    #[inline(always)]
    pub(super) fn extend_agreement(&mut self, node: NodeId) {
        let replica = &mut self.replicas[node];
        while let Some((committed, _)) = self.ledger.get(replica.agreed.next())
            && (replica.entry(replica.agreed.next()) == Some(committed)
                || replica.agreed < replica.base())
        {
            replica.agreed = replica.agreed.next();
        }
    }
}
