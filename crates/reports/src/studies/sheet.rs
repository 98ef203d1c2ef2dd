//! The results of a study, called a sheet: the columns of each study's CSV file, how its rows are
//! computed, and how they are read back.

use std::path::Path;

use anyhow::{Context, Result};
use csv::StringRecord;
use engine::csv_file::{self, CsvLayout, CsvRow};
use engine::input::read_text;
use engine::run::Choices;
use engine::sweep::Seeds;
use serde::{Deserialize, Serialize, Serializer};
use simulator::sim::Situation;
use strum::IntoEnumIterator;

use super::study::Study;
use super::sums::Sums;

/// A percentile in milliseconds. If there were no samples, it is written as an empty string, in
/// both CSV and JSON.
#[derive(Clone, Copy, Default)]
pub struct Percentile(pub Option<u32>);

impl Serialize for Percentile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(ms) => serializer.serialize_u32(ms),
            None => serializer.serialize_str(""),
        }
    }
}

#[derive(Default, Serialize)]
pub struct RecoveryRow {
    pub world: String,
    pub build: String,
    seeds: u64,
    pub median_ms: Percentile,
    p90_ms: Percentile,
    pub p99_ms: Percentile,
    worst_ms: Percentile,
    over_1s: u64,
    never: u64,
}

#[derive(Default, Serialize)]
pub struct ReadsRow {
    pub world: String,
    pub path: String,
    seeds: u64,
    stale: u64,
    pub p50_ms: Percentile,
    pub p99_ms: Percentile,
    log_entries_per_run: f64,
    messages_per_op: f64,
}

#[derive(Default, Serialize)]
pub struct CoverageRow {
    world: String,
    pub situation: String,
    pub seeds: u64,
    pub reached: u64,
}

const RECOVERY: CsvLayout = CsvLayout {
    file: "recovery.csv",
    required: &[
        "world",
        "build",
        "seeds",
        "median_ms",
        "p90_ms",
        "p99_ms",
        "worst_ms",
        "over_1s",
        "never",
    ],
    optional: &[],
};

impl RecoveryRow {
    fn read(row: &CsvRow) -> Result<Self> {
        Ok(Self {
            world: row.text("world").to_owned(),
            build: row.text("build").to_owned(),
            seeds: row.whole("seeds")?,
            median_ms: Percentile(row.optional("median_ms", CsvRow::whole)?),
            p90_ms: Percentile(row.optional("p90_ms", CsvRow::whole)?),
            p99_ms: Percentile(row.optional("p99_ms", CsvRow::whole)?),
            worst_ms: Percentile(row.optional("worst_ms", CsvRow::whole)?),
            over_1s: row.whole("over_1s")?,
            never: row.whole("never")?,
        })
    }
}

const READS: CsvLayout = CsvLayout {
    file: "reads.csv",
    required: &[
        "world",
        "path",
        "seeds",
        "stale",
        "p50_ms",
        "p99_ms",
        "log_entries_per_run",
        "messages_per_op",
    ],
    optional: &[],
};

impl ReadsRow {
    fn read(row: &CsvRow) -> Result<Self> {
        Ok(Self {
            world: row.text("world").to_owned(),
            path: row.text("path").to_owned(),
            seeds: row.whole("seeds")?,
            stale: row.whole("stale")?,
            p50_ms: Percentile(row.optional("p50_ms", CsvRow::whole)?),
            p99_ms: Percentile(row.optional("p99_ms", CsvRow::whole)?),
            log_entries_per_run: row.decimal("log_entries_per_run")?,
            messages_per_op: row.decimal("messages_per_op")?,
        })
    }
}

const COVERAGE: CsvLayout = CsvLayout {
    file: "coverage.csv",
    required: &["world", "situation", "seeds", "reached"],
    optional: &[],
};

impl CoverageRow {
    fn read(row: &CsvRow) -> Result<Self> {
        Ok(Self {
            world: row.text("world").to_owned(),
            situation: row.text("situation").to_owned(),
            seeds: row.whole("seeds")?,
            reached: row.whole("reached")?,
        })
    }
}

/// The result of a study.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Sheet {
    pub rows: StudyRows,
    /// The settings that the study ran with. Result folders of older versions do not record them.
    #[serde(skip)]
    pub setting: Option<StudySetting>,
}

/// The seeds and settings that a study ran with. The same folder may also hold the catch rates of
/// planted bugs, which may have been measured with other settings.
#[derive(Serialize, Deserialize)]
pub struct StudySetting {
    pub seeds: Seeds,
    #[serde(flatten)]
    pub choices: Choices,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum StudyRows {
    Recovery(Vec<RecoveryRow>),
    Reads(Vec<ReadsRow>),
    Coverage(Vec<CoverageRow>),
}

/// Returns `count / of`, rounded to one decimal place. A divisor of 0 is treated as 1.
fn ratio(count: u64, of: u64) -> f64 {
    format!("{:.1}", count as f64 / of.max(1) as f64).parse().unwrap_or_default()
}

impl Sheet {
    pub(super) fn empty(study: Study, setting: StudySetting) -> Self {
        let rows = match study {
            Study::Recovery => StudyRows::Recovery(Vec::new()),
            Study::Reads => StudyRows::Reads(Vec::new()),
            Study::Coverage => StudyRows::Coverage(Vec::new()),
        };
        Self { rows, setting: Some(setting) }
    }

    /// Reads the results of every study that is saved in `folder`. If `fresh` is given, it is used
    /// in place of the saved results of the same study.
    pub fn all_in(folder: &Path, mut fresh: Option<Self>) -> Result<Vec<Self>> {
        let sheet = |study: Study| {
            let (fresh, path) =
                (fresh.take_if(|it| it.study() == study), folder.join(format!("{study}.csv")));
            let cannot = || {
                format!("cannot show {} in the report: mend it, or move it away", path.display())
            };
            fresh
                .map(Ok)
                .or_else(|| path.exists().then(|| Self::stored(study, &path).with_context(cannot)))
        };
        Study::iter().filter_map(sheet).collect()
    }

    fn stored(study: Study, path: &Path) -> Result<Self> {
        let text = &read_text(path)?;
        let rows = match study {
            Study::Recovery => StudyRows::Recovery(RECOVERY.rows(text, RecoveryRow::read)?),
            Study::Reads => StudyRows::Reads(READS.rows(text, ReadsRow::read)?),
            Study::Coverage => StudyRows::Coverage(COVERAGE.rows(text, CoverageRow::read)?),
        };
        let setting = read_text(&path.with_extension("json")).ok();
        Ok(Self { rows, setting: setting.and_then(|text| serde_json::from_str(&text).ok()) })
    }

    pub fn study(&self) -> Study {
        match &self.rows {
            StudyRows::Recovery(_) => Study::Recovery,
            StudyRows::Reads(_) => Study::Reads,
            StudyRows::Coverage(_) => Study::Coverage,
        }
    }

    /// The header and the rows, as text.
    pub fn records(&self) -> Vec<StringRecord> {
        match &self.rows {
            StudyRows::Recovery(rows) => csv_file::records(rows),
            StudyRows::Reads(rows) => csv_file::records(rows),
            StudyRows::Coverage(rows) => csv_file::records(rows),
        }
    }

    /// Adds the rows for one world and one arm. A world describes the simulated cluster, its
    /// network and its workload. An arm is one of the configurations that the study compares, such
    /// as with or without pre-vote.
    pub(super) fn add(&mut self, world: &str, arm: &str, sums: &Sums) {
        let recovery = |percent| Percentile(sums.recovery.percentile(percent));
        let latency = |percent| Percentile(sums.latency.percentile(percent));
        match &mut self.rows {
            StudyRows::Recovery(rows) => rows.push(RecoveryRow {
                world: world.to_owned(),
                build: arm.to_owned(),
                seeds: sums.runs,
                median_ms: recovery(50),
                p90_ms: recovery(90),
                p99_ms: recovery(99),
                worst_ms: recovery(100),
                over_1s: sums.recovery.count_over(1000) + sums.never,
                never: sums.never,
            }),
            StudyRows::Reads(rows) => rows.push(ReadsRow {
                world: world.to_owned(),
                path: arm.to_owned(),
                seeds: sums.runs,
                stale: sums.stale,
                p50_ms: latency(50),
                p99_ms: latency(99),
                log_entries_per_run: ratio(sums.entries, sums.runs),
                messages_per_op: ratio(sums.messages, sums.ops),
            }),
            StudyRows::Coverage(rows) => {
                rows.extend(Situation::all().map(|(_, name)| CoverageRow {
                    world: world.to_owned(),
                    situation: name.to_owned(),
                    seeds: sums.runs,
                    reached: sums.reached[name],
                }));
            }
        }
    }
}
