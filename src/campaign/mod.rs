//! Many runs: the sweep, its records and statistics, shards, the gate and the studies.

pub(crate) mod bench;
pub(crate) mod csv_rows;
pub(crate) mod folder;
pub(crate) mod gate;
pub(crate) mod grade;
pub(crate) mod history;
pub(crate) mod hunt;
pub(crate) mod merge;
pub(crate) mod mutate;
mod results;
mod seed_rows;
mod seeds;
pub(crate) mod stats;
pub(crate) mod studies;
pub(crate) mod sweep;
pub(crate) mod witness;

pub(crate) use results::{Campaign, Cell, Tally};
pub(crate) use seeds::{Seeds, Shard};
