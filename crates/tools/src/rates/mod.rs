//! Compares the catch rates of two sweeps. The commands `gate` and `compare` share this, so they
//! always agree on what has changed.

pub(crate) mod alarms;
#[cfg(test)]
mod false_alarms;
pub(crate) mod matrix;
mod quiet;

use engine::stats::Proportion;
use engine::table::Table;
use reports::results::text::{level_name, percent};
use serde::Serialize;
use simulator::oracle::Level;

use self::matrix::MatrixRow;

/// The rows of one bug in one world: first from the baseline, and then from the new sweep.
pub(crate) type Pair<'a> = [&'a MatrixRow; 2];

/// One rate of one bug in one world, in the baseline and in the new sweep.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) variant: String,
    pub(crate) world: String,
    /// Only violations at least this grave are counted.
    pub(crate) level: Level,
    /// Whether conformance checks are counted too, and not only invariants.
    pub(crate) with_flagged: bool,
    pub(crate) baseline: Proportion,
    pub(crate) now: Proportion,
    /// The chance of so large a change in the same direction, if the true rate had not changed.
    pub(crate) p: f64,
}

impl Comparison {
    fn new(variant: &str, world: &str, level: Level, [baseline, now]: [Proportion; 2]) -> Self {
        let (variant, world) = (variant.to_owned(), world.to_owned());
        let p = if now.rate() > baseline.rate() {
            baseline.p_below(now)
        } else {
            now.p_below(baseline)
        };
        Self { variant, world, level, with_flagged: false, baseline, now, p }
    }

    pub(crate) fn has_risen(&self) -> bool {
        self.now.rate() > self.baseline.rate()
    }

    /// The number of catches to expect in the new sweep, if the baseline's rate still held.
    pub(crate) fn expected(&self) -> f64 {
        self.baseline.rate() * self.now.trials as f64
    }

    /// Returns this comparison as it would be if the new sweep had caught nothing.
    pub(crate) fn without_catches(&self) -> Self {
        let counts = [self.baseline, Proportion { hits: 0, ..self.now }];
        Self {
            with_flagged: self.with_flagged,
            ..Self::new(&self.variant, &self.world, self.level, counts)
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        if self.with_flagged && self.level == Level::Early {
            "caught or flagged"
        } else {
            level_name(self.level)
        }
    }
}

/// Returns every rate that the two sweeps can be compared on.
///
/// A file of format 1 does not tell conformance checks from invariants, so against such a file both
/// are counted on each side. Otherwise invariants are counted alone, and for a bug that was flagged
/// there is one more rate, which counts both.
pub(crate) fn comparisons(pairs: &[Pair<'_>]) -> Vec<Comparison> {
    let is_flagged =
        |bug: &str| pairs.iter().any(|[old, _]| old.variant == bug && old.flagged > Some(0));
    let mut all = Vec::new();
    for &[old, new] in pairs {
        let is_mixed = old.flagged.is_some() != new.flagged.is_some();
        let either = (!is_mixed && is_flagged(&old.variant)).then_some((Level::Early, true));
        for (level, with_flagged) in
            Level::ALL.map(|level| (level, is_mixed)).into_iter().chain(either)
        {
            let counts = [old, new].map(|row| row.reaching(level, with_flagged));
            all.push(Comparison {
                with_flagged,
                ..Comparison::new(&old.variant, &new.world, level, counts)
            });
        }
    }
    all
}

/// Lists changes that are all falls, or all rises. `sides` names the two sweeps.
pub(crate) fn table(changes: &[Comparison], sides: [&str; 2]) -> Table {
    let [old, new] = sides.map(|side| format!("{side} %"));
    let p = if changes.iter().any(Comparison::has_risen) { "p of a rise" } else { "p of a fall" };
    let mut table = Table::new(["variant", "world", "level", &old, &new, p], 3..6);
    for cell in changes {
        let [old, new] = [cell.baseline, cell.now].map(|count| percent(count.rate()));
        table.push([
            &cell.variant,
            &cell.world,
            cell.name(),
            &old,
            &new,
            &format!("{:.1e}", cell.p),
        ]);
    }
    table
}
