//! Seeded randomness, in integers only, so that a run is the same on every platform.

use std::hash::{Hash, Hasher};

use rand_xoshiro::Xoroshiro128PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// A stream of random numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Random(Xoroshiro128PlusPlus);

impl Hash for Random {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // The generator hides its state, so its next word stands for it.
        self.clone().word().hash(hasher);
    }
}

/// Hashes two words into one.
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd6e8_feb8_6659_fd93);
    product as u64 ^ (product >> 64) as u64
}

impl Random {
    /// The stream that a seed gives to one purpose. Streams do not disturb each other.
    pub(crate) fn stream(seed: u64, purpose: &str, which: u64) -> Self {
        Self::seeded(Self::seed_of(seed, purpose, which))
    }

    pub(crate) fn seeded(seed: u64) -> Self {
        Self(Xoroshiro128PlusPlus::seed_from_u64(seed))
    }

    pub(crate) fn seed_of(seed: u64, purpose: &str, which: u64) -> u64 {
        let purpose = purpose
            .bytes()
            .fold(which, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
        mix(mix(seed, 0), purpose)
    }

    pub(crate) fn word(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&mut self, [low, high]: [u32; 2]) -> u32 {
        low + (((self.word() >> 32) * (u64::from(high - low) + 1)) >> 32) as u32
    }

    /// True `percent` times in a hundred.
    pub(crate) fn percent(&mut self, percent: u32) -> bool {
        self.between([0, 99]) < percent
    }

    /// One of `items`, each as likely as the others.
    pub(crate) fn pick<I: IntoIterator<IntoIter: Clone>>(&mut self, items: I) -> Option<I::Item> {
        let mut items = items.into_iter();
        let last = items.clone().count().checked_sub(1)?;
        items.nth(self.between([0, last as u32]) as usize)
    }

    /// The position of one of `weights`, in proportion to its weight.
    pub(crate) fn weighted(&mut self, weights: impl Iterator<Item = u32> + Clone) -> usize {
        let ticket = self.between([1, weights.clone().sum::<u32>().max(1)]);
        let mut sum = 0;
        weights
            .take_while(|weight| {
                sum += weight;
                sum < ticket
            })
            .count()
    }
}
