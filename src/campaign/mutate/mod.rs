//! Mechanical mutants: every small mistake that a machine can make in a subject's source.
//!
//! 1. `tree` lists the user's crate and its path dependencies, and `sources` picks the files.
//! 2. `finder` walks each file for the mistakes of `operators`, past what `skips` leaves alone.
//! 3. `rewrite` puts each mistake behind a switch of the `switchboard`, and `compile` builds one
//!    program from a copy of the tree, without the mutants that rustc rejects.
//! 4. `judge` starts that program as a `child` for each mutant, in which `worker` makes the runs.
//! 5. `accepted` says which survivors have a reason.
//!
//! Only `worker` is part of the user's program, so only it is built without the feature `mutate`.

pub(crate) mod worker;

#[cfg(feature = "mutate")]
pub(crate) mod accepted;
#[cfg(feature = "mutate")]
mod cargo;
#[cfg(feature = "mutate")]
pub(crate) mod child;
#[cfg(feature = "mutate")]
pub(crate) mod compile;
#[cfg(feature = "mutate")]
mod finder;
#[cfg(feature = "mutate")]
pub(crate) mod judge;
#[cfg(feature = "mutate")]
mod manifest;
#[cfg(feature = "mutate")]
pub(crate) mod mutant;
#[cfg(feature = "mutate")]
mod operators;
#[cfg(feature = "mutate")]
mod rewrite;
#[cfg(feature = "mutate")]
pub(crate) mod selection;
#[cfg(feature = "mutate")]
pub(crate) mod skips;
#[cfg(feature = "mutate")]
pub(crate) mod sources;
#[cfg(feature = "mutate")]
#[expect(dead_code, reason = "its functions are called by the rewritten source")]
mod switchboard;
#[cfg(all(test, feature = "mutate"))]
mod tests;
#[cfg(feature = "mutate")]
pub(crate) mod tree;
#[cfg(feature = "mutate")]
pub(crate) mod verdict;
