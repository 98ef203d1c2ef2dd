//! Three studies, which measure the Raft with no planted bug: how soon it recovers from faults, how
//! its ways of serving reads compare, and how often its runs reach each situation that the
//! simulator watches for, such as a frozen clock.
//!
//! A study repeats its measurements in each of several worlds. A world describes a simulated
//! cluster, its network and its workload.

pub mod plots;
mod sheet;
mod study;
mod sums;

pub use self::sheet::{Sheet, StudySetting};
pub use self::study::Study;
