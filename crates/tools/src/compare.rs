//! The command `compare`, which answers "did my change help?". It sets two sweeps side by side, and
//! says which catch rates rose or fell by more than chance explains. Unlike `gate`, it passes no
//! verdict.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use engine::run::{CONTROL, Exit};
use engine::table::Table;
use reports::results::text::percent;
use serde_json::json;
use simulator::oracle::Level;

use crate::cli::Cli;
use crate::rates::alarms::{Alarms, improvements};
use crate::rates::matrix::{self, MatrixRow};
use crate::rates::{self, Comparison};

#[derive(Args)]
pub(crate) struct CompareFlags {
    /// A result folder, or its matrix.csv, from before a change
    a: PathBuf,
    /// A result folder, or its matrix.csv, from after the change
    b: PathBuf,
}

fn read(path: &Path) -> Result<Vec<MatrixRow>> {
    matrix::read_finished(&if path.is_dir() { path.join("matrix.csv") } else { path.to_owned() })
}

impl Cli<'_> {
    pub(crate) fn compare(&self, flags: &CompareFlags) -> Result<Exit> {
        let (a, b) = (read(&flags.a)?, read(&flags.b)?);
        let cells = BTreeMap::from_iter(b.iter().map(|row| (row.cell(), row)));
        let pairs =
            Vec::from_iter(a.iter().filter_map(|old| Some([old, *cells.get(&old.cell())?])));
        ensure!(
            !pairs.is_empty(),
            "the two sweeps have no variant in the same world: sweep the same suite and worlds"
        );
        let comparisons = rates::comparisons(&pairs);
        let (alarms, rose) = (Alarms::raised_by(&comparisons, &pairs), improvements(&comparisons));

        let mut text = describe("A", &flags.a, &a) + &describe("B", &flags.b, &b);
        let unpaired = a.len() + b.len() - 2 * pairs.len();
        if unpaired > 0 {
            text +=
                &format!("Cells that only one of them has, and that are left out: {unpaired}.\n");
        }
        let counted = comparisons[0].name();
        text += &format!(
            "\n{}\nEach cell: the % of seeds {counted} in A, and then in B.\n",
            side_by_side(&comparisons).plain()
        );
        for (verb, changes) in [("rose", &rose), ("fell", &alarms.regressions)] {
            text += &match changes.len() {
                0 => format!("\nNo rate {verb} significantly.\n"),
                count => format!(
                    "\nRates that {verb} significantly: {count}.\n{}",
                    rates::table(changes, ["A", "B"]).plain()
                ),
            };
        }
        for bug in &alarms.lost {
            text += &format!("{bug} is caught reliably in A, and never in B.\n");
        }
        for (check, bugs) in &alarms.quiet {
            text += &format!("{check} no longer fires on {}.\n", bugs.join(", "));
        }
        let json = json!({ "rates": comparisons, "rose": rose, "fell": alarms.regressions, "lost": alarms.lost, "quiet": alarms.quiet });
        self.answer(&text, &json, Exit::Success)
    }
}

/// Says how one sweep was made, and whether its correct Raft failed. If it did, a higher rate may
/// only mean more false alarms.
fn describe(side: &str, path: &Path, rows: &[MatrixRow]) -> String {
    let failed: u64 = rows.iter().filter(|row| row.variant == CONTROL).map(MatrixRow::failed).sum();
    let warning = format!(
        "   With no planted bug, the Raft FAILED in {failed} runs, so these catches prove little.\n"
    );
    let (first, warning) = (&rows[0], if failed > 0 { &warning } else { "" });
    format!(
        "{side}: {}, seeds {}, {}\n{warning}",
        path.display(),
        first.seed_range,
        first.all_settings()
    )
}

/// A table with a row for each variant and a column for each world.
fn side_by_side(comparisons: &[Comparison]) -> Table {
    let is_main = |cell: &&Comparison| {
        cell.level == Level::Early && cell.with_flagged == comparisons[0].with_flagged
    };
    let main = Vec::from_iter(comparisons.iter().filter(is_main));
    let distinct = |name: fn(&Comparison) -> &str| {
        let mut names = Vec::new();
        main.iter()
            .for_each(|cell| names.extend(Some(name(cell)).filter(|it| !names.contains(it))));
        names
    };
    let worlds = distinct(|cell| &cell.world);
    let mut table = Table::new(["variant"].iter().chain(&worlds), 1..worlds.len() + 1);
    for variant in distinct(|cell| &cell.variant) {
        let cells = worlds.iter().map(|&world| {
            let cell = main.iter().find(|cell| cell.variant == variant && cell.world == world);
            cell.map_or("-".to_owned(), |it| {
                format!("{} -> {}", percent(it.baseline.rate()), percent(it.now.rate()))
            })
        });
        table.push([variant.to_owned()].into_iter().chain(cells));
    }
    table
}
