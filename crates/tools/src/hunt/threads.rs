//! A hunt: runs until the time is up, and keeps a small repro of each distinct failure.
//!
//! A sweep measures a rate, so all its runs are alike. A hunt wants each failure once and soon, so
//! its `search` cuts runs short and goes where the states are rare.

use std::iter::{Enumerate, StepBy};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use driver::interruption;
use engine::run::shrink::shrink;
use engine::run::{Repro, Scenario, Settings, Trial, occasion};
use engine::sweep::{Coverage, Tally};
use simulator::sim::Outcome;

use super::finds::{Find, Finds};
use super::runner::{Hunted, Runner};
use super::symptom;

/// How often the counts are saved, and progress is reported.
const PERIOD: Duration = Duration::from_secs(1);

pub(crate) struct Hunt<'a> {
    pub(crate) settings: &'a Settings<'a>,
    pub(crate) variant: Option<&'a str>,
    pub(crate) seeds: StepBy<RangeInclusive<u64>>,
    pub(crate) budget: Duration,
    pub(crate) searches: bool,
    pub(crate) shrinks: bool,
    pub(crate) stops_at_first: bool,
    pub(crate) folder: &'a Path,
}

/// What a hunt has come to.
#[derive(Clone, Default)]
pub(crate) struct HuntResult {
    pub(crate) tally: Tally,
    pub(crate) states: Option<usize>,
    pub(crate) elapsed: Duration,
    pub(crate) finds: Vec<Find>,
}

/// Is told of a hunt as it goes.
pub(crate) trait Listener: Sync {
    fn progress(&self, result: &HuntResult);
    fn found(&self, find: &Find);
}

/// What the threads share.
struct Shared<'a> {
    seeds: Enumerate<StepBy<RangeInclusive<u64>>>,
    finds: Finds<'a>,
    tally: Tally,
    reported: Instant,
    is_over: bool,
}

struct RunningHunt<'a> {
    hunt: &'a Hunt<'a>,
    runner: Runner<'a>,
    listener: &'a dyn Listener,
    began: Instant,
    shared: Mutex<Shared<'a>>,
}

impl Hunt<'_> {
    pub(crate) fn run(&self, listener: &dyn Listener) -> Result<HuntResult> {
        let began = Instant::now();
        let shared = Mutex::new(Shared {
            seeds: self.seeds.clone().enumerate(),
            finds: Finds::open(self.settings.harness, self.variant, self.folder)?,
            tally: Tally::with_coverage(self.settings),
            reported: began,
            is_over: false,
        });
        let runner = Runner::new(self.settings, self.variant, self.searches);
        let running = RunningHunt { hunt: self, runner, listener, began, shared };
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
            self.listener.progress(&self.take_stock(&mut shared)?);
        }
        let goes_on = !shared.is_over
            && self.began.elapsed() < self.hunt.budget
            && !interruption::is_requested();
        Ok(shared.seeds.next().filter(|_| goes_on))
    }

    fn take_stock(&self, shared: &mut Shared<'_>) -> Result<HuntResult> {
        shared.finds.save_counts()?;
        shared.reported = Instant::now();
        let finds = shared.finds.all.iter().filter(|find| find.count > 0).cloned().collect();
        let (states, elapsed) = (self.runner.states(), self.began.elapsed());
        Ok(HuntResult { tally: shared.tally.clone(), states, elapsed, finds })
    }

    fn work(&self) -> Result<()> {
        while let Some((number, seed)) = self.next_seed()? {
            let Hunted { trial, outcome, is_as_in_a_sweep } = self.runner.run(number, seed);
            trial.ensure_fair(&outcome)?;
            let mut coverage = Coverage::of(&trial, self.hunt.variant, &outcome);
            // Advice comes with a seed, which must show the run.
            if !is_as_in_a_sweep || self.hunt.variant.is_some() {
                coverage.advice.clear();
            }
            let mut shared = self.shared();
            shared.tally.add(&Tally::of(&trial, &outcome, false));
            shared.tally.cover(&coverage, seed, &trial.spec.argument);
            shared.is_over |= shared.tally.ensure_worth_continuing().is_err();
            let first = outcome.violations.first().filter(|_| !shared.is_over);
            let Some(first) = first else { continue };
            shared.is_over = self.hunt.stops_at_first;
            if shared.finds.count(&[symptom::of(first)].into()).is_none() {
                drop(shared);
                self.examine(&trial, &outcome)?;
            }
        }
        Ok(())
    }

    /// Deals with a failure that begins unlike any before. It is saved before it is shrunk.
    fn examine(&self, trial: &Trial<'_>, outcome: &Outcome) -> Result<()> {
        let (harness, variant) = (self.hunt.settings.harness, self.hunt.variant);
        let check = outcome.violations[0].check;
        // The whole run shows more of the defect, but its history may be too long to judge.
        let mut replays = [None, Some(outcome.ended + 1)].into_iter().filter_map(|stop| {
            let scenario = Scenario { stop, ..trial.scenario(outcome.faults.clone()) };
            let replayed = scenario.run(harness, variant, None);
            Some((replayed.violation(check)?.clone(), scenario, replayed))
        });
        let (violation, scenario, replayed) = replays.next().with_context(|| {
            let occasion = occasion(variant, trial.plan());
            format!("{check} fired {occasion}, but not when the run was repeated: the subject is not deterministic")
        })?;
        let repro = Repro::new(harness, variant, scenario, &violation, replayed.digest);
        let mut symptoms = symptom::all_in(&replayed);
        symptoms.insert(symptom::of(&violation));
        let Some(place) = self.shared().finds.add(&violation, symptoms, &repro)? else {
            return Ok(());
        };
        let repro = if self.hunt.shrinks {
            shrink(harness, variant, repro.scenario, violation).repro
        } else {
            repro
        };
        self.listener.found(self.shared().finds.improve(place, &repro)?);
        Ok(())
    }
}
