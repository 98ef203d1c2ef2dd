//! The two drivers: of a subject in this program, and of one in a child process. A failure of a
//! node's code becomes a value.

mod as_child;
mod child;
pub mod interruption;
mod native;
mod panics;
mod process;
pub mod supervisor;
mod watchdog;

pub use as_child::answer_calls;
pub use child::ChildPool;
pub use native::Lend;
pub use native::{lend, run_native};
pub use process::Process;
