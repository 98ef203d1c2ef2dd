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
pub(crate) struct MatrixRow {
    pub(crate) variant: String,
    pub(crate) world: String,
    pub(crate) seeds: u64,
    /// Seeds caught at each level or worse.
    pub(crate) counts: [u64; 3],
    pub(crate) nemesis: String,
    pub(crate) seed_range: String,
    pub(crate) settings: String,
}

impl MatrixRow {
    pub(crate) fn is_same_cell(&self, other: &Self) -> bool {
        self.variant == other.variant && plain(&self.world) == plain(&other.world)
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<MatrixRow>> {
    ensure!(
        !path.is_dir(),
        "{} is a folder: name the file, {}",
        path.display(),
        path.join("matrix.csv").display()
    );
    parse(&read_text(path)?).with_context(|| format!("in {}", path.display()))
}

fn parse(text: &str) -> Result<Vec<MatrixRow>> {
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

fn rows(
    header: &StringRecord,
    records: impl Iterator<Item = StringRecord>,
) -> Result<Vec<MatrixRow>> {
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

fn row(record: &StringRecord, places: [usize; COLUMNS.len()]) -> Result<MatrixRow> {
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
    Ok(MatrixRow {
        variant: plain(&text(0)),
        world: text(1),
        seeds,
        counts,
        nemesis: words(6),
        seed_range: words(7),
        settings: words(8),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "variant,world,nemesis,seeds,caught,damage,client_visible,seed_range,settings
correct,normal,mixed,100,0,0,0,1..=100,knobs=on oracles=all
slip,normal,mixed,100,30,20,10,1..=100,knobs=on oracles=all
";

    #[test]
    fn columns_are_found_by_name() {
        let slip = &parse(CLEAN).unwrap()[1];
        assert_eq!((slip.variant.as_str(), slip.seeds, slip.counts), ("slip", 100, [30, 20, 10]));
        let swapped = parse(&CLEAN.replace("variant,world", "world,variant")).unwrap();
        assert_eq!(swapped[1].world, "slip");
    }

    #[test]
    fn the_way_that_a_spreadsheet_saves_it_changes_nothing() {
        for saved in [
            CLEAN.replace(',', ";"),
            CLEAN.replace(',', "\t"),
            CLEAN.replace(',', " , "),
            CLEAN.replace('\n', "\r\n,,,\r\n"),
            CLEAN.replace("client_visible", "Client Visible"),
            format!("Rates in May\n\n{CLEAN}"),
        ] {
            assert_eq!(parse(&saved).unwrap(), parse(CLEAN).unwrap(), "{saved}");
        }
    }

    #[test]
    fn a_damaged_matrix_is_refused_with_its_cause() {
        for (from, to, cause) in [
            ("damage", "harm", "the column `damage` is missing"),
            ("nemesis", "caught", "the column `caught` appears twice"),
            ("slip", "correct", "line 3: correct in normal appears twice"),
            (",30,", ",30%,", "line 3: `caught` is `30%`"),
            (",30,", ",300,", "seeds >= caught"),
            (",100,", ",0,", "nothing ran"),
        ] {
            let error = format!("{:#}", parse(&CLEAN.replace(from, to)).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
