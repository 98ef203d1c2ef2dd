//! A hunt's folder: a repro of each distinct failure, and `finds.csv`, which counts them.
//!
//! The repros are what matters, and each appears whole or not at all. Hunts may share a folder at
//! the same time: each takes up the others' repros before it saves one, and adds to the counts
//! under a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use engine::input::read_text;
use engine::run::{CONTROL, Harness, Repro, corpus};
use serde::Serialize;
use simulator::oracle::Violation;

use super::symptom;
use crate::csv_file::{self, CsvLayout};
use crate::folder::{clear_drafts, write_file};

const COUNTS: &str = "finds.csv";
const COUNT_COLUMNS: CsvLayout =
    CsvLayout { file: COUNTS, required: &["file", "count", "symptoms"], optional: &[] };
const LOCK: &str = ".raft-mutants.hunt-lock";

/// The failures that are taken for one defect.
#[derive(Clone, Serialize)]
pub(crate) struct Find {
    pub(crate) path: PathBuf,
    /// The first violation of its repro.
    pub(crate) check: String,
    pub(crate) message: String,
    /// How often this hunt has met it.
    pub(crate) count: u64,
    /// This hunt saved it.
    pub(crate) is_new: bool,
    /// A line on each assumption of Raft that its world breaks.
    #[serde(skip)]
    pub(crate) excuses: String,
    #[serde(skip)]
    counted: u64,
    #[serde(skip)]
    symptoms: BTreeSet<String>,
}

/// A row of `finds.csv`.
#[derive(Default, Serialize)]
struct CountRow {
    file: String,
    count: u64,
    /// With spaces between them.
    symptoms: String,
}

pub(super) struct Finds<'a> {
    harness: &'a Harness,
    variant: Option<&'a str>,
    folder: &'a Path,
    pub(super) all: Vec<Find>,
    /// The files that have been looked at, whatever they held.
    seen: BTreeSet<PathBuf>,
}

impl<'a> Finds<'a> {
    pub(super) fn open(
        harness: &'a Harness,
        variant: Option<&'a str>,
        folder: &'a Path,
    ) -> Result<Self> {
        ensure!(!folder.is_file(), "{} is a file: --out needs a folder", folder.display());
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let mut finds = Self { harness, variant, folder, all: Vec::new(), seen: BTreeSet::new() };
        let _lock = finds.lock()?;
        clear_drafts(folder)?;
        finds.take_up_repros()?;
        Ok(finds)
    }

    fn lock(&self) -> Result<File> {
        let file = File::options().create(true).append(true).open(self.folder.join(LOCK));
        let locked = file.and_then(|file| file.lock().map(|()| file));
        locked.with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// A repro that is of something else, or that no longer fails, is left alone and hides nothing.
    fn take_up_repros(&mut self) -> Result<()> {
        let rows = self.read_counts()?;
        for path in corpus::files_in(self.folder)? {
            let is_unseen = self.seen.insert(path.clone());
            let repro = is_unseen.then(|| Repro::read(self.harness, &path).ok()).flatten();
            let Some(repro) =
                repro.filter(|repro| repro.variant == self.variant.unwrap_or(CONTROL))
            else {
                continue;
            };
            let outcome = repro.scenario.run(self.harness, self.variant, None);
            let mut symptoms = symptom::all_in(&outcome);
            let listed = rows.get(&name_of(&path)).map(|row| row.symptoms.split_whitespace());
            symptoms.extend(listed.into_iter().flatten().map(str::to_owned));
            self.all.extend(
                outcome.violations.first().map(|first| Find::new(path, &repro, first, symptoms)),
            );
        }
        Ok(())
    }

    /// Counts a failure for the first find that shares one of its symptoms, and returns that find.
    pub(super) fn count(&mut self, symptoms: &BTreeSet<String>) -> Option<&mut Find> {
        let find = self.all.iter_mut().find(|find| !find.symptoms.is_disjoint(symptoms))?;
        find.count += 1;
        Some(find)
    }

    /// Counts a failure whose `first` violation is of a new kind. Unless the rest of its run ties it
    /// to an earlier find, this saves its repro, and returns the new find's place.
    pub(super) fn add(
        &mut self,
        first: &Violation,
        symptoms: BTreeSet<String>,
        repro: &Repro,
    ) -> Result<Option<usize>> {
        let _lock = self.lock()?;
        self.take_up_repros()?;
        if let Some(find) = self.count(&symptoms) {
            find.symptoms.insert(symptom::of(first));
            return Ok(None);
        }
        let path = self.folder.join(format!("{}-{}.json", first.check, &repro.digest[..8]));
        write_file(&path, &repro.to_json()?)?;
        self.seen.insert(path.clone());
        self.all.push(Find { count: 1, is_new: true, ..Find::new(path, repro, first, symptoms) });
        self.write_counts()?;
        Ok(Some(self.all.len() - 1))
    }

    /// Puts a smaller repro in the place of a find's.
    pub(super) fn improve(&mut self, place: usize, repro: &Repro) -> Result<&Find> {
        let _lock = self.lock()?;
        let find = &mut self.all[place];
        find.message.clone_from(&repro.violation.message);
        write_file(&find.path, &repro.to_json()?)?;
        Ok(find)
    }

    pub(super) fn save_counts(&mut self) -> Result<()> {
        if self.all.iter().all(|find| find.counted == find.count) {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.write_counts()
    }

    fn write_counts(&mut self) -> Result<()> {
        let mut rows = self.read_counts()?;
        for find in &mut self.all {
            let file = name_of(&find.path);
            let row = rows.entry(file.clone()).or_insert(CountRow { file, ..CountRow::default() });
            row.count = row.count.saturating_add(find.count - find.counted);
            find.counted = find.count;
            find.symptoms.extend(row.symptoms.split_whitespace().map(str::to_owned));
            row.symptoms = Vec::from_iter(find.symptoms.iter().cloned()).join(" ");
        }
        let rows: Vec<_> =
            rows.into_values().filter(|row| self.folder.join(&row.file).exists()).collect();
        write_file(&self.folder.join(COUNTS), &csv_file::file(&csv_file::records(&rows)))
    }

    fn read_counts(&self) -> Result<BTreeMap<String, CountRow>> {
        let path = self.folder.join(COUNTS);
        let text = if path.exists() { read_text(&path)? } else { String::new() };
        if text.trim().is_empty() {
            return Ok(BTreeMap::new());
        }
        let rows = COUNT_COLUMNS.rows(&text, |row| {
            let [file, symptoms] = ["file", "symptoms"].map(|column| row.text(column).to_owned());
            Ok((file.clone(), CountRow { file, count: row.whole("count")?, symptoms }))
        });
        rows.map(BTreeMap::from_iter).with_context(|| {
            format!(
                "{} is not as a hunt wrote it: move it away, which loses only the counts",
                path.display()
            )
        })
    }
}

impl Find {
    fn new(path: PathBuf, repro: &Repro, first: &Violation, symptoms: BTreeSet<String>) -> Self {
        let (check, message) = (first.check.to_string(), first.breach.to_string());
        let excuses = repro.scenario.world.excuses(first.check.into());
        Self { path, check, message, excuses, count: 0, is_new: false, counted: 0, symptoms }
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
