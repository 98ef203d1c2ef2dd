//! Reads the inputs of `gate` and `compare`: a `matrix.csv`, or a baseline in the same format. A file that a
//! spreadsheet has opened and saved is accepted too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::csv_file::{CsvLayout, CsvRow};
use engine::input::{plain, read_text};
use engine::stats::Proportion;
use reports::folder::ensure_finished;
use simulator::oracle::{Check, Level};

/// The columns of `matrix.csv` that the gate reads.
const MATRIX: CsvLayout = CsvLayout {
    file: "matrix.csv",
    required: &[
        "variant",
        "world",
        "seeds",
        "caught",
        "damage",
        "client_visible",
        "nemesis",
        "seed_range",
        "settings",
    ],
    optional: &[
        "unknown",
        "ops_per_run",
        "top_invariant",
        "fired",
        "world_argument",
        "nemesis_argument",
        "command",
        "known",
        "more_frequent",
        "known_argument",
        "flagged",
        "seeds_for_99",
        "top_share",
    ],
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MatrixRow {
    pub(crate) variant: String,
    pub(crate) world: String,
    pub(crate) seeds: u64,
    /// The numbers of seeds on which the bug was caught, on which there was damage, and on which a
    /// client could see the damage. Each count includes the next.
    pub(crate) counts: [u64; 3],
    /// The number of seeds on which only conformance checks fired. It is `None` in a file of format 1,
    /// whose `counts` include conformance checks, and in a file that `grade` wrote.
    pub(crate) flagged: Option<u64>,
    pub(crate) nemesis: String,
    pub(crate) seed_range: String,
    pub(crate) settings: String,
    pub(crate) undecided: Option<u64>,
    /// The number of failed runs that `--known` excused, because they showed a defect already
    /// known. The next field says whether such a known failure had become more frequent.
    pub(crate) excused: u64,
    pub(crate) has_known_rise: bool,
    pub(crate) known_argument: Option<String>,
    pub(crate) ops_per_run: Option<f64>,
    /// The check that was most often the first to fire in a run.
    top_check: Option<String>,
    /// For each check, the number of seeds on which it fired. `None` if the file does not say.
    fired: Option<BTreeMap<String, u64>>,
    pub(crate) world_argument: Option<String>,
    pub(crate) nemesis_argument: Option<String>,
    /// The command line of the user's own test harness, if `grade` wrote this row.
    pub(crate) command: Option<String>,
}

impl MatrixRow {
    /// Returns the variant and the normalised world name, which identify this row in its matrix.
    pub(crate) fn cell(&self) -> (String, String) {
        (self.variant.clone(), plain(&self.world))
    }

    /// The number of seeds on which any check fired.
    pub(crate) fn failed(&self) -> u64 {
        self.counts[0] + self.flagged.unwrap_or(0)
    }

    /// Whether the row shows that some check fired, in any of its columns.
    pub(crate) fn has_failures(&self) -> bool {
        self.failed() > 0
            || (self.excused == 0 && self.fired.iter().flatten().any(|(_, &seeds)| seeds > 0))
    }

    /// Whether the row says how often each check fired.
    pub(crate) fn lists_firings(&self) -> bool {
        self.fired.is_some()
    }

    /// The share of seeds with a violation of an invariant at least as grave as `level` or, with
    /// `with_flagged`, of any check.
    pub(crate) fn reaching(&self, level: Level, with_flagged: bool) -> Proportion {
        let mut hits = self.counts[level as usize];
        if with_flagged && self.flagged.is_some() {
            // The file does not say in which runs each conformance check fired. Adding up their
            // firings can count a run twice, but it never leaves one out.
            let checks =
                Check::ALL.iter().filter(|check| !check.is_invariant() && check.level() >= level);
            let more: u64 = checks.filter_map(|check| self.firings(check.name())).sum();
            hits =
                if level == Level::Early { self.failed() } else { self.failed().min(hits + more) };
        }
        Proportion { hits, trials: self.seeds }
    }

    /// Returns the number of seeds on which `check` fired, or a low estimate of it. The oldest files
    /// name only the check that most often fired first, which is credited with a tenth of the catches.
    pub(crate) fn least_firings(&self, check: &str) -> u64 {
        let is_top = self.top_check.as_deref() == Some(check);
        self.firings(check).unwrap_or(u64::from(is_top) * self.counts[0] / 10)
    }

    /// Describes the sweep's settings on one line.
    pub(crate) fn all_settings(&self) -> String {
        format!("nemesis={} {}", self.nemesis.to_lowercase(), self.settings)
    }

    /// Returns the names of the checks that this row shows to have fired. A name may come twice.
    pub(crate) fn checks_that_fired(&self) -> impl Iterator<Item = &str> {
        self.fired.iter().flat_map(BTreeMap::keys).chain(&self.top_check).map(String::as_str)
    }

    /// Returns the number of seeds on which `check` fired, or `None` if the row does not say.
    pub(crate) fn firings(&self, check: &str) -> Option<u64> {
        match &self.fired {
            Some(fired) => Some(fired.get(check).copied().unwrap_or(0)),
            None => (self.failed() == 0).then_some(0),
        }
    }
}

/// Like [`read`], but refuses the `matrix.csv` of a result folder whose last command did not finish.
pub(crate) fn read_finished(path: &Path) -> Result<Vec<MatrixRow>> {
    let target = path.canonicalize().unwrap_or_default();
    for path in [path, &target].into_iter().filter(|path| path.ends_with("matrix.csv")) {
        path.parent().map_or(Ok(()), ensure_finished)?;
    }
    read(path)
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
    let mut cells = BTreeSet::new();
    let rows = MATRIX.rows(text, |fields| {
        let row = row(fields)?;
        ensure!(cells.insert(row.cell()), "{} in {} appears twice", row.variant, row.world);
        Ok(row)
    })?;
    ensure!(!rows.is_empty(), "the file has a header and no rows: nothing ran");
    ensure!(
        rows.iter().all(|row| row.flagged.is_some() == rows[0].flagged.is_some()),
        "`flagged` is empty in some rows only: restore the file"
    );
    Ok(rows)
}

fn row(fields: &CsvRow) -> Result<MatrixRow> {
    let words = |column| Vec::from_iter(fields.text(column).split_whitespace()).join(" ");
    let name = |column| Some(fields.text(column).to_owned()).filter(|name| !name.is_empty());
    let seeds = count(fields, "seeds")?;
    let counts =
        [count(fields, "caught")?, count(fields, "damage")?, count(fields, "client_visible")?];
    ensure!(seeds > 0, "`seeds` is 0: nothing ran");
    ensure!(
        [seeds, counts[0], counts[1], counts[2]].is_sorted_by(|a, b| a >= b),
        "the counts must satisfy seeds >= caught >= damage >= client_visible"
    );
    let flagged = fields.optional("flagged", count)?;
    let is_format_2 = ["seeds_for_99", "top_share"].iter().any(|column| name(column).is_some());
    ensure!(
        flagged.is_some() || !is_format_2 || name("command").is_some(),
        "`flagged` is missing, and without it `caught` would be misread: restore that column"
    );
    ensure!(
        counts[0] + flagged.unwrap_or(0) <= seeds,
        "`caught` and `flagged` add up to more than `seeds`"
    );
    let (variant, world) =
        name("variant").zip(name("world")).context("`variant` or `world` is empty")?;
    Ok(MatrixRow {
        variant: plain(&variant),
        world,
        seeds,
        counts,
        flagged,
        nemesis: fields.text("nemesis").to_owned(),
        seed_range: words("seed_range").to_lowercase(),
        settings: words("settings").to_lowercase(),
        undecided: fields.optional("unknown", count)?,
        excused: fields.optional("known", count)?.unwrap_or(0),
        has_known_rise: name("more_frequent").is_some(),
        known_argument: name("known_argument"),
        ops_per_run: fields.optional("ops_per_run", CsvRow::decimal)?,
        top_check: name("top_invariant").map(|check| plain(&check)),
        fired: fields.optional("fired", counts_by_check)?,
        world_argument: name("world_argument"),
        nemesis_argument: name("nemesis_argument"),
        command: name("command"),
    })
}

fn count(fields: &CsvRow, column: &str) -> Result<u64> {
    fields.whole::<u32>(column).map(u64::from)
}

fn counts_by_check(fields: &CsvRow, column: &str) -> Result<BTreeMap<String, u64>> {
    let item = |item: &str| {
        let (check, count) = item.split_once('=')?;
        Some((plain(check), count.parse::<u32>().ok()?.into()))
    };
    let items: Option<_> = fields.text(column).split_whitespace().map(item).collect();
    items.with_context(|| format!("`{column}` must list CHECK=COUNT, with spaces between"))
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
