//! `make ablation`: how often each bug is still caught without each invariant, and without each group
//! of faults.
//!
//! The choice of checks never changes a run, so one sweep answers for every invariant: leaving one
//! out loses exactly the runs in which it fired alone. Each group of faults needs a sweep of its own.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use engine::csv_file;
use engine::sweep::{Campaign, Cell, Seeds};
use reports::folder::Folder;
use reports::results::ablation::{FILE, Kind, Row};
use reports::results::{files, merge};
use simulator::oracle::Check;
use simulator::sim::FaultGroups;

use crate::program::Program;

#[derive(Args)]
pub(crate) struct Flags {
    /// The seeds to run in each world: N for 1..=N, A..B or A..=B
    #[arg(long)]
    seeds: Seeds,
    /// The folder for ablation.csv. If it holds a sweep, the report of that sweep gains a picture
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(crate) fn measure(program: &Program, Flags { seeds, out }: &Flags) -> Result<()> {
    let sweep = |flags: &str| {
        let campaign: Campaign = program
            .result(&format!("matrix --suite all --world all,rolling --seeds {seeds} {flags}"))?;
        ensure!(!campaign.control_failed(), "the correct Raft failed with `{flags}`");
        Ok(campaign)
    };
    let mut rows = Vec::new();
    let mut add = |campaign: &Campaign, kind, left_out: &str, without: Option<Check>| {
        for cells in campaign.rows().skip(1) {
            let sum = Cell::sum(cells);
            let caught = sum.caught - without.map_or(0, |check| sum.counts(check).only);
            let (left_out, variant) = (left_out.to_owned(), cells[0].variant.clone());
            rows.push(Row { left_out, variant, seeds: sum.seeds, caught, kind });
        }
    };
    let whole = sweep("")?;
    add(&whole, Kind::Nothing, "nothing", None);
    for &check in Check::ALL.iter().filter(|check| check.is_invariant()) {
        add(&whole, Kind::Checks, check.name(), Some(check));
    }
    add(&sweep("--oracles classic")?, Kind::Checks, "all-but-classic", None);
    add(&sweep("--oracles linearizability,liveness")?, Kind::Checks, "all-but-clients", None);
    for group in FaultGroups::all().iter().map(<&str>::from) {
        add(&sweep(&format!("--faults all,-{group}"))?, Kind::Faults, group, None);
    }
    add(&sweep("--faults -all")?, Kind::Faults, "all-faults", None);

    let folder = Folder::open(out)?;
    let mut written = vec![(FILE.to_owned(), csv_file::file(&csv_file::records(&rows)))];
    if let Ok(campaign) = merge::read_campaign(out) {
        let beside =
            files::Beside { ablation: rows, sheets: reports::studies::Sheet::all_in(out, None)? };
        written.push(files::page_file(&raft_mutants::own_harness(), &campaign, &beside));
    }
    folder.commit(&written)
}
