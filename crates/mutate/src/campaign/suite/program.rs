//! A test program: a command that runs some of the user's tests, and exits with 0 if they pass.
//!
//! Most of the cost of `cargo test` and `go test` is that of the tool itself, which checks and links
//! the test programs anew each time. So those two commands are run only once, with a *recorder* that
//! notes how each test program is started. Mutants are then given to those programs directly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{TestOutcome, TestResult};
use crate::campaign::language::Environment;
use crate::campaign::language::rust::switchboard::{
    FUEL_VARIABLE, MUTANT_VARIABLE, REACH_VARIABLE,
};
use crate::campaign::mutant::{Mutator, Site};
use crate::campaign::shell::{self, quoted};
use crate::campaign::tree::write_program;

/// The most memory for a recorded program, so that a mutant that allocates without end cannot take
/// the machine down before its time is up.
const MEMORY_MB: u32 = 4096;

#[derive(Clone)]
pub(super) struct TestProgram {
    folder: PathBuf,
    executable: PathBuf,
    pub(super) arguments: Vec<String>,
    environment: Environment,
    is_recorded: bool,
}

/// One run of a test program.
pub(super) struct Attempt {
    outcome: TestOutcome,
    printed: String,
    pub(super) time: Duration,
    pub(super) cpu: Duration,
}

impl Attempt {
    pub(super) fn has_passed(&self) -> bool {
        self.outcome == TestOutcome::Passed
    }

    /// Returns the outcome, with the first line that reports a failed test, but not the time it took.
    pub(super) fn result(&self, site: Site<'_>) -> TestResult {
        let complaint =
            self.printed.lines().find(|line| line.contains("FAIL") || line.starts_with("panic:"));
        // A named bug may have a syntax error, which only the tests' own words would show.
        let last_line =
            self.printed.lines().last().filter(|_| site.mutant.operator == Mutator::Named);
        let line =
            complaint.or(last_line).unwrap_or_default().split(" (").next().unwrap_or_default();
        TestResult {
            outcome: self.outcome,
            detail: line.trim_matches([' ', '-']).chars().take(200).collect(),
        }
    }

    pub(super) fn last_lines(&self) -> String {
        let lines: Vec<_> = self.printed.lines().collect();
        lines[lines.len().saturating_sub(40)..].join("\n")
    }
}

/// Runs tests until they pass, at most `tries` times. Returns their last run, and whether any failed.
pub(super) fn until_passed(
    tries: u64,
    mut run: impl FnMut() -> Result<Attempt>,
) -> Result<(Attempt, bool)> {
    let (mut attempt, mut runs) = (run()?, 1);
    while !attempt.has_passed() && runs < tries {
        (attempt, runs) = (run()?, runs + 1);
    }
    Ok((attempt, runs > 1))
}

impl TestProgram {
    /// The user's whole test command, as a shell runs it.
    pub(super) fn of_command(command: &str, folder: PathBuf, environment: Environment) -> Self {
        let arguments = vec!["-c".to_owned(), command.to_owned()];
        Self { folder, executable: "sh".into(), arguments, environment, is_recorded: false }
    }

    /// Returns all that the program prints with these `flags`, or `None` if it fails.
    pub(super) fn list(&self, flags: &[String]) -> Result<Option<String>> {
        let mut command = Command::new(&self.executable);
        command.args(&self.arguments).args(flags).current_dir(&self.folder);
        Ok(shell::output(command.envs(self.environment.iter().cloned()))?.success().ok())
    }

    /// Runs the program with more `flags` and `variables`, for at most `limit`.
    pub(super) fn run(
        &self,
        flags: &[String],
        variables: &[(&str, &str)],
        limit: Duration,
    ) -> Result<Attempt> {
        let mut command = if self.is_recorded {
            shell::with_memory(MEMORY_MB)
        } else {
            Command::new(&self.executable)
        };
        command
            .args(self.is_recorded.then_some(&self.executable))
            .args(&self.arguments)
            .args(flags);
        command.current_dir(&self.folder).envs(self.environment.iter().cloned());
        for variable in [MUTANT_VARIABLE, FUEL_VARIABLE, REACH_VARIABLE] {
            command.env_remove(variable);
        }
        // Printing a backtrace costs more than most tests do.
        command.env("RUST_BACKTRACE", "0").envs(variables.iter().copied());
        let start = Instant::now();
        let ended = shell::run(command, limit)?;
        let outcome = match ended.status {
            Some(status) if status.success() => TestOutcome::Passed,
            Some(_) => TestOutcome::Failed,
            None => TestOutcome::Timeout,
        };
        Ok(Attempt { outcome, printed: ended.printed, time: start.elapsed(), cpu: ended.cpu })
    }
}

/// A script that starts a test program, and first keeps it with its folder, arguments and environment.
pub(super) struct Recorder {
    /// The script is in a temporary folder, because the tools split its path at spaces.
    script_folder: tempfile::TempDir,
    recordings: PathBuf,
}

impl Recorder {
    /// Makes a recorder that keeps what it records in `recordings`, which is emptied.
    pub(super) fn new(recordings: PathBuf) -> Result<Self> {
        _ = fs::remove_dir_all(&recordings);
        fs::create_dir_all(&recordings)?;
        let script = format!(
            r#"#!/bin/sh
kept=$(mktemp -d {}/XXXXXX) || exit
{{ ln "$1" "$kept/program" || cp "$1" "$kept/program"; }} 2>/dev/null || exit
printf '%s\0' "$PWD" "$@" >"$kept/command" && env -0 >"$kept/environment" && exec "$@"
"#,
            quoted(&recordings)
        );
        let recorder = Self { script_folder: tempfile::tempdir()?, recordings };
        write_program(&recorder.script(), &mut script.as_bytes())?;
        Ok(recorder)
    }

    pub(super) fn script(&self) -> PathBuf {
        self.script_folder.path().join("recorder")
    }

    /// Returns the recorded programs. `environment` is the one that the tool has without the recorder.
    pub(super) fn programs(&self, environment: &Environment) -> Result<Vec<TestProgram>> {
        let kept =
            fs::read_dir(&self.recordings)?.map(|entry| recorded(&entry?.path(), environment));
        let mut programs = kept.collect::<Result<Vec<_>>>()?;
        programs.sort_by(|a, b| (&a.folder, &a.executable).cmp(&(&b.folder, &b.executable)));
        Ok(programs)
    }
}

fn recorded(kept: &Path, without_recorder: &Environment) -> Result<TestProgram> {
    let words = |name| -> Result<Vec<String>> {
        let bytes = fs::read(kept.join(name))?;
        Ok(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
    };
    let command = words("command")?;
    let ([folder, original], arguments) =
        command.split_first_chunk().context("a recording is cut short")?;
    // A test may look for other programs beside its own, so the original is used if it still exists.
    let original = Path::new(folder).join(original);
    let variables = words("environment")?;
    let variables = variables
        .iter()
        .filter_map(|it| it.split_once('='))
        .filter(|(name, _)| !name.ends_with("_RUNNER"));
    Ok(TestProgram {
        folder: folder.into(),
        executable: if original.exists() { original } else { kept.join("program") },
        arguments: arguments.to_vec(),
        environment: variables
            .map(|(name, value)| (name.into(), value.into()))
            .chain(without_recorder.clone())
            .collect(),
        is_recorded: true,
    })
}
