//! The commands `recovery`, `reads` and `coverage`. Each runs one study, which is a measurement of
//! the Raft with no planted bug, and prints its table. The studies are in the crate `reports`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use engine::csv_file;
use engine::run::{Exit, remarks};
use engine::sweep::Seeds;
use engine::sweep::flags::Setting;

use crate::cli::Cli;
use reports::folder::{Folder, ensure_own_report};
use reports::results::{files, merge};
use reports::studies::{Sheet, Study, plots};

#[derive(Args)]
pub(crate) struct StudyFlags {
    #[command(flatten)]
    pub(crate) setting: Setting,
    /// The seeds to run: N for the seeds 1 to N, or a range A..B or A..=B
    #[arg(long)]
    pub(crate) seeds: Option<Seeds>,
    /// Write the table and its plot here
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ReadsFlags {
    /// The share of pauses that stop the clock, from 0 to 1
    #[arg(long, value_name = "P")]
    pub(crate) freeze: Option<f64>,
    #[command(flatten)]
    pub(crate) study: StudyFlags,
}

impl Cli<'_> {
    pub(crate) fn study(
        &self,
        study: Study,
        arguments: StudyFlags,
        freeze: Option<f64>,
    ) -> Result<Exit> {
        let (worlds, last) = study.defaults();
        let mut choices = arguments.setting.choices(worlds, "classic");
        choices.set.extend(freeze.map(|share| format!("faults.freeze_share={share:?}")));

        let folder = arguments.out.as_deref().map(Folder::open).transpose()?;
        // A study adds itself to the report of a sweep that is in the same folder.
        let mut swept = arguments.out.iter().filter(|out| out.join("campaign.json").exists());
        swept.try_for_each(|out| ensure_own_report(out))?;
        let (sheet, failures, tally) = study.run(
            self.harness,
            &choices,
            arguments.seeds.unwrap_or(Seeds { first: 1, last }),
        )?;

        let mut text = plots::table(&sheet).plain();
        let json = serde_json::to_value(&sheet)?;
        text += &remarks::skipped(self.harness);
        for failure in &failures {
            let what = if failure.expected {
                "To see a stale lease read".to_owned()
            } else {
                format!("{} FAILED", self.harness.control_name())
            };
            text += &format!("\n{what}:\n  {}\n", self.command(&failure.arguments));
        }
        if let Some(folder) = folder {
            let mut files = study_files(&sheet);
            if let Ok(campaign) = merge::read_campaign(folder.path()) {
                let beside = files::Beside::read(folder.path(), Some(sheet))?;
                files.push(files::page_file(self.harness, &campaign, &beside));
            }
            folder.commit(&files)?;
        }
        let exit = if failures.iter().any(|failure| !failure.expected) {
            Exit::Failure
        } else if let Some(reason) = tally.why_empty() {
            text += &format!("\nThe study proves nothing: {reason}.\n");
            Exit::Inconclusive
        } else {
            Exit::Success
        };
        self.answer(&text, &json, exit)
    }
}

/// Returns the name and contents of each file of a study: its settings, its table and its plot.
fn study_files(sheet: &Sheet) -> Vec<(String, String)> {
    let study = sheet.study();
    vec![
        (format!("{study}.json"), format!("{:#}\n", serde_json::json!(sheet.setting))),
        (format!("{study}.csv"), csv_file::file(&sheet.records())),
        (format!("{study}.svg"), plots::plot(sheet).into_string()),
    ]
}
