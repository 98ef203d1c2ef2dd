//! The speed limit: the same queue and network draws as a run, with empty handlers.

use super::World;
use super::event::{Event, Letter};
use super::network::{Network, lane};
use super::queue::Queue;
use crate::subject::{NodeId, Parcels, Promise, Time};

/// Messages in flight at any moment, about as many as in a `normal` run.
const IN_FLIGHT: u8 = 16;

/// Delivers `events` messages, each of which sends the next. Returns the time reached.
pub(crate) fn run(world: &World, seed: u64, events: u64) -> Time {
    let nodes = world.nodes as u8;
    let mut network = Network::new(seed, nodes, &world.network);
    let mut queue = Queue::new(seed as u32);
    let mut parcels = Parcels::new();
    for place in 0..IN_FLIGHT {
        let (from, to, parcel) = (NodeId(0), NodeId(place % nodes), parcels.put([seed; 5]));
        let letter =
            Letter { from, to, parcel, promise: Promise::None, sent: Time(0), timed: false };
        queue.push(1, place.into(), Event::Message(letter));
    }
    for _ in 0..events {
        let Some(Event::Message(letter)) = queue.pop_before(Time::NEVER) else { break };
        let (from, to) = (letter.to, letter.from);
        let message = std::hint::black_box(parcels.take(letter.parcel));
        let delay = network.carry(from, to).map_or(world.raft.heartbeat_ms, |(delay, _)| delay);
        let reply = Letter { from, to, parcel: parcels.put(message), sent: queue.now(), ..letter };
        queue.push(delay, lane(from, to), Event::Message(reply));
    }
    queue.now()
}
