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
/// With no command, sweeps one variant beside the correct one.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) bug: BugFlag,
    #[command(flatten)]
    pub(crate) sweep: sweep::SweepFlags,
    /// Test this program, which speaks the protocol for subjects, and not the built-in Raft
    #[arg(long, global = true, value_name = "COMMAND")]
    pub(crate) subject: Option<String>,
    /// Judge the subject by what a lower level of the contract would tell
    #[arg(long, global = true, value_name = "LEVEL", ignore_case = true, value_parser = contract_level())]
    pub(crate) contract: Option<subject::Level>,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) jobs: Option<u16>,
    /// Print every remark on a sweep or a hunt, and not just three lines
    #[arg(long, short, global = true)]
    pub(crate) verbose: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Sweep the correct variant and a suite of bugs
    Matrix(sweep::MatrixFlags),
    /// Simulate one seed, and show it in full
    Run(one_run::RunFlags),
    /// Reduce a failing seed, or a repro, to a small repro file
    Shrink(one_run::ShrinkFlags),
    /// Search for a set time, and save a repro of each defect
    Hunt(hunt::HuntFlags),
    /// Test a solution of the Raft lab of MIT's 6.5840, and explain its first failure
    Lab(lab::LabFlags),
    /// Replay repro files, or a folder of them
    Replay(one_run::ReplayFlags),
    /// Judge a matrix.csv against a baseline
    Gate(gate::GateFlags),
    /// Show two result folders side by side, and which rates rose or fell
    Compare(compare::CompareFlags),
    /// Join the results of shards, or of variants built apart
    Merge(sweep::MergeFlags),
    /// Make every small mistake in a Raft, and list those not caught
    Mutate(Box<mutate::MutateFlags>),
    #[command(hide = true)]
    MutateWorker { assignment: PathBuf },
    /// Run your harness on each bug, and say why any survives
    Grade(grade::GradeFlags),
    /// Be a child process, for `--subject "PROGRAM as-subject"`
    AsSubject {
        /// Tell only as much as this level of the contract does
        #[arg(long, ignore_case = true, value_parser = contract_level())]
        level: Option<subject::Level>,
    },
    /// Check a client history, ours or Jepsen's, for linearizability
    CheckHistory(history::HistoryFlags),
    /// Compare the three read paths, on the same seeds
    Reads(studies::ReadsFlags),
    /// Time the first answer after faults, with and without pre-vote
    Recovery(studies::StudyFlags),
    /// Count the runs that reach each interesting situation
    Coverage(studies::StudyFlags),
    /// List the bugs, worlds, strategies and checks
    List,
    /// Describe a bug, a world, a strategy or a check
    Explain { name: String },
    /// Print a script that completes these commands in your shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Run seeds twice, and show where two runs first differ
    SelfCheck(one_run::SelfCheckFlags),
    /// Look for false alarms, in worlds with extreme settings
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
