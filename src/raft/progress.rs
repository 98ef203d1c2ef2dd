//! The state that only a leader has.

use super::batches::Batches;
use super::message::Stamp;
use super::reads::Reads;
use crate::subject::{Index, MAX_NODES, NodeId, NodeSet, PerNode, Time};

pub(super) struct Leadership {
    progress: PerNode<Option<Progress>>,
    /// The serial number of the last message sent.
    pub(super) serial: u32,
    /// When a quorum was last known to follow it.
    pub(super) supported_at: Time,
    pub(super) reads: Reads,
    pub(super) batches: Batches,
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
            batches: Batches::new(),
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::Random;

    #[test]
    fn a_quorum_reaches_the_highest_value_that_enough_members_hold() {
        let mut random = Random::stream(1, "quorums", 0);
        let any_nodes = |random: &mut Random| -> NodeSet {
            (0..MAX_NODES as u8).map(NodeId).filter(|_| random.between([0, 3]) > 0).collect()
        };
        for _ in 0..2000 {
            let (members, tracked) = (any_nodes(&mut random), any_nodes(&mut random));
            let values = [(); MAX_NODES].map(|()| Index(random.between([0, 9])));
            let (leader, floor) = (NodeId(0), Index(random.between([0, 5])));
            let mut leadership = Leadership::new(Time(0));
            for peer in tracked.iter() {
                leadership.track([peer].into_iter().collect(), values[usize::from(peer.0)]);
            }

            let holders = |value| {
                let known = members.iter().filter(|&node| node == leader || tracked.contains(node));
                known.filter(|node| values[usize::from(node.0)] >= value).count()
            };
            let quorum = members.majority();
            let naive = (0..=9).map(Index).rfind(|&value| holders(value) >= quorum);
            assert_eq!(
                leadership
                    .reached_by(quorum, members, (leader, values[0]), floor, |peer| peer.next),
                naive.map_or(floor, |value| value.max(floor))
            );
        }
    }
}
