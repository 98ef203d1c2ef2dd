//! The rows of `seeds.csv`, which has one row for each run of a sweep.

use serde::Serialize;
use simulator::oracle::{Check, Level};
use simulator::sim::Outcome;

use crate::known::Recognised;
use crate::run::Trial;

#[derive(Default, PartialEq, Serialize)]
pub struct SeedRow {
    pub variant: String,
    pub world: String,
    pub seed: u64,
    pub strategy: String,
    pub knobs: String,
    pub first_invariant: Option<Check>,
    pub first_time_ms: Option<u32>,
    pub level: Option<Level>,
    pub fired: String,
    pub diverged: bool,
    pub ops: usize,
    pub events: u64,
    pub digest: String,
    /// The file in the `--known` folder that excused this run's failure, or empty if none did.
    pub known: String,
    /// Whether only conformance checks fired. Results of format 1 do not say.
    pub flagged: Option<bool>,
}

impl SeedRow {
    pub(super) fn new(
        variant: &str,
        trial: &Trial<'_>,
        outcome: &Outcome,
        diverged: bool,
        known: Option<&Recognised<'_>>,
    ) -> Self {
        let first = outcome.broken_invariants().next();
        Self {
            variant: variant.to_owned(),
            world: trial.world.name.clone(),
            seed: trial.seed,
            strategy: trial.strategy.name.clone(),
            knobs: trial.knobs.clone(),
            first_invariant: first.map(|violation| violation.check),
            first_time_ms: first.map(|violation| violation.at.0),
            level: outcome.worst_level(),
            fired: outcome.fired_names(" "),
            diverged,
            ops: outcome.history.answers(),
            events: outcome.events,
            digest: format!("{:016x}", outcome.digest),
            known: known.filter(|it| it.is_excused()).map_or("", |it| it.file).to_owned(),
            flagged: Some(first.is_none() && !outcome.violations.is_empty()),
        }
    }
}
