//! The part of `mutate` that runs inside the mutated program. It makes the runs that it is
//! assigned, and writes a line of JSON about each.
//!
//! An environment variable has already switched the mutant on, so this code knows nothing about
//! mutants, and makes the same runs as an ordinary sweep.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use driver::{ChildPool, Lane, Pace};
use engine::run::determinism::vet_sharing;
use engine::run::{Choices, Harness, Settings, Trial};
use engine::sweep::Tally;
use serde::{Deserialize, Serialize};
use simulator::oracle::Violation;

use crate::reach::Reach;

/// The stack size of the threads that make runs. It matches the usual size for a main thread.
const STACK_BYTES: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Assignment {
    /// The user's settings. If they name no world, every built-in world that suits the Raft is
    /// used.
    pub(super) choices: Choices,
    pub(super) first_seed: u64,
    /// The numbers of the runs to make. [`RunPlan::locate`] turns a number into a world and a seed.
    pub(super) runs: Vec<u32>,
    /// How many runs to make on each thread. Runs on the same thread share one limit on loop
    /// iterations (their fuel).
    pub(super) runs_per_thread: usize,
    /// The reach file, if the program records which mutants each run reaches. `runs_per_thread` is
    /// then 1.
    pub(super) reach_file: Option<PathBuf>,
    /// Whether to make no more runs once a check has fired.
    pub(super) stops_at_catch: bool,
    /// Whether runs may share a child process. If it is `None`, the worker finds that out.
    pub(super) shares: Option<bool>,
    /// The file to write: first a [`RunPlan`], then a [`RunSummary`] for each run.
    pub(super) output: PathBuf,
}

/// The user's settings as the mutated program resolved them, with the defaults for its Raft filled
/// in.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunPlan {
    pub(crate) subject: String,
    pub(crate) choices: Choices,
    pub(crate) world_names: Vec<String>,
    first_seed: u64,
    /// How many runs are under way at once, in one child process.
    pub(super) runs_at_once: u8,
}

impl RunPlan {
    /// Returns the world's index and the seed for a run's number. Runs are numbered from 0, by seed
    /// and then by world.
    pub(super) fn locate(&self, run: u32) -> (usize, u64) {
        let (run, worlds) = (run as usize, self.world_names.len());
        (run % worlds, self.first_seed + (run / worlds) as u64)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RunSummary {
    /// The first violation of each check that fired, earliest first.
    pub(super) catches: Vec<Catch>,
    pub(super) undecided: bool,
    /// An explanation, if the nodes' reports contradicted each other. That suggests a mistake in
    /// the adapter that connects the Raft to the harness.
    pub(super) suspicion: Option<String>,
    /// Whether no client got an answer within the world's `duration_ms`.
    pub(super) idle: bool,
    pub(super) digest: u64,
    pub(super) operations: u64,
    pub(super) messages: u64,
    pub(super) reach: Reach,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Catch {
    /// The name of the check, or an empty string if the run hung or killed its process.
    pub(super) check: String,
    pub(super) detail: String,
}

fn summarise(trial: &Trial<'_>, lane: Lane<'_>) -> RunSummary {
    let outcome = trial.run_in(lane, None);
    let tally = Tally::of(trial, &outcome, false);
    let catch = |first: &Violation| Catch {
        check: first.check.to_string(),
        detail: first.breach.to_string(),
    };
    RunSummary {
        catches: outcome.violations.iter().map(catch).collect(),
        undecided: outcome.is_undecided() || outcome.too_many_faults,
        suspicion: tally.suspicion,
        idle: tally.idle > 0,
        digest: outcome.digest,
        operations: tally.ops,
        messages: outcome.messages,
        reach: Reach::default(),
    }
}

/// Reads an [`Assignment`] from `file`, and makes its runs.
pub fn work(harness: &Harness, file: &Path) -> Result<()> {
    let Assignment {
        mut choices,
        first_seed,
        runs,
        runs_per_thread,
        reach_file,
        stops_at_catch,
        shares,
        output,
    } = serde_json::from_slice(&fs::read(file)?)
        .context("`mutate` and this program are of different versions of raft-mutants")?;
    if choices.worlds.is_empty() {
        choices.worlds = harness.widest_worlds().into_iter().map(str::to_owned).collect();
    }
    let settings = Settings::new(harness, choices)?;
    match shares {
        None => _ = vet_sharing(&settings, None, first_seed, Duration::MAX),
        Some(false) => harness.pool().into_iter().for_each(ChildPool::stop_sharing),
        Some(true) => {}
    }
    let plan = RunPlan {
        runs_at_once: harness.pool().map_or(1, ChildPool::runs_at_once),
        subject: harness.about.name.clone(),
        choices: settings.choices.clone(),
        world_names: settings.worlds.iter().map(|spec| spec.world.name.clone()).collect(),
        first_seed,
    };
    let mut output = File::create(output)?;
    write_line(&mut output, &plan)?;
    let simulate = |run: u32, lane: Lane<'_>| {
        let (world, seed) = plan.locate(run);
        summarise(&settings.trial(&settings.worlds[world], seed), lane)
    };
    // Writes a run's line, and returns whether to go on.
    let mut report = |summary: RunSummary| -> Result<bool> {
        write_line(&mut output, &summary)?;
        Ok(!stops_at_catch || summary.catches.is_empty())
    };
    // A child process is not on this program's threads, so its runs need not be split among them.
    let is_split = harness.pool().is_none() || reach_file.is_some();
    let pace = if stops_at_catch { Pace::Cautious } else { Pace::Eager };
    for batch in runs.chunks(if is_split { runs_per_thread } else { usize::MAX }) {
        let goes_on = match &reach_file {
            Some(file) => {
                let summary = on_own_thread(|| Ok(simulate(batch[0], Lane::ALONE)))?;
                report(RunSummary { reach: Reach::take(file)?, ..summary })?
            }
            None => on_own_thread(|| {
                let mut goes_on = Ok(true);
                harness.run_each(batch.iter().copied(), pace, simulate, |summary| {
                    goes_on = report(summary);
                    matches!(goes_on, Ok(true))
                });
                goes_on
            })?,
        };
        if !goes_on {
            break;
        }
    }
    Ok(())
}

/// Calls `simulate` on a new thread.
///
/// The switchboard counts fuel and reached mutants for each thread. It is a separate crate that
/// this one cannot call, so starting a new thread is the only way to reset those counts.
fn on_own_thread<T: Send>(simulate: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread =
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, simulate)?;
        thread.join().map_err(|_| anyhow!("a panic outside `boot` and `step`"))?
    })
}

/// Writes one line of JSON without buffering, so that if the process dies, the lines already
/// written show which run killed it.
fn write_line(output: &mut File, value: &impl Serialize) -> Result<()> {
    Ok(output.write_all((serde_json::to_string(value)? + "\n").as_bytes())?)
}
