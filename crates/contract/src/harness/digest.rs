//! A running hash of everything that the nodes do in a run. Comparing it is a cheap way to tell
//! whether two runs behaved identically.

use super::Reply;
use crate::subject::{Held, NodeId, Observation, Promise, Time};

#[derive(Default)]
pub struct Digest(pub u64);

/// Packs a tag and two numbers into one word. Large numbers overlap, which only weakens the hash
/// slightly.
#[inline]
fn pack(tag: u64, a: u32, b: u32) -> u64 {
    (tag << 58) ^ (u64::from(a) << 28) ^ u64::from(b)
}

#[inline]
fn number(node: Option<NodeId>) -> u32 {
    node.map_or(0, |node| u32::from(node.0) + 1)
}

impl Digest {
    /// Mixes `word` into the hash. The step is one-to-one in both the word and the previous hash,
    /// so two runs that differ in a single word always get different hashes.
    #[inline]
    fn add(&mut self, word: u64) {
        self.0 = (self.0.rotate_left(26) ^ word).wrapping_mul(0x6659_fd93);
    }

    #[inline]
    pub fn step(&mut self, now: Time, node: NodeId) {
        self.add(pack(1, now.0, node.0.into()));
    }

    #[inline]
    pub(super) fn send(&mut self, to: NodeId, promise: Promise) {
        let word = match promise {
            Promise::None => pack(2, 0, 0),
            Promise::Term(term) => pack(3, term.0, 0),
            Promise::Vote(term, candidate) => pack(4, term.0, candidate.0.into()),
            Promise::Ack(term, index) => pack(5, term.0, index.0),
        };
        self.add(word ^ u64::from(to.0) << 54);
    }

    #[inline]
    pub fn write(&mut self, held: Held) {
        self.add(match held {
            Held::Ballot(term, vote) => pack(6, term.0, number(vote)),
            Held::Entry(index, term) => pack(7, term.0, index.0),
            Held::Cut(from) => pack(8, 0, from.0),
            Held::Snapshot(index) => pack(9, 0, index.0),
        });
    }

    #[inline]
    pub(super) fn reply(&mut self, sequence: u32, reply: Reply) {
        self.add(match reply {
            Reply::Answer(answer) => pack(10, sequence, 0) ^ answer.bits(),
            Reply::Redirect(leader) => pack(11, sequence, number(leader)),
        });
    }

    pub(super) fn broken(&mut self) {
        self.add(pack(21, 0, 0));
    }

    #[inline]
    pub(super) fn observation(&mut self, observation: &Observation) {
        self.add(match *observation {
            Observation::State { role, term, vote } => {
                pack(12, term.0, number(vote) << 2 | role as u32)
            }
            Observation::Appended(index, entry) => pack(13, entry.term.0, index.0),
            Observation::Truncated(from) => pack(14, 0, from.0),
            Observation::Committed(index) => pack(15, 0, index.0),
            Observation::Applied { index, digest, executed, .. } => {
                pack(16, executed.is_some().into(), index.0) ^ digest
            }
            Observation::Compacted(index) => pack(17, 0, index.0),
            Observation::Restored { index, term, digest } => pack(18, term.0, index.0) ^ digest,
            Observation::Lease(until) => pack(19, 0, until.0),
            Observation::Digested { index, digest } => pack(20, 0, index.0) ^ digest,
            // Leave this out of the hash. The configuration follows from the entries that the node
            // applied, so a run is the same whether or not the node reports it.
            Observation::Configured(_) => return,
        });
    }
}
