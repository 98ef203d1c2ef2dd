//! Defines the configurations that each study compares (its arms), and runs them.

use anyhow::{Result, bail};
use contract::subject::ReadPath;
use engine::input::plain;
use engine::run::{Choices, Harness, LackedOption, Settings, Trial};
use engine::sweep::{Lane, Seeds, Shard, Tally, each_trial};
use simulator::oracle::Check;
use simulator::sim::{Outcome, Situation};

use super::sheet::{Sheet, StudySetting};
use super::sums::Sums;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Study {
    Recovery,
    Reads,
    Coverage,
}

/// A run of a study that failed one of the harness's checks.
pub struct StudyFailure {
    /// The command-line arguments that repeat the run.
    pub arguments: Vec<String>,
    /// Whether the failure is a stale read under a lease, in a run where a clock was frozen. The
    /// study of reads exists to show this, so it does not count against the Raft under test.
    pub expected: bool,
}

impl Study {
    /// Returns the names of the worlds (kinds of simulated cluster) and the number of seeds that
    /// the study uses, unless the user gives others.
    pub fn defaults(self) -> (&'static [&'static str], u64) {
        match self {
            Self::Recovery => (&["hostile", "slow"], 1000),
            Self::Reads => (&["hostile"], 3000),
            Self::Coverage => (&["all", "rolling"], 1000),
        }
    }

    /// Returns the configurations that the study compares, each as a name and its `--set`
    /// overrides.
    fn arms(self) -> &'static [(&'static str, &'static [&'static str])] {
        match self {
            Self::Recovery => &[
                ("plain", &["raft.pre_vote=false", "raft.stickiness=false"]),
                ("pre-vote", &["raft.pre_vote=true", "raft.stickiness=false"]),
                ("pre-vote+sticky", &["raft.pre_vote=true", "raft.stickiness=true"]),
            ],
            Self::Reads => &[
                ("log", &["raft.reads=log"]),
                ("read-index", &["raft.reads=read-index"]),
                ("lease", &["raft.reads=lease"]),
            ],
            Self::Coverage => &[("", &[])],
        }
    }

    /// Runs the study. Returns its results, the first expected and the first unexpected failure if
    /// there are any, and the totals of all its runs.
    pub fn run(
        self,
        harness: &Harness,
        choices: &Choices,
        seeds: Seeds,
    ) -> Result<(Sheet, Vec<StudyFailure>, Tally)> {
        let (mut failures, mut tally) = (Vec::new(), Tally::default());
        // The configurations run one after another, but the table is ordered by world (kind of
        // cluster). So collect all results first, and then sort them.
        let mut measured = Vec::new();
        for &(arm, sets) in self.arms() {
            // Skip a configuration that needs an option that the Raft under test lacks. The first
            // configuration is the most basic, so if that is unsupported, report the error.
            let settings = match Settings::new(harness, self.with_keys(choices, sets)?) {
                Err(error) if error.is::<LackedOption>() && !measured.is_empty() => continue,
                settings => settings?,
            };
            let sums = self.measure(&settings, seeds, &mut failures, &mut tally)?;
            for (place, (spec, sums)) in settings.worlds.iter().zip(sums).enumerate() {
                measured.push((place, spec.world.name.clone(), arm, sums));
            }
        }
        measured.sort_by_key(|&(place, ..)| place);
        let mut sheet = Sheet::empty(self, StudySetting { seeds, choices: choices.clone() });
        for (_, world, arm, sums) in &measured {
            sheet.add(world, arm, sums);
        }
        tally.ensure_reported_truly()?;
        Ok((sheet, failures, tally))
    }

    /// Adds the overrides `sets` to the user's settings. Fails if the user has set one of the same
    /// keys, since the study must vary it.
    fn with_keys(self, choices: &Choices, sets: &[&str]) -> Result<Choices> {
        let key = |set: &str| plain(set.split('=').next().unwrap_or(set));
        let clashes = |set: &&String| sets.iter().any(|own| key(own) == key(set));
        if let Some(clash) = choices.set.iter().find(clashes) {
            bail!("`{self}` varies that key itself: leave out --set {clash}");
        }
        let mut choices = choices.clone();
        choices.set.extend(sets.iter().map(|&set| set.to_owned()));
        Ok(choices)
    }

    /// Runs one configuration on all seeds, and returns the totals for each world (kind of
    /// simulated cluster). Also adds to `failures` and `tally`.
    fn measure(
        self,
        settings: &Settings<'_>,
        seeds: Seeds,
        failures: &mut Vec<StudyFailure>,
        tally: &mut Tally,
    ) -> Result<Vec<Sums>> {
        let mut sums = vec![Sums::default(); settings.worlds.len()];
        let run = |_, trial: &Trial<'_>, lane: Lane<'_>, _: &_| {
            let outcome = trial.run_in(lane, None);
            (trial.seed, trial.world.raft.reads, Tally::of(trial, &outcome, false), outcome)
        };
        each_trial(
            settings,
            (seeds, Shard::WHOLE),
            1,
            run,
            |world, (seed, reads, run, outcome)| {
                tally.add(&run);
                sums[world].add(&outcome);
                let expected = self.excuses(reads, &outcome);
                let matters = if expected {
                    outcome.fired().contains(Check::Linearizability)
                } else {
                    !outcome.violations.is_empty()
                };
                if matters && failures.iter().all(|failure| failure.expected != expected) {
                    let world = &settings.worlds[world].argument;
                    let arguments = settings.choices.arguments("none", world, seed);
                    failures.push(StudyFailure { arguments, expected });
                }
                Ok(())
            },
        )?;
        Ok(sums)
    }

    /// Returns whether the run's violations, if any, are all to be expected in the study of reads.
    /// Lease reads assume that clocks keep running, so a frozen clock may break the checks on
    /// leases and reads, but no others.
    fn excuses(self, reads: ReadPath, outcome: &Outcome) -> bool {
        let of_leases = Check::Linearizability
            | Check::LeaseOverlap
            | Check::BackedLeases
            | Check::ConfirmedReads
            | Check::FreshReads;
        self == Self::Reads
            && reads == ReadPath::Lease
            && outcome.situations.contains(Situation::ClockFrozen)
            && outcome.fired().is_subset(of_leases)
    }
}
