//! The output folder of a hunt. It holds one repro (a file that replays a failure) for each cause
//! of failure, `finds.csv`, which counts the failures of each cause, and `rates.csv`.
//!
//! The repros are the main result, so each is written atomically. Several hunts may share a folder
//! at the same time. Each loads the others' repros before it saves a new one, to avoid duplicates,
//! and updates the counts while it holds a file lock.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use engine::csv_file::{self, CsvLayout};
use engine::input::read_text;
use engine::known::{Options, rates};
use engine::run::cause::{Cause, diagnose};
use engine::run::{Blame, CONTROL, Harness, Repro, Settings, corpus};
use serde::Serialize;
use simulator::oracle::{Check, CheckSet};
use simulator::sim::{Outcome, World};

use super::groups;
use super::sightings::Sightings;
use engine::files::{clear_drafts, write_file};

const COUNTS: &str = "finds.csv";
const COUNT_COLUMNS: CsvLayout = CsvLayout {
    file: COUNTS,
    required: &["file", "count", "symptoms"],
    optional: &["cause", "group"],
};
const LOCK: &str = ".raft-mutants.hunt-lock";

/// A find: all failures that have the same cause, and the one repro file that stands for them.
#[derive(Clone, Serialize)]
pub(crate) struct Find {
    pub(crate) path: PathBuf,
    /// The name of the check that fires in the repro. The next field describes that violation.
    pub(crate) check: String,
    pub(crate) message: String,
    #[serde(serialize_with = "as_text")]
    pub(crate) cause: Cause,
    /// Identifies the group of finds that probably come from the same defect. It is the path of the
    /// group's repro with the fewest faults, which may be this find's own.
    pub(crate) group: PathBuf,
    /// For each check, in how many of this hunt's failures with this cause it fired.
    #[serde(skip)]
    pub(super) fired: BTreeMap<Check, u64>,
    #[serde(skip)]
    options: Options,
    /// The number of this hunt's runs that failed with this cause.
    pub(crate) count: u64,
    /// Whether this hunt saved the repro, as opposed to finding it in the folder.
    pub(crate) is_new: bool,
    /// For an application of a library, which of the two the failure follows.
    pub(crate) follows: Option<Blame>,
    /// A line of text for each assumption of Raft that the repro's settings break, and that could
    /// explain the failure.
    #[serde(skip)]
    pub(crate) excuses: String,
    #[serde(skip)]
    counted: u64,
    #[serde(skip)]
    symptoms: String,
    #[serde(skip)]
    pub(super) repro: Repro,
}

fn as_text<S: serde::Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(cause)
}

/// A run that failed, and that `--known` did not excuse as an already known defect.
pub(super) struct Failure<'a> {
    pub(super) cause: Cause,
    pub(super) fired: CheckSet,
    pub(super) world: &'a World,
    /// The index of the run's world in the hunt's list of worlds.
    pub(super) place: usize,
    /// Whether the run was made exactly as a sweep would make it, without the guided search. Only
    /// such runs count towards failure rates.
    pub(super) is_plain: bool,
}

/// A row of `finds.csv`.
#[derive(Default, Serialize)]
struct CountRow {
    file: String,
    count: u64,
    /// The names of the checks that fired in the first run with this cause, separated by spaces.
    symptoms: String,
    cause: String,
    group: String,
}

pub(super) struct Finds<'a> {
    harness: &'a Harness,
    variant: Option<&'a str>,
    folder: &'a Path,
    pub(super) all: Vec<Find>,
    /// The files of the folder that have been examined already, whether or not they were usable
    /// repros.
    seen: BTreeSet<PathBuf>,
    sightings: Sightings<'a>,
    runs: u64,
}

impl<'a> Finds<'a> {
    pub(super) fn open(
        settings: &'a Settings<'a>,
        variant: Option<&'a str>,
        folder: &'a Path,
    ) -> Result<Self> {
        let (harness, sightings) = (settings.harness, Sightings::new(settings, variant));
        ensure!(!folder.is_file(), "{} is a file: --out needs a folder", folder.display());
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let mut finds = Self {
            harness,
            variant,
            folder,
            all: Vec::new(),
            seen: BTreeSet::new(),
            sightings,
            runs: 0,
        };
        let _lock = finds.lock()?;
        clear_drafts(folder)?;
        rates::in_folder(folder)?;
        finds.take_up_repros()?;
        Ok(finds)
    }

    fn lock(&self) -> Result<File> {
        let file = File::options().create(true).append(true).open(self.folder.join(LOCK));
        let locked = file.and_then(|file| file.lock().map(|()| file));
        locked.with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    /// Replays each repro in the folder that has not been examined yet, and records it as a find.
    ///
    /// A file that is unreadable, is for another Raft or bug, or no longer fails is ignored. It
    /// stays on disk, and does not stop a new failure from being saved.
    fn take_up_repros(&mut self) -> Result<()> {
        for path in corpus::files_in(self.folder)? {
            let is_unseen = self.seen.insert(path.clone());
            let repro = is_unseen.then(|| Repro::read(self.harness, &path).ok()).flatten();
            let is_ours = |repro: &Repro| repro.variant == self.variant.unwrap_or(CONTROL);
            let Some(mut repro) = repro.filter(is_ours) else { continue };
            let outcome = repro.scenario.run(self.harness, self.variant, None);
            if let Some(cause) = diagnose(self.harness, self.variant, &repro.scenario, &outcome) {
                repro.causes.insert(cause.clone());
                let find = Find::new(self.harness, path, repro, cause, &outcome);
                self.sightings.note_repro(&find.cause, &find.options, outcome.fired());
                self.all.push(find);
            }
        }
        Ok(())
    }

    /// Counts one run, whether or not it failed. If the run was made exactly as a sweep would make
    /// it, `plain_in` is the index of its world, and the run also counts towards failure rates.
    pub(super) fn count_run(&mut self, plain_in: Option<usize>) {
        self.runs += 1;
        plain_in.into_iter().for_each(|world| self.sightings.count_plain_run(world));
    }

    /// Adds a failure to the existing find that has the same cause and the same options. Returns
    /// false, and counts nothing, if there is no such find.
    pub(super) fn count(&mut self, failure: &Failure<'_>) -> bool {
        let options = Options::of(self.harness, failure.world);
        let is_its = |find: &&mut Find| {
            find.options == options && find.repro.causes.contains(&failure.cause)
        };
        let Some(find) = self.all.iter_mut().find(is_its) else { return false };
        find.count += 1;
        failure.fired.iter().for_each(|check| *find.fired.entry(check).or_default() += 1);
        self.sightings.note(failure);
        true
    }

    /// Saves `repro` as a new find, and returns the find with its index in `all`. `replayed` is the
    /// outcome of running the repro.
    ///
    /// If another thread or another hunt has just saved a find with the same cause, this counts the
    /// failure there and returns `None`.
    pub(super) fn add(
        &mut self,
        mut repro: Repro,
        failure: &Failure<'_>,
        replayed: &Outcome,
    ) -> Result<Option<(usize, Find)>> {
        let _lock = self.lock()?;
        self.take_up_repros()?;
        if self.count(failure) {
            return Ok(None);
        }
        repro.causes.insert(failure.cause.clone());
        // The file is named for the check and the hash of the run. A repro of another bug can have
        // the same name, if its run is identical, so add a number until the name is free.
        let stem = format!("{}-{}", repro.violation.invariant, &repro.digest[..8]);
        let mut path = self.folder.join(format!("{stem}.json"));
        for copy in 2.. {
            if !path.exists() {
                break;
            }
            path.set_file_name(format!("{stem}-{copy}.json"));
        }
        write_file(&path, &repro.to_json()?)?;
        self.seen.insert(path.clone());
        let find = Find {
            is_new: true,
            ..Find::new(self.harness, path, repro, failure.cause.clone(), replayed)
        };
        self.sightings.note_repro(&find.cause, &find.options, replayed.fired());
        self.all.push(find.clone());
        self.count(failure);
        self.write_counts()?;
        Ok(Some((self.all.len() - 1, find)))
    }

    /// Replaces the repro of the find at index `place` with a shrunk one, in memory and on disk.
    pub(super) fn improve(&mut self, place: usize, mut repro: Repro) -> Result<()> {
        let _lock = self.lock()?;
        let find = &mut self.all[place];
        repro.causes.append(&mut find.repro.causes);
        (find.message, find.repro) = (repro.violation.message.clone(), repro);
        write_file(&find.path, &find.repro.to_json()?)
    }

    pub(super) fn save_counts(&mut self) -> Result<()> {
        if self.all.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.write_counts()
    }

    fn write_counts(&mut self) -> Result<()> {
        groups::assign(&mut self.all, self.runs);
        let mut rows = self.read_counts()?;
        for find in &mut self.all {
            let file = name_of(&find.path);
            let row = rows.entry(file.clone()).or_insert(CountRow { file, ..CountRow::default() });
            row.count = row.count.saturating_add(find.count - find.counted);
            find.counted = find.count;
            row.cause = find.cause.to_string();
            if find.count > 0 || row.group.is_empty() {
                row.group = name_of(&find.group);
            }
            if row.symptoms.is_empty() {
                row.symptoms.clone_from(&find.symptoms);
            }
        }
        let rows: Vec<_> =
            rows.into_values().filter(|row| self.folder.join(&row.file).exists()).collect();
        write_file(&self.folder.join(COUNTS), &csv_file::file(&csv_file::records(&rows)))?;
        let causes =
            self.all.iter().flat_map(|find| find.repro.causes.iter().map(|it| (it, &find.options)));
        let rows = self.sightings.add_to(rates::in_folder(self.folder)?, causes);
        write_file(&self.folder.join(rates::FILE), &csv_file::file(&csv_file::records(&rows)))
    }

    fn read_counts(&self) -> Result<BTreeMap<String, CountRow>> {
        let path = self.folder.join(COUNTS);
        let text = if path.exists() { read_text(&path)? } else { String::new() };
        if text.trim().is_empty() {
            return Ok(BTreeMap::new());
        }
        let rows = COUNT_COLUMNS.rows(&text, |row| {
            let [file, symptoms, cause, group] =
                ["file", "symptoms", "cause", "group"].map(|column| row.text(column).to_owned());
            Ok((
                file.clone(),
                CountRow { file, count: row.whole("count")?, symptoms, cause, group },
            ))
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
    pub(crate) fn check_fired(&self) -> Check {
        self.repro.violation.invariant
    }

    /// What [`Self::check_fired`] said. `message` may be that of an earlier violation in the run.
    pub(crate) fn breach(&self) -> &str {
        &self.repro.violation.message
    }

    fn new(
        harness: &Harness,
        path: PathBuf,
        repro: Repro,
        cause: Cause,
        outcome: &Outcome,
    ) -> Self {
        let first = outcome.violation(repro.violation.invariant).unwrap_or(&outcome.violations[0]);
        Self {
            group: path.clone(),
            path,
            check: first.check.to_string(),
            message: first.breach.to_string(),
            cause,
            fired: BTreeMap::new(),
            options: Options::of(harness, &repro.scenario.world),
            count: 0,
            is_new: false,
            follows: Blame::of(
                harness,
                harness.variant(&repro.variant).ok().flatten(),
                &repro.scenario,
                first,
            ),
            excuses: repro.scenario.world.excuses(first.check.into()),
            counted: 0,
            symptoms: outcome.fired_names(" "),
            repro,
        }
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
