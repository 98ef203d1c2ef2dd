//! Everything about a single run: the Raft under test (`harness`), the settings of the run, and how
//! a failure is diagnosed (`cause`), made smaller (`shrink`), saved (`repro`) and replayed.

mod assumptions;
mod blame;
pub mod canary;
pub mod cause;
pub mod corpus;
pub mod determinism;
mod harness;
pub(crate) mod neighbours;
mod ran;
pub mod remarks;
pub mod replay;
mod repro;
mod scenario;
mod selection;
mod settings;
pub mod shrink;
mod support;
#[cfg(test)]
mod tests;

pub use blame::Blame;
pub use harness::{
    AtStorage, BUG_VARIABLE, CONTROL, Engine, Harness, SEARCH_TIME, SEED_VARIABLE, Testable,
    Wording, occasion,
};
pub use ran::{Exit, Ran};
pub(crate) use repro::Claim;
pub use repro::Repro;
pub use scenario::Scenario;
pub use settings::{Choices, Settings, Trial};
pub use support::LackedOption;
