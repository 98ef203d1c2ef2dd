//! The command `check-history`.

mod calls;
mod edn;
mod file;
mod judge;
mod syntax;
#[cfg(test)]
mod tests;
mod text;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use engine::run::Exit;
use serde_json::Value;

use self::file::HistoryFile;
use self::judge::HistoryVerdict;
use crate::Cli;

#[derive(Args)]
pub(crate) struct HistoryFlags {
    file: PathBuf,
    /// What every key starts as, such as 0 or '""'
    #[arg(long, value_name = "JSON", default_value = "null", allow_negative_numbers = true)]
    initial: String,
}

impl Cli<'_> {
    pub(crate) fn check_history(
        &self,
        HistoryFlags { file, initial }: &HistoryFlags,
    ) -> Result<Exit> {
        let initial: Value = serde_json::from_str(initial)
            .ok()
            .context("--initial takes JSON, such as 0, null, or '\"\"' for the empty string")?;
        let text = file::read(file)?;
        let history = HistoryFile::parse(&text, &initial)
            .with_context(|| format!("cannot judge {}", file.display()))?;
        let verdict = judge::judge(&history);
        let exit = match verdict {
            HistoryVerdict::Linearizable => Exit::Success,
            HistoryVerdict::Refuted(_) => Exit::Failure,
            HistoryVerdict::NothingAnswered | HistoryVerdict::Unknown { .. } => Exit::Inconclusive,
        };
        let (text, json) = text::render(&history, &verdict);
        self.answer(&text, &json, exit)
    }
}
