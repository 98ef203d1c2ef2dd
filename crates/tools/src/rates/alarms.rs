//! The statistical tests that decide whether a bug is now caught less often, or more often.
//!
//! There is one test for each rate, one for each bug that might no longer be caught at all, and one
//! for each check that might have stopped firing. Holm's method limits the chance that any of these
//! many tests raises a false alarm.

use std::collections::{BTreeMap, BTreeSet};

use engine::stats::holm;
use simulator::oracle::Level;

use super::{Comparison, Pair, quiet};

/// The highest acceptable chance that the gate fails although no catch rate has really fallen.
pub(super) const FALSE_ALARMS: f64 = 0.01;
/// A bug is reported as lost (no longer caught) only if the baseline predicts at least this many
/// catches. All worlds run the same seeds, so a handful of catches may be the luck of one seed.
pub(super) const RELIABLE: f64 = 10.0;

/// The falls in catch rates that are too large to be explained by chance.
pub(crate) struct Alarms {
    pub(crate) regressions: Vec<Comparison>,
    /// The bugs that the baseline catches reliably, and that the new sweep catches in no world.
    pub(crate) lost: BTreeSet<String>,
    /// Maps the name of a check to the bugs on which it used to fire reliably, and no longer does.
    pub(crate) quiet: BTreeMap<String, Vec<String>>,
}

impl Alarms {
    pub(crate) fn raised_by(comparisons: &[Comparison], pairs: &[Pair<'_>]) -> Self {
        let mut bugs = BTreeMap::<_, Vec<&Comparison>>::new();
        for cell in comparisons.iter().filter(|cell| cell.level == Level::Early) {
            bugs.entry((&cell.variant, cell.with_flagged)).or_default().push(cell);
        }
        let silences = quiet::silences(pairs);
        let of_falls = comparisons.iter().map(|cell| if cell.has_risen() { 1.0 } else { cell.p });
        let of_losses = bugs.values().map(|cells| p_of_loss(cells));
        let all = of_falls.chain(of_losses).chain(silences.iter().map(|silence| silence.p));
        let stands = holm(&Vec::from_iter(all), FALSE_ALARMS);
        let (fell, rest) = stands.split_at(comparisons.len());
        let (lost, went_quiet) = rest.split_at(bugs.len());
        let mut quiet = BTreeMap::<_, Vec<String>>::new();
        for silence in chosen(silences, went_quiet) {
            let bugs = quiet.entry(silence.check.to_owned()).or_default();
            bugs.extend(silence.bugs.into_iter().map(str::to_owned));
            bugs.sort();
            bugs.dedup();
        }
        Self {
            regressions: chosen(comparisons, fell).cloned().collect(),
            lost: chosen(bugs.into_keys(), lost).map(|(bug, _)| bug.clone()).collect(),
            quiet,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.regressions.is_empty() && self.lost.is_empty() && self.quiet.is_empty()
    }

    pub(crate) fn names(&self, variant: &str) -> bool {
        self.lost.contains(variant) || self.regressions.iter().any(|cell| cell.variant == variant)
    }
}

/// Returns the comparisons in which the catch rate rose by more than chance explains.
pub(crate) fn improvements(comparisons: &[Comparison]) -> Vec<Comparison> {
    let of_rises: Vec<_> =
        comparisons.iter().map(|cell| if cell.has_risen() { cell.p } else { 1.0 }).collect();
    chosen(comparisons, &holm(&of_rises, FALSE_ALARMS)).cloned().collect()
}

/// The p-value of a bug being lost: the chance that, with unchanged rates, all of its catches in
/// every world fall in the baseline and none in the new sweep. `cells` has one item for each world.
///
/// Returns 1 if the bug is still caught, or if too few catches were expected to tell.
fn p_of_loss(cells: &[&Comparison]) -> f64 {
    let expected: f64 = cells.iter().map(|cell| cell.expected()).sum();
    if expected < RELIABLE || cells.iter().any(|cell| cell.now.hits > 0) {
        return 1.0;
    }
    cells.iter().map(|cell| cell.p).product()
}

fn chosen<I: IntoIterator>(items: I, choices: &[bool]) -> impl Iterator<Item = I::Item> {
    items.into_iter().zip(choices).filter(|(_, chosen)| **chosen).map(|(item, _)| item)
}
