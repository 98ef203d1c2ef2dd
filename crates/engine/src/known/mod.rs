//! Implements `--known`, which keeps the defects that a team already knows about from failing its
//! tests. The flag names a folder of repros (saved failures) written by the `hunt` command.
//!
//! Tolerating one defect must not hide others, so a failed run is excused only if two things hold.
//! First, a repro in the folder has exactly the same cause, and was saved with the same options of
//! the Raft under test (see `options`). Second, the rest of the run does no more harm than that
//! cause has been seen to do (see `figures`).
//!
//! Excused runs are still counted. If a known cause has become more frequent, that is reported as a
//! failure too (see `rises`).

mod figures;
mod options;
pub mod rates;
pub mod rises;
pub mod text;

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use contract::harness::mix_text;
use contract::subject::Library;
use rayon::prelude::*;
use simulator::oracle::{Check, CheckSet};
use simulator::sim::{Outcome, World};

use self::figures::Figures;
pub use self::options::Options;
use self::rates::{RateRow, RatesByCause};
use self::rises::Rates;
use crate::run::cause::{Cause, diagnose};
use crate::run::{Blame, Harness, Repro, Scenario, corpus};

pub struct Known<'h> {
    harness: &'h Harness,
    defects: Vec<Defect>,
    /// A hash of everything in the folder that can affect a verdict, or `None` without `--known`.
    pub digest: Option<String>,
}

/// A known defect, represented by one repro (saved failure) in the `--known` folder.
struct Defect {
    file: String,
    /// Whether a binding lists the defect, and not the user's folder.
    is_built_in: bool,
    repro: Repro,
    options: Options,
    /// The rows of `rates.csv` that are about the causes of this repro.
    rows: Vec<RateRow>,
    /// Which checks the defect triggers, and how often it occurs. Finding that out can take many
    /// runs, so it is done only when a failure first needs it.
    figures: OnceLock<Figures>,
    cause_now: OnceLock<Option<Cause>>,
}

/// A failed run whose first violation has the same cause as a known defect.
pub struct Recognised<'k> {
    pub file: &'k str,
    pub cause: Cause,
    /// The first check of the run that shows more harm than the defect has been seen to do. If there
    /// is one, the run is not excused.
    pub further_harm: Option<Check>,
    /// The checks that fired in the run.
    pub fired: CheckSet,
    defects: Vec<&'k Figures>,
}

impl<'h> Known<'h> {
    /// Reads the known defects from `folder`. Without a folder, there are no known defects.
    pub fn read(harness: &'h Harness, folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else {
            return Ok(Self { harness, defects: Vec::new(), digest: None });
        };
        ensure!(
            folder.is_dir(),
            "--known needs a folder of repros, and {} is none",
            folder.display()
        );
        let files = corpus::files_below(folder)?;
        let rows = RatesByCause::from(rates::beside(&files)?);
        let read = files.par_iter().map(|file| {
            Defect::new(
                harness,
                file.display().to_string(),
                Repro::read_known(harness, file)?,
                &rows,
            )
        });
        let defects = read.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let digest = defects.par_iter().map(Defect::digest).reduce(|| 0, u32::wrapping_add);
        Ok(Self { harness, defects, digest: Some(format!("{digest:08x}")) })
    }

    /// Adds the known defects of the library under an application, which its binding lists.
    pub fn with_those_of_the_library(mut self) -> Result<Self> {
        let Some(Library { name, known }) = &self.harness.about.library else { return Ok(self) };
        let rows = known.get(rates::FILE).map_or(Ok(Vec::new()), |text| rates::parse(text))?;
        let rows = RatesByCause::from(rows);
        for (file, text) in known.iter().filter(|(file, _)| file.ends_with(".json")) {
            let file = format!("{name}'s {file}");
            let repro = Repro::parse_known(self.harness, text)
                .with_context(|| format!("cannot read {file}"))?;
            self.defects.push(Defect {
                is_built_in: true,
                ..Defect::new(self.harness, file, repro, &rows)?
            });
        }
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.defects.is_empty()
    }

    /// Returns the known defect that has the same cause as this failed run, if there is one.
    /// `scenario` must return a scenario that repeats the run, which is replayed to find its cause.
    pub fn recognise<'k>(
        &'k self,
        variant: Option<&str>,
        outcome: &Outcome,
        scenario: impl FnOnce(&Outcome) -> Scenario,
    ) -> Option<Recognised<'k>> {
        if self.is_empty() || outcome.violations.is_empty() {
            return None;
        }
        let scenario = scenario(outcome);
        let cause = diagnose(self.harness, variant, &scenario, outcome)?;
        let candidates = Vec::from_iter(self.in_force(&scenario.world));
        let is_stored = candidates.iter().any(|defect| defect.repro.causes.contains(&cause));
        // A newer check may see a known defect sooner than the check that its repro names. So a cause
        // that no repro names is also compared with the causes that the repros have now.
        let causes = |defect: &&'k Defect| {
            let now = (!is_stored).then(|| defect.cause_now(self.harness)).flatten();
            defect.repro.causes.iter().chain(now)
        };
        let exact = candidates.iter().filter(|defect| causes(defect).any(|it| *it == cause));
        let file = &exact.clone().next()?.file;
        // The cause of a stall is coarse. For example, an application whose gets fail looks like a
        // library whose leader refuses requests.
        let first = &outcome.violations[0];
        if first.check.awaits().is_some()
            && exact.clone().all(|defect| defect.is_built_in)
            && Blame::of(self.harness, variant, &scenario, first) == Some(Blame::Application)
        {
            return None;
        }
        let defects = Vec::from_iter(exact.map(|defect| defect.figures(self.harness)));
        // A rule that is broken in one way does the same harm, on whichever input that happens. A
        // rare cause has been seen in too few runs to show all its harm, so it may do any harm that
        // the team already lives with. If a new bug makes it common, its rate gives that away.
        let is_rare = figures::is_rare(&defects, &cause.to_string());
        let alike =
            candidates.iter().filter(|it| is_rare || causes(it).any(|it| it.is_like(&cause)));
        let seen: CheckSet = alike.map(|defect| defect.figures(self.harness).checks).collect();
        let further_harm = figures::further_harm(seen | outcome.violations[0].check, outcome);
        Some(Recognised { file, cause, further_harm, fired: outcome.fired(), defects })
    }

    /// Returns the known defects that may excuse a run in `world`. A defect applies only if its
    /// repro was saved with the same options.
    fn in_force<'k>(&'k self, world: &World) -> impl Iterator<Item = &'k Defect> {
        let options = Options::of(self.harness, world);
        self.defects.iter().filter(move |Defect { options: own, repro, .. }| {
            // Some worlds break an assumption of Raft on purpose, such as that clocks drift only
            // a little, so that even a correct Raft can fail in them. A repro that failed in that
            // way says nothing about a world in which the assumption holds.
            let is_sound =
                |world: &World| world.excuses(repro.violation.invariant.into()).is_empty();
            *own == options && (is_sound(&repro.scenario.world) || !is_sound(world))
        })
    }

    /// Counts the repros whose options match none of `worlds`, and which therefore excuse nothing.
    pub(crate) fn count_foreign(&self, worlds: &[&World]) -> usize {
        let options = Vec::from_iter(worlds.iter().map(|world| Options::of(self.harness, world)));
        self.defects
            .iter()
            .filter(|defect| !defect.is_built_in && !options.contains(&defect.options))
            .count()
    }

    /// Returns the files of the known defects that seem to be fixed: their causes did not occur in
    /// these worlds (`met` says whether a cause occurred), and their repros now replay without a
    /// failure.
    pub(crate) fn fixed(
        &self,
        variant: Option<&str>,
        worlds: &[&World],
        met: impl Fn(&Cause) -> bool + Sync,
    ) -> Vec<&str> {
        let options = Vec::from_iter(worlds.iter().map(|world| Options::of(self.harness, world)));
        let is_fixed = |Defect { repro, options: own, .. }: &&Defect| {
            options.contains(own) && !repro.causes.iter().any(&met) && {
                let outcome = repro.scenario.run(self.harness, variant, None);
                let could_fire = self.harness.possible_checks().contains(repro.violation.invariant);
                could_fire && outcome.violations.is_empty() && !outcome.is_undecided()
            }
        };
        self.defects
            .par_iter()
            .filter(|it| !it.is_built_in)
            .filter(is_fixed)
            .map(|defect| defect.file.as_str())
            .collect()
    }
}

impl Defect {
    /// Takes the repro of one known defect, and picks its rows from `all_rows`.
    ///
    /// The repro keeps the causes stored in its file, even if the Raft under test has changed so that
    /// the stored faults no longer trigger the defect. A file without a cause is replayed to find one.
    fn new(
        harness: &Harness,
        file: String,
        mut repro: Repro,
        all_rows: &RatesByCause,
    ) -> Result<Self> {
        let options = Options::of(harness, &repro.scenario.world);
        let subject = options.digest_with(&repro.variant);
        let rows = all_rows.about(&subject, &repro.causes);
        if repro.causes.is_empty() {
            let variant =
                harness.variant(&repro.variant).with_context(|| format!("cannot replay {file}"))?;
            let outcome = repro.scenario.run(harness, variant, None);
            if repro.is_recorded_in(&outcome) || outcome.fired().contains(repro.violation.invariant)
            {
                repro.causes.extend(diagnose(harness, variant, &repro.scenario, &outcome));
            }
        }
        Ok(Self {
            file,
            is_built_in: false,
            repro,
            options,
            rows,
            figures: OnceLock::new(),
            cause_now: OnceLock::new(),
        })
    }

    /// A hash of everything about this defect that can affect a verdict.
    fn digest(&self) -> u32 {
        let Self { repro, rows, .. } = self;
        let parts =
            serde_json::json!([repro.causes, repro.violation.invariant, repro.scenario, rows]);
        digest_of(&parts.to_string())
    }

    /// The cause that this version gives to the saved run, if it still replays as recorded.
    fn cause_now(&self, harness: &Harness) -> Option<&Cause> {
        let diagnosed = self.cause_now.get_or_init(|| {
            let variant = harness.variant(&self.repro.variant).ok()?;
            let outcome = self.repro.scenario.run(harness, variant, None);
            self.repro
                .is_recorded_in(&outcome)
                .then(|| diagnose(harness, variant, &self.repro.scenario, &outcome))?
        });
        diagnosed.as_ref()
    }

    fn figures(&self, harness: &Harness) -> &Figures {
        self.figures
            .get_or_init(|| Figures::of(harness, &self.repro, self.cause_now(harness), &self.rows))
    }
}

impl Recognised<'_> {
    pub fn is_excused(&self) -> bool {
        self.further_harm.is_none()
    }

    /// If the run is excused as a known failure, clears its violations so that it counts as a pass.
    pub fn excuse(&self, outcome: &mut Outcome) {
        if self.is_excused() {
            outcome.violations.clear();
            (outcome.undecided, outcome.unreported, outcome.misreport) = Default::default();
        }
    }

    pub(crate) fn is_measured(&self) -> bool {
        figures::is_measured(&self.defects, &self.cause.to_string())
    }

    /// Returns the rates at which this cause is expected in this world under these settings, if
    /// known.
    pub(crate) fn usual_rates(&self, settings: &str, world: &str) -> Option<Rates> {
        figures::usual_rates(&self.defects, &self.cause.to_string(), settings, world)
    }
}

/// Returns a short hash of `text`. The hash is stored in files, so it must be the same in every
/// version of this program.
pub fn digest_of(text: &str) -> u32 {
    mix_text(text) as u32
}
