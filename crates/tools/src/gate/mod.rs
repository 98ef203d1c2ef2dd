//! The command `gate`, a regression test for the harness itself. It compares a new `matrix.csv`,
//! which says how often each planted bug was caught, with an earlier one, the baseline. It fails if
//! a bug is now caught significantly less often, if a check has stopped firing, or if the correct Raft
//! failed.

mod fitness;
mod judgement;
mod rerun;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::run::Exit;

use self::rerun::Rerun;
use crate::cli::Cli;
use crate::rates::matrix;

#[derive(Args)]
pub(crate) struct GateFlags {
    /// The matrix.csv of an earlier sweep. It need not have used the same seeds
    #[arg(long, value_name = "FILE")]
    baseline: PathBuf,
    /// The matrix.csv of the sweep to judge
    matrix: PathBuf,
    /// Print Markdown, for a CI job's summary
    #[arg(long)]
    markdown: bool,
}

impl Cli<'_> {
    pub(crate) fn gate(&self, flags: &GateFlags) -> Result<Exit> {
        let (baseline, matrix) =
            (matrix::read(&flags.baseline)?, matrix::read_finished(&flags.matrix)?);
        let mut judgement = judgement::judge(&baseline, &matrix)?;
        let rerun = Rerun::new(&matrix, &flags.matrix);
        let exit = judgement.exit();
        if exit != Exit::Success {
            judgement.notes.extend(text::missing_files(&rerun));
        }
        let text = text::render(&judgement, flags.markdown, |variant, world| {
            self.command(&rerun.arguments(variant, world))
        });
        let mut json = serde_json::to_value(&judgement)?;
        json["passed"] = (exit == Exit::Success).into();
        self.answer(&text, &json, exit)
    }
}
