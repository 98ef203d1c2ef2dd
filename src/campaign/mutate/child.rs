//! Runs the mutated program as a child process, whose death is a result like any other.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::switchboard::{FUEL_VARIABLE, MUTANT_VARIABLE, OUT_OF_FUEL, REACH_VARIABLE};
use super::worker::{Assignment, Lineup, RunSummary};
use crate::run::Choices;

/// The hidden command that calls `worker`.
const WORKER_COMMAND: &str = "mutate-worker";
/// The longest wait between looks at a child.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// How much of the end of a child's standard error is read.
const LAST_WORDS_BYTES: u64 = 2000;

/// How to start the program.
pub(crate) struct Launcher {
    pub(crate) program: PathBuf,
    pub(crate) choices: Choices,
    pub(crate) first_seed: u64,
    pub(crate) memory_mb: u32,
    /// For one run. It only matters for a loop outside the mutated files, which burns no fuel.
    pub(crate) timeout: Duration,
}

/// What a child has done.
pub(super) struct WorkerOutput {
    pub(super) lineup: Lineup,
    pub(super) summaries: Vec<RunSummary>,
    /// What killed it, in the run after the last summary.
    pub(super) death: Option<String>,
    pub(super) is_out_of_fuel: bool,
}

impl Launcher {
    /// Makes runs, up to the first catch. `environment` sets the switchboard.
    pub(super) fn run(
        &self,
        runs: &[u32],
        runs_per_thread: usize,
        environment: &[(&str, &OsStr)],
    ) -> Result<WorkerOutput> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let [input, output, errors] = ["in", "out", "errors"].map(|name| scratch.path().join(name));
        let assignment = Assignment {
            choices: self.choices.clone(),
            first_seed: self.first_seed,
            runs: runs.to_vec(),
            runs_per_thread,
            output: output.clone(),
        };
        fs::write(&input, serde_json::to_vec(&assignment)?)?;
        File::create(&output)?;

        // Setting a child's limits takes unsafe code, or a shell.
        let limits = format!("ulimit -c 0; ulimit -d {}", u64::from(self.memory_mb) * 1024);
        let mut command = Command::new("sh");
        command.arg("-c").arg(limits + r#"; exec "$@""#).arg("sh");
        command.arg(&self.program).args([WORKER_COMMAND, "--jobs=1"]).arg(&input);
        for variable in [MUTANT_VARIABLE, FUEL_VARIABLE, REACH_VARIABLE, "RUST_BACKTRACE"] {
            command.env_remove(variable);
        }
        command.envs(environment.iter().copied());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&errors)?);
        let status = self.wait(command.spawn().context("cannot run `sh`")?, &output)?;
        let last_words = last_words(&errors)?;

        let mut lines = serde_json::Deserializer::from_reader(BufReader::new(File::open(output)?));
        let Ok(lineup) = Lineup::deserialize(&mut lines) else {
            match last_words.strip_prefix("error: ") {
                Some(error) if !error.contains(WORKER_COMMAND) => bail!("{error}"),
                _ => bail!(
                    "the crate's program made no runs: its `main` must call `raft_mutants::main`, \
                     of a version that has `mutate`\n{last_words}"
                ),
            }
        };
        let summaries = lines.into_iter().map_while(Result::ok).collect();
        Ok(WorkerOutput {
            lineup,
            summaries,
            death: self.cause_of_death(status, &last_words),
            is_out_of_fuel: status.and_then(|status| status.code()) == Some(OUT_OF_FUEL),
        })
    }

    /// `None` if the child wrote nothing for too long, and was killed.
    fn wait(&self, mut child: Child, output: &Path) -> Result<Option<ExitStatus>> {
        let (mut written, mut since) = (0, Instant::now());
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            let length = fs::metadata(output)?.len();
            if length > written {
                (written, since) = (length, Instant::now());
            } else if since.elapsed() > self.timeout {
                child.kill()?;
                child.wait()?;
                return Ok(None);
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn cause_of_death(&self, status: Option<ExitStatus>, last_words: &str) -> Option<String> {
        let Some(status) = status else {
            return Some(format!("one run took over {} s", self.timeout.as_secs()));
        };
        let cause = if status.success() {
            return None;
        } else if status.code() == Some(OUT_OF_FUEL) {
            "out of fuel".to_owned()
        } else if last_words.contains("memory allocation of") {
            format!("needs over {} MB of memory", self.memory_mb)
        } else if last_words.contains("overflowed its stack") {
            "overflowed its stack".to_owned()
        } else if let Some((_, panic)) = last_words.rsplit_once(" panicked at ") {
            let message = panic.lines().nth(1).unwrap_or_default();
            format!("panicked outside `boot` and `step`: {message}")
        } else {
            format!("ended with {status}")
        };
        Some(cause)
    }
}

fn last_words(errors: &Path) -> Result<String> {
    let (mut file, mut bytes) = (File::open(errors)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LAST_WORDS_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}
