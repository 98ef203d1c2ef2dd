//! The experiment behind `make control`: it runs the correct Raft on many seeds in every world. No
//! check may fire, which is the evidence that the checks raise no false alarms.

use anyhow::{Result, ensure};
use clap::Args;
use engine::csv_file;
use engine::sweep::{Campaign, Seeds};
use serde::Serialize;

use crate::program::Program;

#[derive(Args)]
pub(crate) struct Flags {
    /// N for 1..=N, A..B or A..=B
    #[arg(long)]
    seeds: Seeds,
    /// More flags for the sweep
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Default, Serialize)]
struct Row<'a> {
    world: &'a str,
    seed_range: String,
    runs: u64,
    failed: u64,
    undecided: u64,
}

pub(crate) fn measure(program: &Program, Flags { seeds, flags }: &Flags) -> Result<()> {
    let sweep = format!("--bug none --world all,rolling,swarm --seeds {seeds} {}", flags.join(" "));
    let campaign: Campaign = program.result(&sweep)?;
    let rows = campaign.cells.iter().map(|cell| Row {
        world: &cell.world,
        seed_range: seeds.to_string(),
        runs: cell.tally.seeds,
        failed: cell.tally.failed(),
        undecided: cell.tally.unknown,
    });
    print!("{}", csv_file::file(&csv_file::records(&Vec::from_iter(rows))));
    let failures = campaign
        .cells
        .iter()
        .filter_map(|cell| Some(campaign.arguments(cell, cell.tally.first?.0).join(" ")));
    let problems = Vec::from_iter(failures.chain(campaign.control().why_empty()));
    ensure!(problems.is_empty(), "the correct Raft did not pass:\n{}", problems.join("\n"));
    Ok(())
}
