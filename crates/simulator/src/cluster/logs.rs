//! Updates the simulator's copy of each node's log, and of the committed log (the ledger), as nodes
//! report appends, truncations, snapshots and commits.

use contract::subject::{Entry, Index, NodeId, Payload, Role, Term};

use super::{Cluster, Moment, Roster};

impl Cluster {
    /// Adds an entry to the end of a node's log.
    pub(crate) fn append(&mut self, node: NodeId, entry: &Entry) {
        let replica = &mut self.replicas[node];
        let (preceding, last) = replica.freshness();
        replica.push(entry);
        if replica.agreed == last
            && self.ledger.get(last.next()).is_some_and(|(committed, _)| committed == entry)
        {
            replica.agreed = last.next();
        }
        let leads = replica.role == Role::Leader;
        if entry.term != preceding && entry.term == replica.term && !leads && self.booting.is_none()
        {
            self.moments.note(Moment::FirstAppend, node);
        }
        if Roster::set_by(entry.payload).is_some() {
            self.knows_quorums &= !self.switches_on_apply;
            if leads {
                self.unsettle();
                self.proposed_changes.push((last.next(), *entry));
                self.moments.note(Moment::ConfigAppended, node);
            }
        }
        if leads {
            self.start_round_trip(node, entry);
        }
    }

    pub(crate) fn truncate(&mut self, node: NodeId, from: Index) {
        let replica = &mut self.replicas[node];
        let roster = replica.roster();
        replica.truncate(from);
        if replica.roster() != roster {
            self.moments.note(Moment::ConfigRolledBack, node);
        }
        self.promises[node].release_beyond(replica);
        self.moments.note(Moment::Truncated, node);
    }

    pub(crate) fn compact(&mut self, node: NodeId, index: Index) {
        self.replicas[node].snapshot = index;
        self.moments.note(Moment::Compacted, node);
    }

    /// Records that a node has loaded a snapshot, from its disk or from InstallSnapshot, which
    /// replaces its log up to `index`.
    pub(crate) fn restore(&mut self, node: NodeId, index: Index, term: Term) {
        self.replicas[node].snapshot = index;
        if !self.is_plausible(index) {
            return;
        }
        self.rebase(node, index, term);
        if self.booting.is_none() {
            self.moments.note(Moment::Installed, node);
        }
    }

    /// Fills the committed log with no-ops up to `index`. Some Rafts start a new cluster from an
    /// initial snapshot, and no node ever reports committing the entries that it covers.
    pub(crate) fn found_ledger(&mut self, index: Index, term: Term) {
        while self.ledger.last_index() < index && (index.0 as usize) < super::LONGEST_LEAP {
            self.ledger.push(Entry { term, payload: Payload::Noop }, term);
        }
    }

    /// If a node's log now ends before the snapshot on its disk, treats that snapshot as the start
    /// of its log. A node that has synced a leader's snapshot may truncate its log before it
    /// reports loading the snapshot, and has not lost those entries.
    pub(crate) fn fall_back_on_snapshot(&mut self, node: NodeId) {
        let index = self.stored[node].snapshot;
        if index > self.replicas[node].last_index()
            && let Some(&(entry, _)) = self.ledger.get(index)
        {
            self.rebase(node, index, entry.term);
        }
    }

    fn rebase(&mut self, node: NodeId, index: Index, term: Term) {
        let replica = &mut self.replicas[node];
        replica.rebase(term, index, self.ledger.roster_at(index));
        // Assume that the snapshot matches the committed log. The check `snapshot-sanity` verifies
        // that.
        replica.agreed = index.min(self.ledger.last_index());
        replica.extend_agreement(&self.ledger);
    }

    pub(crate) fn set_commit(&mut self, node: NodeId, commit: Index) {
        let replica = &mut self.replicas[node];
        let before = std::mem::replace(&mut replica.commit, commit);
        if replica.role == Role::Leader && commit > before {
            if replica.term_at(before) != Some(replica.term) {
                self.moments.note(Moment::FirstCommit, node);
            }
            self.moments.note(Moment::Committed, node);
            self.end_round_trip(node, commit);
        }
    }

    /// Adds to the committed log (the ledger) the entries that `node` is the first to commit.
    /// Returns whether there were any.
    pub(crate) fn extend_ledger(&mut self, node: NodeId) -> bool {
        let replica = &self.replicas[node];
        let before = self.ledger.last_index();
        self.roster_before_commit = self.ledger.roster();
        while self.ledger.last_index() < replica.commit
            && let Some(&entry) = replica.entry(self.ledger.last_index().next())
        {
            self.ledger.push(entry, replica.term);
            if Roster::set_by(entry.payload).is_some() {
                self.moments.note(Moment::ConfigCommitted, node);
            }
        }
        let grew = self.ledger.last_index() > before;
        if grew {
            self.nodes.iter().for_each(|node| self.replicas[node].extend_agreement(&self.ledger));
        }
        grew
    }
}
