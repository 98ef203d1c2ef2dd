//! Reads a `matrix.csv` or a baseline, also after a trip through a spreadsheet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::{plain, read_text};

/// The columns that the gate needs.
const REQUIRED: [&str; 9] = [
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
/// Those that it uses if they are there.
const OPTIONAL: [&str; 7] = [
    "unknown",
    "ops_per_run",
    "top_invariant",
    "fired",
    "world_argument",
    "nemesis_argument",
    "command",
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
    pub(crate) undecided: Option<u64>,
    pub(crate) ops_per_run: Option<f64>,
    /// The check that most often fired first.
    top_check: Option<String>,
    /// On how many seeds each check fired.
    fired: Option<BTreeMap<String, u64>>,
    pub(crate) world_argument: Option<String>,
    pub(crate) nemesis_argument: Option<String>,
    /// The outside harness, if `grade` wrote the row.
    pub(crate) command: Option<String>,
}

impl MatrixRow {
    /// What tells this row from the others of its matrix.
    pub(crate) fn cell(&self) -> (String, String) {
        (self.variant.clone(), plain(&self.world))
    }

    /// The checks that are known to have fired.
    pub(crate) fn checks_that_fired(&self) -> impl Iterator<Item = &str> {
        self.fired.iter().flat_map(BTreeMap::keys).chain(&self.top_check).map(String::as_str)
    }

    /// On how many seeds a check fired, if the row tells.
    pub(crate) fn firings(&self, check: &str) -> Option<u64> {
        match &self.fired {
            Some(fired) => Some(fired.get(check).copied().unwrap_or(0)),
            None => (self.counts[0] == 0).then_some(0),
        }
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
    let mut places = BTreeMap::new();
    for column in REQUIRED.into_iter().chain(OPTIONAL) {
        for (place, _) in header.iter().enumerate().filter(|(_, name)| plain(name) == plain(column))
        {
            ensure!(places.insert(column, place).is_none(), "the column `{column}` appears twice");
        }
    }
    for column in REQUIRED {
        ensure!(places.contains_key(column), "the column `{column}` is missing");
    }
    let mut rows = Vec::new();
    let mut cells = BTreeSet::new();
    for record in records {
        let line = record.position().map_or(0, csv::Position::line);
        let row = MatrixLine { record: &record, places: &places }
            .row()
            .with_context(|| format!("line {line}"))?;
        ensure!(
            cells.insert(row.cell()),
            "line {line}: {} in {} appears twice",
            row.variant,
            row.world
        );
        rows.push(row);
    }
    ensure!(!rows.is_empty(), "the file has a header and no rows: nothing ran");
    Ok(rows)
}

/// A record, whose fields are found by the names of their columns.
struct MatrixLine<'a> {
    record: &'a StringRecord,
    places: &'a BTreeMap<&'a str, usize>,
}

impl MatrixLine<'_> {
    /// Empty if the file lacks the column.
    fn text(&self, column: &str) -> &str {
        let field = self.places.get(column).and_then(|&place| self.record.get(place));
        // A leading quote keeps a name from being a formula, and is no part of it.
        field.unwrap_or_default().trim_start_matches('\'')
    }

    fn words(&self, column: &str) -> String {
        self.text(column).to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn count(&self, column: &str) -> Result<u64> {
        let field = self.text(column);
        // A data frame writes 40 as 40.0. But 40.000 may be forty thousand, and is refused.
        let count = field.strip_suffix(".0").unwrap_or(field).parse::<u32>().ok().map(u64::from);
        count.with_context(|| format!("`{column}` is `{field}`, which is not a plain whole number"))
    }

    fn decimal(&self, column: &str) -> Result<f64> {
        let field = self.text(column);
        let number = field.replace(',', ".").parse().ok();
        number.with_context(|| format!("`{column}` is `{field}`, which is not a plain number"))
    }

    fn counts_by_check(&self, column: &str) -> Result<BTreeMap<String, u64>> {
        let item = |item: &str| {
            let (check, count) = item.split_once('=')?;
            Some((plain(check), count.parse::<u32>().ok()?.into()))
        };
        let items: Option<_> = self.text(column).split_whitespace().map(item).collect();
        items.with_context(|| format!("`{column}` must list CHECK=COUNT, with spaces between"))
    }

    fn name(&self, column: &str) -> Result<String> {
        Ok(self.text(column).to_owned())
    }

    /// Reads a field that may be empty or absent.
    fn optional<T>(&self, column: &str, read: fn(&Self, &str) -> Result<T>) -> Result<Option<T>> {
        (!self.text(column).is_empty()).then(|| read(self, column)).transpose()
    }

    fn row(&self) -> Result<MatrixRow> {
        ensure!(
            self.places.values().all(|&place| place < self.record.len()),
            "the row ends after {} fields: the file is truncated",
            self.record.len()
        );
        let seeds = self.count("seeds")?;
        let counts = [self.count("caught")?, self.count("damage")?, self.count("client_visible")?];
        ensure!(seeds > 0, "`seeds` is 0: nothing ran");
        ensure!(
            [seeds, counts[0], counts[1], counts[2]].is_sorted_by(|a, b| a >= b),
            "the counts must satisfy seeds >= caught >= damage >= client_visible"
        );
        let (variant, world) = (self.text("variant"), self.text("world"));
        ensure!(!variant.is_empty() && !world.is_empty(), "`variant` or `world` is empty");
        Ok(MatrixRow {
            variant: plain(variant),
            world: world.to_owned(),
            seeds,
            counts,
            nemesis: self.text("nemesis").to_owned(),
            seed_range: self.words("seed_range"),
            settings: self.words("settings"),
            undecided: self.optional("unknown", Self::count)?,
            ops_per_run: self.optional("ops_per_run", Self::decimal)?,
            top_check: self.optional("top_invariant", Self::name)?.map(|check| plain(&check)),
            fired: self.optional("fired", Self::counts_by_check)?,
            world_argument: self.optional("world_argument", Self::name)?,
            nemesis_argument: self.optional("nemesis_argument", Self::name)?,
            command: self.optional("command", Self::name)?,
        })
    }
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
            CLEAN.replace(",100,", ",100.0,"),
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
            (",100,", ",1.000,", "`seeds` is `1.000`"),
            (",30,", ",300,", "seeds >= caught"),
            (",100,", ",0,", "nothing ran"),
        ] {
            let error = format!("{:#}", parse(&CLEAN.replace(from, to)).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
