//! The JSON protocol between the harness and a Raft in a child process. `docs/protocol.md`
//! specifies it.
//!
//! The protocol has its own types, so that a change to the Rust interface cannot change it by
//! accident. Only a Raft's declarations about itself and `RaftOptions` are sent as they are.
//!
//! The type parameter `B` is the body of a message or a disk record, which only the Raft
//! understands.

mod calls;
mod greeting;
mod items;
mod storage;
mod turn;
mod values;

pub use calls::{BootCall, Question, RunNumber, WireInput, WireSlot};
pub(crate) use greeting::{Version, WireVariant};
pub use items::Item;
pub use storage::{WireAct, WireDisk};
pub use turn::{Readiness, Turn};
pub use values::Parcel;

pub const PROTOCOL: u32 = 1;

/// Implements `From` in both directions between two types, from one list of matching patterns.
macro_rules! correspond {
    ($ours:ty, $theirs:ty; $([$($one:tt)*] = [$($other:tt)*],)*) => {
        impl From<$ours> for $theirs {
            fn from(value: $ours) -> Self {
                match value { $($($one)* => $($other)*,)* }
            }
        }

        impl From<$theirs> for $ours {
            fn from(value: $theirs) -> Self {
                match value { $($($other)* => $($one)*,)* }
            }
        }
    };
}
use correspond;
