//! Writes and reads `seeds.csv`, which has one row for each run of a sweep. The file can be very
//! large, so it is handled a row at a time.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::csv_file::{CsvLayout, CsvRow, as_text};
use engine::sweep::SeedRow;
use simulator::oracle::{Check, Level};

use crate::folder::Folder;

const SEEDS: CsvLayout = CsvLayout {
    file: "seeds.csv",
    required: &[
        "variant",
        "world",
        "seed",
        "strategy",
        "knobs",
        "first_invariant",
        "first_time_ms",
        "level",
        "fired",
        "diverged",
        "ops",
        "events",
        "digest",
    ],
    optional: &["known", "flagged"],
};

/// Writes `seeds.csv` to the staging area of `folder`. `fill` is given a function, which it calls
/// once for each row.
pub fn write<T>(
    folder: &Folder,
    fill: impl FnOnce(&mut dyn FnMut(SeedRow) -> Result<()>) -> Result<T>,
) -> Result<T> {
    const CANNOT: &str = "cannot write seeds.csv";
    folder.stream(SEEDS.file, |file| {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(file);
        writer.write_record([SEEDS.required, SEEDS.optional].concat()).context(CANNOT)?;
        let result = fill(&mut |mut row| {
            for name in [&mut row.variant, &mut row.world, &mut row.strategy, &mut row.known] {
                *name = as_text(name).into_owned();
            }
            writer.serialize(row).context(CANNOT)
        })?;
        writer.flush().context(CANNOT).map(|()| result)
    })
}

pub(super) fn read(folder: &Path) -> Result<impl Iterator<Item = Result<SeedRow>> + use<>> {
    SEEDS.stream(&Folder::current(folder, SEEDS.file), row)
}

fn row(row: &CsvRow) -> Result<SeedRow> {
    let text = |column| row.text(column).to_owned();
    let digest = row.text("digest").to_lowercase();
    ensure!(
        digest.len() == 16 && u64::from_str_radix(&digest, 16).is_ok(),
        "`digest` is `{digest}`, and not 16 hexadecimal digits: it is truncated, or a spreadsheet took it for a number"
    );
    Ok(SeedRow {
        variant: text("variant"),
        world: text("world"),
        seed: row.whole("seed")?,
        strategy: text("strategy"),
        knobs: text("knobs"),
        first_invariant: row.optional("first_invariant", |row, it| row.choice(it, Check::ALL))?,
        first_time_ms: row.optional("first_time_ms", CsvRow::whole)?,
        level: row.optional("level", |row, it| row.choice(it, &Level::ALL))?,
        fired: text("fired"),
        diverged: row.choice("diverged", &[false, true])?,
        ops: row.whole("ops")?,
        events: row.whole("events")?,
        digest,
        known: text("known"),
        flagged: row.optional("flagged", |row, it| row.choice(it, &[false, true]))?,
    })
}
