//! Reads one of our CSV files, also after a trip through a spreadsheet.
//!
//! The separator, a title, empty rows, and the order and spelling of the columns do not matter.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::plain;

/// The columns that are read from a kind of file. Any others are ignored.
pub(crate) struct CsvLayout {
    pub(crate) file: &'static str,
    /// The header is the first row that has the first two of these.
    pub(crate) required: &'static [&'static str],
    pub(crate) optional: &'static [&'static str],
}

/// A row, whose fields are found by the names of their columns.
pub(crate) struct CsvRow<'a> {
    record: StringRecord,
    places: &'a BTreeMap<&'a str, usize>,
}

impl CsvLayout {
    /// Gives `read` each row below the header, and adds the line to any error.
    pub(crate) fn rows<T>(
        &self,
        text: &str,
        mut read: impl FnMut(&CsvRow<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (header, records) = self.split_at_header(text)?;
        let places = &self.places(&header)?;
        let read_whole = |record: StringRecord| {
            let (line, fields) = (record.position().map_or(0, csv::Position::line), record.len());
            ensure!(
                places.values().all(|&place| place < fields),
                "line {line}: the row ends after {fields} fields: the file is truncated"
            );
            read(&CsvRow { record, places }).with_context(|| format!("line {line}"))
        };
        records.map(read_whole).collect()
    }

    fn split_at_header(
        &self,
        text: &str,
    ) -> Result<(StringRecord, impl Iterator<Item = StringRecord>)> {
        let (first, second) = (self.required[0], self.required[1]);
        let is_header = |record: &StringRecord| {
            [first, second].iter().all(|name| places_of(name, record).next().is_some())
        };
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
            if let Some(header) = records.find(is_header) {
                return Ok((header, records));
            }
        }
        bail!("no header row with the columns `{first}` and `{second}`: is this a {}?", self.file)
    }

    fn places(&self, header: &StringRecord) -> Result<BTreeMap<&str, usize>> {
        let mut places = BTreeMap::new();
        for &column in self.required.iter().chain(self.optional) {
            for place in places_of(column, header) {
                let is_first = places.insert(column, place).is_none();
                ensure!(is_first, "the column `{column}` appears twice");
            }
        }
        for column in self.required {
            ensure!(places.contains_key(column), "the column `{column}` is missing");
        }
        Ok(places)
    }
}

fn places_of(column: &str, header: &StringRecord) -> impl Iterator<Item = usize> {
    (0..header.len()).filter(move |&place| plain(&header[place]) == plain(column))
}

impl CsvRow<'_> {
    /// Empty if the file lacks the column.
    pub(crate) fn text(&self, column: &str) -> &str {
        let field = self.places.get(column).map_or("", |&place| &self.record[place]);
        // A leading quote keeps a name from being a formula, and is no part of it.
        field.trim_start_matches('\'')
    }

    pub(crate) fn whole<T: std::str::FromStr>(&self, column: &str) -> Result<T> {
        let field = self.text(column);
        // A data frame writes 40 as 40.0. But 40.000 may be forty thousand, and is refused.
        let number = field.strip_suffix(".0").unwrap_or(field).parse().ok();
        number
            .with_context(|| format!("`{column}` is `{field}`, which is not a plain whole number"))
    }

    pub(crate) fn decimal(&self, column: &str) -> Result<f64> {
        let field = self.text(column);
        let number = field.replace(',', ".").parse().ok();
        number.with_context(|| format!("`{column}` is `{field}`, which is not a plain number"))
    }

    /// The one of `choices` that the field names.
    pub(crate) fn choice<T: Copy + ToString>(&self, column: &str, choices: &[T]) -> Result<T> {
        let field = self.text(column);
        let chosen = choices.iter().find(|choice| choice.to_string() == plain(field));
        chosen.copied().with_context(|| {
            let names: Vec<_> = choices.iter().map(T::to_string).collect();
            format!("`{column}` is `{field}`, which is not one of {}", names.join(", "))
        })
    }

    /// Reads a field that may be empty or absent.
    pub(crate) fn optional<T>(
        &self,
        column: &str,
        read: fn(&Self, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        (!self.text(column).is_empty()).then(|| read(self, column)).transpose()
    }
}
