//! A state machine that runs behind the commit index, as on a thread of its own.
//!
//! It takes the committed entries a batch at a time. Until a batch is done, its entries are not in
//! the state: no read may count on them, and no snapshot may claim them.

use std::collections::VecDeque;

use super::{Io, Leader, Server};
use crate::subject::{Entry, Index, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Applier {
    /// The entries after `applied` that have been handed over.
    pub(super) batch: VecDeque<Entry>,
    done_at: Time,
}

impl Applier {
    pub(super) fn deadline(&self) -> Time {
        if self.batch.is_empty() { Time::NEVER } else { self.done_at }
    }

    /// A snapshot has replaced the state that the batch was for.
    pub(super) fn cancel(&mut self) {
        self.batch.clear();
    }
}

impl Server {
    /// Finishes the batch if its time has come, and hands over the next.
    pub(super) fn apply_slowly(&mut self, mut leader: Option<&mut Leader>, io: &mut Io) {
        if self.now < self.applier.done_at && !self.applier.batch.is_empty() {
            return;
        }
        while let Some(entry) = self.applier.batch.pop_front() {
            self.apply(entry, leader.as_deref_mut(), io);
        }
        let committed =
            (self.applied.0 + 1..=self.commit.0).map_while(|index| self.log.get(Index(index)));
        self.applier.batch.extend(committed);
        if !self.applier.batch.is_empty() {
            self.applier.done_at = self.now + self.random.between([1, self.options.apply_ms]);
        }
    }
}
