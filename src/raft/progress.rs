//! The state that only a leader has.

use std::collections::VecDeque;
use std::rc::Rc;

use super::message::Stamp;
use super::reads::Reads;
use crate::subject::{Entry, Index, MAX_NODES, NodeId, NodeSet, Time};

pub(super) struct Leadership {
    progress: [Option<Progress>; MAX_NODES],
    /// The serial number of the last message sent.
    pub(super) serial: u32,
    /// When a quorum was last known to follow it.
    pub(super) supported_at: Time,
    pub(super) reads: Reads,
    /// Buffers of batches sent, the older ones first, each reused once the network has let go of it.
    batches: VecDeque<Rc<Vec<Entry>>>,
}

/// What the leader knows about one follower.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    /// The next entry to send: a guess, corrected by rejections.
    pub(super) next: Index,
    /// The last entry known to match: a fact, which only grows.
    pub(super) matched: Index,
    /// The one batch or snapshot in flight.
    pub(super) in_flight: Option<Stamp>,
    /// The latest message that the follower has answered.
    pub(super) heard: Stamp,
}

impl Leadership {
    pub(super) fn new(now: Time) -> Self {
        Self {
            progress: [None; MAX_NODES],
            serial: 0,
            supported_at: now,
            reads: Reads::default(),
            batches: VecDeque::new(),
        }
    }

    /// Starts to replicate to any of `peers` that is new, guessing that it lacks `next` onwards.
    pub(super) fn track(&mut self, peers: NodeSet, next: Index) {
        let heard = Stamp { serial: 0, sent: Time(0) };
        for peer in peers.iter() {
            self.progress[peer.slot()].get_or_insert(Progress {
                next,
                matched: Index(0),
                in_flight: None,
                heard,
            });
        }
    }

    pub(super) fn peer(&mut self, peer: NodeId) -> Option<&mut Progress> {
        self.progress[peer.slot()].as_mut()
    }

    pub(super) fn stamp(&mut self, now: Time) -> Stamp {
        self.serial += 1;
        Stamp { serial: self.serial, sent: now }
    }

    /// The highest value that `quorum` of `members` have reached. The leader's own is `own`.
    #[inline]
    pub(super) fn reached_by<T: Copy + Ord + Default>(
        &self,
        quorum: usize,
        members: NodeSet,
        (leader, own): (NodeId, T),
        value: impl Fn(&Progress) -> T,
    ) -> T {
        let mut values = [T::default(); MAX_NODES];
        // An insertion sort, highest first.
        for (count, member) in members.iter().enumerate() {
            let peer = self.progress[member.slot()].as_ref();
            let new = if member == leader { own } else { peer.map(&value).unwrap_or_default() };
            let mut place = count;
            while place > 0 && values[place - 1] < new {
                values[place] = values[place - 1];
                place -= 1;
            }
            values[place] = new;
        }
        values[quorum.saturating_sub(1)]
    }

    /// Copies entries into a buffer that a message can carry.
    pub(super) fn batch(&mut self, entries: &[Entry]) -> Rc<Vec<Entry>> {
        let free = self.batches.iter().take(8).position(|batch| Rc::strong_count(batch) == 1);
        let mut batch = free
            .and_then(|place| self.batches.swap_remove_front(place))
            .unwrap_or_else(|| Rc::new(Vec::with_capacity(8)));
        entries.clone_into(Rc::make_mut(&mut batch));
        self.batches.push_back(Rc::clone(&batch));
        batch
    }
}
