//! The drivers, which start and step the nodes of the Raft under test for the simulator.
//!
//! The Raft may be compiled into this program or run in a child process, and may report at any of
//! the contract's levels. The drivers give all of these one interface. They also turn a panic in a
//! node's code into an error value, which the checks can report.

mod as_child;
mod child;
mod compiled;
mod coroutines;
pub mod interruption;
mod native;
mod one_core;
mod opaque;
mod panics;
mod process;
mod storage;
pub mod supervisor;
mod watchdog;

pub use as_child::answer_calls;
pub use child::{ChildPool, Lane, Loan, Pace};
pub use compiled::Compiled;
pub use opaque::at_level;
pub use process::STANDARD_ERROR_ENDS;
pub use watchdog::{abandon_runs_after, time_is_up};
