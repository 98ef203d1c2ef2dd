//! The worker threads of a hunt. They run seeds until the time is up, and save a small repro (a
//! file that replays the failure) for each distinct cause of failure.
//!
//! A sweep measures a rate, so it must treat all its runs alike. A hunt only wants to see each
//! failure once, and soon. So its guided search may cut runs short, and favours settings under which
//! the defects that it has already found do not show.

use std::cell::RefCell;
use std::iter::{Enumerate, StepBy};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cpu_time::ProcessTime;
use driver::{Pace, interruption, time_is_up};
use engine::known::rises::{self, Rise};
use engine::run::shrink::{Effort, shrink};
use engine::run::{Repro, Scenario, Settings, Trial, occasion};
use engine::sweep::Tally;
use simulator::oracle::Check;
use simulator::sim::Outcome;

use super::finds::{Failure, Find, Finds};
use super::text;
use engine::search::{Hunted, Runner};

/// How often the counts are saved, and progress is reported.
const PERIOD: Duration = Duration::from_secs(1);
/// Shrinking one repro may take the hunt's time divided by this number, but is allowed at least
/// `LEAST_SHRINK`.
const SHARES_OF_TIME: u32 = 30;
const LEAST_SHRINK: Duration = Duration::from_millis(500);
/// When the hunt's time is up, the runs in progress get this much longer before they are abandoned.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// An abandoned run is reported as possibly endless if it had taken more than this many times as
/// long as the longest run that finished.
const ENDLESS: u32 = 3;

pub(crate) struct Hunt<'a> {
    pub(crate) settings: &'a Settings<'a>,
    pub(crate) variant: Option<&'a str>,
    pub(crate) seeds: StepBy<RangeInclusive<u64>>,
    /// When the command began. Its setup counts against the time budget too.
    pub(crate) began: Instant,
    pub(crate) budget: Duration,
    pub(crate) searches: bool,
    pub(crate) shrinks: bool,
    pub(crate) stops_at_first: bool,
    pub(crate) folder: &'a Path,
}

/// The results of a hunt so far.
#[derive(Clone, Default)]
pub(crate) struct HuntResult {
    pub(crate) tally: Tally,

    pub(crate) elapsed: Duration,
    pub(crate) finds: Vec<Find>,
    /// The failures that `--known` lists, but that now occur significantly more often than
    /// recorded.
    pub(crate) rises: Vec<Rise>,
    /// A description of a run that may be endless: it was abandoned when the time was up, after
    /// taking far longer than any other run.
    pub(crate) endless_run: Option<String>,
    /// The CPU time from the first run to the first failure.
    pub(crate) first_failure: Option<Duration>,
}

/// Receives reports of progress and of new finds while a hunt is running.
pub(crate) trait Listener: Sync {
    fn progress(&self, progress: String);
    fn found(&self, find: &Find);
}

/// The state that all worker threads share, behind one mutex.
struct Shared<'a> {
    seeds: Enumerate<StepBy<RangeInclusive<u64>>>,
    finds: Finds<'a>,
    tally: Tally,
    /// For each world, the totals of the runs that were made exactly as a sweep would make them.
    /// Only these unbiased runs can be compared with the recorded rates of known failures.
    plain: Vec<Tally>,
    endless_run: Option<String>,
    longest_run: Duration,
    reported: Instant,
    is_over: bool,
    first_failure: Option<Duration>,
}

struct RunningHunt<'a> {
    hunt: &'a Hunt<'a>,
    runner: Runner<'a>,
    listener: &'a dyn Listener,
    cpu_began: ProcessTime,
    shared: Mutex<Shared<'a>>,
}

impl Hunt<'_> {
    pub(crate) fn run(&self, listener: &dyn Listener) -> Result<HuntResult> {
        let finds = Finds::open(self.settings, self.variant, self.folder)?;
        let halts = self.stops_at_first && self.settings.known.is_empty();
        let mut runner = Runner::new(self.settings, self.variant, self.searches, halts);
        runner.has_defects |= !finds.all.is_empty();
        let shared = Mutex::new(Shared {
            seeds: self.seeds.clone().enumerate(),
            finds,
            tally: Tally::with_coverage(self.settings),
            plain: vec![Tally::default(); self.settings.worlds.len()],
            endless_run: None,
            longest_run: Duration::ZERO,
            reported: Instant::now(),
            is_over: false,
            first_failure: None,
        });
        let running =
            RunningHunt { hunt: self, runner, listener, cpu_began: ProcessTime::now(), shared };
        let results =
            rayon::broadcast(|_| running.work().inspect_err(|_| running.shared().is_over = true));
        let result = running.take_stock(&mut running.shared());
        results.into_iter().collect::<Result<()>>().and(result)
    }
}

impl<'a> RunningHunt<'a> {
    fn shared(&self) -> MutexGuard<'_, Shared<'a>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_seed(&self) -> Result<Option<(usize, u64)>> {
        let mut shared = self.shared();
        if shared.reported.elapsed() >= PERIOD {
            self.listener.progress(text::progress(&self.take_stock(&mut shared)?));
        }
        let goes_on = !shared.is_over
            && self.hunt.began.elapsed() < self.hunt.budget
            && !interruption::is_requested();
        Ok(shared.seeds.next().filter(|_| goes_on))
    }

    fn take_stock(&self, shared: &mut Shared<'_>) -> Result<HuntResult> {
        shared.finds.save_counts()?;
        shared.reported = Instant::now();
        let finds = shared.finds.all.iter().filter(|find| find.count > 0).cloned().collect();
        let rises = rises::among(&Vec::from_iter(&shared.plain));
        shared.is_over |= self.hunt.stops_at_first && !rises.is_empty();

        Ok(HuntResult {
            tally: shared.tally.clone(),
            elapsed: self.hunt.began.elapsed(),
            finds,
            rises,
            endless_run: shared.endless_run.clone(),
            first_failure: shared.first_failure,
        })
    }

    fn work(&self) -> Result<()> {
        let result = RefCell::new(Ok(()));
        let keep_error = |error| *result.borrow_mut() = Err(error);
        let seeds = std::iter::from_fn(|| self.next_seed().map_err(keep_error).ok()?);
        self.hunt.settings.harness.run_each(
            seeds.map(|(number, seed)| (number, seed, Instant::now())),
            Pace::Cautious,
            |(number, seed, began), lane| (self.runner.run(number, seed, lane), began.elapsed()),
            |(hunted, took)| {
                self.judge(hunted, took).map_err(keep_error).is_ok() && !self.shared().is_over
            },
        );
        result.into_inner()
    }

    /// Counts a finished run, and saves its failure if that has a new cause.
    fn judge(&self, hunted: Hunted<'_>, took: Duration) -> Result<()> {
        let Hunted { trial, mut outcome, world, is_plain, is_as_in_a_sweep } = hunted;
        let variant = self.hunt.variant;
        if outcome.is_abandoned {
            let mut shared = self.shared();
            if took > ENDLESS * shared.longest_run {
                shared.endless_run.get_or_insert_with(|| occasion(variant, trial.plan()));
            }
            return Ok(());
        }
        trial.ensure_fair(&outcome)?;
        let known = trial.judge_known(variant, &mut outcome);
        // Advice to the user names a seed to look at. So take advice only from a run that the
        // command `run` would repeat from its seed, and that has neither a planted bug nor a
        // known failure.
        let wants_advice = is_as_in_a_sweep && variant.is_none() && known.is_none();
        let mut tally = Tally::of(&trial, &outcome, false).known_as(&trial, known.as_ref());
        tally.cover(&trial, &outcome, wants_advice);
        let mut shared = self.shared();
        shared.longest_run = shared.longest_run.max(took);
        shared.tally.add(&tally);

        if is_plain {
            shared.plain[world].add(&tally);
        }
        shared.finds.count_run(is_plain.then_some(world));
        shared.is_over |= shared.tally.ensure_worth_continuing().is_err();
        let Some(first) = outcome.violations.first().filter(|_| !shared.is_over) else {
            return Ok(());
        };
        shared.is_over = self.hunt.stops_at_first;
        shared.first_failure.get_or_insert_with(|| self.cpu_began.elapsed());
        drop(shared);

        let check = known.as_ref().and_then(|known| known.further_harm).unwrap_or(first.check);
        let Some(cause) = known.map(|it| it.cause).or_else(|| trial.diagnose(variant, &outcome))
        else {
            return Ok(());
        };
        let failure =
            Failure { cause, fired: outcome.fired(), world: &trial.world, place: world, is_plain };
        if !self.shared().finds.count(&failure) {
            self.examine(&trial, &outcome, check, &failure)?;
        }
        Ok(())
    }

    /// Handles a failure whose cause is new: confirms that it replays, saves it as a repro of
    /// `check`, and then shrinks the repro. Saving comes first so that a kill during shrinking
    /// loses nothing.
    fn examine(
        &self,
        trial: &Trial<'_>,
        outcome: &Outcome,
        check: Check,
        failure: &Failure<'_>,
    ) -> Result<()> {
        let (harness, variant) = (self.hunt.settings.harness, self.hunt.variant);
        let stopping_at = |stop| Scenario { stop, ..trial.scenario(outcome.faults.clone()) };
        // Prefer a replay of the whole run, which shows more of the harm. Its client history may be
        // too long for `check` to decide, so fall back to stopping where the original run stopped.
        let mut replays = [None, Some(outcome.ended + 1)].into_iter().filter_map(|stop| {
            let replayed = stopping_at(stop).run(harness, variant, None);
            replayed.fired().contains(check).then(|| (stopping_at(stop), replayed))
        });
        let replay = replays.next();
        let (scenario, replayed) = match &replay {
            Some((scenario, replayed)) => (scenario.clone(), replayed),
            // The time ran out before the failure could be replayed, so its cause is not reliable.
            // Drop it if the hunt has another failure to report. Otherwise the next arm saves it as
            // it is, so that the hunt's only failure is not lost.
            None if time_is_up() && self.shared().finds.all.iter().any(|find| find.count > 0) => {
                return Ok(());
            }
            None if time_is_up() => (stopping_at(None), outcome),
            None => bail!(
                "{check} fired {}, but not when the run was repeated: the subject is not deterministic",
                occasion(variant, trial.plan())
            ),
        };
        let Some(violation) = replayed.violation(check) else { return Ok(()) };
        let repro = Repro::new(harness, variant, scenario.clone(), violation, replayed.digest);
        let Some((place, find)) = self.shared().finds.add(repro, failure, replayed)? else {
            return Ok(());
        };
        self.listener.found(&find);
        if self.hunt.shrinks {
            let share = (self.hunt.budget / SHARES_OF_TIME).clamp(LEAST_SHRINK, Effort::FULL.time);
            let left = self.hunt.budget.saturating_sub(self.hunt.began.elapsed());
            let effort = Effort { time: share.min(left + LEAST_SHRINK), ..Effort::FULL };
            let tell = |progress| self.listener.progress(progress);
            let shrunk = shrink(harness, variant, scenario, violation.clone(), effort, &tell);
            if !time_is_up() {
                self.shared().finds.improve(place, shrunk.repro)?;
            }
        }
        Ok(())
    }
}
