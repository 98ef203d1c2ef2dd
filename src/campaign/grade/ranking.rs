//! Reads the results of several graded harnesses back, to compare them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use csv::{ReaderBuilder, Trim};
use serde::Serialize;

use super::{Ending, Marks, Timing};
use crate::campaign::folder::Folder;
use crate::input::read_text;
use crate::run::CONTROL;

/// A graded harness, named for its result folder.
#[derive(Serialize)]
pub(crate) struct Entrant {
    pub(crate) name: String,
    pub(crate) control: Marks,
    /// In the same order for every entrant.
    pub(crate) bugs: Vec<Marks>,
}

pub(crate) fn read(folders: &[PathBuf]) -> Result<Vec<Entrant>> {
    let mut entrants = Vec::<Entrant>::new();
    for folder in folders {
        let entrant = Entrant::read(folder)
            .with_context(|| format!("{} is not a result of `grade`", folder.display()))?;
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
        let text = read_text(&Folder::current(folder, "times.csv"))?;
        let rows = ReaderBuilder::new().trim(Trim::All).from_reader(text.as_bytes());
        let timings: Vec<Timing> = rows.into_deserialize().collect::<Result<_, _>>()?;
        for Timing { variant, trial, outcome, cpu_seconds, .. } in &timings {
            let is_timed = cpu_seconds.is_some_and(|time| (0.0..f64::INFINITY).contains(&time));
            ensure!(
                is_timed || *outcome != Ending::Caught,
                "trial {trial} of {variant} has no time"
            );
        }
        let mut bugs = Marks::group(timings);
        let control = bugs.extract_if(.., |marks| marks.variant == CONTROL).next();
        let control = control.context("times.csv lacks the control")?;
        ensure!(!bugs.is_empty(), "times.csv lacks any bug");
        let name = folder.canonicalize()?.file_name().unwrap_or_default().display().to_string();
        Ok(Self { name, control, bugs })
    }

    fn bug_names(&self) -> impl Iterator<Item = &str> {
        self.bugs.iter().map(|marks| marks.variant.as_str())
    }

    /// How many bugs it catches within these CPU seconds, in more than half of its trials.
    pub(crate) fn found_within(&self, seconds: f64) -> usize {
        self.bugs.iter().filter_map(Marks::median_time).filter(|&time| time <= seconds).count()
    }
}
