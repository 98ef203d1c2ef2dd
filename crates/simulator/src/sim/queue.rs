//! The event queue: a timing wheel of one-millisecond buckets.
//!
//! Events live in a slab and are chained into their bucket, so the steady state allocates
//! nothing. Events of one millisecond are ordered by a hash of the seed, the time and their lane,
//! so different seeds try different orders, and an unrelated event changes none of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use contract::subject::Time;

const BUCKETS: usize = 1024;
const NONE: u32 = u32::MAX;
/// How far into a bucket an event may sink, which bounds the cost of a crowded one.
const MAX_DEPTH: usize = 16;

pub(crate) struct Queue<E> {
    now: u32,
    salt: u32,
    heads: [u32; BUCKETS],
    /// A bit for each bucket that may hold an event, to skip the others by.
    filled: [u64; BUCKETS / 64],
    cells: Vec<Cell<E>>,
    free: u32,
    /// Events that were a whole turn of the wheel away. Each is linked when its turn begins.
    far: BinaryHeap<Reverse<(u32, u32)>>,
}

struct Cell<E> {
    event: E,
    rank: u32,
    next: u32,
}

impl<E: Copy> Queue<E> {
    pub(crate) fn new(salt: u32) -> Self {
        Self {
            now: 0,
            salt,
            heads: [NONE; BUCKETS],
            filled: [0; BUCKETS / 64],
            cells: Vec::with_capacity(128),
            free: NONE,
            far: BinaryHeap::new(),
        }
    }

    pub(crate) fn now(&self) -> Time {
        Time(self.now)
    }

    /// Schedules an event. `lane` names its link, node or client.
    #[inline(always)]
    pub(crate) fn push(&mut self, delay_ms: u32, lane: u32, event: E) {
        let at = self.now.saturating_add(delay_ms);
        let scrambled = (at ^ lane << 22 ^ self.salt).wrapping_mul(0x9e37_79b1);
        let rank = (scrambled ^ scrambled >> 15).wrapping_mul(0x85eb_ca6b);
        let place = match self.cells.get_mut(self.free as usize) {
            Some(cell) => {
                let next_free = std::mem::replace(cell, Cell { event, rank, next: NONE }).next;
                std::mem::replace(&mut self.free, next_free)
            }
            None => {
                self.cells.push(Cell { event, rank, next: NONE });
                self.cells.len() as u32 - 1
            }
        };
        let bucket = at as usize % BUCKETS;
        if delay_ms as usize >= BUCKETS {
            self.far.push(Reverse((at, place)));
        } else if self.heads[bucket] == NONE {
            self.heads[bucket] = place;
            self.filled[bucket / 64] |= 1 << (bucket % 64);
        } else {
            self.link(at, place);
        }
    }

    #[inline(never)]
    fn link(&mut self, at: u32, place: u32) {
        let bucket = at as usize % BUCKETS;
        self.filled[bucket / 64] |= 1 << (bucket % 64);
        let rank = self.cells[place as usize].rank;
        let (mut before, mut after) = (NONE, self.heads[bucket]);
        for _ in 0..MAX_DEPTH {
            match self.cells.get(after as usize) {
                Some(cell) if cell.rank <= rank => (before, after) = (after, cell.next),
                _ => break,
            }
        }
        self.cells[place as usize].next = after;
        *self
            .cells
            .get_mut(before as usize)
            .map_or(&mut self.heads[bucket], |cell| &mut cell.next) = place;
    }

    /// The next event due before `limit`. If there is none, time moves on to `limit`.
    #[inline(always)]
    pub(crate) fn pop_before(&mut self, limit: Time) -> Option<E> {
        while self.now < limit.0 {
            let head = &mut self.heads[self.now as usize % BUCKETS];
            if let Some(cell) = self.cells.get_mut(*head as usize) {
                // The cell leaves its bucket, and joins the free ones.
                (*head, cell.next, self.free) = (cell.next, self.free, *head);
                return Some(cell.event);
            }
            let (filled, bit) = (&mut self.filled[self.now as usize % BUCKETS / 64], self.now % 64);
            *filled &= !(1 << bit);
            let idle_ms = (*filled >> bit).trailing_zeros().min(64 - bit);
            self.now = limit.0.min(self.now + idle_ms);
            if (self.now as usize).is_multiple_of(BUCKETS) {
                self.begin_turn();
            }
        }
        None
    }

    fn begin_turn(&mut self) {
        while let Some(&Reverse((at, place))) = self.far.peek()
            && ((at - self.now) as usize) < BUCKETS
        {
            self.far.pop();
            self.link(at, place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use contract::subject::Random;

    #[test]
    fn every_event_comes_out_at_its_own_time() {
        let mut random = Random::stream(1, "test", 0);
        let mut queue = Queue::new(7);
        let mut left = 0;
        for round in 1..=500 {
            for lane in 0..5 {
                let delay = random.between([0, 3 * BUCKETS as u32]);
                queue.push(delay, lane, queue.now() + delay);
                left += 1;
            }
            while let Some(due) =
                queue.pop_before(Time(if round == 500 { 100_000 } else { round * 37 }))
            {
                assert_eq!(due, queue.now());
                left -= 1;
            }
        }
        assert_eq!(left, 0);
    }

    #[test]
    fn the_seed_decides_the_order_of_simultaneous_events() {
        let first = |salt| {
            let mut queue = Queue::new(salt);
            (0..3).for_each(|lane| queue.push(5, lane, lane));
            queue.pop_before(Time(10))
        };
        assert!((0..3).all(|lane| (0..30).any(|salt| first(salt) == Some(lane))));
    }
}
