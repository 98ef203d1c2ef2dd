//! Reads a `matrix.csv` or a baseline, also after a trip through a spreadsheet.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::{plain, read_text};

/// The columns that the gate uses.
const COLUMNS: [&str; 9] = [
    "variant",
    "world",
    "seeds",
    "caught",
    "damage",
    "client_visible",
    "nemesis",
    "seed_range",
    "settings",
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Row {
    pub(crate) variant: String,
    pub(crate) world: String,
    pub(crate) seeds: u64,
    /// Seeds caught at each level or worse.
    pub(crate) counts: [u64; 3],
    pub(crate) nemesis: String,
    pub(crate) seed_range: String,
    pub(crate) settings: String,
}

impl Row {
    pub(crate) fn is_same_cell(&self, other: &Self) -> bool {
        self.variant == other.variant && plain(&self.world) == plain(&other.world)
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<Row>> {
    ensure!(
        !path.is_dir(),
        "{} is a folder: name the file, {}",
        path.display(),
        path.join("matrix.csv").display()
    );
    parse(&read_text(path)?).with_context(|| format!("in {}", path.display()))
}

fn parse(text: &str) -> Result<Vec<Row>> {
    ensure!(!text.trim().is_empty(), "the file is empty: make it again with `matrix --out DIR`");
    for separator in *b",;\t|" {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .from_reader(text.as_bytes());
        let mut records = reader
            .into_records()
            .flatten()
            .filter(|record| record.iter().any(|field| !field.is_empty()));
        let is_header = |record: &StringRecord| {
            ["variant", "world"].iter().all(|name| record.iter().any(|field| plain(field) == *name))
        };
        if let Some(header) = records.find(is_header) {
            return rows(&header, records);
        }
    }
    bail!("no header row with the columns `variant` and `world`: is this a matrix.csv?")
}

fn rows(header: &StringRecord, records: impl Iterator<Item = StringRecord>) -> Result<Vec<Row>> {
    let mut places = [0; COLUMNS.len()];
    for (place, column) in places.iter_mut().zip(COLUMNS) {
        let mut found =
            header.iter().enumerate().filter(|(_, field)| plain(field) == plain(column));
        *place = found.next().with_context(|| format!("the column `{column}` is missing"))?.0;
        ensure!(found.next().is_none(), "the column `{column}` appears twice");
    }
    let mut rows = Vec::new();
    let mut cells = std::collections::BTreeSet::new();
    for record in records {
        let line = record.position().map_or(0, csv::Position::line);
        let row = row(&record, places).with_context(|| format!("line {line}"))?;
        ensure!(
            cells.insert((row.variant.clone(), plain(&row.world))),
            "line {line}: {} in {} appears twice",
            row.variant,
            row.world
        );
        rows.push(row);
    }
    ensure!(!rows.is_empty(), "the file has a header and no rows: nothing ran");
    Ok(rows)
}

fn row(record: &StringRecord, places: [usize; COLUMNS.len()]) -> Result<Row> {
    ensure!(
        places.iter().all(|&place| record.get(place).is_some()),
        "the row ends after {} fields: the file is truncated",
        record.len()
    );
    // A leading quote keeps a name from being a formula, and is no part of it.
    let text = |column: usize| record[places[column]].trim_start_matches('\'').to_owned();
    let words = |column: usize| {
        text(column).to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let number = |column: usize| {
        let field = &record[places[column]];
        field.parse::<u32>().map(u64::from).with_context(|| {
            format!("`{}` is `{field}`, which is not a plain whole number", COLUMNS[column])
        })
    };
    let (seeds, counts) = (number(2)?, [number(3)?, number(4)?, number(5)?]);
    ensure!(seeds > 0, "`seeds` is 0: nothing ran");
    ensure!(
        [seeds, counts[0], counts[1], counts[2]].is_sorted_by(|a, b| a >= b),
        "the counts must satisfy seeds >= caught >= damage >= client_visible"
    );
    ensure!(!text(0).is_empty() && !text(1).is_empty(), "`variant` or `world` is empty");
    Ok(Row {
        variant: plain(&text(0)),
        world: text(1),
        seeds,
        counts,
        nemesis: words(6),
        seed_range: words(7),
        settings: words(8),
    })
}
