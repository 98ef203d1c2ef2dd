//! Everything that people read: terminal text, CSV, Markdown, SVG and HTML, derived from records.

pub(crate) mod catalogue;
pub(crate) mod csv_files;
pub(crate) mod gate;
mod grid;
mod history;
pub(crate) mod matrix;
mod matrix_page;
mod run_page;
pub(crate) mod studies;
mod svg;
pub(crate) mod table;
mod timeline;

use anyhow::Result;

use self::studies::Sheet;
use crate::campaign::Campaign;
use crate::campaign::folder::Folder;
use crate::campaign::studies::Study;
use crate::oracle::Level;
use crate::run::Harness;

/// A command to paste into a shell. `program` is already quoted.
pub(crate) fn command(program: &str, arguments: &[String]) -> String {
    let quoted = arguments.iter().map(|argument| shlex::try_quote(argument).unwrap_or_default());
    [program.into()].into_iter().chain(quoted).collect::<Vec<_>>().join(" ")
}

/// Stages every file of a result folder but `seeds.csv`.
pub(crate) fn stage_campaign(
    folder: &Folder,
    harness: &Harness,
    campaign: &Campaign,
) -> Result<()> {
    folder.stage("matrix.csv", &csv_files::matrix(campaign))?;
    folder.stage("invariants.csv", &csv_files::invariants(campaign))?;
    folder.stage("matrix.md", &matrix::markdown(campaign))?;
    folder.stage("matrix.svg", &svg::heat_map(campaign, &Level::ALL))?;
    folder.stage("campaign.json", &(serde_json::to_string_pretty(campaign)? + "\n"))?;
    stage_page(folder, harness, campaign, None)
}

/// Stages `report.html`, with the studies that the folder holds. `fresh` is one being written.
pub(crate) fn stage_page(
    folder: &Folder,
    harness: &Harness,
    campaign: &Campaign,
    mut fresh: Option<Sheet>,
) -> Result<()> {
    let sheet = |study| {
        fresh.take_if(|sheet| sheet.study == study).or_else(|| Sheet::find(study, folder.path()))
    };
    let sheets: Vec<_> = Study::ALL.into_iter().filter_map(sheet).collect();
    folder.stage("report.html", &matrix_page::render(harness, campaign, &sheets))
}
