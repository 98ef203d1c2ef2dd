//! A hunt: runs until the time is up, and keeps a small repro of each distinct failure.
//!
//! A sweep measures a rate, so all its runs are alike. A hunt wants each failure once and soon, so
//! its `search` cuts runs short and goes where the states are rare.

mod finds;
mod hound;
mod search;
mod symptom;

use std::iter::{Enumerate, StepBy};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub(crate) use finds::Find;
pub(crate) use hound::Hound;

use self::finds::Finds;
use super::Tally;
use crate::run::shrink::shrink;
use crate::run::{Repro, Scenario, Settings, Trial};
use crate::sim::Outcome;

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
pub(crate) struct Bag {
    pub(crate) tally: Tally,
    pub(crate) states: Option<usize>,
    pub(crate) elapsed: Duration,
    pub(crate) finds: Vec<Find>,
}

/// Is told of a hunt as it goes.
pub(crate) trait Spectator: Sync {
    fn progress(&self, bag: &Bag);
    fn found(&self, find: &Find);
}

/// What the threads share.
struct Camp<'a> {
    seeds: Enumerate<StepBy<RangeInclusive<u64>>>,
    finds: Finds<'a>,
    tally: Tally,
    reported: Instant,
    is_over: bool,
}

struct Chase<'a> {
    hunt: &'a Hunt<'a>,
    hound: Hound<'a>,
    spectator: &'a dyn Spectator,
    began: Instant,
    camp: Mutex<Camp<'a>>,
}

impl Hunt<'_> {
    pub(crate) fn run(&self, spectator: &dyn Spectator) -> Result<Bag> {
        let began = Instant::now();
        let camp = Mutex::new(Camp {
            seeds: self.seeds.clone().enumerate(),
            finds: Finds::open(self.settings.harness, self.variant, self.folder)?,
            tally: Tally::default(),
            reported: began,
            is_over: false,
        });
        let hound = Hound::new(self.settings, self.variant, self.searches);
        let chase = Chase { hunt: self, hound, spectator, began, camp };
        let results =
            rayon::broadcast(|_| chase.work().inspect_err(|_| chase.camp().is_over = true));
        let bag = chase.take_stock(&mut chase.camp());
        results.into_iter().collect::<Result<()>>().and(bag)
    }
}

impl<'a> Chase<'a> {
    fn camp(&self) -> MutexGuard<'_, Camp<'a>> {
        self.camp.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_seed(&self) -> Result<Option<(usize, u64)>> {
        let mut camp = self.camp();
        if camp.reported.elapsed() >= PERIOD {
            self.spectator.progress(&self.take_stock(&mut camp)?);
        }
        let goes_on = !camp.is_over && self.began.elapsed() < self.hunt.budget;
        Ok(camp.seeds.next().filter(|_| goes_on))
    }

    fn take_stock(&self, camp: &mut Camp<'_>) -> Result<Bag> {
        camp.finds.save_counts()?;
        camp.reported = Instant::now();
        let finds = camp.finds.all.iter().filter(|find| find.count > 0).cloned().collect();
        let (states, elapsed) = (self.hound.states(), self.began.elapsed());
        Ok(Bag { tally: camp.tally.clone(), states, elapsed, finds })
    }

    fn work(&self) -> Result<()> {
        while let Some((number, seed)) = self.next_seed()? {
            let (trial, outcome) = self.hound.run(number, seed);
            let mut camp = self.camp();
            camp.tally.add(&Tally::of(&outcome, seed, trial.world.heal_time(), false));
            // A Raft that is wrong enough contradicts itself now and then, but not as a rule.
            let Tally { misreported, caught, .. } = camp.tally;
            if self.hunt.variant.is_none()
                || outcome.too_many_faults
                || misreported > 10 + caught / 4
            {
                trial.ensure_fair(self.hunt.variant, &outcome)?;
            }
            let first =
                outcome.violations.first().filter(|_| outcome.misreport.is_none() && !camp.is_over);
            let Some(first) = first else { continue };
            camp.is_over = self.hunt.stops_at_first;
            if camp.finds.count(&[symptom::of(first)].into()).is_none() {
                drop(camp);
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
            let occasion = trial.plan(variant).occasion();
            format!("{check} fired {occasion}, but not when the run was repeated: the subject is not deterministic")
        })?;
        let repro = Repro::new(harness, variant, scenario, &violation, replayed.digest);
        let mut symptoms = symptom::all_in(&replayed);
        symptoms.insert(symptom::of(&violation));
        let Some(place) = self.camp().finds.add(&violation, symptoms, &repro)? else {
            return Ok(());
        };
        let repro = if self.hunt.shrinks {
            shrink(harness, variant, repro.scenario, violation).repro
        } else {
            repro
        };
        self.spectator.found(self.camp().finds.improve(place, &repro)?);
        Ok(())
    }
}
