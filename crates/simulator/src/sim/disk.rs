//! A node's simulated disk: a sequence of records, which the node writes and then syncs.
//!
//! A crash never harms a synced record. It may lose any of the unsynced records, or leave the last
//! of them half written (torn).

use std::collections::VecDeque;

use contract::harness::Handle;
use contract::subject::{Held, Random, Slot};

use super::fault::Unsynced;
use crate::cluster::Stored;

/// The disk of one node. Positions of records count from the first record ever written, and
/// positions of changes from the first change, so deleting old records does not shift them.
#[derive(Default)]
pub(super) struct Disk {
    slots: Vec<Slot<Handle>>,
    deleted: usize,
    synced: usize,
    /// What the unsynced records will do to the node's durable state (`Stored`) once they are
    /// synced.
    changes: VecDeque<Change>,
    changes_made: usize,
    /// The node has described the contents of at least one record that it wrote.
    has_listed: bool,
    /// The value of `synced` at the time when the latest record was written.
    synced_at_write: usize,
    /// A node can tell that the records before this position were synced: a later record was
    /// written after their sync had completed, and that later record is now synced too.
    vouched: usize,
    /// The syncs in progress, oldest first. Each holds the new values of `synced`, `changes_made`
    /// and `vouched` for when it completes.
    syncs: VecDeque<[usize; 3]>,
}

enum Change {
    Add(Held),
    /// The record at this position replaces all the records before it.
    Replace(u32),
}

impl Disk {
    pub(super) fn new(room: usize) -> Self {
        let (slots, changes) = (Vec::with_capacity(room), VecDeque::with_capacity(room));
        Self { slots, changes, ..Self::default() }
    }

    /// A disk on which these records are synced.
    pub(super) fn holding(slots: &[Slot<Handle>]) -> Self {
        let has_listed = !slots.is_empty();
        Self { slots: slots.to_vec(), synced: slots.len(), has_listed, ..Self::default() }
    }

    pub(super) fn slots(&self) -> &[Slot<Handle>] {
        &self.slots
    }

    fn written(&self) -> usize {
        self.deleted + self.slots.len()
    }

    #[inline(always)]
    pub(super) fn write(
        &mut self,
        record: Handle,
        replaces: bool,
        holds: &[Held],
        stored: &mut Stored,
    ) {
        if replaces {
            self.changes.push_back(Change::Replace(self.written() as u32));
        }
        self.has_listed |= !holds.is_empty();
        for &held in holds {
            if let Held::Ballot(term, _) = held {
                (stored.written_term, stored.describes_ballots) = (term, true);
            }
            self.changes.push_back(Change::Add(held));
        }
        self.slots.push(Slot::Whole(record));
        self.synced_at_write = self.synced;
    }

    pub(super) fn begin_sync(&mut self) {
        self.syncs.push_back([
            self.written(),
            self.changes_made + self.changes.len(),
            self.synced_at_write,
        ]);
    }

    /// Begins a sync of everything written so far, and puts it ahead of the syncs in progress, so
    /// that the next call of `finish_sync` completes it.
    pub(super) fn begin_sync_first(&mut self) {
        self.begin_sync();
        self.syncs.rotate_right(1);
    }

    pub(super) fn is_syncing(&self) -> bool {
        !self.syncs.is_empty()
    }

    /// Completes the oldest sync, and updates `stored` with what is now durable. If a newly synced
    /// record replaces earlier records, those are passed to `delete` and removed.
    #[inline(always)]
    pub(super) fn finish_sync(
        &mut self,
        stored: &mut Stored,
        mut delete: impl FnMut(&[Slot<Handle>]),
    ) {
        let Some([synced, changes_end, vouched]) = self.syncs.pop_front() else { return };
        if synced <= self.synced {
            return;
        }
        (self.synced, self.vouched) = (synced, vouched);
        for _ in std::mem::replace(&mut self.changes_made, changes_end)..changes_end {
            match self.changes.pop_front() {
                Some(Change::Add(held)) => stored.add(held),
                Some(Change::Replace(position)) => {
                    stored.clear();
                    delete(self.slots.drain(..position as usize - self.deleted).as_slice());
                    self.deleted = position as usize;
                }
                None => unreachable!("a sync covers only changes that were written"),
            }
        }
    }

    /// Whether the node has written records without ever describing their contents. Returns `None`
    /// if it has written no record.
    pub(super) fn is_blank(&self) -> Option<bool> {
        (self.written() > 0).then_some(!self.has_listed)
    }

    pub(super) fn has_unsynced(&self) -> bool {
        self.synced < self.written()
    }

    /// The records that a fault may corrupt: those that a later synced record proves were synced.
    /// Damage to any other record looks like a write torn by a crash, so a node could not be
    /// expected to detect it.
    pub(super) fn vouched_for(&mut self) -> &mut [Slot<Handle>] {
        &mut self.slots[..self.vouched.saturating_sub(self.deleted)]
    }

    /// Simulates a crash, in which `unsynced` decides what happens to the unsynced records. Returns
    /// whether there were any such records and the crash was of a kind that may harm them.
    pub(super) fn crash(&mut self, unsynced: Unsynced, random: &mut Random) -> bool {
        let (safe, written) = (self.synced - self.deleted, self.slots.len());
        let at_risk = &mut self.slots[safe..];
        match unsynced {
            Unsynced::Kept => {}
            Unsynced::Lost => at_risk.fill_with(|| Slot::Lost),
            Unsynced::Torn => at_risk.last_mut().into_iter().for_each(|last| *last = Slot::Torn),
            Unsynced::Scattered => {
                for slot in at_risk.iter_mut().filter(|_| random.percent(50)) {
                    *slot = Slot::Lost;
                }
            }
        }
        while self.slots.len() > safe && matches!(self.slots.last(), Some(Slot::Lost)) {
            self.slots.pop();
        }
        self.synced = self.written();
        self.syncs.clear();
        self.changes.clear();
        written > safe && unsynced != Unsynced::Kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use contract::subject::Slot::{Lost, Torn, Whole};
    use contract::subject::{Index, Term};

    const RECORDS: [Slot<Handle>; 3] = [Whole(Handle(1)), Whole(Handle(2)), Whole(Handle(3))];

    /// A disk on which record 1 is synced, while a sync of records 2 and 3 is in progress. Record 2
    /// replaces the records before it.
    fn syncing() -> (Disk, Stored) {
        let (mut disk, mut stored) = (Disk::new(0), Stored::default());
        for number in 1..=3 {
            disk.write(
                Handle(number),
                number == 2,
                &[Held::Entry(Index(number), Term(1))],
                &mut stored,
            );
            if number != 2 {
                disk.begin_sync();
            }
        }
        disk.finish_sync(&mut stored, |_| panic!("nothing is replaced yet"));
        assert_eq!(stored.last_index(), Index(1));
        (disk, stored)
    }

    fn after_crash(unsynced: Unsynced, seed: u64) -> Vec<Slot<Handle>> {
        let (mut disk, _) = syncing();
        disk.crash(unsynced, &mut Random::stream(seed, "test", 0));
        disk.slots
    }

    #[test]
    fn a_crash_harms_only_unsynced_records() {
        let [first, second, third] = RECORDS;
        assert_eq!(after_crash(Unsynced::Kept, 0), RECORDS);
        assert_eq!(after_crash(Unsynced::Lost, 0), [first]);
        assert_eq!(after_crash(Unsynced::Torn, 0), [first, second, Torn]);
        assert!((0..20).any(|seed| after_crash(Unsynced::Scattered, seed) == [first, Lost, third]));
    }

    #[test]
    fn a_record_is_vouched_for_only_by_a_synced_one_that_was_written_after_its_own_sync() {
        let (mut disk, mut stored) = (Disk::new(0), Stored::default());
        let mut vouched = Vec::new();
        for batch in [&[1, 2][..], &[3]] {
            batch.iter().for_each(|&number| disk.write(Handle(number), false, &[], &mut stored));
            disk.begin_sync();
            vouched.push(disk.vouched_for().len());
            disk.finish_sync(&mut stored, |_| {});
            vouched.push(disk.vouched_for().len());
        }
        assert_eq!(vouched, [0, 0, 0, 2]);
    }

    #[test]
    fn a_replacement_deletes_earlier_records_once_synced() {
        let ((mut disk, mut stored), mut deleted) = (syncing(), Vec::new());
        disk.finish_sync(&mut stored, |records| deleted.extend_from_slice(records));
        assert_eq!((&deleted[..], disk.slots()), RECORDS.split_at(1));
        assert!(!stored.holds(Index(1), Term(1)) && stored.holds(Index(3), Term(1)));
    }
}
