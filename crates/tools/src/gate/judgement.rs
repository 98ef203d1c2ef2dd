//! The gate's decision: has any bug's catch rate fallen since the baseline, by more than chance
//! explains?
//!
//! Any change to the simulator changes what each seed does, so it draws every rate afresh. Thus
//! neither equality nor a fixed tolerance works. Instead each cell (one bug in one world) gets a
//! statistical test at each level of severity, and Holm's method bounds the chance of a false alarm
//! over the whole table.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use engine::run::{CONTROL, Exit};
use engine::stats::Proportion;
use serde::Serialize;
use simulator::oracle::Level;

use super::fitness;
use crate::rates::alarms::{self, Alarms};
use crate::rates::matrix::MatrixRow;
use crate::rates::{self, Comparison};
use reports::results::csv_files::FILES;

/// A rate with fewer expected catches than this is listed as "thin" in the output, because it could
/// halve without the gate noticing.
const THIN: f64 = 100.0;
/// A bug that is no longer caught in any world is reported as suspect if the chance of that
/// happening by bad luck is below this value.
const SUSPECT: f64 = 0.05;

#[derive(Debug, Serialize)]
pub(crate) struct Judgement {
    /// The worlds in which the Raft with no planted bug failed a check, or in which one of its
    /// known failures became more frequent.
    pub(crate) control_caught: Vec<String>,
    pub(crate) regressions: Vec<Comparison>,
    /// The bugs that the baseline catches reliably, and that the new sweep catches in no world.
    pub(crate) lost: BTreeSet<String>,
    /// The bugs that are not in the baseline, and that the new sweep catches in no world.
    pub(crate) new_survivors: Vec<String>,
    /// The bugs that are no longer caught in any world, where bad luck is unlikely but the seeds
    /// are too few to rule it out. They make the gate undecided, and do not fail it.
    pub(crate) suspect: Vec<String>,
    /// Maps the name of a check to the bugs that it caught in the baseline and no longer catches.
    pub(crate) quiet: BTreeMap<String, Vec<String>>,
    pub(crate) improvements: Vec<Comparison>,
    pub(crate) thin: Vec<Comparison>,
    pub(crate) notes: Vec<String>,
    pub(crate) compared: usize,
}

impl Judgement {
    pub(crate) fn exit(&self) -> Exit {
        match (self.has_no_alarm(), self.suspect.is_empty()) {
            (false, _) => Exit::Failure,
            (true, false) => Exit::Inconclusive,
            (true, true) => Exit::Success,
        }
    }

    pub(super) fn has_no_alarm(&self) -> bool {
        self.control_caught.is_empty()
            && self.regressions.is_empty()
            && self.lost.is_empty()
            && self.quiet.is_empty()
            && self.new_survivors.is_empty()
    }
}

pub(crate) fn judge(baseline: &[MatrixRow], matrix: &[MatrixRow]) -> Result<Judgement> {
    fitness::check_whole("baseline", baseline, matrix)?;
    fitness::check_whole("matrix", matrix, baseline)?;
    let cells = pair_up(baseline, matrix)?;
    ensure!(
        cells.iter().all(|[old, new]| !old.lists_firings()
            || new.lists_firings()
            || new.failed() == 0
            || new.command.is_some()),
        "the matrix lacks the column `fired`, so a check that has gone quiet would pass: restore that column"
    );
    let comparisons = rates::comparisons(&cells);
    let control_caught: Vec<_> = matrix
        .iter()
        .filter(|row| row.variant == CONTROL && (row.has_failures() || row.has_known_rise))
        .map(|row| row.world.clone())
        .collect();
    // If the correct Raft failed, the gate must report that, even if the sweep is otherwise too
    // weak to judge. So a weak sweep is refused only when the correct Raft passed.
    if control_caught.is_empty() {
        fitness::check_control(matrix)?;
        check_could_fail(&comparisons)?;
    }

    let alarms = Alarms::raised_by(&comparisons, &cells);
    let is_thin = |cell: &&Comparison| cell.baseline.hits > 0 && cell.expected() < THIN;
    let mut notes = differences(baseline, matrix);
    let (suspect, unlucky) = unnoticed_survivors(&comparisons, &alarms);
    if !unlucky.is_empty() {
        notes.push(format!(
            "Not caught this time, which chance can explain: {}.",
            unlucky.join(", ")
        ));
    }
    Ok(Judgement {
        control_caught,
        suspect,
        quiet: alarms.quiet,
        regressions: alarms.regressions,
        lost: alarms.lost,
        new_survivors: new_survivors(baseline, matrix),
        improvements: alarms::improvements(&comparisons),
        thin: comparisons.iter().filter(is_thin).cloned().collect(),
        notes,
        compared: comparisons.len(),
    })
}

/// Pairs each of the baseline's rows for a bug with the new matrix's row for the same bug and
/// world. Fails if the matrix lacks any row of the baseline.
fn pair_up<'a>(
    baseline: &'a [MatrixRow],
    matrix: &'a [MatrixRow],
) -> Result<Vec<[&'a MatrixRow; 2]>> {
    let now: BTreeMap<_, _> = matrix.iter().map(|row| (row.cell(), row)).collect();
    let mut cells = Vec::new();
    for old in baseline {
        if !now.keys().any(|(variant, _)| *variant == old.variant) {
            let extra = matrix.iter().map(|row| &*row.variant);
            let extra = extra.filter(|name| baseline.iter().all(|row| row.variant != *name));
            fitness::refuse_near_miss("baseline", "bug", &old.variant, extra)?;
        }
        let &new = now.get(&old.cell()).with_context(|| {
            format!(
                "the matrix lacks {} in {}, which the baseline has: sweep the same suite and worlds",
                old.variant, old.world
            )
        })?;
        if old.variant != CONTROL {
            cells.push([old, new]);
        }
    }
    Ok(cells)
}

fn check_could_fail(comparisons: &[Comparison]) -> Result<()> {
    ensure!(
        comparisons.iter().any(|cell| cell.baseline.hits > 0),
        "the baseline catches no bug, so no rate can fall: make it again with more seeds"
    );
    let at_worst: Vec<_> = comparisons.iter().map(Comparison::without_catches).collect();
    ensure!(
        !Alarms::raised_by(&at_worst, &[]).is_empty(),
        "the matrix proves nothing: it would pass with no catch at all. Seeds in each world: {} in the matrix, {} in the baseline. Raise --seeds, or for `grade`, --trials",
        comparisons[0].now.trials,
        comparisons[0].baseline.trials
    );
    Ok(())
}

fn new_survivors(baseline: &[MatrixRow], matrix: &[MatrixRow]) -> Vec<String> {
    let caught = matrix.iter().filter(|row| row.failed() > 0);
    let known: BTreeSet<_> = baseline.iter().chain(caught).map(|row| &row.variant).collect();
    let all: BTreeSet<_> = matrix.iter().map(|row| &row.variant).collect();
    all.difference(&known).map(|&variant| variant.clone()).collect()
}

fn differences(baseline: &[MatrixRow], matrix: &[MatrixRow]) -> Vec<String> {
    let mut notes = Vec::new();
    let [old, new] = [&baseline[0], &matrix[0]].map(MatrixRow::all_settings);
    // The settings may end with a hash of the user's world and strategy files. A baseline need not
    // have that hash, so its absence alone is not reported as a difference.
    let without_files = new.rsplit_once(&format!(" {FILES}=")).map(|(rest, _)| rest);
    if old != new && Some(&*old) != without_files {
        notes.push(format!("The settings differ. Baseline: {old}. Matrix: {new}."));
    }
    if baseline[0].flagged.is_some() != matrix[0].flagged.is_some() {
        notes.push("One file is of format 1, so conformance checks are counted with the invariants on both sides.".to_owned());
    }
    if baseline.iter().all(|row| !row.lists_firings() && row.command.is_none()) {
        notes.push("The baseline lacks the column `fired`, so only the check that most often fired first can be seen to go quiet.".to_owned());
    }
    let added = matrix.len() - baseline.len();
    if added > 0 {
        notes.push(format!(
            "{added} cells are not in the baseline, so their rates were not judged."
        ));
    }
    notes
}

/// Finds the bugs that the baseline catches and the new sweep does not, but that raised no alarm.
/// Returns two lists: the bugs for which bad luck is an unlikely explanation, and then the rest.
fn unnoticed_survivors(comparisons: &[Comparison], alarms: &Alarms) -> (Vec<String>, Vec<String>) {
    let caught_in = |side: fn(&Comparison) -> Proportion| -> BTreeSet<&str> {
        let cells = comparisons.iter().filter(|cell| side(cell).hits > 0);
        cells.map(|cell| cell.variant.as_str()).collect()
    };
    let survivors = &caught_in(|cell| cell.baseline) - &caught_in(|cell| cell.now);
    let is_suspect = |bug: &String| {
        let cells =
            comparisons.iter().filter(|cell| cell.variant == *bug && cell.level == Level::Early);
        // If there are two rates, take the one that counts flagged runs too.
        let widest = cells.clone().any(|cell| cell.with_flagged);
        cells.filter(|cell| cell.with_flagged == widest).map(|cell| cell.p).product::<f64>()
            < SUSPECT
    };
    survivors.into_iter().filter(|bug| !alarms.names(bug)).map(str::to_owned).partition(is_suspect)
}
