//! The part of `mutate` that runs inside the mutated program: it makes runs, and writes a line
//! for each. The environment has already chosen the mutant, so these are a sweep's plain runs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, anyhow};
use engine::run::{Choices, Harness, Settings};
use serde::{Deserialize, Serialize};
use simulator::sim::Outcome;

/// Stands for the name of a check, when a run shows a mistake of the adapter.
pub(super) const MISREPORT: &str = "misreport";
/// As much stack as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Assignment {
    pub(super) choices: Choices,
    pub(super) first_seed: u64,
    /// The runs to make, as [`RunPlan::locate`] numbers them.
    pub(super) runs: Vec<u32>,
    /// The runs of one thread share their fuel, and their record of the switches reached.
    pub(super) runs_per_thread: usize,
    /// Where to write a [`RunPlan`], and then a [`RunSummary`] for each run up to the first catch.
    pub(super) output: PathBuf,
}

/// What the subject makes of the user's choices.
#[derive(Serialize, Deserialize)]
pub(crate) struct RunPlan {
    pub(crate) subject: String,
    pub(crate) choices: Choices,
    pub(crate) world_names: Vec<String>,
    first_seed: u64,
}

impl RunPlan {
    /// The world and the seed of a run. Runs are numbered from 0, by seed and then by world.
    pub(super) fn locate(&self, run: u32) -> (usize, u64) {
        let (run, worlds) = (run as usize, self.world_names.len());
        (run % worlds, self.first_seed + (run / worlds) as u64)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunSummary {
    pub(super) catch: Option<Catch>,
    pub(super) undecided: bool,
    /// Nothing was committed.
    pub(super) idle: bool,
    pub(super) digest: u64,
    pub(super) operations: u64,
    pub(super) messages: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Catch {
    pub(super) check: String,
    pub(super) detail: String,
}

/// What counts as a catch: any violation, and a node whose reports cannot be true, since either
/// would stop a sweep. An undecided run is none.
fn catch(outcome: &Outcome) -> Option<Catch> {
    if let Some(misreport) = &outcome.misreport {
        return Some(Catch { check: MISREPORT.to_owned(), detail: misreport.to_string() });
    }
    let violation = outcome.violations.first()?;
    Some(Catch { check: violation.check.to_string(), detail: violation.breach.to_string() })
}

fn summarise(outcome: &Outcome) -> RunSummary {
    RunSummary {
        catch: catch(outcome),
        undecided: outcome.is_undecided() || outcome.too_many_faults,
        idle: outcome.entries == 0,
        digest: outcome.digest,
        operations: outcome.history.answers() as u64,
        messages: outcome.messages,
    }
}

/// Carries out the [`Assignment`] in a file.
pub(crate) fn work(harness: &Harness, file: &Path) -> Result<()> {
    let Assignment { choices, first_seed, runs, runs_per_thread, output } =
        serde_json::from_slice(&fs::read(file)?)
            .context("`mutate` and this program are of different versions of raft-mutants")?;
    let settings = Settings::new(harness, choices)?;
    let plan = RunPlan {
        subject: harness.about.name.clone(),
        choices: settings.choices.clone(),
        world_names: settings.worlds.iter().map(|spec| spec.world.name.clone()).collect(),
        first_seed,
    };
    let mut output = File::create(output)?;
    write_line(&mut output, &plan)?;
    let mut run_until_catch = |runs: &[u32]| -> Result<bool> {
        for &run in runs {
            let (world, seed) = plan.locate(run);
            let summary = summarise(&settings.trial(&settings.worlds[world], seed).run(None, None));
            write_line(&mut output, &summary)?;
            if summary.catch.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    };
    for batch in runs.chunks(runs_per_thread) {
        let is_caught = on_own_thread(batch[0], || run_until_catch(batch))?;
        if is_caught {
            break;
        }
    }
    Ok(())
}

/// The switchboard is another crate, which this one cannot call. It keeps its counts for each
/// thread, so a new thread, named for its first run, is how to start them afresh.
fn on_own_thread<T: Send>(run: u32, simulate: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name(run.to_string()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, simulate)?;
        thread.join().map_err(|_| anyhow!("a panic outside `boot` and `step`"))?
    })
}

/// Unbuffered, so that the lines of a process that dies show which run killed it.
fn write_line(output: &mut File, value: &impl Serialize) -> Result<()> {
    Ok(output.write_all((serde_json::to_string(value)? + "\n").as_bytes())?)
}
