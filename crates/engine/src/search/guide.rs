//! Guides a hunt (an open-ended search for failures) in choosing the settings of its next run. It is
//! never told which planted bug is running.

use std::collections::BTreeSet;

use contract::subject::Random;
use rustc_hash::FxHashMap;
use simulator::sim::World;

/// Once a hunt has made this many runs, and the share that pass is below `CROWDED`, it starts to
/// prefer settings that avoid the failures seen so far.
const ENOUGH_RUNS: u32 = 20;
const CROWDED: f64 = 0.5;

#[derive(Default)]
pub(super) struct Search {
    /// The failure counts of all runs. `failures_by_setting` has the counts of the runs that used
    /// each value of each randomly chosen setting.
    failures: Failures,
    failures_by_setting: FxHashMap<String, Failures>,
}

#[derive(Clone, Copy, Default)]
struct Failures {
    failed: u32,
    runs: u32,
}

impl Failures {
    fn add(&mut self, failed: bool) {
        self.failed = self.failed.saturating_add(failed.into());
        self.runs = self.runs.saturating_add(1);
    }

    /// Estimates the share of runs that pass. The estimate is smoothed, so it is one half before
    /// any run and is never zero.
    fn passing(self) -> f64 {
        (f64::from(self.runs - self.failed) + 1.0) / (f64::from(self.runs) + 2.0)
    }
}

impl Search {
    pub(super) fn has_failed(&self) -> bool {
        self.failures.failed > 0
    }

    /// Whether most runs fail. Only a run's first failure is diagnosed, so a defect that shows in
    /// most runs hides the other defects.
    pub(super) fn is_crowded(&self) -> bool {
        self.failures.runs >= ENOUGH_RUNS && self.failures.passing() < CROWDED
    }

    /// Scores how likely a run with the settings `knobs` is to avoid the defects found so far. The
    /// score is relative: above 1 means more likely than the average run.
    pub(super) fn hope_of(&self, knobs: &str) -> f64 {
        let by_setting =
            knobs.split(' ').filter_map(|setting| self.failures_by_setting.get(setting));
        by_setting.map(|failures| failures.passing() / self.failures.passing()).product()
    }

    pub(super) fn learn_verdict(&mut self, knobs: &str, failed: bool) {
        self.failures.add(failed);
        // Count by setting only once some run has failed. Most hunts find nothing, and need not pay
        // for these counts.
        if self.failures.failed > 0 {
            for setting in knobs.split(' ') {
                self.failures_by_setting.entry(setting.to_owned()).or_default().add(failed);
            }
        }
    }
}

/// Adjusts `world` so that a hunt finds defects sooner, and returns whether it was adjusted.
///
/// Nine seeds in ten get a shorter run with fewer clients, and often more membership changes, which
/// are otherwise rare. The other seeds keep the world as it is, for defects that need a long and
/// busy run. The keys in `pinned`, which the user set, are never changed.
pub(super) fn quicken(world: &mut World, pinned: &BTreeSet<String>, seed: u64) -> bool {
    const MOST_CHANGES_PER_1000_S: u32 = 5000;
    let mut random = Random::stream(seed, "quicken", 0);
    if random.percent(10) {
        return false;
    }
    if !pinned.contains("duration_ms") {
        world.duration_ms = random.between([world.duration_ms / 2, world.duration_ms]);
    }
    if !pinned.contains("clients.count") {
        world.clients.count = world.clients.count.min(random.between([1, 2]));
    }
    if !pinned.contains("membership.changes_per_s") && random.percent(60) {
        let changes = &mut world.membership.changes_per_s.0;
        *changes = (*changes * 4).min(MOST_CHANGES_PER_1000_S).max(*changes);
    }
    true
}
