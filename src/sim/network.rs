//! Links: their latency, loss and duplication.

use super::event::{Event, Letter};
use super::queue::Queue;
use super::world::NetworkModel;
use crate::subject::{NodeId, Parcels, Random};

/// Bits of one random word spent on each of loss and duplication; the rest choose the latency.
const CHANCE_BITS: u32 = 20;
const LATENCY_BITS: u32 = 64 - 2 * CHANCE_BITS;

/// One direction of a connection, with its own random stream.
pub(crate) struct Link {
    random: Random,
    least_ms: u32,
    spread_ms: u32,
    loss: u32,
    duplication: u32,
}

impl Link {
    pub(crate) fn new(random: Random, [least, most]: [u32; 2], model: &NetworkModel) -> Self {
        Self {
            random,
            least_ms: least,
            spread_ms: most - least + 1,
            loss: model.loss.in_bits(CHANCE_BITS),
            duplication: model.duplication.in_bits(CHANCE_BITS),
        }
    }

    /// The delay of a message, or `None` if it is lost; and the delay of its duplicate, if any.
    #[inline(always)]
    pub(crate) fn carry(&mut self) -> Option<(u32, Option<u32>)> {
        let word = self.random.word();
        let mask = (1 << CHANCE_BITS) - 1;
        if word as u32 & mask < self.loss {
            return None;
        }
        let duplicated = (word >> CHANCE_BITS) as u32 & mask < self.duplication;
        Some((self.latency(word), duplicated.then(|| self.delay())))
    }

    pub(crate) fn delay(&mut self) -> u32 {
        let word = self.random.word();
        self.latency(word)
    }

    fn latency(&self, word: u64) -> u32 {
        self.least_ms
            + (((word >> (64 - LATENCY_BITS)) * u64::from(self.spread_ms)) >> LATENCY_BITS) as u32
    }

    /// Stops losing messages, and takes `latency_ms` from now on.
    pub(crate) fn calm(&mut self, [least, most]: [u32; 2]) {
        (self.least_ms, self.spread_ms, self.loss) = (least, most - least + 1, 0);
    }
}

/// The links between nodes.
pub(crate) struct Network {
    nodes: usize,
    links: Vec<Link>,
}

/// Names a directed link, whatever the size of the cluster.
pub(crate) fn lane(from: NodeId, to: NodeId) -> u32 {
    u32::from(from.0) << 4 | u32::from(to.0)
}

impl Network {
    pub(crate) fn new(seed: u64, nodes: u8, model: &NetworkModel) -> Self {
        let pairs =
            (0..nodes).flat_map(|from| (0..nodes).map(move |to| lane(NodeId(from), NodeId(to))));
        let links = pairs.map(|lane| {
            let mut random = Random::stream(seed, "link", lane.into());
            let tenths = match random.between([0, 99]) {
                0..6 => [60, 140],
                6..20 => [20, 50],
                _ => [5, 15],
            };
            let tenths = random.between(if model.uneven_links { tenths } else { [10, 10] });
            Link::new(random, model.latency_ms.map(|ms| (ms * tenths / 10).max(1)), model)
        });
        Self { nodes: nodes.into(), links: links.collect() }
    }

    pub(crate) fn link(&mut self, from: NodeId, to: NodeId) -> &mut Link {
        &mut self.links[from.slot() * self.nodes + to.slot()]
    }

    /// As [`Link::carry`]. A message to a node that does not exist is lost.
    #[inline(always)]
    pub(crate) fn carry(&mut self, from: NodeId, to: NodeId) -> Option<(u32, Option<u32>)> {
        (to.slot() < self.nodes).then(|| self.link(from, to))?.carry()
    }

    #[inline(always)]
    pub(super) fn send<M: Clone>(
        &mut self,
        letter: Letter,
        parcels: &mut Parcels<M>,
        queue: &mut Queue<Event>,
    ) {
        let Letter { from, to, parcel, .. } = letter;
        let Some((delay, duplicate)) = self.carry(from, to) else { return parcels.discard(parcel) };
        if let Some(delay) = duplicate {
            queue.push(
                delay,
                lane(from, to),
                Event::Message(Letter { parcel: parcels.copy(parcel), ..letter }),
            );
        }
        queue.push(delay, lane(from, to), Event::Message(letter));
    }

    pub(crate) fn calm(&mut self, model: &NetworkModel) {
        self.links.iter_mut().for_each(|link| link.calm(model.latency_ms));
    }
}
