//! Makes a hunt's runs, one at a time, for any number of threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::search::{Search, Sortie, knob};
use crate::nemesis::{Nemesis, Scout};
use crate::run::{Settings, Trial};
use crate::sim::{Outcome, Plan};

pub(crate) struct Hound<'a> {
    settings: &'a Settings<'a>,
    variant: Option<&'a str>,
    /// Without one, each seed is a whole run, as in a sweep, and the worlds take turns.
    search: Option<Mutex<Search>>,
}

impl<'a> Hound<'a> {
    pub(crate) fn new(settings: &'a Settings<'a>, variant: Option<&'a str>, searches: bool) -> Self {
        let search = searches.then(|| Mutex::new(Search::new(settings.worlds.len())));
        Self { settings, variant, search }
    }

    fn search(&self) -> Option<MutexGuard<'_, Search>> {
        Some(self.search.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The distinct states reached so far, which only a search counts.
    pub(super) fn states(&self) -> Option<usize> {
        self.search().map(|search| search.states())
    }

    /// Makes the run of this number.
    pub(crate) fn run(&self, number: usize, seed: u64) -> (Trial<'a>, Outcome) {
        let settings = self.settings;
        let Some(sortie) = self.search().map(|mut search| search.choose(seed)) else {
            let trial = settings.trial(&settings.worlds[number % settings.worlds.len()], seed);
            let outcome = trial.run(self.variant, None);
            return (trial, outcome);
        };
        let Sortie { world, branch, .. } = &sortie;
        let mut trial = settings.trial(&settings.worlds[*world], sortie.seed);
        trial.world.clients.think_ms += knob("THINK", 0);
        trial.world.clients.count = trial.world.clients.count.min(knob("CLIENTS", 64));
        trial.world.duration_ms = trial.world.duration_ms * knob("LEN", 100) / 100;
        trial.world.faults.partitions_per_s.0 = trial.world.faults.partitions_per_s.0 * knob("RATE", 100) / 100;
        trial.world.faults.outages_per_s.0 = trial.world.faults.outages_per_s.0 * knob("RATE", 100) / 100;
        trial.world.membership.changes_per_s.0 = trial.world.membership.changes_per_s.0 * knob("CHURN", 100) / 100;
        let nemesis = Nemesis::new(trial.strategy, &trial.world, seed);
        let mut scout = match branch {
            Some((faults, from)) => Scout::branching(nemesis, faults, *from),
            None => Scout::new(nemesis),
        };
        let plan = Plan { hasty: knob("HASTY", 1) == 1, ..trial.plan(self.variant) };
        let outcome = settings.harness.run(plan, &mut scout, None);
        let sightings = scout.sightings;
        self.search().iter_mut().for_each(|search| search.learn(&sortie, sightings.clone(), &outcome));
        (trial, outcome)
    }
}
