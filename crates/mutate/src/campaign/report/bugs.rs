//! The detection table of named bugs: whether the tests notice each bug, and on how many seeds of each
//! world the simulator catches it.

use std::collections::BTreeMap;

use engine::run::CONTROL;
use engine::table::Table;
use serde::Serialize;

use crate::campaign::verdict::{Scorecard, Simulation};
use crate::worker::Catch;

/// A row of `bugs.csv`, for one bug in one world.
#[derive(Clone, Default, Serialize)]
pub(super) struct BugRow {
    variant: String,
    tests: String,
    world: String,
    seeds: u32,
    caught: u32,
    /// The invariant that most often fired first, in all the worlds together.
    first_invariant: String,
    /// Why the bug has no counterpart in this Raft, if it has none.
    absent: String,
}

/// Returns a row for each world. `failures` are a bug's failed runs, and `runs` is how many it had.
fn rates<'c>(
    bug: &BugRow,
    simulation: &Simulation,
    runs: u32,
    failures: impl Iterator<Item = (u32, &'c Catch)>,
) -> Vec<BugRow> {
    let worlds = &simulation.plan.world_names;
    let seeds = runs / worlds.len() as u32;
    let (mut caught, mut firsts) = (vec![0; worlds.len()], BTreeMap::<&str, usize>::new());
    for (run, first) in failures.filter(|&(run, _)| run < seeds * worlds.len() as u32) {
        caught[simulation.plan.locate(run).0] += 1;
        *firsts
            .entry(if first.check.is_empty() { "(hangs or dies)" } else { &first.check })
            .or_default() += 1;
    }
    let first_invariant = firsts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default().0;
    let row = |(world, caught): (&String, u32)| BugRow {
        world: world.clone(),
        seeds,
        caught,
        first_invariant: first_invariant.to_owned(),
        ..bug.clone()
    };
    worlds.iter().zip(caught).map(row).collect()
}

pub(super) fn rows(card: &Scorecard<'_>) -> Vec<BugRow> {
    let mut rows = Vec::new();
    if let Some(simulation) = &card.simulation {
        let tests = card.test_command.map_or("", |_| "passed").to_owned();
        let control = BugRow { variant: CONTROL.to_owned(), tests, ..BugRow::default() };
        let failures = (0..)
            .zip(&simulation.unmutated)
            .filter_map(|(run, it)| Some((run, it.catches.first()?)));
        rows = rates(&control, simulation, simulation.unmutated.len() as u32, failures);
    }
    for verdict in &card.verdicts {
        let (record, variant) = (&verdict.record, verdict.site.mutant.id.clone());
        let tests = record.test_outcome().map(|it| it.to_string()).unwrap_or_default();
        let bug = BugRow { variant, tests, ..BugRow::default() };
        let failures = record.trials.failures.iter().map(|it| (it.run, &it.catches[0]));
        match &card.simulation {
            Some(simulation) => rows.extend(rates(&bug, simulation, record.hunted_runs, failures)),
            None => rows.push(bug),
        }
    }
    for bug in &card.named_bugs {
        rows.extend(bug.absent.clone().map(|absent| BugRow {
            variant: bug.name.clone(),
            absent,
            ..BugRow::default()
        }));
    }
    rows.sort_by_key(|row| card.named_bugs.iter().position(|bug| bug.name == row.variant));
    rows
}

/// Returns the table for people. Its cells are the percentage of seeds on which a bug is caught.
pub(super) fn table(card: &Scorecard<'_>) -> Table {
    let worlds = card.simulation.as_ref().map_or(&[][..], |it| &it.plan.world_names);
    let header = ["bug", "tests"].into_iter().chain(worlds.iter().map(String::as_str));
    let mut table = Table::new(header.chain(["first invariant"]), 2..2 + worlds.len());
    for cells in rows(card).chunk_by(|a, b| a.variant == b.variant) {
        let BugRow { variant, tests, first_invariant, absent, .. } = cells[0].clone();
        let rate = |world| match cells.get(world).filter(|cell: &&BugRow| cell.seeds > 0) {
            Some(cell) => format!("{:.1}", 100.0 * f64::from(cell.caught) / f64::from(cell.seeds)),
            None => "-".to_owned(),
        };
        let last =
            if absent.is_empty() { first_invariant } else { format!("No counterpart. {absent}") };
        table.push([variant, tests].into_iter().chain((0..worlds.len()).map(rate)).chain([last]));
    }
    table
}
