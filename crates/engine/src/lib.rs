//! Runs a Raft in the simulator with the user's settings, and reports the results.
//!
//! `input` reads the settings. `run` makes one run, and shrinks a failure to a repro: a small file
//! that replays it. `record` explains a run. `sweep` runs a range of seeds, and `search` chooses
//! the runs of a hunt. `known` excuses the defects that the user already knows about.
//!
//! This crate is all that a `#[test]` needs (see `assertion`). The commands in `raft-mutants-tools`
//! are built on it. Throughout, the *subject* is the Raft under test, and a *variant* is that Raft
//! with a planted bug. The *control* is the subject with no planted bug.

pub mod assertion;
pub mod csv_file;
pub mod files;
pub mod input;
pub mod known;
pub mod meter;
pub mod record;
pub mod run;
pub mod search;
pub mod stats;
pub mod sweep;
pub mod table;

use std::io::Write;

/// Writes a line to standard error. Unlike `eprintln!`, this is not hidden by `cargo test`.
pub fn warn(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}

/// Returns a command line to paste into a shell. This quotes the `arguments`, but `program` must
/// already be quoted.
pub fn command(program: &str, arguments: &[String]) -> String {
    let quoted = arguments.iter().map(|argument| shlex::try_quote(argument).unwrap_or_default());
    [program.into()].into_iter().chain(quoted).collect::<Vec<_>>().join(" ")
}
