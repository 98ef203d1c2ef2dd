//! The commands that judge a file: `gate` and `check-history`.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Cli, Exit};
use crate::campaign::gate::{self, Rerun};
use crate::campaign::history::{self, HistoryVerdict};
use crate::input::history::HistoryFile;
use crate::input::{self, matrix};
use crate::report;

impl Cli<'_> {
    pub(super) fn gate(&self, baseline: &Path, path: &Path, markdown: bool) -> Result<Exit> {
        let (baseline, matrix) = (matrix::read(baseline)?, matrix::read(path)?);
        let mut judgement = gate::judge(&baseline, &matrix)?;
        let rerun = Rerun::new(self.harness, &matrix, path);
        if !judgement.passed() {
            judgement.notes.extend(report::gate::missing_files(&rerun));
        }
        let text = report::gate::render(&judgement, markdown, |variant, world| {
            self.command(&rerun.arguments(variant, world))
        });
        let mut json = serde_json::to_value(&judgement)?;
        json["passed"] = judgement.passed().into();
        self.answer(&text, &json, if judgement.passed() { Exit::Success } else { Exit::Failure })
    }

    pub(super) fn check_history(&self, file: &Path, initial: &str) -> Result<Exit> {
        let initial: Value = serde_json::from_str(initial)
            .ok()
            .context("--initial takes JSON, such as 0, null, or '\"\"' for the empty string")?;
        let text = input::history::read(file)?;
        let history = HistoryFile::parse(&text, &initial)
            .with_context(|| format!("cannot judge {}", file.display()))?;
        let verdict = history::judge(&history);
        let exit = match verdict {
            HistoryVerdict::Linearizable => Exit::Success,
            HistoryVerdict::Refuted(_) => Exit::Failure,
            HistoryVerdict::NothingAnswered | HistoryVerdict::Unknown { .. } => Exit::Inconclusive,
        };
        let (text, json) = report::history_verdict::render(&history, &verdict);
        self.answer(&text, &json, exit)
    }
}
