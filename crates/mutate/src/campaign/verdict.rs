//! The results of mutation testing: a verdict for each mutant, and a scorecard of them all.

use std::fmt;
use std::path::PathBuf;

use engine::stats::Proportion;
use engine::sweep::{Seeds, Shard};
use serde::{Deserialize, Serialize};

use super::accepted::Accepted;
use super::mutant::Site;
use super::named::ListedBug;
use super::simulation::Trials;
use super::simulation::evidence::Blame;
use super::suite::{TestOutcome, TestResult};
use crate::worker::{RunPlan, RunSummary};

/// What the user wants to know, which decides how long a mutant is simulated.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// Whether any check catches each mutant. The subject itself must never fail.
    FirstCatch,
    /// Which mutants pass the user's tests and yet do harm.
    Gaps,
    /// On how many seeds each named bug is caught, whatever the tests say.
    Rates,
}

/// The error of a subject or of tests that fail with no mutant on. It holds the report for the user.
#[derive(Debug)]
pub(super) struct FailsUnmutated(pub(super) String);

impl fmt::Display for FailsUnmutated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// What happened to a mutant. Reports sort by this order, so the most interesting fates come first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Fate {
    /// The mutant changed at least one run, but no check fired.
    Survived,
    /// Runs reached the mutant's code, but each of them went exactly as it does without the mutant.
    Unchanged,
    /// No run reached the mutant's code.
    Unreached,
    /// Some run could not be judged, a failure could not be confirmed, or the time was up too soon.
    Undecided,
    /// A test failed, or a check fired.
    Caught,
    /// The mutant looped for ever, ran out of memory or killed the process, or a test timed out.
    Hang,
    /// The mutant does not compile.
    Unbuildable,
}

impl From<TestOutcome> for Fate {
    fn from(outcome: TestOutcome) -> Self {
        match outcome {
            TestOutcome::Failed => Self::Caught,
            TestOutcome::Timeout => Self::Hang,
            TestOutcome::Passed => Self::Survived,
            TestOutcome::Unreached => Self::Unreached,
        }
    }
}

/// Whether a mutant compiled, and was not noticed by the judge that is being measured: the user's
/// tests if they were run, and otherwise the simulator.
pub(crate) fn is_alive(status: Fate, tests: Option<TestOutcome>) -> bool {
    match tests {
        Some(outcome) => !outcome.is_noticed(),
        None => !matches!(status, Fate::Caught | Fate::Hang | Fate::Unbuildable),
    }
}

/// A *gap* in the tests is a mutant that passes them, and yet fails in the simulator.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Gap {
    Confirmed,
    Unconfirmed,
}

/// A run in which a check fired or the process died.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FailedRun {
    /// The name of the check that fired, or an empty string if the process died.
    pub(crate) check: String,
    pub(crate) detail: String,
    pub(crate) world: String,
    pub(crate) seed: u64,
    /// The environment variables with which `program`, given `arguments`, repeats this
    /// run.
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
}

/// A quantity, such as the number of messages, summed over the same runs with and without the
/// mutant.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Cost {
    pub(crate) mutated: u64,
    pub(crate) unmutated: u64,
}

/// All that is known about one mutant so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The compiler's error message, if the mutant did not compile.
    pub(crate) rejection: Option<String>,
    pub(crate) tests: Option<TestResult>,
    pub(crate) trials: Trials,
    pub(crate) blame: Option<Blame>,
    /// How many runs, from the first on, the mutant has been through in the rounds that it has finished.
    pub(crate) hunted_runs: u32,
    /// Whether a gap has passed the tests as a plain edit too, and has had its repro shrunk.
    pub(crate) is_proven: bool,
}

impl Record {
    pub(crate) fn test_outcome(&self) -> Option<TestOutcome> {
        self.tests.as_ref().map(|result| result.outcome)
    }

    pub(super) fn is_noticed_by_tests(&self) -> bool {
        self.test_outcome().is_some_and(TestOutcome::is_noticed)
    }

    pub(super) fn is_confirmed(&self) -> bool {
        self.blame.as_ref().is_some_and(|blame| blame.is_confirmed)
    }

    pub(super) fn is_suspect(&self) -> bool {
        self.blame.is_some() && !self.is_confirmed()
    }
}

pub(crate) struct MutantVerdict<'s> {
    pub(crate) site: Site<'s>,
    pub(crate) status: Fate,
    pub(crate) gap: Option<Gap>,
    pub(crate) record: Record,
}

impl<'s> MutantVerdict<'s> {
    pub(super) fn new(site: Site<'s>, record: Record, goal: Goal, is_simulated: bool) -> Self {
        let tests = record.test_outcome();
        let status = if record.rejection.is_some() {
            Fate::Unbuildable
        } else if is_simulated && (goal == Goal::Rates || !record.is_noticed_by_tests()) {
            fate_in_simulator(&record)
        } else {
            tests.map_or(Fate::Undecided, Fate::from)
        };
        let is_gap = record.blame.is_some() && tests.is_some_and(|outcome| !outcome.is_noticed());
        let gap =
            is_gap.then_some(if record.is_proven { Gap::Confirmed } else { Gap::Unconfirmed });
        Self { site, status, gap, record }
    }

    pub(crate) fn is_alive(&self) -> bool {
        is_alive(self.status, self.record.test_outcome())
    }

    pub(crate) fn failure(&self) -> Option<&FailedRun> {
        self.record.blame.as_ref().map(|blame| &blame.failure)
    }
}

fn fate_in_simulator(record: &Record) -> Fate {
    match &record.blame {
        Some(blame) if !blame.is_confirmed => Fate::Undecided,
        Some(blame) if blame.failure.check.is_empty() => Fate::Hang,
        Some(_) => Fate::Caught,
        None if record.hunted_runs == 0 || record.trials.undecided_runs > 0 => Fate::Undecided,
        None if record.trials.changed_runs > 0 => Fate::Survived,
        None if record.trials.runs > 0 => Fate::Unchanged,
        None => Fate::Unreached,
    }
}

/// What the simulator did, apart from the runs of each mutant.
pub(crate) struct Simulation {
    pub(crate) plan: RunPlan,
    /// The seeds on which mutants were hunted. If the time was up, not every mutant had them all.
    pub(crate) seeds: Seeds,
    pub(crate) unmutated: Vec<RunSummary>,
}

impl Simulation {
    /// How many runs failed with no mutant on, through defects of the subject's own.
    pub(crate) fn own_failures(&self) -> Proportion {
        let failed = self.unmutated.iter().filter(|run| !run.catches.is_empty());
        Proportion { hits: failed.count() as u64, trials: self.unmutated.len() as u64 }
    }
}

/// The complete results of one `mutate` command.
pub(crate) struct Scorecard<'s> {
    pub(crate) goal: Goal,
    pub(crate) language: &'static str,
    /// The name of the subject or, if there is none, of the folder.
    pub(crate) title: String,
    pub(crate) test_command: Option<&'s str>,
    pub(crate) simulation: Option<Simulation>,
    /// Whether the time of `--for` was up before the work was complete.
    pub(crate) is_cut_short: bool,
    pub(crate) shard: Shard,
    /// The crate or module that holds the mutated files.
    pub(crate) home: PathBuf,
    /// Every mutant in the files, including those that were not selected to run.
    pub(crate) sites: &'s [Site<'s>],
    pub(crate) verdicts: Vec<MutantVerdict<'s>>,
    pub(crate) named_bugs: Vec<ListedBug>,
    pub(crate) accepted: Accepted,
}

impl<'s> Scorecard<'s> {
    pub(crate) fn count(&self, status: Fate) -> usize {
        self.verdicts.iter().filter(|verdict| verdict.status == status).count()
    }

    /// Whether both the user's tests and the simulator judge, so that there can be gaps.
    pub(crate) fn has_both_judges(&self) -> bool {
        self.test_command.is_some() && self.simulation.is_some()
    }

    /// Returns how many mutants are not alive, and how many compiled.
    pub(crate) fn score(&self) -> (usize, usize) {
        let built = self.verdicts.len() - self.count(Fate::Unbuildable);
        (built - self.survivors().len(), built)
    }

    /// Returns the user's reason for accepting this mutant, if it survived and has been accepted.
    pub(crate) fn reason(&self, verdict: &MutantVerdict<'_>) -> Option<&str> {
        self.accepted.reason(&verdict.site.mutant.id).filter(|_| verdict.is_alive())
    }

    /// Returns the mutants that are alive, sorted by status, with those not yet accepted first.
    pub(crate) fn survivors(&self) -> Vec<&MutantVerdict<'s>> {
        let mut alive: Vec<_> = self.verdicts.iter().filter(|it| it.is_alive()).collect();
        alive.sort_by_key(|verdict| {
            (self.reason(verdict).is_some(), verdict.gap.is_none(), verdict.status)
        });
        alive
    }

    /// Returns the survivors that fail the command unless the user accepts them. With both judges, a
    /// mechanical survivor in which the simulator sees no harm does not.
    pub(crate) fn unexplained(&self) -> Vec<&MutantVerdict<'s>> {
        let matters = |it: &MutantVerdict<'_>| {
            !self.has_both_judges()
                || self.goal == Goal::Rates
                || it.gap.is_some()
                || it.status == Fate::Undecided
        };
        self.survivors()
            .into_iter()
            .filter(|verdict| self.reason(verdict).is_none() && matters(verdict))
            .collect()
    }

    /// Returns the outdated entries in the list of accepted survivors. Each id comes with the
    /// mutant's status if the mutant no longer survives, or with `None` if the mutant no longer
    /// exists.
    pub(crate) fn stale(&self) -> Vec<(&str, Option<Fate>)> {
        let judge = |id| match self.verdicts.iter().find(|verdict| verdict.site.mutant.id == id) {
            Some(verdict) if verdict.is_alive() => None,
            Some(verdict) => Some((id, Some(verdict.status))),
            None if self.sites.iter().any(|site| site.mutant.id == id) => None,
            None => Some((id, None)),
        };
        self.accepted.ids().filter_map(judge).collect()
    }
}
