//! Lists the files that a sweep writes to its result folder, and produces their contents.

use std::path::Path;

use anyhow::Result;
use engine::run::Harness;
use engine::sweep::Campaign;

use super::heat_map::heat_map;
use super::{ablation, csv_files, page, text};
use crate::studies::Sheet;

/// The results of other experiments that are saved in a sweep's folder. Its report shows them too.
pub struct Beside {
    pub sheets: Vec<Sheet>,
    pub ablation: Vec<ablation::Row>,
}

impl Beside {
    /// Reads them from `folder`. `newer` takes the place of the saved sheet of the same study.
    pub fn read(folder: &Path, newer: Option<Sheet>) -> Result<Self> {
        Ok(Self { sheets: Sheet::all_in(folder, newer)?, ablation: ablation::in_folder(folder)? })
    }
}

/// Returns the name and contents of each result file of a sweep. `seeds.csv` is not among them,
/// because it is written row by row while the sweep runs.
pub fn campaign_files(
    harness: &Harness,
    campaign: &Campaign,
    beside: &Beside,
) -> Result<Vec<(String, String)>> {
    let name = harness.control_name_of(&campaign.settings.subject);
    Ok(vec![
        ("matrix.csv".into(), csv_files::matrix(campaign)),
        ("invariants.csv".into(), csv_files::invariants(campaign)),
        ("matrix.md".into(), text::markdown(campaign, name)),
        ("matrix.svg".into(), heat_map(campaign, name).into_string()),
        ("campaign.json".into(), serde_json::to_string_pretty(campaign)? + "\n"),
        page_file(harness, campaign, beside),
    ])
}

/// Returns the name and contents of `report.html`, which shows the sweep's results and any studies
/// that are saved in the same folder.
pub fn page_file(harness: &Harness, campaign: &Campaign, beside: &Beside) -> (String, String) {
    ("report.html".into(), page::render(harness, campaign, beside))
}
