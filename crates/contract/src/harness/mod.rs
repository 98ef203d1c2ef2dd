//! Types that only the harness uses. A Raft implementation needs none of them, and they may change
//! in any version.

mod act;
mod commands;
mod digest;
mod output;
mod slab;

pub use act::Act;
pub use commands::Commands;
pub(crate) use output::push;
pub use output::{Broken, Effect, Outbox, Output, Reply, Written};
pub use slab::{Handle, Slab};

use std::fmt;

use serde::{Deserialize, Serialize};

/// The largest number of nodes in a simulated cluster.
pub const MAX_NODES: usize = 15;

/// For leaving a key out of a stored file while it has the value that older files imply.
pub fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// Hashes two words into one.
#[inline]
pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd6e8_feb8_6659_fd93);
    product as u64 ^ (product >> 64) as u64
}

/// Hashes a text. It is never inlined, so that it stays optimised for callers that are not.
#[inline(never)]
pub fn mix_text(text: &str) -> u64 {
    text.bytes().fold(0, |sum, byte| mix(sum, byte.into()))
}

/// The value of an option that a Raft implementation has declared for itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "write true, false or a whole number from 0 to 4294967295")]
pub enum OptionValue {
    Switch(bool),
    Number(u32),
}

impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(on) => on.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}
