//! Runs the `raft-mutants` program in a temporary folder, and collects its results.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

pub(crate) struct Program {
    pub(crate) binary: PathBuf,
    scratch: TempDir,
}

/// The exit code and standard output of a command that reached a verdict, whether pass or fail.
pub(crate) struct Finished {
    pub(crate) code: i32,
    pub(crate) output: String,
}

impl Program {
    pub(crate) fn new(binary: &Path) -> Result<Self> {
        let binary =
            binary.canonicalize().with_context(|| format!("cannot find {}", binary.display()))?;
        Ok(Self { binary, scratch: tempfile::tempdir()? })
    }

    /// Returns the full path of `name` in the temporary folder in which the commands run.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Runs the program with `arguments`, which are split at whitespace. The exit codes 0, 1 and 3
    /// are verdicts. Anything else, such as 2 for bad input, is an error.
    pub(crate) fn run(&self, arguments: &str) -> Result<Finished> {
        let mut command = Command::new(&self.binary);
        let ended =
            command.args(arguments.split_whitespace()).current_dir(&self.scratch).output()?;
        match ended.status.code() {
            Some(code @ (0 | 1 | 3)) => {
                Ok(Finished { code, output: String::from_utf8(ended.stdout)? })
            }
            _ => bail!("`{arguments}` failed:\n{}", String::from_utf8_lossy(&ended.stderr)),
        }
    }

    /// Runs the program with `arguments` and `--json`, and parses what it prints.
    pub(crate) fn result<T: DeserializeOwned>(&self, arguments: &str) -> Result<T> {
        let output = self.run(&format!("{arguments} --json"))?.output;
        serde_json::from_str(&output)
            .with_context(|| format!("cannot read the result of `{arguments}`"))
    }
}
