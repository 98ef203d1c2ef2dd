//! The grammar of the command line: the global flags and the list of commands. The flags of each
//! command are declared in that command's own module.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use contract::subject;
use engine::files::ensure_apart;
use engine::sweep::flags::BugFlag;
use reports::folder::ensure_own_report;

use crate::{compare, gate, grade, history, hunt, lab, one_run, stress, studies, sweep};

/// Plants bugs in a Raft, simulates it under faults, and measures how often the checks notice.
///
/// With no command, it makes a sweep: it runs the Raft on many seeds, both with the bug that --bug
/// names and without it. A seed is the number from which all chance in one run is drawn. A world is
/// a simulated setup of nodes, network and clients. A repro is a file that repeats a failing run.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) bug: BugFlag,
    #[command(flatten)]
    pub(crate) sweep: sweep::SweepFlags,
    /// Test the Raft that this command starts, instead of the built-in one. It must speak the protocol in docs/protocol.md
    #[arg(long, global = true, value_name = "COMMAND")]
    pub(crate) subject: Option<String>,
    /// Use less than the Raft reports: only its answers (clients), also its log and votes (storage), or everything (full)
    #[arg(long, global = true, value_name = "LEVEL", ignore_case = true, value_parser = contract_level())]
    pub(crate) contract: Option<subject::Level>,
    /// The number of threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) jobs: Option<u16>,
    /// After a sweep or a hunt, also list what the runs assumed and what they did not test
    #[arg(long, short, global = true)]
    pub(crate) verbose: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Measure how often each bug of a suite is caught
    Matrix(sweep::MatrixFlags),
    /// Simulate one run, and show which checks fire
    Run(one_run::RunFlags),
    /// Reduce a failing seed, or a repro, to a small repro file
    Shrink(one_run::ShrinkFlags),
    /// Search for failures for a set time, and save a repro of each kind
    Hunt(hunt::HuntFlags),
    /// Test a solution of the Raft lab of MIT's 6.5840, and explain its first failure
    Lab(lab::LabFlags),
    /// Run saved failures (repro files) again
    Replay(one_run::ReplayFlags),
    /// Fail if bugs are caught less often than in an earlier sweep
    Gate(gate::GateFlags),
    /// Show two result folders side by side, and which rates rose or fell
    Compare(compare::CompareFlags),
    /// Join the results of a sweep that was run in parts
    Merge(sweep::MergeFlags),
    /// Make small changes to a Raft's code, and list those that no check catches
    Mutate(Box<mutate::MutateFlags>),
    #[command(hide = true)]
    MutateWorker { assignment: PathBuf },
    /// Run your own test harness on each bug, and explain each miss
    Grade(grade::GradeFlags),
    /// Offer this Raft to `--subject "PROGRAM as-subject"` of another program
    AsSubject {
        /// Report only answers (clients), also the log and votes (storage), or everything (full)
        #[arg(long, ignore_case = true, value_parser = contract_level())]
        level: Option<subject::Level>,
    },
    /// Check that a client history, from this program or Jepsen, is linearizable
    CheckHistory(history::HistoryFlags),
    /// Compare the speed, cost and safety of reads through the log, by ReadIndex and by lease
    Reads(studies::ReadsFlags),
    /// Measure how soon clients are served after faults, with and without pre-vote
    Recovery(studies::StudyFlags),
    /// Count the runs that reach each rare situation, such as a crash in an election
    Coverage(studies::StudyFlags),
    /// List the bugs, worlds, fault strategies and checks
    List,
    /// Describe a bug, a world, a strategy or a check
    Explain {
        /// A name that `list` prints
        name: String,
    },
    /// Print a script that completes these commands in your shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Check that the Raft is deterministic, by running each seed twice
    SelfCheck(one_run::SelfCheckFlags),
    /// Look for checks that fire wrongly, in worlds with extreme settings
    Stress(stress::StressFlags),
}

impl Arguments {
    /// Returns the folder to which this command will write a `matrix.csv`, or `None` if it writes
    /// no such file.
    ///
    /// Fails if the folder is also an input. Sweeps and `grade` both write a `matrix.csv`, so this
    /// also fails if one of them would overwrite the other's results.
    pub(crate) fn matrix_folder(&self) -> Result<Option<PathBuf>> {
        const GRADED: (&str, &str) = ("times.csv", "`grade`");
        const SWEPT: (&str, &str) = ("campaign.json", "a sweep");
        let (out, parts, (foreign_file, owner)) = match &self.command {
            None => (self.sweep.out.as_ref(), &[][..], GRADED),
            Some(Command::Matrix(flags)) => (flags.sweep.out.as_ref(), &[][..], GRADED),
            Some(Command::Merge(flags)) => (Some(&flags.out), &flags.parts[..], GRADED),
            Some(Command::Grade(flags)) if flags.rank.is_empty() => {
                (flags.out.as_ref(), &[][..], SWEPT)
            }
            _ => return Ok(None),
        };
        let Some(out) = out else { return Ok(None) };
        ensure_apart(parts, &[out])?;
        ensure!(
            !out.join(foreign_file).exists(),
            "that would overwrite the results of {owner} in {}: choose another --out",
            out.display()
        );
        if !matches!(self.command, Some(Command::Grade(_))) {
            ensure_own_report(out)?;
        }
        Ok(Some(out.clone()))
    }
}

/// Finds the value of `--out` on a command line that clap could not parse, so that the caller can
/// mark the old results in that folder as out of date.
pub(crate) fn unparsed_out() -> Option<PathBuf> {
    let mut words = std::env::args_os().take_while(|word| word != "--");
    let flag = words.find(|word| word.to_string_lossy().split('=').next() == Some("--out"))?;
    match flag.to_string_lossy().split_once('=') {
        Some((_, value)) => Some(Path::new(value).to_owned()),
        None => words.next().map(PathBuf::from),
    }
}

fn contract_level() -> impl TypedValueParser<Value = subject::Level> {
    use subject::Level::{Clients, Full, Storage};
    PossibleValuesParser::new(["clients", "storage", "full"]).try_map(|name| {
        let is_named = |level: &subject::Level| level.to_string().eq_ignore_ascii_case(&name);
        [Clients, Storage, Full].into_iter().find(is_named).ok_or("no such level")
    })
}
