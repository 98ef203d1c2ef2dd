//! Presents the results of a study as a table and as a bar chart.

use std::collections::BTreeMap;

use engine::table::Table;
use maud::Markup;

use super::sheet::{CoverageRow, Percentile, Sheet, StudyRows};
use crate::page::svg::{Bar, bar_chart};

pub fn table(sheet: &Sheet) -> Table {
    let records = sheet.records();
    let mut table = Table::new(&records[0], 2..usize::MAX);
    records[1..].iter().for_each(|record| table.push(record));
    table
}

pub fn plot(sheet: &Sheet) -> Markup {
    let (title, bars) = bars(sheet);
    bar_chart(title, &bars)
}

/// The title of a study's plot, and its bars.
pub fn bars(sheet: &Sheet) -> (&'static str, Vec<Bar>) {
    match &sheet.rows {
        StudyRows::Recovery(rows) => {
            let medians =
                rows.iter().map(|row| bar(&row.world, &row.build, "median_ms", row.median_ms));
            let tails = rows.iter().map(|row| bar(&row.world, &row.build, "p99_ms", row.p99_ms));
            ("From the last heal to the next answer, ms", medians.chain(tails).collect())
        }
        StudyRows::Reads(rows) => {
            let medians = rows.iter().map(|row| bar(&row.world, &row.path, "p50_ms", row.p50_ms));
            let tails = rows.iter().map(|row| bar(&row.world, &row.path, "p99_ms", row.p99_ms));
            ("Latency of a get, ms", medians.chain(tails).collect())
        }
        StudyRows::Coverage(rows) => ("Runs that reach each situation, %", shares(rows)),
    }
}

fn bar(world: &str, arm: &str, column: &str, Percentile(ms): Percentile) -> Bar {
    // Without this note, a cluster that never answered would look like the fastest.
    let note = if ms.is_none() { " (no samples)" } else { "" };
    Bar { label: format!("{world} {arm}, {column}{note}"), value: ms.unwrap_or(0).into() }
}

/// Returns a bar for each situation that the simulator watches for, such as a frozen clock. The bar
/// gives the percentage of all runs that reached the situation, over every kind of cluster. The
/// most common situation comes first.
fn shares(rows: &[CoverageRow]) -> Vec<Bar> {
    let mut sums = BTreeMap::<&str, (f64, f64)>::new();
    for row in rows {
        let (reached, seeds) = sums.entry(&row.situation).or_default();
        *reached += row.reached as f64;
        *seeds += row.seeds as f64;
    }
    let mut bars: Vec<_> = sums
        .into_iter()
        .map(|(situation, (reached, seeds))| Bar {
            label: situation.to_owned(),
            value: 100.0 * reached / seeds.max(1.0),
        })
        .collect();
    bars.sort_by(|a, b| b.value.total_cmp(&a.value));
    bars
}
