//! The command `check-history`, which checks a recorded client history for linearizability.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use engine::run::Exit;
use history::Report;
use serde_json::Value;

use crate::cli::Cli;

#[derive(Args)]
pub(crate) struct HistoryFlags {
    /// The history, as JSON lines or in the EDN format of Jepsen
    file: PathBuf,
    /// The value that every key starts with, such as 0 or '""' [default: null, unless the verdict depends on it]
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    initial: Option<String>,
}

impl Cli<'_> {
    pub(crate) fn check_history(
        &self,
        HistoryFlags { file, initial }: &HistoryFlags,
    ) -> Result<Exit> {
        let text = history::read(file)?;
        let initial = initial.as_deref().map(serde_json::from_str::<Value>).transpose();
        let initial = initial
            .ok()
            .context("--initial takes JSON, such as 0, null, or '\"\"' for the empty string")?;
        let Report { text, json, exit } = history::check(&text, initial.as_ref())
            .with_context(|| format!("cannot judge {}", file.display()))?;
        self.answer(&text, &json, exit)
    }
}
