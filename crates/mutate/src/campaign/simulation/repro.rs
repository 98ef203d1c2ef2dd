//! Shrinks a mutant's failed run to a small repro, whose timeline is the outline of the missing test.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::{Simulator, Specimen, Trials};
use crate::campaign::language::rust::switchboard::MUTANT_VARIABLE;
use crate::campaign::shell;
use crate::campaign::verdict::FailedRun;

/// How long to shrink one run, as `shrink --for` takes it.
const SHRINK_FOR: &str = "4s";

/// How many of the failed runs to try, if shrinking gives no repro that depends on the mutant.
const TRIES: usize = 3;

impl Simulator {
    /// Writes to `file` a repro in which `check` fires with the mutant and not without it. Returns
    /// `None` if there is none, as for a run that kills its process.
    pub(crate) fn shrink(
        &self,
        specimen: &Specimen<'_>,
        trials: &Trials,
        check: &str,
        file: &Path,
    ) -> Result<Option<FailedRun>> {
        for (run, catch) in self.firings(check, trials).take(TRIES).filter(|_| !check.is_empty()) {
            let failure = self.failed_run(run, catch, Some(specimen));
            let mut shrink = self.command(&failure.program);
            // The arguments are those of `run`, which `shrink` shares. The last `--oracles` counts.
            shrink
                .arg("shrink")
                .args(failure.arguments[1..].iter().filter(|it| *it != "--timeline"));
            shrink.args(["--oracles", check, "--for", SHRINK_FOR, "--jobs=1", "--out"]).arg(file);
            shrink.envs(failure.environment.clone());
            let mut replay_unmutated = self.command(&self.program);
            replay_unmutated.arg("replay").arg(file).env_remove(MUTANT_VARIABLE);

            if self.exit_code(shrink)? == Some(0) && self.exit_code(replay_unmutated)? == Some(1) {
                let repro: Value = serde_json::from_slice(&std::fs::read(file)?)?;
                let detail =
                    repro["violation"]["message"].as_str().unwrap_or(&failure.detail).to_owned();
                let arguments =
                    vec!["replay".to_owned(), file.display().to_string(), "--timeline".to_owned()];
                return Ok(Some(FailedRun { detail, arguments, ..failure }));
            }
        }
        _ = std::fs::remove_file(file);
        Ok(None)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = shell::with_memory(self.launcher.memory_mb);
        command.arg(program);
        command
    }

    fn exit_code(&self, command: Command) -> Result<Option<i32>> {
        let limit = self.launcher.timeout + Duration::from_secs(10);
        Ok(shell::run(command, limit)?.status.and_then(|status| status.code()))
    }
}
