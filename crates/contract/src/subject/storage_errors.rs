//! The errors that a node's storage returns, for a Raft that declares
//! [`Feature::StorageErrors`](super::Feature::StorageErrors).

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// A kind of call on a node's storage that can fail.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, VariantArray, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StorageCall {
    /// A write of entries or of the hard state. If it fails, nothing is written.
    #[strum(to_string = "write")]
    Write,
    /// A sync. If it fails, the writes that waited for it are gone for good, even if a later sync
    /// succeeds. So hold writes back until their sync, and pass them on only if it does not fail.
    #[strum(to_string = "sync")]
    Sync,
    /// A read of entries.
    #[strum(to_string = "read of an entry")]
    Read,
    /// The saving of a snapshot, whether the node took it or received it.
    #[strum(to_string = "saving of a snapshot")]
    SaveSnapshot,
    /// The loading of a snapshot, in order to restore it or to send it.
    #[strum(to_string = "loading of a snapshot")]
    LoadSnapshot,
}

/// Which calls on a node's storage fail at present. A node gets this value in its
/// [`Setup`](super::Setup), and a new one in each [`Input::StorageErrors`](super::Input::StorageErrors).
/// Its storage asks [`StorageErrors::fails`] at the start of every call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Lists", into = "Lists")]
pub struct StorageErrors {
    always: u8,
    once: u8,
}

#[derive(Serialize, Deserialize)]
struct Lists {
    always: Vec<StorageCall>,
    once: Vec<StorageCall>,
}

impl StorageErrors {
    /// The text to give to each error. A Raft may stop on purpose after a storage error. So a panic or
    /// a refusal to start that quotes this text is no failure, and the node is started again later.
    pub const MESSAGE: &str = "simulated storage error";

    /// Whether the call that is beginning must fail.
    pub fn fails(&mut self, call: StorageCall) -> bool {
        let (bit, failing) = (1 << call as u8, self.always | self.once);
        self.once &= !bit;
        failing & bit != 0
    }

    /// Makes the next call of this kind fail if `once` is set, and otherwise every such call.
    #[doc(hidden)]
    pub fn add(&mut self, call: StorageCall, once: bool) {
        *(if once { &mut self.once } else { &mut self.always }) |= 1 << call as u8;
    }

    /// Whether no call fails.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl From<Lists> for StorageErrors {
    fn from(Lists { always, once }: Lists) -> Self {
        let bits =
            |calls: Vec<StorageCall>| calls.iter().fold(0, |bits, &call| bits | 1 << call as u8);
        Self { always: bits(always), once: bits(once) }
    }
}

impl From<StorageErrors> for Lists {
    fn from(StorageErrors { always, once }: StorageErrors) -> Self {
        let calls = |bits: u8| {
            StorageCall::VARIANTS
                .iter()
                .copied()
                .filter(|&call| bits >> call as u8 & 1 == 1)
                .collect()
        };
        Self { always: calls(always), once: calls(once) }
    }
}
