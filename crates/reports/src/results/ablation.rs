//! The file `ablation.csv`, which says how often each bug is still caught when one check, or one
//! group of faults, is left out. `make ablation` writes it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::csv_file::{CsvLayout, CsvRow};
use engine::input::{plain, read_text};
use serde::Serialize;

use crate::folder::Folder;

pub const FILE: &str = "ablation.csv";
const COLUMNS: CsvLayout = CsvLayout {
    file: FILE,
    required: &["left_out", "variant", "seeds", "caught", "kind"],
    optional: &[],
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Nothing is left out. The other rows of the bug are compared with this one.
    #[default]
    Nothing,
    Checks,
    Faults,
}

#[derive(Default, Serialize)]
pub struct Row {
    pub left_out: String,
    pub variant: String,
    /// The number of runs, over all worlds.
    pub seeds: u64,
    pub caught: u64,
    pub kind: Kind,
}

/// Reads the file in `folder`. Returns no rows if there is no such file.
pub(super) fn in_folder(folder: &Path) -> Result<Vec<Row>> {
    let path = Folder::current(folder, FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let rows = COLUMNS.rows(&read_text(&path)?, row);
    rows.with_context(|| {
        format!("{} is not as `make ablation` wrote it: move it away", path.display())
    })
}

fn row(fields: &CsvRow) -> Result<Row> {
    let (seeds, caught) = (fields.whole("seeds")?, fields.whole("caught")?);
    ensure!(caught <= seeds, "`caught` is more than `seeds`");
    let [left_out, variant] = ["left_out", "variant"].map(|column| plain(fields.text(column)));
    Ok(Row {
        left_out,
        variant,
        seeds,
        caught,
        kind: fields.choice("kind", &[Kind::Nothing, Kind::Checks, Kind::Faults])?,
    })
}
