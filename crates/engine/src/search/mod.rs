//! Chooses and makes the runs of a hunt, which is an open-ended search for failures. Any number of
//! threads can share one [`Runner`], and each call makes one run.
//!
//! A *plain* run is exactly the run that a sweep would make for its seed. The other runs are
//! shorter, and `guide` steers their settings.

mod guide;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::input::world::WorldSpec;
use crate::run::{Settings, Trial};
use contract::subject::Random;
use driver::Lane;
use simulator::nemesis::Nemesis;
use simulator::sim::{Outcome, Plan};

use self::guide::{Search, quicken};

const DRAWS: usize = 6;
/// Once a hunt has found a failure or has known defects, one run in this many is not steered. These
/// unbiased runs measure how often each failure occurs. They are not made if `Runner::halts` is
/// set.
const PLAIN_EVERY: usize = 3;

pub struct Runner<'a> {
    settings: &'a Settings<'a>,
    variant: Option<&'a str>,
    /// What the hunt has learnt for steering its runs. If it is `None`, no run is steered.
    search: Option<Mutex<Search>>,
    /// Whether steered runs end at their first violation, because the caller needs nothing after
    /// it.
    halts: bool,
    /// Whether there are defects whose rates must be measured from the first run on: those of
    /// `--known`, or those that an earlier hunt left in the folder.
    pub has_defects: bool,
}

pub struct Hunted<'a> {
    pub trial: Trial<'a>,
    pub outcome: Outcome,
    /// The index of the run's world in the hunt's list of worlds.
    pub world: usize,
    /// Whether this is exactly the run that a sweep would make for this seed, with no steering.
    pub is_plain: bool,
    /// Whether the run had the same settings as in a sweep, although the hunt may have ended it
    /// early.
    pub is_as_in_a_sweep: bool,
}

impl<'a> Runner<'a> {
    pub fn new(
        settings: &'a Settings<'a>,
        variant: Option<&'a str>,
        searches: bool,
        halts: bool,
    ) -> Self {
        let search = searches.then(Mutex::default);
        Self { settings, variant, search, halts, has_defects: !settings.known.is_empty() }
    }

    fn search(&self) -> Option<MutexGuard<'_, Search>> {
        Some(self.search.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Picks settings that are likely to avoid the defects already found, so that other defects can
    /// show. It draws the random settings several times and keeps the most promising draw.
    ///
    /// Returns `None`, to use the seed's usual settings, unless most runs fail. Even then it
    /// returns `None` for a quarter of the seeds.
    fn most_hopeful(&self, spec: &'a WorldSpec, seed: u64) -> Option<Trial<'a>> {
        let mut random = Random::stream(seed, "redraw", 0);
        if !self.search()?.is_crowded() || random.percent(25) {
            return None;
        }
        let draws = [(); DRAWS].map(|()| self.settings.trial(spec, random.word()));
        let search = self.search()?;
        let hopes = draws.into_iter().map(|trial| (search.hope_of(&trial.knobs), trial));
        let (_, mut trial) = hopes.max_by(|a, b| a.0.total_cmp(&b.0))?;
        trial.seed = seed;
        Some(trial)
    }

    /// Makes one run with `seed`. `number` is the run's position in the hunt, which helps to decide
    /// its world and whether it is steered.
    pub fn run(&self, number: usize, seed: u64, lane: Lane<'_>) -> Hunted<'a> {
        let settings = self.settings;
        let measures = |search: &Search| {
            number.is_multiple_of(PLAIN_EVERY)
                && !self.halts
                && (search.has_failed() || self.has_defects)
        };
        let is_plain = self.search().is_none_or(|search| measures(&search));
        // The worlds take turns. While steering, each gets several runs in a row, so that the plain
        // runs among them are spread over all the worlds.
        let turn = if self.search.is_some() && !self.halts { number / PLAIN_EVERY } else { number };
        let world = turn % settings.worlds.len();
        if is_plain {
            let trial = settings.trial(&settings.worlds[world], seed);
            let outcome = trial.run_in(lane, self.variant);
            return Hunted { trial, outcome, world, is_plain, is_as_in_a_sweep: true };
        }
        let spec = &settings.worlds[world];
        let hopeful = self.most_hopeful(spec, seed);
        let is_redrawn = hopeful.is_some();
        let mut trial = hopeful.unwrap_or_else(|| settings.trial(spec, seed));
        let is_as_in_a_sweep = !quicken(&mut trial.world, &spec.pinned, seed) && !is_redrawn;
        let mut nemesis = Nemesis::new(trial.strategy, &trial.world, seed);
        let plan = Plan { hasty: true, halts: self.halts, ..trial.plan() };
        let outcome = settings.harness.run_in(lane, self.variant, plan, &mut nemesis, None);
        if let Some(mut search) = self.search() {
            search.learn_verdict(&trial.knobs, !outcome.violations.is_empty());
        }
        Hunted { trial, outcome, world, is_plain, is_as_in_a_sweep }
    }
}
