//! `make audit`, `make libraries-matrix` and `make incidents`: copies the summary of one library's audit
//! into the tables in `results/`, which hold the rows of all the libraries.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use csv::{Reader, StringRecord};
use engine::csv_file;
use engine::files::write_file;

#[derive(Args)]
pub(crate) struct Flags {
    /// The target of make, after which a table of named bugs is named
    target: String,
    library: String,
    /// The folder that scripts/audit.sh wrote
    folder: PathBuf,
}

pub(crate) fn publish(Flags { target, library, folder }: &Flags) -> Result<()> {
    let mutants = Reader::from_path(folder.join("mutants.csv"))?.into_deserialize();
    let mutants: Vec<BTreeMap<String, String>> = mutants.collect::<Result<_, _>>()?;
    let count = |column: &str, values: &[&str]| {
        mutants.iter().filter(|row| values.contains(&&*row[column])).count()
    };
    ensure!(
        target == "incidents" || count("tests", &[""]) == count("status", &["unbuildable"]),
        "the time was up before the tests had had every mutant: run the same command again"
    );
    if folder.join("bugs.csv").exists() {
        return replace_rows(&format!("{target}.csv"), library, read(&folder.join("bugs.csv"))?);
    }
    let gaps = read(&folder.join("gaps.csv"))?;
    let audited = fs::read_to_string(folder.join("audited.txt"))?;
    let (version, command) =
        audited.trim().split_once('\n').context("audited.txt needs two lines")?;
    let counts = [
        ("mutants", mutants.len() - count("status", &["unbuildable"])),
        ("noticed_by_tests", count("tests", &["failed", "timeout"])),
        ("harmful", count("gap", &["confirmed"])),
        ("gaps", gaps.len() - 1),
        ("unconfirmed", count("gap", &["unconfirmed"])),
        ("unreached", count("status", &["unreached"])),
    ];
    let header = ["version", "command"].into_iter().chain(counts.map(|(name, _)| name));
    let row = [version, command]
        .map(str::to_owned)
        .into_iter()
        .chain(counts.map(|(_, count)| count.to_string()));
    replace_rows("audits.csv", library, vec![header.collect(), row.collect()])?;
    replace_rows("gaps.csv", library, gaps)
}

/// Returns the header of a CSV file, and then its rows.
fn read(path: &Path) -> Result<Vec<StringRecord>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_path(path);
    let reader = reader.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(reader.into_records().collect::<Result<_, _>>()?)
}

/// Replaces a library's rows in the table `name`. The first of `records` is their header.
fn replace_rows(name: &str, library: &str, records: Vec<StringRecord>) -> Result<()> {
    let path = Path::new("results").join(name);
    let with_library =
        |first, record: &StringRecord| [first].into_iter().chain(record).collect::<StringRecord>();
    let mut rows = if path.exists() { read(&path)?.split_off(1) } else { Vec::new() };
    rows.retain(|row| &row[0] != library);
    rows.extend(records[1..].iter().map(|record| with_library(library, record)));
    rows.sort_by(|a, b| a[0].cmp(&b[0]));
    rows.insert(0, with_library("library", &records[0]));
    write_file(&path, &csv_file::file(&rows))
}
