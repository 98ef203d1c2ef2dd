//! The state that only a leader has.

use std::rc::Rc;

use super::message::Stamp;
use super::reads::Reads;
use crate::subject::{Entry, Index, MAX_NODES, NodeId, NodeSet, PerNode, Time};

const MAX_BUFFERS: usize = 64;

pub(super) struct Leadership {
    progress: PerNode<Option<Progress>>,
    /// The serial number of the last message sent.
    pub(super) serial: u32,
    /// When a quorum was last known to follow it.
    pub(super) supported_at: Time,
    pub(super) reads: Reads,
    /// Buffers of batches sent, each reused once the network has let go of it.
    batches: Vec<Rc<Vec<Entry>>>,
    /// The index that the latest batch follows, and its place in `batches`.
    latest: (Index, usize),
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
            progress: PerNode::default(),
            serial: 0,
            supported_at: now,
            reads: Reads::default(),
            batches: Vec::with_capacity(MAX_BUFFERS),
            latest: (Index(0), 0),
        }
    }

    /// Starts to replicate to any of `peers` that is new, guessing that it lacks `next` onwards.
    pub(super) fn track(&mut self, peers: NodeSet, next: Index) {
        let heard = Stamp { serial: 0, sent: Time(0) };
        for peer in peers.iter() {
            self.progress[peer].get_or_insert(Progress {
                next,
                matched: Index(0),
                in_flight: None,
                heard,
            });
        }
    }

    pub(super) fn peer(&mut self, peer: NodeId) -> Option<&mut Progress> {
        self.progress[peer].as_mut()
    }

    pub(super) fn stamp(&mut self, now: Time) -> Stamp {
        self.serial += 1;
        Stamp { serial: self.serial, sent: now }
    }

    /// The highest value that `quorum` of `members` have reached, or `floor` if that is higher.
    /// The leader's own value is `own`.
    #[inline]
    pub(super) fn reached_by<T: Copy + Ord>(
        &self,
        quorum: usize,
        members: NodeSet,
        (leader, own): (NodeId, T),
        floor: T,
        value: impl Fn(&Progress) -> T,
    ) -> T {
        // An insertion sort of the values above the floor, highest first.
        let (mut values, mut count) = ([floor; MAX_NODES], 0);
        for member in members.iter() {
            let peer = self.progress[member].as_ref();
            let new = if member == leader { own } else { peer.map_or(floor, &value) };
            if new > floor {
                let mut place = count;
                while place > 0 && values[place - 1] < new {
                    values[place] = values[place - 1];
                    place -= 1;
                }
                (values[place], count) = (new, count + 1);
            }
        }
        values[quorum.saturating_sub(1)]
    }

    /// Copies the entries after `previous` into a buffer that a message can carry. A leader never
    /// rewrites its log, so followers that lack the same entries share one buffer.
    #[inline(always)]
    pub(super) fn batch(&mut self, previous: Index, entries: &[Entry]) -> Rc<Vec<Entry>> {
        if let Some(batch) = self.batches.get(self.latest.1)
            && (previous, entries.len()) == (self.latest.0, batch.len())
        {
            return Rc::clone(batch);
        }
        for (place, batch) in self.batches.iter_mut().enumerate() {
            if let Some(buffer) = Rc::get_mut(batch) {
                buffer.clear();
                buffer.extend_from_slice(entries);
                self.latest = (previous, place);
                return Rc::clone(batch);
            }
        }
        let mut buffer = Vec::with_capacity(entries.len().max(8));
        buffer.extend_from_slice(entries);
        let batch = Rc::new(buffer);
        if self.batches.len() < MAX_BUFFERS {
            self.latest = (previous, self.batches.len());
            self.batches.push(Rc::clone(&batch));
        }
        batch
    }
}
