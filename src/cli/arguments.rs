//! The command line's grammar.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::campaign::{Seeds, Shard};
use crate::oracle::Level;
use crate::run::Choices;
use crate::subject::About;

/// The end of `--help`, in the subject's own names.
pub(super) fn examples(about: &About) -> String {
    let program = &about.name;
    let built = about.variants.iter().find(|variant| variant.built);
    let bug = built.map_or("none", |variant| &variant.name);
    format!(
        "\
Examples:
  {program} matrix --out results
  {program} --bug {bug} --world churn
  {program} run --bug {bug} --world hostile --seed 4 --timeline
  {program} shrink --bug {bug} --world hostile --seed 4 --out repro.json
  {program} gate --baseline baseline.csv results/matrix.csv

Exit codes: 0 success; 1 a violation, a regression or no such failure;
2 bad usage or input; 3 a bug survived, or a check was undecided."
    )
}

/// Plants bugs in a Raft, simulates it under faults, and measures how often the checks notice.
///
/// With no command, sweeps one variant beside the correct one.
#[derive(Parser)]
#[command(version)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Option<CliCommand>,
    #[command(flatten)]
    pub(super) bug: BugFlag,
    #[command(flatten)]
    pub(super) sweep: Sweep,
    /// Test this program, which speaks the protocol for subjects, and not the built-in Raft
    #[arg(long, global = true, value_name = "COMMAND")]
    pub(super) subject: Option<String>,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) jobs: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
}

#[derive(Subcommand)]
pub(super) enum CliCommand {
    /// Sweep the correct variant and a suite of bugs
    Matrix {
        /// core, field, extended or all
        #[arg(long, default_value = "core")]
        suite: String,
        #[command(flatten)]
        sweep: Sweep,
    },
    /// Simulate one seed, and show it in full
    Run {
        #[command(flatten)]
        one: OneRun,
        #[command(flatten)]
        views: Views,
    },
    /// Reduce a failing seed to a small repro file
    Shrink {
        #[command(flatten)]
        one: OneRun,
        /// Where to write the repro
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Keep the first failure of at least this level
        #[arg(long, default_value = "early", ignore_case = true)]
        level: Level,
    },
    /// Search for failures for a set time, and save a small repro of each distinct one
    Hunt(Box<super::hunt::HuntFlags>),
    /// Replay repro files, or a folder of them
    Replay(super::replay::ReplayFlags),
    /// Judge a matrix.csv against a baseline
    Gate {
        /// An earlier matrix.csv, of other seeds
        #[arg(long, value_name = "FILE")]
        baseline: PathBuf,
        matrix: PathBuf,
        /// Print Markdown, for a CI job's summary
        #[arg(long)]
        markdown: bool,
    },
    /// Join the result folders of shards, or of variants built apart
    Merge {
        #[arg(required = true, value_name = "DIR")]
        parts: Vec<PathBuf>,
        /// Where to write the whole
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Make every small mistake in a Raft's source, and list those that no check catches
    Mutate(Box<super::mutate::MutateFlags>),
    #[command(hide = true)]
    MutateWorker { assignment: PathBuf },
    /// Run another harness against the correct Raft and each bug, and time its catches
    Grade(super::grade::GradeFlags),
    /// Be one real node, which speaks Maelstrom's protocol on standard input and output
    Serve(super::serve::ServeFlags),
    /// Be the child process of another harness: `--subject "PROGRAM as-subject"`
    AsSubject,
    /// Check a client history for linearizability, in our JSON or in Jepsen's EDN or JSON
    CheckHistory {
        file: PathBuf,
        /// What every key starts as, such as 0 or '""'
        #[arg(long, value_name = "JSON", default_value = "null", allow_negative_numbers = true)]
        initial: String,
    },
    /// Study: the three read paths, on the same seeds
    Reads {
        /// The share of pauses that stop the clock, from 0 to 1
        #[arg(long, value_name = "P")]
        freeze: Option<f64>,
        #[command(flatten)]
        study: StudyFlags,
    },
    /// Study: the time from healing to the next answer, with and without pre-vote
    Recovery(StudyFlags),
    /// Study: how many runs reach each interesting situation
    Coverage(StudyFlags),
    /// List the bugs, worlds, strategies and checks
    List,
    /// Describe a bug, a world, a strategy or a check
    Explain { name: String },
    /// Run seeds twice, and name the first event at which two runs differ
    SelfCheck {
        #[command(flatten)]
        bug: BugFlag,
        #[command(flatten)]
        setting: Setting,
        /// N for 1..=N, A..B or A..=B
        #[arg(long, default_value = "20")]
        seeds: Seeds,
    },
    /// Write a small failing run of each bug to DIR/<bug>/witness.json
    Witnesses {
        /// core, field, extended or all
        #[arg(long, default_value = "core")]
        suite: String,
        /// The level to aim for; a bug that never reaches it gets its worst
        #[arg(long, default_value = "safety", ignore_case = true)]
        level: Level,
        /// N for 1..=N, A..B or A..=B
        #[arg(long, default_value = "1000")]
        seeds: Seeds,
        /// The folder that holds a folder for each bug
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Measure speed beside the bare event loop
    Bench {
        /// N for 1..=N, A..B or A..=B
        #[arg(long, default_value = "3000")]
        seeds: Seeds,
    },
}

#[derive(Args)]
pub(super) struct BugFlag {
    /// The variant, or `none` [default: the build's bug, if it has exactly one]
    #[arg(long = "bug", value_name = "NAME")]
    pub(super) name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Switch {
    On,
    Off,
}

#[derive(Args)]
pub(super) struct Setting {
    /// normal, hostile, slow, churn, all (those four), rolling, swarm, or a .toml file; several with commas
    #[arg(long, value_delimiter = ',')]
    world: Vec<String>,
    /// mixed, classic, another strategy, or a .toml file [default: mixed; classic in studies]
    #[arg(long)]
    nemesis: Option<String>,
    /// Vary legal settings from seed to seed [default: on, except under classic]
    #[arg(long, ignore_case = true)]
    knobs: Option<Switch>,
    /// all, strict, classic, or levels and checks with commas; -NAME leaves one out
    #[arg(long, default_value = "all", allow_hyphen_values = true)]
    oracles: String,
    /// Set and pin a key of the world, such as raft.noop=false
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Setting {
    /// The user's choices, with a command's own defaults filled in.
    pub(super) fn choices(self, worlds: &[&str], nemesis: &str) -> Choices {
        Choices {
            worlds: if self.world.is_empty() {
                worlds.iter().map(|&world| world.to_owned()).collect()
            } else {
                self.world
            },
            nemesis: self.nemesis.unwrap_or_else(|| nemesis.to_owned()),
            knobs: self.knobs.map(|knobs| knobs == Switch::On),
            oracles: self.oracles,
            set: self.set,
        }
    }
}

#[derive(Args)]
pub(super) struct Sweep {
    #[command(flatten)]
    pub(super) setting: Setting,
    /// N for 1..=N, A..B or A..=B
    #[arg(long, default_value = "2000")]
    pub(super) seeds: Seeds,
    /// Run only every Nth seed, starting with the Kth (from 0)
    #[arg(long, value_name = "K/N", default_value = "0/1")]
    pub(super) shard: Shard,
    /// Write the result files here
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct StudyFlags {
    #[command(flatten)]
    pub(super) setting: Setting,
    /// N for 1..=N, A..B or A..=B
    #[arg(long)]
    pub(super) seeds: Option<Seeds>,
    /// Write the table and its plot here
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct OneRun {
    /// The seed; the world is `normal` unless given
    #[arg(long, value_name = "N")]
    pub(super) seed: u64,
    #[command(flatten)]
    pub(super) bug: BugFlag,
    #[command(flatten)]
    pub(super) setting: Setting,
}

#[derive(Args)]
pub(super) struct Views {
    /// Print every event
    #[arg(long, conflicts_with = "json")]
    pub(super) trace: bool,
    /// Draw the run, and tell the story of its violation
    #[arg(long, conflicts_with = "json")]
    pub(super) timeline: bool,
    /// Write the run as one offline page
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,
    /// Write the client history, for `check-history`
    #[arg(long, value_name = "FILE")]
    pub(super) history: Option<PathBuf>,
}
