//! Finds the checks that may have stopped working: they fired in the baseline, and never fire in the
//! new sweep.
//!
//! The catch rates alone cannot show this. Most bugs break several rules, so one check can fail
//! silently while others keep every rate where it was.

use std::collections::{BTreeMap, BTreeSet};

use engine::stats::Proportion;

use super::Pair;
use super::alarms::RELIABLE;

/// A check that fired on these bugs in the baseline.
pub(super) struct Silence<'a> {
    pub(super) check: &'a str,
    pub(super) bugs: BTreeSet<&'a str>,
    /// The chance that, with unchanged rates, every firing on these bugs falls in the baseline and
    /// none in the new sweep. It is 1 if the check still fires, or if too few firings were expected.
    pub(super) p: f64,
}

/// Tests each check on each bug that it fired on. If there are several such bugs, it also tests the
/// check on all of them together, which shows the silence of a check that is rare on each.
pub(super) fn silences<'a>(pairs: &[Pair<'a>]) -> Vec<Silence<'a>> {
    let mut checks = BTreeMap::<&str, BTreeSet<&str>>::new();
    for [old, _] in pairs {
        for check in old.checks_that_fired() {
            checks.entry(check).or_default().insert(&old.variant);
        }
    }
    let mut silences = Vec::new();
    for (check, bugs) in checks {
        let each = Vec::from_iter(bugs.iter().map(|&bug| BTreeSet::from([bug])));
        for bugs in each.into_iter().chain((bugs.len() > 1).then_some(bugs)) {
            let cells = pairs.iter().filter(|[old, _]| bugs.contains(&*old.variant));
            silences.push(Silence { check, p: p_of_silence(cells, check).unwrap_or(1.0), bugs });
        }
    }
    silences
}

fn p_of_silence<'a>(cells: impl Iterator<Item = &'a Pair<'a>>, check: &str) -> Option<f64> {
    let (mut p, mut expected) = (1.0, 0.0);
    for [old, new] in cells {
        let then = Proportion { hits: old.least_firings(check), trials: old.seeds };
        p *= Proportion { hits: new.firings(check).filter(|&runs| runs == 0)?, trials: new.seeds }
            .p_below(then);
        expected += then.rate() * new.seeds as f64;
    }
    (expected >= RELIABLE).then_some(p)
}
