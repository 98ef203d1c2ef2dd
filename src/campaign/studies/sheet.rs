//! The rows of each study.

use std::path::Path;

use csv::StringRecord;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use strum::IntoEnumIterator;

use super::Study;
use super::sums::Sums;
use crate::campaign::{Seeds, csv_rows};
use crate::input::read_text;
use crate::run::Choices;
use crate::sim::Situation;

/// A percentile in milliseconds. Without samples it is an empty text, in JSON too.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Percentile(pub(crate) Option<u32>);

impl Serialize for Percentile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(ms) => serializer.serialize_u32(ms),
            None => serializer.serialize_str(""),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RecoveryRow {
    pub(crate) world: String,
    pub(crate) build: String,
    seeds: u64,
    pub(crate) median_ms: Percentile,
    p90_ms: Percentile,
    pub(crate) p99_ms: Percentile,
    worst_ms: Percentile,
    over_1s: u64,
    never: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ReadsRow {
    pub(crate) world: String,
    pub(crate) path: String,
    seeds: u64,
    stale: u64,
    pub(crate) p50_ms: Percentile,
    pub(crate) p99_ms: Percentile,
    log_entries_per_run: f64,
    messages_per_op: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CoverageRow {
    world: String,
    pub(crate) situation: String,
    pub(crate) seeds: u64,
    pub(crate) reached: u64,
}

/// The result of a study.
#[derive(Serialize)]
#[serde(transparent)]
pub(crate) struct Sheet {
    pub(crate) rows: StudyRows,
    /// Older result folders do not record it.
    #[serde(skip)]
    pub(crate) setting: Option<StudySetting>,
}

/// What a study was made with, which need not be what the matrix beside it was.
#[derive(Serialize, Deserialize)]
pub(crate) struct StudySetting {
    pub(crate) seeds: Seeds,
    #[serde(flatten)]
    pub(crate) choices: Choices,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum StudyRows {
    Recovery(Vec<RecoveryRow>),
    Reads(Vec<ReadsRow>),
    Coverage(Vec<CoverageRow>),
}

/// To one decimal place.
fn ratio(count: u64, of: u64) -> f64 {
    format!("{:.1}", count as f64 / of.max(1) as f64).parse().unwrap_or_default()
}

fn read_rows<R: DeserializeOwned>(path: &Path) -> Option<Vec<R>> {
    csv::Reader::from_path(path).ok()?.deserialize().collect::<Result<_, _>>().ok()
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

    /// The sheets of a result folder. `fresh` takes the place of the one stored for its study.
    pub(crate) fn all_in(folder: &Path, mut fresh: Option<Self>) -> Vec<Self> {
        let sheet = |study: Study| {
            fresh.take_if(|sheet| sheet.study() == study).or_else(|| Self::stored(study, folder))
        };
        Study::iter().filter_map(sheet).collect()
    }

    fn stored(study: Study, folder: &Path) -> Option<Self> {
        let path = folder.join(format!("{study}.csv"));
        let rows = match study {
            Study::Recovery => read_rows(&path).map(StudyRows::Recovery),
            Study::Reads => read_rows(&path).map(StudyRows::Reads),
            Study::Coverage => read_rows(&path).map(StudyRows::Coverage),
        }?;
        let setting = read_text(&path.with_extension("json")).ok();
        Some(Self { rows, setting: setting.and_then(|text| serde_json::from_str(&text).ok()) })
    }

    pub(crate) fn study(&self) -> Study {
        match &self.rows {
            StudyRows::Recovery(_) => Study::Recovery,
            StudyRows::Reads(_) => Study::Reads,
            StudyRows::Coverage(_) => Study::Coverage,
        }
    }

    /// The header and the rows, as text.
    pub(crate) fn records(&self) -> Vec<StringRecord> {
        match &self.rows {
            StudyRows::Recovery(rows) => csv_rows::records(rows),
            StudyRows::Reads(rows) => csv_rows::records(rows),
            StudyRows::Coverage(rows) => csv_rows::records(rows),
        }
    }

    /// Adds the rows for one arm of the study in one world.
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
