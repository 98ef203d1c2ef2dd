//! Everything that people read: terminal text, CSV, Markdown, SVG and HTML, derived from records.

mod bands;
pub(crate) mod bench;
pub(crate) mod catalogue;
mod conflict;
pub(crate) mod csv_files;
mod evidence;
pub(crate) mod gate;
pub(crate) mod grade;
mod grid;
mod history;
pub(crate) mod history_verdict;
pub(crate) mod hunt;
pub(crate) mod leaderboard;
pub(crate) mod matrix;
mod matrix_page;
#[cfg(feature = "mutate")]
pub(crate) mod mutation;
mod page;
pub(crate) mod run_page;
pub(crate) mod studies;
mod svg;
pub(crate) mod table;
mod timeline;
mod viewer;

use anyhow::Result;

use crate::campaign::studies::Sheet;
use crate::campaign::{Campaign, csv_rows};
use crate::oracle::Level;
use crate::run::Harness;

/// A command to paste into a shell. `program` is already quoted.
pub(crate) fn command(program: &str, arguments: &[String]) -> String {
    let quoted = arguments.iter().map(|argument| shlex::try_quote(argument).unwrap_or_default());
    [program.into()].into_iter().chain(quoted).collect::<Vec<_>>().join(" ")
}

/// The name and the text of every file of a result folder but `seeds.csv`.
pub(crate) fn campaign_files(
    harness: &Harness,
    campaign: &Campaign,
    sheets: &[Sheet],
) -> Result<Vec<(String, String)>> {
    Ok(vec![
        ("matrix.csv".into(), csv_files::matrix(campaign)),
        ("invariants.csv".into(), csv_files::invariants(campaign)),
        ("matrix.md".into(), matrix::markdown(campaign)),
        ("matrix.svg".into(), svg::heat_map(campaign, &Level::ALL).into_string()),
        ("campaign.json".into(), serde_json::to_string_pretty(campaign)? + "\n"),
        page_file(harness, campaign, sheets),
    ])
}

/// `report.html`, which shows the matrix and the studies beside it.
pub(crate) fn page_file(
    harness: &Harness,
    campaign: &Campaign,
    sheets: &[Sheet],
) -> (String, String) {
    ("report.html".into(), matrix_page::render(harness, campaign, sheets))
}

/// A study's table, its plot, and the settings that it was made with.
pub(crate) fn study_files(sheet: &Sheet) -> Vec<(String, String)> {
    let study = sheet.study();
    vec![
        (format!("{study}.json"), format!("{:#}\n", serde_json::json!(sheet.setting))),
        (format!("{study}.csv"), csv_rows::file(&sheet.records())),
        (format!("{study}.svg"), studies::plot(sheet).into_string()),
    ]
}
