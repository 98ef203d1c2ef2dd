//! Decides whether a mutant is to blame for the failures in its runs.
//!
//! One failed run proves little. A library may have rare defects of its own, and a harmless mutant
//! changes the course of every run, so it may stumble on one that the unmutated run of the same seed
//! misses. A failure is therefore *confirmed* only if the same check goes on firing on fresh seeds,
//! far more often than it does in at least as many runs with no mutant on.

use engine::stats::Proportion;
use serde::{Deserialize, Serialize};
use simulator::oracle::{Check, Level};

use super::{Failure, Simulator, Specimen, Trials};
use crate::campaign::verdict::FailedRun;
use crate::worker::Catch;

/// The highest chance that a harmless mutant would fail as often as a confirmed one, by Fisher's exact
/// test. It is low because an audit tests hundreds of mutants, each of them several times.
const CONFIRMED_P: f64 = 0.001;

/// The fewest fresh seeds on which the check must fire, and the fewest fresh runs to make. Runs that
/// hang or kill the process are slow, so the second limit does not apply to them.
const LEAST_SEEDS: usize = 3;
const LEAST_RUNS: u64 = 30;

/// How many times as often as without the mutant the check must fire. A harmless mutant, such as one
/// that sends more messages, may well make a library's own defect somewhat more likely.
const LEAST_RATIO: f64 = 10.0;

/// If the subject fails a check without the mutant too, the mutant is suspected only below this p-value.
const SUSPECTED_P: f64 = 0.01;

/// The kinds of harm, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(crate) enum Harm {
    #[strum(to_string = "a client gets a wrong answer")]
    WrongAnswer,
    #[strum(to_string = "a safety property fails")]
    Unsafe,
    #[strum(to_string = "a node breaks a rule that safety rests on")]
    BrokenRule,
    #[strum(to_string = "a node panics")]
    Panic,
    #[strum(to_string = "the process hangs or dies")]
    Death,
    #[strum(to_string = "progress stops")]
    Stall,
}

impl Harm {
    pub(crate) fn of(check: &str) -> Self {
        let Some(&check) = Check::ALL.iter().find(|it| it.name() == check) else {
            return Self::Death;
        };
        match check {
            Check::Linearizability | Check::FreshReads => Self::WrongAnswer,
            Check::NodePanic => Self::Panic,
            Check::Liveness
            | Check::CatchUp
            | Check::RunawayTraffic
            | Check::ProgressUnderFaults => Self::Stall,
            _ if check.level() == Level::Safety => Self::Unsafe,
            _ => Self::BrokenRule,
        }
    }
}

/// The case against a mutant.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Blame {
    pub(crate) failure: FailedRun,
    pub(crate) is_confirmed: bool,
    /// How often the check fired on the seeds after that of its first firing.
    pub(crate) fresh: Proportion,
    pub(crate) unmutated: Proportion,
}

fn catch_of<'c>(check: &str, catches: &'c [Catch]) -> Option<&'c Catch> {
    catches.iter().find(|catch| catch.check == check)
}

impl Simulator {
    /// Blames a mutant for its first failure. That needs no more proof if the subject never fails.
    pub(crate) fn first_failure(&self, specimen: &Specimen<'_>, trials: &Trials) -> Option<Blame> {
        let Failure { run, catches } = trials.failures.first()?;
        let case = self.case(&catches[0].check, specimen, trials)?;
        Some(Blame {
            failure: self.failed_run(*run, &catches[0], Some(specimen)),
            is_confirmed: true,
            ..case
        })
    }

    /// Returns the case against a mutant, if there is one. A confirmed case is preferred, and then the
    /// one with the gravest harm.
    pub(crate) fn weigh(&self, specimen: &Specimen<'_>, trials: &Trials) -> Option<Blame> {
        let mut checks: Vec<_> =
            trials.failures.iter().flat_map(|it| &it.catches).map(|it| &it.check).collect();
        checks.sort();
        checks.dedup();
        let cases = checks.into_iter().filter_map(|check| self.case(check, specimen, trials));
        cases.min_by_key(|case| (!case.is_confirmed, Harm::of(&case.failure.check)))
    }

    /// Returns each run in which `check` fired with the mutant on, unless it fires without it too.
    pub(super) fn firings<'t>(
        &'t self,
        check: &'t str,
        trials: &'t Trials,
    ) -> impl Iterator<Item = (u32, &'t Catch)> {
        let firings =
            trials.failures.iter().filter_map(|it| Some((it.run, catch_of(check, &it.catches)?)));
        firings.filter(|&(run, _)| catch_of(check, &self.unmutated[run as usize].catches).is_none())
    }

    fn case(&self, check: &str, specimen: &Specimen<'_>, trials: &Trials) -> Option<Blame> {
        let (first_run, first_catch) = self.firings(check, trials).next()?;
        // The same seed makes similar runs in every world, so only later seeds are fresh.
        let worlds = self.plan.world_names.len() as u32;
        let first_fresh = (first_run / worlds + 1) * worlds;
        let mut seeds: Vec<_> = self
            .firings(check, trials)
            .filter(|&(run, _)| run >= first_fresh)
            .map(|(run, _)| run / worlds)
            .collect();
        let fresh = Proportion {
            hits: seeds.len() as u64,
            trials: trials.next_run.saturating_sub(first_fresh).into(),
        };
        seeds.dedup();

        let own = self.unmutated.iter().filter(|run| catch_of(check, &run.catches).is_some());
        let unmutated =
            Proportion { hits: own.count() as u64, trials: self.unmutated.len() as u64 };
        // An adapter that breaks the protocol shows only that it did not expect the mutant's output.
        let is_confirmed = !first_catch.detail.contains("does not follow the protocol")
            && seeds.len() >= LEAST_SEEDS
            && (fresh.trials >= LEAST_RUNS || check.is_empty())
            && unmutated.p_below(fresh) < CONFIRMED_P
            && fresh.rate() >= LEAST_RATIO * unmutated.rate();
        let all = Proportion {
            hits: self.firings(check, trials).count() as u64,
            trials: trials.next_run.into(),
        };
        let is_suspect = unmutated.hits == 0 || unmutated.p_below(all) < SUSPECTED_P;
        (is_confirmed || is_suspect).then(|| Blame {
            failure: self.failed_run(first_run, first_catch, Some(specimen)),
            is_confirmed,
            fresh,
            unmutated,
        })
    }
}
