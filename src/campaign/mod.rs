//! Many runs: the sweep, its records and statistics, shards, the gate and the studies.

pub(crate) mod bench;
pub(crate) mod folder;
pub(crate) mod gate;
mod harness;
pub(crate) mod merge;
mod results;
mod seeds;
mod settings;
pub(crate) mod stats;
pub(crate) mod studies;
pub(crate) mod sweep;

pub(crate) use harness::{CONTROL, Harness};
pub(crate) use results::{Campaign, Cell, Tally};
pub(crate) use seeds::{Seeds, Shard};
pub(crate) use settings::{Choices, Settings, Trial};
