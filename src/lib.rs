//! Mutation testing for Raft test harnesses, and a deterministic simulator for your own Raft.
//!
//! To test your own Raft, implement [`storage::Raft`] for a node that does no I/O of its own. Or
//! implement [`subject::Subject`], if you also want your state machine, client sessions and disk
//! format tested. [`main`] then gives your program the whole command line: sweeps over many seeds,
//! `run`, `shrink`, `replay`, timelines, reports, `matrix` and `gate`. [`assert_clean`] runs a
//! sweep inside a `#[test]`.
//!
//! To measure how many bugs a test harness of your own can find, have it test the Raft in [`node`],
//! in which known bugs can be switched on.
//!
#![doc = include_str!("../docs/your-raft.md")]
#![warn(missing_docs)]

mod bug;
mod canary;
pub mod node;
mod raft;

#[cfg(test)]
mod tests;

pub use contract::{kv, subject};
use engine::assertion;
use engine::run::Harness;
pub use engine::run::Testable;

/// The usual way to connect a Raft to the simulator. Your node reports what it writes, sends and
/// applies, and the simulator runs its disk and its state machine. Start at
/// [`Raft`](storage::Raft).
pub mod storage {
    pub use contract::storage::*;
    pub use engine::run::AtStorage;
}

/// Runs the raft-mutants command line, with `S` as the Raft under test. Return the result from your
/// own `main`.
#[cfg(feature = "tools")]
pub fn main<S: Testable>() -> std::process::ExitCode {
    tools::main(Harness::of::<S>(), &[])
}

/// Simulates the Raft `S` on many seeds, and panics if anything goes wrong. Call it from a
/// `#[test]`.
///
/// `flags` are those of the command line, such as `&["--world", "all", "--seeds", "200"]`. If the
/// test passes, it prints what the runs never exercised. It also prints, as advice, any failures of
/// optional guarantees that `S` does not declare.
///
/// # Panics
///
/// - If a run fails a check. The message has the seed, and the timeline of a minimised run.
/// - If two runs of the first seed differ, which means that `S` is not deterministic.
/// - If in most runs `S` reports too little or contradicts itself, which suggests a mistake in the
///   code that connects it to the simulator.
/// - If a check could not reach a verdict in over 1% of the runs, or if no run answered a client.
/// - If a flag is invalid.
#[track_caller]
pub fn assert_clean<S: Testable>(flags: &[&str]) {
    if let Err(error) = assertion::sweep_is_clean(&Harness::of::<S>(), flags) {
        panic!("{error:#}");
    }
}

/// Replays every saved failure (repro) in a folder and its subfolders, as
/// `replay FOLDER --expect clean` does. Use it to keep the failures that you have fixed as a
/// regression test.
///
/// # Panics
///
/// - If a replay fails a check. The message has its timeline. If a repro no longer runs as it was
///   recorded, similar runs are tried too, and their failures also count.
/// - If a check could not reach a verdict on a replay.
/// - If the folder has no repro, or has a `.json` file that is not a repro of `S`.
#[track_caller]
pub fn assert_replays_clean<S: Testable>(folder: impl AsRef<std::path::Path>) {
    if let Err(error) = assertion::corpus_is_clean(&Harness::of::<S>(), folder.as_ref()) {
        panic!("{error:#}");
    }
}

/// The entry point of the `raft-mutants` binary. It is [`main`] for this crate's own Raft, with the
/// extra command `serve`.
#[cfg(feature = "tools")]
#[doc(hidden)]
pub fn main_of_binary() -> std::process::ExitCode {
    let serve = tools::OwnCommand {
        grammar: serve::grammar(),
        run: |matches| serve::run(node::served::choose, matches),
    };
    tools::main(own_harness(), &[serve])
}

/// The harness around this crate's own Raft.
#[cfg(any(feature = "tools", test))]
#[doc(hidden)]
pub fn own_harness() -> Harness {
    let mut harness = Harness::of::<raft::Node>().and_raft::<raft::at_storage::Adapter>();
    harness.wording =
        engine::run::Wording { control: Some("The correct Raft"), suites: bug::manifest::SUITES };
    harness
}
