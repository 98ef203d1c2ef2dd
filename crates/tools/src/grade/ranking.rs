//! Reads the result folders of several graded harnesses, so that `grade --rank` can compare them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use engine::csv_file::{CsvLayout, CsvRow};
use engine::input::{plain, read_text};
use engine::run::CONTROL;
use engine::stats::median_interval;
use serde::Serialize;
use strum::VariantArray;

use super::trials::{Ending, Timing, Trials};
use reports::folder::{Folder, ensure_finished};

const TIMES: CsvLayout = CsvLayout {
    file: "times.csv",
    required: &["variant", "trial", "outcome", "exit_code", "cpu_seconds", "wall_seconds"],
    optional: &[],
};

/// An optional file in a result folder, written by whoever graded the harness. It lists the bugs
/// that the harness cannot catch however long it runs.
const OUT_OF_REACH: CsvLayout =
    CsvLayout { file: "out-of-reach.csv", required: &["variant", "why"], optional: &[] };

/// The results of one graded harness. It takes its name from its result folder.
#[derive(Serialize)]
pub(crate) struct Entrant {
    pub(crate) name: String,
    /// The trials of the correct Raft, in which every failure is a false alarm.
    pub(crate) control: Trials,
    /// The trials of each bug, in the same order for every harness. A bug that is only listed in
    /// `out-of-reach.csv` has no trials.
    pub(crate) bugs: Vec<Trials>,
}

pub(crate) fn read(folders: &[PathBuf]) -> Result<Vec<Entrant>> {
    let mut entrants = Vec::<Entrant>::new();
    for folder in folders {
        let mut entrant = Entrant::read(folder)
            .with_context(|| format!("cannot use the results in {}", folder.display()))?;
        if let Some(first) = entrants.first() {
            entrant.bugs.retain(|bug| {
                !bug.trials.is_empty() || first.bug_names().any(|name| name == bug.variant)
            });
            entrant.bugs.sort_by_key(|bug| first.bug_names().position(|name| name == bug.variant));
        }
        for earlier in &entrants {
            ensure!(earlier.name != entrant.name, "two folders are named {}", entrant.name);
            ensure!(
                earlier.bug_names().eq(entrant.bug_names()),
                "{} and {} were graded on different bugs: grade both on one suite",
                earlier.name,
                entrant.name
            );
        }
        entrants.push(entrant);
    }
    Ok(entrants)
}

impl Entrant {
    fn read(folder: &Path) -> Result<Self> {
        ensure_finished(folder)?;
        let text = read_text(&Folder::current(folder, TIMES.file))?;
        let mut trials = BTreeSet::new();
        let timings = TIMES.rows(&text, |row| {
            let timing = timing(row)?;
            let Timing { variant, trial, .. } = &timing;
            let is_first = trials.insert((variant.clone(), *trial));
            ensure!(is_first, "trial {trial} of {variant} appears twice");
            Ok(timing)
        })?;
        let mut bugs = Trials::group(timings);
        let control = bugs.extract_if(.., |row| row.variant == CONTROL).next();
        let control = control.context("it lacks the control")?;
        ensure!(!bugs.is_empty(), "it lacks any bug");
        let list = folder.join(OUT_OF_REACH.file);
        if list.exists() {
            let names = OUT_OF_REACH.rows(&read_text(&list)?, |row| Ok(plain(row.text("variant"))));
            for variant in names.with_context(|| format!("in {}", list.display()))? {
                // If a listed bug has trials all the same, use the trials and ignore the listing.
                if bugs.iter().all(|bug| bug.variant != variant) {
                    bugs.push(Trials { variant, trials: Vec::new() });
                }
            }
        }
        let name = folder.canonicalize()?.file_name().unwrap_or_default().display().to_string();
        Ok(Self { name, control, bugs })
    }

    fn bug_names(&self) -> impl Iterator<Item = &str> {
        self.bugs.iter().map(|row| row.variant.as_str())
    }

    /// Counts the bugs that this harness catches within `seconds` of CPU time, in more than half of
    /// the bug's trials.
    pub(crate) fn found_within(&self, seconds: f64) -> usize {
        self.bugs.iter().filter_map(Trials::median_time).filter(|&time| time <= seconds).count()
    }

    /// Returns a lower and an upper bound on [`Self::found_within`]. They use the slow end and the
    /// fast end of the 95% interval of each bug's median time.
    pub(crate) fn band_within(&self, seconds: f64) -> [usize; 2] {
        let intervals = self.bugs.iter().map(|bug| median_interval(&bug.censored_times()));
        intervals.fold([0, 0], |[least, most], [low, high]| {
            [least + usize::from(high <= seconds), most + usize::from(low <= seconds)]
        })
    }
}

fn timing(row: &CsvRow) -> Result<Timing> {
    let (variant, trial) = (plain(row.text("variant")), row.whole("trial")?);
    ensure!(!variant.is_empty(), "`variant` is empty");
    let outcome = row.choice("outcome", Ending::VARIANTS)?;
    let cpu_seconds = row.optional("cpu_seconds", CsvRow::decimal)?;
    let is_timed = cpu_seconds.is_some_and(|time| (0.0..f64::INFINITY).contains(&time));
    ensure!(is_timed || outcome != Ending::Caught, "trial {trial} of {variant} has no time");
    Ok(Timing {
        variant,
        trial,
        outcome,
        exit_code: row.optional("exit_code", CsvRow::whole)?,
        cpu_seconds,
        wall_seconds: row.decimal("wall_seconds")?,
        ..Timing::default()
    })
}
