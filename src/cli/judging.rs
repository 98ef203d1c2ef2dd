//! The commands that judge a file: `gate` and `check-history`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{Cli, Exit, command};
use crate::campaign::gate;
use crate::campaign::history::{self, HistoryVerdict};
use crate::input::history::HistoryFile;
use crate::input::matrix::{self, MatrixRow};
use crate::report;

/// Operations of a refuted history to print; the last ones.
const SHOWN: usize = 20;

/// The arguments that sweep a variant as `row`'s matrix did.
fn sweep_arguments(row: &MatrixRow, variant: &str, world: Option<&str>) -> Vec<String> {
    let mut arguments =
        vec!["--bug", variant, "--world", world.unwrap_or("all"), "--seeds", &row.seed_range];
    if row.nemesis != "mixed" {
        arguments.extend(["--nemesis", &row.nemesis]);
    }
    for setting in row.settings.split_whitespace() {
        match setting.split_once('=') {
            Some(("oracles", "all")) => {}
            Some(("knobs", value)) if (value == "off") == (row.nemesis == "classic") => {}
            Some(("oracles", value)) => arguments.extend(["--oracles", value]),
            Some(("knobs", value)) => arguments.extend(["--knobs", value]),
            _ => arguments.extend(["--set", setting]),
        }
    }
    arguments.into_iter().map(str::to_owned).collect()
}

impl Cli<'_> {
    pub(super) fn gate(&self, baseline: &Path, matrix: &Path, markdown: bool) -> Result<Exit> {
        let (baseline, matrix) = (matrix::read(baseline)?, matrix::read(matrix)?);
        let judgement = gate::judge(&baseline, &matrix)?;
        let text = report::gate::render(&judgement, markdown, |variant, world| {
            command(&sweep_arguments(&matrix[0], variant, world))
        });
        let mut json = serde_json::to_value(&judgement)?;
        json["passed"] = judgement.passed().into();
        self.answer(&text, &json, if judgement.passed() { Exit::Success } else { Exit::Failure })
    }

    pub(super) fn check_history(&self, file: &Path) -> Result<Exit> {
        let history = HistoryFile::read(file)?;
        match history::judge(&history) {
            HistoryVerdict::Linearizable => {
                let text =
                    format!("linearizable; operations called: {}\n", history.operations.len());
                self.answer(&text, &json!({ "verdict": "linearizable" }), Exit::Success)
            }
            HistoryVerdict::Unknown { keys } => {
                let text = format!("unknown: the search ran out of budget on the keys {keys:?}\n");
                self.answer(
                    &text,
                    &json!({ "verdict": "unknown", "keys": keys }),
                    Exit::Inconclusive,
                )
            }
            HistoryVerdict::Refuted { key, conflict } => {
                let shown = &conflict[conflict.len().saturating_sub(SHOWN)..];
                let mut lines: Vec<_> =
                    shown.iter().flat_map(|op| [op.call].into_iter().chain(op.answer)).collect();
                lines.sort_unstable();
                let quoted: String = lines
                    .iter()
                    .map(|&line| {
                        format!("{line:>7}  {}\n", history.lines[line as usize - 1].trim())
                    })
                    .collect();
                let text = format!(
                    "not linearizable: no order explains {} operations on the key {key:?}, which end with these lines:\n{quoted}",
                    conflict.len()
                );
                self.answer(
                    &text,
                    &json!({ "verdict": "not-linearizable", "key": key, "lines": lines }),
                    Exit::Failure,
                )
            }
        }
    }
}
