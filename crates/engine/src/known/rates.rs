//! The file `rates.csv`, which the `hunt` command writes beside the failures that it saves. For
//! each cause of failure, the file records how often the cause occurred and which checks fired.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Serialize, Serializer};
use simulator::oracle::{Check, CheckSet};

use super::rises::Rates;
use crate::csv_file::{CsvLayout, CsvRow};
use crate::input::{read_text, resolve};
use crate::run::cause::Causes;
use crate::stats::Proportion;

pub const FILE: &str = "rates.csv";

const COLUMNS: CsvLayout = CsvLayout {
    file: FILE,
    required: &[
        "cause",
        "world",
        "settings",
        "subject",
        "runs",
        "failed",
        "damage",
        "client_visible",
        "checks",
    ],
    optional: &[],
};

/// A row of `rates.csv`: the counts for one cause of failure in one world.
#[derive(Clone, Default, Serialize)]
pub struct RateRow {
    pub cause: String,
    pub world: String,
    /// The settings under which the runs were made, as `Settings::summary` writes them.
    pub settings: String,
    /// A hash of the planted bug's name and of the options of the Raft under test.
    pub subject: String,
    /// The number of runs that were made with unbiased settings, as in a sweep. A hunt steers its
    /// other runs towards failures, so counting those would distort the rate.
    pub runs: u64,
    /// How many of `runs` failed with this cause. Of those, `damage` counts the runs that went on
    /// to break safety or worse, and `client_visible` the runs in which a client was affected.
    pub failed: u64,
    pub damage: u64,
    pub client_visible: u64,
    /// Every check that has fired in any run with this cause, including the runs that the hunt
    /// steered.
    #[serde(serialize_with = "with_spaces")]
    pub checks: CheckSet,
}

fn with_spaces<S: Serializer>(checks: &CheckSet, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&Vec::from_iter(checks.iter().map(Check::name)).join(" "))
}

impl RateRow {
    pub(super) fn rates(&self) -> Rates {
        [self.failed, self.damage, self.client_visible]
            .map(|hits| Proportion { hits, trials: self.runs })
    }

    fn read(fields: &CsvRow) -> Result<Self> {
        let text = |column| Vec::from_iter(fields.text(column).split_whitespace()).join(" ");
        let check = |word| {
            let name = resolve("check", word, Check::ALL.iter().map(|check| check.name()))?;
            Ok(Check::ALL
                .iter()
                .copied()
                .filter(|check| check.name() == name)
                .collect::<CheckSet>())
        };
        let row = Self {
            cause: fields.text("cause").to_owned(),
            world: fields.text("world").to_owned(),
            settings: text("settings"),
            subject: text("subject").to_lowercase(),
            runs: fields.whole("runs")?,
            failed: fields.whole("failed")?,
            damage: fields.whole("damage")?,
            client_visible: fields.whole("client_visible")?,
            checks: fields.text("checks").split_whitespace().map(check).collect::<Result<_>>()?,
        };
        ensure!(
            [u32::MAX.into(), row.runs, row.failed, row.damage, row.client_visible]
                .is_sorted_by(|a, b| a >= b),
            "the counts must satisfy 4294967295 >= runs >= failed >= damage >= client_visible"
        );
        Ok(row)
    }
}

/// Rows of `rates.csv`, indexed by their `subject` and `cause`.
pub(super) struct RatesByCause {
    rows: Vec<RateRow>,
    places: BTreeMap<(String, String), Vec<usize>>,
}

impl From<Vec<RateRow>> for RatesByCause {
    fn from(rows: Vec<RateRow>) -> Self {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (place, row) in rows.iter().enumerate() {
            places.entry((row.subject.clone(), row.cause.clone())).or_default().push(place);
        }
        Self { rows, places }
    }
}

impl RatesByCause {
    /// Returns the rows about any of `causes` in one subject, in the order in which they were read.
    pub(super) fn about(&self, subject: &str, causes: &Causes) -> Vec<RateRow> {
        let found =
            causes.iter().filter_map(|it| self.places.get(&(subject.into(), it.to_string())));
        let places = BTreeSet::from_iter(found.flatten());
        places.into_iter().map(|&place| self.rows[place].clone()).collect()
    }
}

/// Reads the `rates.csv` in `folder`. Returns no rows if the file does not exist.
pub fn in_folder(folder: &Path) -> Result<Vec<RateRow>> {
    let path = folder.join(FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    parse(&read_text(&path)?).with_context(|| {
        format!(
            "{} is not as a hunt wrote it: move it away, and hunt into that folder again",
            path.display()
        )
    })
}

/// Reads the `rates.csv` of every folder that holds one of these repro files.
pub(super) fn beside(repros: &[PathBuf]) -> Result<Vec<RateRow>> {
    let folders = BTreeSet::from_iter(repros.iter().filter_map(|file| file.parent()));
    Ok(folders.into_iter().map(in_folder).collect::<Result<Vec<_>>>()?.concat())
}

pub(super) fn parse(text: &str) -> Result<Vec<RateRow>> {
    COLUMNS.rows(text, RateRow::read)
}
