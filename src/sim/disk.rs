//! A node's disk. Synced records are safe; a crash may lose, reorder or tear the others.

use std::collections::VecDeque;

use super::fault::Unsynced;
use crate::subject::{Random, Slot};

pub(super) struct Disk<R> {
    slots: Vec<Slot<R>>,
    /// Positions below count from the first record ever written; this many have been deleted.
    deleted: usize,
    synced: usize,
    written: usize,
    /// Where each sync under way ends.
    syncs: VecDeque<usize>,
    /// Unsynced records that replace everything before them.
    replacements: VecDeque<usize>,
}

impl<R> Disk<R> {
    pub(super) fn new(room: usize) -> Self {
        Self {
            slots: Vec::with_capacity(room),
            deleted: 0,
            synced: 0,
            written: 0,
            syncs: VecDeque::new(),
            replacements: VecDeque::new(),
        }
    }

    pub(super) fn slots(&self) -> &[Slot<R>] {
        &self.slots
    }

    /// Takes the records of a step. Each counts as written once `write` is called for it.
    pub(super) fn receive(&mut self, records: &mut Vec<Slot<R>>) {
        self.slots.append(records);
    }

    pub(super) fn write(&mut self, replaces: bool) {
        if replaces {
            self.replacements.push_back(self.written);
        }
        self.written += 1;
    }

    pub(super) fn begin_sync(&mut self) {
        self.syncs.push_back(self.written);
    }

    pub(super) fn is_syncing(&self) -> bool {
        !self.syncs.is_empty()
    }

    /// Completes the oldest sync. Shows `durable` each record that it covers, and whether that
    /// one replaces all before it.
    #[inline(always)]
    pub(super) fn finish_sync(&mut self, mut durable: impl FnMut(&R, bool)) {
        let Some(end) = self.syncs.pop_front() else { return };
        debug_assert!(self.deleted <= self.synced && self.synced <= end && end <= self.written);
        for position in self.synced..end {
            let replaces = self.replacements.pop_front_if(|start| *start == position).is_some();
            if replaces {
                self.slots.drain(..position - self.deleted);
                self.deleted = position;
            }
            if let Slot::Whole(record) = &self.slots[position - self.deleted] {
                durable(record, replaces);
            }
        }
        self.synced = end;
    }

    pub(super) fn has_unsynced(&self) -> bool {
        self.synced < self.written
    }

    /// Decides the fate of the unsynced records. Returns whether any was harmed.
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
        self.written = self.deleted + self.slots.len();
        self.synced = self.written;
        self.syncs.clear();
        self.replacements.clear();
        written > safe && unsynced != Unsynced::Kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::Slot::{Lost, Torn, Whole};

    /// Record 1 is synced; 2 and 3, of which 2 replaces its predecessors, are still syncing.
    fn syncing() -> Disk<u8> {
        let mut disk = Disk::new(0);
        disk.receive(&mut vec![Whole(1), Whole(2), Whole(3)]);
        disk.write(false);
        disk.begin_sync();
        disk.write(true);
        disk.write(false);
        disk.begin_sync();
        disk.finish_sync(|&record, _| assert_eq!(record, 1));
        disk
    }

    fn after_crash(unsynced: Unsynced, seed: u64) -> Vec<Slot<u8>> {
        let mut disk = syncing();
        disk.crash(unsynced, &mut Random::stream(seed, "test", 0));
        disk.slots
    }

    #[test]
    fn a_crash_harms_only_unsynced_records() {
        assert_eq!(after_crash(Unsynced::Kept, 0), [Whole(1), Whole(2), Whole(3)]);
        assert_eq!(after_crash(Unsynced::Lost, 0), [Whole(1)]);
        assert_eq!(after_crash(Unsynced::Torn, 0), [Whole(1), Whole(2), Torn]);
        assert!(
            (0..20)
                .any(|seed| after_crash(Unsynced::Scattered, seed) == [Whole(1), Lost, Whole(3)])
        );
    }

    #[test]
    fn a_replacement_deletes_earlier_records_once_synced() {
        let mut disk = syncing();
        disk.finish_sync(|&record, replaces| assert_eq!(replaces, record == 2));
        assert_eq!(disk.slots(), [Whole(2), Whole(3)]);
    }
}
