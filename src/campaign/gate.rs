//! The gate: has any catch rate fallen since the baseline, by more than chance explains?
//!
//! Any change to the engine resamples every cell, so neither equality nor a flat tolerance works.
//! Each cell is tested at each level, and Holm's method bounds false alarms over the whole table.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::stats::{Proportion, holm};
use crate::input::matrix::MatrixRow;
use crate::oracle::Level;
use crate::run::CONTROL;

const FALSE_ALARMS: f64 = 0.01;
/// With fewer catches expected than this, a cell could halve unnoticed.
const THIN: f64 = 100.0;
/// With this many catches expected, chance gives none less than once in 20,000 times.
const RELIABLE: f64 = 10.0;

/// One cell at one level, then and now.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) variant: String,
    pub(crate) world: String,
    pub(crate) level: Level,
    pub(crate) baseline: Proportion,
    pub(crate) now: Proportion,
    /// The p-value of a fall.
    pub(crate) p: f64,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Judgement {
    /// The worlds in which the correct variant was caught.
    pub(crate) control_caught: Vec<String>,
    pub(crate) regressions: Vec<Comparison>,
    /// Bugs that the baseline catches reliably, and that are now caught nowhere.
    pub(crate) lost: Vec<String>,
    pub(crate) improvements: Vec<Comparison>,
    pub(crate) thin: Vec<Comparison>,
    pub(crate) notes: Vec<String>,
    pub(crate) compared: usize,
}

impl Comparison {
    fn expected(&self) -> f64 {
        self.baseline.rate() * self.now.trials as f64
    }
}

impl Judgement {
    pub(crate) fn passed(&self) -> bool {
        self.control_caught.is_empty() && self.regressions.is_empty() && self.lost.is_empty()
    }
}

pub(crate) fn judge(baseline: &[MatrixRow], matrix: &[MatrixRow]) -> Result<Judgement> {
    check_whole("baseline", baseline)?;
    check_whole("matrix", matrix)?;
    let mut comparisons = Vec::new();
    for old in baseline {
        let Some(new) = matrix.iter().find(|row| row.is_same_cell(old)) else {
            bail!(
                "the matrix lacks {} in {}, which the baseline has: sweep the same suite and worlds",
                old.variant,
                old.world
            );
        };
        for level in Level::ALL.into_iter().filter(|_| old.variant != CONTROL) {
            let [baseline, now] = [old, new]
                .map(|row| Proportion { hits: row.counts[level as usize], trials: row.seeds });
            comparisons.push(Comparison {
                variant: old.variant.clone(),
                world: new.world.clone(),
                level,
                baseline,
                now,
                p: now.p_below(baseline),
            });
        }
    }
    let significant = |p: fn(&Comparison) -> f64| {
        let stands = holm(&comparisons.iter().map(p).collect::<Vec<_>>(), FALSE_ALARMS);
        comparisons
            .iter()
            .zip(stands)
            .filter(|(_, stands)| *stands)
            .map(|(comparison, _)| comparison.clone())
            .collect()
    };
    let is_lost = |variant: &String| {
        let cells = comparisons
            .iter()
            .filter(|cell| cell.variant == *variant && cell.level == Level::Early);
        cells.clone().map(Comparison::expected).sum::<f64>() >= RELIABLE
            && cells.into_iter().all(|cell| cell.now.hits == 0)
    };
    let variants: std::collections::BTreeSet<_> =
        baseline.iter().map(|row| row.variant.clone()).collect();
    Ok(Judgement {
        control_caught: matrix
            .iter()
            .filter(|row| row.variant == CONTROL && row.counts[0] > 0)
            .map(|row| row.world.clone())
            .collect(),
        regressions: significant(|comparison| comparison.p),
        lost: variants.into_iter().filter(is_lost).collect(),
        improvements: significant(|comparison| comparison.baseline.p_below(comparison.now)),
        thin: comparisons
            .iter()
            .filter(|cell| cell.baseline.hits > 0 && cell.expected() < THIN)
            .cloned()
            .collect(),
        notes: notes(baseline, matrix),
        compared: comparisons.len(),
    })
}

/// Refuses a table that is only part of a sweep.
fn check_whole(what: &str, rows: &[MatrixRow]) -> Result<()> {
    for row in rows {
        ensure!(
            !row.seed_range.contains("shard"),
            "the {what} is one shard ({}): join all shards with `merge` first",
            row.seed_range
        );
        ensure!(
            row.settings == rows[0].settings,
            "the {what} has other settings in its row for {} in {}: it is truncated, or pasted from several sweeps",
            row.variant,
            row.world
        );
    }
    let distinct = |name: fn(&MatrixRow) -> String| {
        rows.iter().map(name).collect::<std::collections::BTreeSet<_>>().len()
    };
    let cells =
        distinct(|row| row.variant.clone()) * distinct(|row| crate::input::plain(&row.world));
    ensure!(
        rows.len() == cells,
        "the {what} lacks {} of its {cells} cells: it is truncated",
        cells - rows.len()
    );
    ensure!(
        rows.iter().any(|row| row.variant == CONTROL),
        "the {what} lacks the control, `{CONTROL}`"
    );
    ensure!(
        rows.iter().any(|row| row.variant != CONTROL),
        "the {what} lacks any bug, so there is nothing to judge"
    );
    Ok(())
}

fn notes(baseline: &[MatrixRow], matrix: &[MatrixRow]) -> Vec<String> {
    let mut notes = Vec::new();
    let [old, new] =
        [&baseline[0], &matrix[0]].map(|row| format!("nemesis={} {}", row.nemesis, row.settings));
    if old != new {
        notes.push(format!("The settings differ. Baseline: {old}. Matrix: {new}."));
    }
    let added =
        matrix.iter().filter(|row| !baseline.iter().any(|old| old.is_same_cell(row))).count();
    if added > 0 {
        notes.push(format!("{added} cells are not in the baseline, and were not judged."));
    }
    notes
}
