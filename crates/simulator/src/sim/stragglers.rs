//! Faults that make individual messages arrive very late, or a second time. A message that such a
//! fault has delayed is called a straggler.

use contract::subject::{NodeId, Random, Time};

use super::event::Envelope;
use super::fault::{Lag, Straggle};
use super::in_force::InForce;
use super::network::lane;
use super::queue::Queue;
use super::{Event, Simulation, World};

/// The most messages that may be waiting for their fault to end. At this limit, further messages
/// are delivered as usual.
const MAX_STASHED: usize = 2000;

/// The messages that faults are keeping back.
pub(super) struct Stragglers<'a> {
    world: &'a World,
    /// The messages that a partition is holding, to be delivered when their link is restored.
    pub(super) held: Vec<Envelope>,
    random: Random,
    /// The messages that are kept until their fault ends, each with that fault's position in
    /// `Faults::all`.
    stashed: Vec<(usize, Event)>,
}

impl<'a> Stragglers<'a> {
    pub(super) fn new(seed: u64, world: &'a World) -> Self {
        let random = Random::stream(seed, "stragglers", 0);
        Self { world, random, stashed: Vec::new(), held: Vec::new() }
    }

    /// How long a fault delays the next message on an ordered connection, if any does. Faults that
    /// copy messages are ignored, because a connection never delivers a message twice.
    pub(super) fn lag_on_connection(
        &mut self,
        in_force: &InForce,
        from: NodeId,
        to: NodeId,
        now: Time,
    ) -> Option<u32> {
        let &(_, Straggle { lag, .. }) = in_force.straggles.iter().find(|(_, straggle)| {
            !straggle.copy
                && straggle.from.contains(from)
                && straggle.to.contains(to)
                && straggle.share.happens(&mut self.random)
        })?;
        Some(self.delay_up_to(
            match lag {
                Lag::UpToMs(longest_ms) => longest_ms,
                Lag::UntilEnd => 4 * self.world.raft.election_ms[1],
            },
            now,
        ))
    }

    /// Decides whether a fault sends a late copy of a client's request, and returns the copy's
    /// delay if so.
    pub(super) fn request_lag(&mut self, in_force: &InForce, now: Time) -> Option<u32> {
        let (share, longest_ms) = in_force.late_requests?;
        share.happens(&mut self.random).then(|| self.delay_up_to(longest_ms, now))
    }

    /// Draws a delay of at most `longest_ms`. The delay is also limited to the time left until
    /// faults end, so that late messages do not disturb the part of the run that tests liveness.
    fn delay_up_to(&mut self, longest_ms: u32, now: Time) -> u32 {
        let left_ms = self.world.heal_time().since(now);
        self.random.between([1, longest_ms.min(left_ms).max(1)])
    }

    /// Schedules the delivery of the kept messages whose fault has ended, and returns whether there
    /// were any.
    pub(super) fn release(&mut self, in_force: &InForce, queue: &mut Queue<Event>) -> bool {
        let has_ended = |(place, _): &mut (usize, Event)| {
            in_force.straggles.iter().all(|(active, _)| active != place)
        };
        let before = self.stashed.len();
        for (_, late) in self.stashed.extract_if(.., has_ended) {
            queue.push(self.random.between([1, self.world.network.latency_ms[1]]), 0, late);
        }
        self.stashed.len() < before
    }
}

impl Simulation<'_> {
    /// Gives the active faults on a link the chance to delay an arriving message, or to make a late
    /// copy of it. Returns `true` if the message itself was delayed, and must not be delivered now.
    #[cold]
    pub(super) fn delay_or_copy(&mut self, envelope: Envelope) -> bool {
        let Envelope { from, to, message, .. } = envelope;
        let Stragglers { random, stashed, .. } = &mut self.stragglers;
        let is_hit = |(_, straggle): &&(usize, Straggle)| {
            straggle.from.contains(from)
                && straggle.to.contains(to)
                && straggle.share.happens(random)
        };
        let Some(&(place, Straggle { copy, lag, .. })) =
            self.in_force.straggles.iter().find(is_hit)
        else {
            return false;
        };
        if stashed.len() >= MAX_STASHED {
            return false;
        }
        self.referee.cluster.copies += u64::from(copy && envelope.is_copy);
        let message = if copy { self.driver.messages().copy(message) } else { message };
        let late =
            Event::Straggler(Envelope { message, is_copy: copy || envelope.is_copy, ..envelope });
        match lag {
            Lag::UntilEnd => stashed.push((place, late)),
            Lag::UpToMs(longest_ms) => {
                let delay = self.stragglers.delay_up_to(longest_ms, self.queue.now());
                self.queue.push(delay, lane(from, to), late);
            }
        }
        !copy
    }
}
