//! Runs the mutated program as a child process. A mutant may loop for ever or exhaust memory, so
//! the death of the child is treated as a result rather than as an error.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use driver::supervisor::{Child, Ended, Streams};
use engine::run::Choices;
use serde::Deserialize;

use crate::campaign::language::rust::switchboard::{
    FUEL_VARIABLE, MUTANT_VARIABLE, OUT_OF_FUEL, REACH_VARIABLE,
};
use crate::campaign::shell;
use crate::worker::{Assignment, Catch, RunPlan, RunSummary};

/// The hidden subcommand that makes the mutated program call `worker::work`.
const WORKER_COMMAND: &str = "mutate-worker";

/// The settings and limits under which a mutated program is started.
pub(crate) struct Launcher {
    pub(crate) choices: Choices,
    pub(crate) first_seed: u64,
    pub(crate) memory_mb: u32,
    /// The time limit for one run. It catches endless loops outside the mutated files. Loops inside
    /// those files count their iterations against a limit (the fuel), which stops them sooner.
    pub(crate) timeout: Duration,
    /// How many runs are under way at once, which is known once the program has been started.
    pub(crate) runs_at_once: Option<u8>,
}

/// What one child process is to do.
#[derive(Clone, Copy)]
pub(super) struct Job<'j> {
    pub(super) program: &'j Path,
    /// The variables that switch a mutant on and limit its fuel.
    pub(super) environment: &'j [(String, String)],
    pub(super) runs: &'j [u32],
    pub(super) runs_per_thread: usize,
    pub(super) reach_file: Option<&'j Path>,
    pub(super) stops_at_catch: bool,
}

pub(super) struct WorkerOutput {
    pub(super) plan: RunPlan,
    /// The results of the first runs of the job. If the process died, the last is the run in which it
    /// did.
    pub(super) summaries: Vec<RunSummary>,
    pub(super) is_out_of_fuel: bool,
}

impl Launcher {
    pub(super) fn run(&self, job: Job<'_>) -> Result<WorkerOutput> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let [input, output] = ["in", "out"].map(|name| scratch.path().join(name));
        let assignment = Assignment {
            choices: self.choices.clone(),
            first_seed: self.first_seed,
            runs: job.runs.to_vec(),
            runs_per_thread: job.runs_per_thread,
            reach_file: job.reach_file.map(Path::to_owned),
            stops_at_catch: job.stops_at_catch,
            shares: self.runs_at_once.map(|runs| runs > 1),
            output: output.clone(),
        };
        fs::write(&input, serde_json::to_vec(&assignment)?)?;
        File::create(&output)?;

        let mut command = shell::with_memory(self.memory_mb);
        command.arg(job.program).args([WORKER_COMMAND, "--jobs=1"]).arg(&input);
        for variable in [MUTANT_VARIABLE, FUEL_VARIABLE, REACH_VARIABLE, "RUST_BACKTRACE"] {
            command.env_remove(variable);
        }
        command
            .envs(job.environment.iter().cloned())
            .envs(job.reach_file.map(|file| (REACH_VARIABLE, file)));
        let mut child = Child::start(command, Streams::Closed).context("cannot run `sh`")?;
        let mut written = 0;
        let has_written = || {
            let length = fs::metadata(&output).map_or(0, |file| file.len());
            // Only a lack of progress lets `wait` notice that the time of `--for` is up.
            std::mem::replace(&mut written, length) < length && shell::ensure_time_left().is_ok()
        };
        let patience = self.timeout * self.runs_at_once.unwrap_or(1).into();
        let Ended { status, printed, .. } = child.wait(patience, has_written)?;
        let last_words = printed.trim();

        let mut lines = serde_json::Deserializer::from_reader(BufReader::new(File::open(output)?));
        let Ok(plan) = RunPlan::deserialize(&mut lines) else {
            shell::ensure_time_left()?;
            match last_words.strip_prefix("error: ") {
                Some(error) if !error.contains(WORKER_COMMAND) => bail!("{error}"),
                _ => bail!(
                    "the program made no runs: its `main` must call `raft_mutants::main`, \
                     of a version that has `mutate`\n{last_words}"
                ),
            }
        };
        let mut summaries: Vec<RunSummary> = lines.into_iter().map_while(Result::ok).collect();
        let has_stopped =
            job.stops_at_catch && summaries.last().is_some_and(|last| !last.catches.is_empty());
        if summaries.len() < job.runs.len() && !has_stopped && shell::ensure_time_left().is_ok() {
            let death =
                Catch { check: String::new(), detail: self.cause_of_death(status, last_words) };
            summaries.push(RunSummary { catches: vec![death], ..RunSummary::default() });
        }
        let is_out_of_fuel = status.and_then(|status| status.code()) == Some(OUT_OF_FUEL);
        Ok(WorkerOutput { plan, summaries, is_out_of_fuel })
    }

    fn cause_of_death(&self, status: Option<ExitStatus>, last_words: &str) -> String {
        let Some(status) = status else {
            return format!("one run took over {} s", self.timeout.as_secs());
        };
        if status.success() {
            "exited during a run".to_owned()
        } else if status.code() == Some(OUT_OF_FUEL) {
            "out of fuel".to_owned()
        } else if last_words.contains("memory allocation of") {
            format!("needs over {} MB of memory", self.memory_mb)
        } else if last_words.contains("overflowed its stack") {
            "overflowed its stack".to_owned()
        } else if let Some((_, panic)) = last_words.rsplit_once(" panicked at ") {
            let message = panic.lines().nth(1).unwrap_or_default();
            format!("panicked outside `boot` and `step`: {message}")
        } else if let Some(error) = last_words.lines().find_map(|line| line.strip_prefix("error: "))
        {
            error.to_owned()
        } else {
            format!("ended with {status}")
        }
    }
}
