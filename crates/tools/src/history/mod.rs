//! The command `check-history`, which checks a recorded client history for linearizability.
//!
//! `syntax` and `edn` split the file into events, `calls` pairs invocations with completions, and
//! `file` turns the pairs into operations on keys. `judge` then searches for a valid order, and
//! `text` formats the verdict.

mod calls;
#[cfg(feature = "edn")]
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

use self::file::{Effect, HistoryFile, NO_STRING};
use self::judge::HistoryVerdict;
use crate::cli::Cli;

#[derive(Args)]
pub(crate) struct HistoryFlags {
    /// The history, as JSON lines or in the EDN format of Jepsen
    file: PathBuf,
    /// The value that every key starts with, such as 0 or '""' [default: null, unless the verdict depends on it]
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    initial: Option<String>,
}

/// The common initial values of a key other than null: the empty string and 0. Each is given as
/// JSON, and as the text by which `HistoryFile` represents it.
fn usual_initial_values() -> [(&'static str, String); 2] {
    [("\"\"", String::new()), ("0", format!("{NO_STRING}0"))]
}

impl Cli<'_> {
    pub(crate) fn check_history(
        &self,
        HistoryFlags { file, initial }: &HistoryFlags,
    ) -> Result<Exit> {
        let text = file::read(file)?;
        let parse = |initial: &str| {
            let initial: Value = serde_json::from_str(initial)
                .ok()
                .context("--initial takes JSON, such as 0, null, or '\"\"' for the empty string")?;
            HistoryFile::parse(&text, &initial)
                .with_context(|| format!("cannot judge {}", file.display()))
        };
        let history = parse(initial.as_deref().unwrap_or("null"))?;
        let verdict = judge::judge(&history);
        if initial.is_none() && matches!(verdict, HistoryVerdict::Refuted { .. }) {
            let is_sought =
                |value: &str| history.operations.iter().any(|it| it.effect.sought() == Some(value));
            let mut refutation = None;
            for (json, _) in
                usual_initial_values().into_iter().filter(|(_, value)| is_sought(value))
            {
                let other = parse(json)?;
                let verdict = judge::judge(&other);
                if !matches!(verdict, HistoryVerdict::Refuted { .. }) {
                    let (text, json) = text::depends_on_initial(json);
                    return self.answer(&text, &json, Exit::Inconclusive);
                }
                refutation = Some(text::render(&other, &verdict));
            }
            // The history fails with every initial value that was tried. If no read finds a key
            // absent, the keys probably do not start as null, so show the conflict that was found
            // with the other initial value.
            let reads_null = history.operations.iter().any(|it| it.effect == Effect::Get(None));
            if let Some((text, json)) = refutation.filter(|_| !reads_null) {
                return self.answer(&text, &json, Exit::Failure);
            }
        }
        let exit = match verdict {
            HistoryVerdict::Linearizable => Exit::Success,
            HistoryVerdict::Refuted { .. } => Exit::Failure,
            HistoryVerdict::NothingAnswered | HistoryVerdict::Unknown { .. } => Exit::Inconclusive,
        };
        let (text, json) = text::render(&history, &verdict);
        self.answer(&text, &json, exit)
    }
}
