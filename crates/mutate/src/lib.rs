//! The `mutate` command, which makes small changes (mutants) to a Raft's source code, and reports
//! which of them the Raft's own tests and the simulator catch.
//!
//! The work is done in `campaign`, which needs the Cargo feature of that name. The flags are in
//! every build, so that a build without the feature can tell the user how to get it.

#[cfg(feature = "campaign")]
mod campaign;
mod reach;
/// The worker runs inside the user's mutated program, so it is built even without `campaign`.
mod worker;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use engine::run::Exit;
use engine::sweep::flags::Setting;
use engine::sweep::{Seeds, Shard};

#[cfg(feature = "campaign")]
pub use self::campaign::run;
pub use self::worker::work;

#[derive(Args)]
pub struct MutateFlags {
    /// The folder of a Rust crate or a Go module. The simulator judges too if it builds a subject
    #[arg(long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
    /// The files to mutate, from that folder; they may be in a path dependency or a replaced module
    #[arg(long, value_name = "GLOB", num_args = 1.., required_unless_present = "bugs")]
    files: Vec<String>,
    /// Plant the named bugs of this TOML file, in any language, in place of mechanical mutants
    #[arg(long, value_name = "FILE")]
    bugs: Option<PathBuf>,
    /// Audit your own tests: run this shell command on each mutant, in the crate or module of the mutated files
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Stop after this long, such as 10m, and hunt until then unless --seeds is given. The same command goes on from there
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Leave these functions and their calls alone, as tests, logging and `observe` always are
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    skip_calls: Vec<String>,
    /// Calls that are true only for a planted bug; the code behind them is left alone
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "bug.is")]
    planted_calls: Vec<String>,
    /// The program to build, if the crate or module has several
    #[arg(long, value_name = "NAME", conflicts_with = "example")]
    bin: Option<String>,
    /// Build this example instead of a binary
    #[arg(long, value_name = "NAME")]
    example: Option<String>,
    /// The crate's features to build with
    #[arg(long, value_name = "LIST")]
    features: Vec<String>,
    /// Build with all of them
    #[arg(long)]
    all_features: bool,
    /// Build without its default ones
    #[arg(long)]
    no_default_features: bool,
    /// Keep the copy and its build in here [default: a crate's target folder, or else --out]
    #[arg(long, value_name = "DIR")]
    build_dir: Option<PathBuf>,

    /// The accepted survivors, each with its reason
    #[arg(long, value_name = "FILE")]
    survivors: Option<PathBuf>,
    /// Run only these mutants; `*` stands for any part of an id
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Run only the mutants that an earlier mutants.csv left alive
    #[arg(long, value_name = "FILE")]
    alive_in: Option<PathBuf>,
    /// Do not run the accepted survivors
    #[arg(long, requires = "survivors")]
    skip_accepted: bool,
    /// Run only every Nth mutant, starting with the Kth (from 0)
    #[arg(long, value_name = "K/N", default_value = "0/1")]
    shard: Shard,
    /// Only list the mutants
    #[arg(long)]
    list: bool,

    #[command(flatten)]
    setting: Setting,
    /// N for 1..=N, A..B or A..=B [default: 1000, or 100 with --test or --bugs]
    #[arg(long)]
    seeds: Option<Seeds>,
    /// A mutant that needs more memory hangs
    #[arg(long, value_name = "N", default_value = "400", value_parser = clap::value_parser!(u32).range(32..))]
    memory_mb: u32,
    /// So does one that takes longer for one run, in a loop outside the mutated files
    #[arg(long, value_name = "N", default_value = "30", value_parser = clap::value_parser!(u64).range(1..))]
    timeout_seconds: u64,
    /// Write the result files here
    #[arg(long, value_name = "DIR", required_unless_present = "list")]
    out: Option<PathBuf>,
}

/// The result of the `mutate` command, for the command line to print.
pub struct Answer {
    pub text: String,
    /// What `--json` prints, in place of the text.
    pub json: serde_json::Value,
    pub exit: Exit,
    /// Whether the result files were written. If they were not, `text` is still worth printing.
    pub saved: Result<()>,
}

#[cfg(not(feature = "campaign"))]
pub fn run(_: MutateFlags, _subject: Option<String>) -> Result<Answer> {
    anyhow::bail!("this build lacks `mutate`: build raft-mutants with `--features mutate`")
}
