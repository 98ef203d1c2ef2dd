//! `seeds.csv`: one row for each run of a sweep.

use serde::Serialize;

use super::csv_rows::{self, as_text};
use crate::oracle::{Check, Level};
use crate::run::Trial;
use crate::sim::Outcome;

#[derive(Default, Serialize)]
pub(super) struct SeedRow {
    variant: String,
    world: String,
    seed: u64,
    strategy: String,
    knobs: String,
    first_invariant: Option<Check>,
    first_time_ms: Option<u32>,
    level: Option<Level>,
    fired: String,
    diverged: bool,
    ops: usize,
    events: u64,
    digest: String,
}

impl SeedRow {
    pub(super) fn new(variant: &str, trial: &Trial<'_>, outcome: &Outcome, diverged: bool) -> Self {
        let first = outcome.violations.first();
        Self {
            variant: as_text(variant).into_owned(),
            world: as_text(&trial.world.name).into_owned(),
            seed: trial.seed,
            strategy: as_text(&trial.strategy.name).into_owned(),
            knobs: trial.knobs.clone(),
            first_invariant: first.map(|violation| violation.check),
            first_time_ms: first.map(|violation| violation.at.0),
            level: outcome.worst_level(),
            fired: outcome.fired_names(" "),
            diverged,
            ops: outcome.history.answer_times().count(),
            events: outcome.events,
            digest: format!("{:016x}", outcome.digest),
        }
    }

    /// A writer of rows to `out`, which has written the header.
    pub(super) fn writer<W: std::io::Write>(out: W) -> csv::Result<csv::Writer<W>> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        writer.write_record(&csv_rows::records::<Self>(&[])[0])?;
        Ok(writer)
    }
}
