//! A study's table, as CSV, as text and as a plot.

use std::collections::BTreeMap;
use std::path::Path;

use super::csv_files::Rows;
use super::svg::bar_chart;
use super::table::Table;
use crate::campaign::studies::Study;

/// The rows of a study, under the header that `Study::columns` gives.
pub(crate) struct Sheet {
    pub(crate) study: Study,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Sheet {
    /// The sheet that an earlier command left in a folder.
    pub(crate) fn find(study: Study, folder: &Path) -> Option<Self> {
        let mut reader =
            csv::Reader::from_path(folder.join(format!("{}.csv", study.name()))).ok()?;
        let rows = reader
            .headers()
            .ok()?
            .iter()
            .eq(study.columns().iter().copied())
            .then(|| reader.deserialize().collect::<Result<_, _>>().ok())??;
        Some(Self { study, rows })
    }

    pub(crate) fn csv(&self) -> String {
        let mut rows = Rows::under(&(self.study.columns().join(",") + "\n"));
        for row in &self.rows {
            rows.push(&row.iter().map(|field| field as _).collect::<Vec<_>>());
        }
        rows.finish()
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        let field = |(place, text): (usize, &String)| {
            text.parse()
                .ok()
                .filter(|_| place >= 2)
                .map_or_else(|| text.as_str().into(), serde_json::Value::Number)
        };
        let object = |row: &Vec<String>| {
            self.study
                .columns()
                .iter()
                .map(|&column| column.to_owned())
                .zip(row.iter().enumerate().map(field))
                .collect::<serde_json::Map<_, _>>()
        };
        self.rows.iter().map(object).collect()
    }

    pub(crate) fn table(&self) -> Table {
        let mut table = Table::new(self.study.columns(), 2..usize::MAX);
        self.rows.iter().for_each(|row| table.push(row));
        table
    }

    pub(crate) fn plot(&self) -> String {
        let number = |row: &[String], column: usize| row[column].parse().unwrap_or(0.0);
        let bars = |columns: &[usize]| -> Vec<_> {
            let bar = |row: &Vec<String>, column: usize| {
                (
                    format!("{} {}, {}", row[0], row[1], self.study.columns()[column]),
                    number(row, column),
                )
            };
            columns
                .iter()
                .flat_map(|&column| self.rows.iter().map(move |row| bar(row, column)))
                .collect()
        };
        match self.study {
            Study::Recovery => {
                bar_chart("From the last heal to the next answer, ms", &bars(&[3, 5]))
            }
            Study::Reads => bar_chart("Latency of a get, ms", &bars(&[4, 5])),
            Study::Coverage => {
                let mut sums = BTreeMap::<&str, [f64; 2]>::new();
                for row in &self.rows {
                    let [reached, seeds] = sums.entry(&row[1]).or_default();
                    (*reached, *seeds) = (*reached + number(row, 3), *seeds + number(row, 2));
                }
                let mut bars: Vec<_> = sums
                    .into_iter()
                    .map(|(name, [reached, seeds])| {
                        (name.to_owned(), 100.0 * reached / seeds.max(1.0))
                    })
                    .collect();
                bars.sort_by(|a, b| b.1.total_cmp(&a.1));
                bar_chart("Runs that reach each situation, %", &bars)
            }
        }
    }
}
