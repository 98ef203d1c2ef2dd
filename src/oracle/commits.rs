//! Commitment: `commit-beyond-log`, `committed-entry-changed` and `durable-commit`.

use super::{Breach, Check, Doom, LONGEST_LEAP, Moment, Oracle, Replica};
use crate::subject::{Held, Index, NodeId, Payload, Term};

/// The log that a node's synced records amount to.
#[derive(Clone, Default)]
pub(crate) struct Disk {
    snapshot: Index,
    /// The term of each entry, by index. Those under the snapshot mean nothing.
    terms: Vec<Term>,
}

impl Disk {
    /// After a restart, the disk holds exactly what was recovered from it.
    pub(super) fn reset_to(&mut self, replica: &Replica) {
        self.snapshot = replica.base();
        self.terms.reserve(256_usize.saturating_sub(self.terms.len()));
        self.terms.resize(self.snapshot.0 as usize + 1, Term(0));
        let indices = (self.snapshot.0 + 1..=replica.last_index().0).map(Index);
        self.terms.extend(indices.filter_map(|index| replica.term_at(index)));
    }

    fn holds(&self, index: Index, term: Term) -> bool {
        index <= self.snapshot || self.terms.get(index.0 as usize) == Some(&term)
    }

    /// Part of a record has been synced.
    #[inline(always)]
    pub(crate) fn synced(&mut self, held: Held) {
        match held {
            Held::Ballot(..) => {}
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

impl Oracle {
    #[inline]
    pub(crate) fn disk(&mut self, node: NodeId) -> &mut Disk {
        &mut self.disks[node]
    }

    #[inline(always)]
    pub(super) fn on_committed(&mut self, node: NodeId, commit: Index) {
        self.step.log_changed = true;
        let replica = &mut self.replicas[node];
        let old = std::mem::replace(&mut replica.commit, commit);
        let index = replica.agreed.next();
        if index <= commit
            && let (Some(&entry), Some(&(earlier, _))) =
                (replica.entry(index), self.ledger.get(index))
        {
            self.findings.report(
                Check::CommittedEntryChanged,
                Breach::CommittedOther { node, index, entry, earlier },
            );
        }
        if self.leaders.contains(node) && commit > old {
            if replica.term_at(old) != Some(replica.term) {
                self.moments.note(Moment::FirstCommit, node);
            }
            self.moments.note(Moment::Committed, node);
        }
        if commit > self.ledger.last_index() {
            self.extend_ledger(node, commit);
        }
    }

    #[inline(never)]
    fn extend_ledger(&mut self, node: NodeId, commit: Index) {
        let replica = &self.replicas[node];
        let before = self.ledger.last_index();
        while self.ledger.last_index() < commit
            && let Some(&entry) = replica.entry(self.ledger.last_index().next())
        {
            self.ledger.push(entry, replica.term);
            if let Payload::Config(_) = entry.payload {
                self.moments.note(Moment::ConfigCommitted, node);
            }
        }
        if self.ledger.last_index() > before {
            self.step.committed = true;
            self.nodes.iter().for_each(|node| self.extend_agreement(node));
            self.check_durable(node);
        }
    }

    /// Holds only now, and only under the committing node's configuration: a later one may
    /// include servers that have yet to receive the entry.
    fn check_durable(&mut self, node: NodeId) {
        let index = self.ledger.last_index();
        let Some((entry, _)) = self.ledger.get(index) else { return };
        let members = self.replica(node).members();
        let on_disk = self.nodes.filter(|other| self.disks[other].holds(index, entry.term));
        if self.knows_quorums && !members.has_quorum(on_disk) {
            self.findings.report(
                Check::DurableCommit,
                Breach::NotDurable { node, index, on_disk: on_disk & members, members },
            );
            self.moments.foresee(Doom::Volatile { on_disk });
        }
    }

    #[inline]
    pub(super) fn check_commit_within_log(&mut self, node: NodeId) {
        let (commit, last) = (self.replica(node).commit, self.replica(node).last_index());
        if commit > last {
            self.findings
                .report(Check::CommitBeyondLog, Breach::CommitBeyondLog { node, commit, last });
        }
    }

    /// A follower of a deposed leader may overwrite an entry that, unknown to it, has since been
    /// committed. So a loss counts only if the node had committed the entry itself, or has
    /// reached the term in which it was committed.
    pub(super) fn check_committed_kept(
        &mut self,
        node: NodeId,
        agreed_before: Index,
        commit_before: Index,
    ) {
        let index = self.replica(node).agreed.next();
        if index <= agreed_before
            && let Some(&(entry, committed_in)) = self.ledger.get(index)
            && (index <= commit_before || self.replica(node).term >= committed_in)
        {
            self.findings.report(
                Check::CommittedEntryChanged,
                Breach::DroppedCommitted { node, index, entry },
            );
        }
    }
}
