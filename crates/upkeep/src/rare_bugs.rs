//! Checks that rarely caught bugs are still caught as often as the baseline records.
//!
//! The usual regression test (the `gate` command) compares a short sweep of a whole suite of bugs
//! with the baseline. That sweep expects so few catches of a rare bug that it cannot tell losing
//! them from bad luck. So here each rare bug is run alone, on as many seeds as it needs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use engine::csv_file::{CsvLayout, CsvRow};
use engine::input::read_text;
use engine::run::CONTROL;

use crate::program::Program;

/// Each bug gets enough seeds to expect this many catches, so that no catch at all fails the gate.
const ENOUGH_CATCHES: f64 = 20.0;

const BASELINE: CsvLayout = CsvLayout {
    file: "baseline.csv",
    required: &["variant", "world", "seeds", "caught"],
    optional: &["flagged"],
};

#[derive(Args)]
pub(crate) struct Flags {
    baseline: PathBuf,
    /// The seeds on which the whole suite has been gated
    #[arg(long)]
    seeds: u64,
}

pub(crate) fn gate(program: &Program, flags: &Flags) -> Result<()> {
    let text = read_text(&flags.baseline)?;
    let cells = BASELINE.rows(&text, |row| {
        let rate = (row.decimal("caught")?
            + row.optional("flagged", CsvRow::decimal)?.unwrap_or(0.0))
            / row.decimal("seeds")?;
        Ok((row.text("variant").to_owned(), row.text("world").to_owned(), rate))
    })?;
    let mut bugs = BTreeMap::<&str, Vec<(&str, f64)>>::new();
    for (bug, world, rate) in cells.iter().filter(|&(bug, _, rate)| bug != CONTROL && *rate > 0.0) {
        bugs.entry(bug).or_default().push((world, *rate));
    }
    for (bug, worlds) in bugs {
        let seeds =
            (ENOUGH_CATCHES / worlds.iter().map(|(_, rate)| rate).sum::<f64>()).ceil() as u64;
        if seeds <= flags.seeds {
            continue;
        }
        let worlds = Vec::from_iter(worlds.iter().map(|&(world, _)| world));
        let is_wanted = |line: &&str| {
            let is_of = |variant| {
                worlds.iter().any(|world| line.starts_with(&format!("{variant},{world},")))
            };
            is_of(bug) || is_of(CONTROL)
        };
        let lines = text.lines().take(1).chain(text.lines().filter(is_wanted));
        std::fs::write(program.path("baseline.csv"), Vec::from_iter(lines).join("\n"))?;
        program
            .run(&format!("--bug {bug} --world {} --seeds {seeds} --out now", worlds.join(",")))?;
        // There is no need to check here that the seeds were enough: `gate` rejects results from so
        // few runs that they would pass even with no catch.
        let gate = program.run("gate --baseline baseline.csv now/matrix.csv")?;
        ensure!(gate.code == 0, "{bug}, on {seeds} seeds:\n{}", gate.output);
        println!("{bug} passes the gate on {seeds} seeds.");
    }
    Ok(())
}
