//! What clients ask of the replicated store, and what they are told.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Random;
use crate::harness::mix;

/// A client, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub u8);

/// A key of the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub u8);

/// A stored value. Appending hashes two values into one, so that values stay four bytes long.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Value(pub u32);

impl Value {
    /// What a key holds before its first write.
    pub const ABSENT: Self = Self(0);

    /// This value with `suffix` appended. Appending to an absent value stores the suffix.
    #[must_use]
    #[inline]
    pub fn appended(self, suffix: Self) -> Self {
        if self == Self::ABSENT {
            return suffix;
        }
        // Set the top bit, so that the result cannot equal a value that a client writes.
        Self(mix(self.0.into(), suffix.0.into()) as u32 | 1 << 31)
    }
}

/// The four things that a client can do to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Operation {
    /// Read the key's value.
    Get,
    /// Store `value`.
    Put,
    /// Store `value` if the key holds `expected`.
    Cas,
    /// Append `value`.
    Append,
}

/// A client's request. A retry repeats it exactly, so `(client, sequence)` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Command {
    /// Rises with each new request of this client, from 1.
    pub sequence: u32,
    /// The value to write; unused by a get.
    pub value: Value,
    /// The value that a compare-and-swap must find; unused otherwise.
    pub expected: Value,
    /// Who asks.
    pub client: ClientId,
    /// The key that the operation reads or writes.
    pub key: Key,
    /// What to do.
    pub operation: Operation,
}

/// The result of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Answer {
    /// A get found this value.
    Read(Value),
    /// A put or an append replaced this value. Clients ignore the value. Reports use it to show
    /// what an append added to.
    Replaced(Value),
    /// Whether a compare-and-swap found what it expected.
    Swapped(bool),
}

impl Answer {
    #[doc(hidden)]
    pub fn bits(self) -> u64 {
        match self {
            Self::Read(value) => u64::from(value.0) << 2,
            Self::Replaced(value) => u64::from(value.0) << 2 | 1,
            Self::Swapped(swapped) => u64::from(swapped) << 2 | 2,
        }
    }
}

impl Command {
    /// The command's size in bytes, in a run whose option `max_bytes` is above 0. Most commands take
    /// under a quarter of that limit. One in ten is larger, and one in twenty is larger than the limit.
    pub fn size(&self, max_bytes: u32) -> u32 {
        const LEAST: u32 = 4;
        let seed = mix(u64::from(self.sequence) << 8 | u64::from(self.client.0), max_bytes.into());
        let mut random = Random::seeded(seed);
        let sizes = match random.between([0, 19]) {
            0 => [max_bytes, max_bytes.saturating_mul(4)],
            1 => [max_bytes / 4, max_bytes],
            _ => [0, max_bytes / 4],
        };
        random.between(sizes).max(LEAST)
    }

    /// Whether this is a put of [`Value::ABSENT`], which removes the key.
    pub fn is_delete(&self) -> bool {
        self.operation == Operation::Put && self.value == Value::ABSENT
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Get => "get",
            Self::Put => "put",
            Self::Cas => "cas",
            Self::Append => "append",
        })
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb: &dyn fmt::Display = if self.is_delete() { &"delete" } else { &self.operation };
        write!(f, "{verb} k{} (c{}#{})", self.key.0, self.client.0, self.sequence)
    }
}
