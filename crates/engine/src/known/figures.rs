//! What is known about the behaviour of a known defect: which checks fire in the runs that hit it,
//! and how often runs hit it. New failures are compared with these figures.

use simulator::oracle::{Check, CheckSet, Level};
use simulator::sim::Outcome;

use super::rates::RateRow;
use super::rises::Rates;
use crate::run::cause::{Cause, diagnose};
use crate::run::{Harness, Repro, Scenario, neighbours};
use crate::stats::Proportion;

/// The most neighbours (slight variations of a saved failure) to run in order to estimate a
/// defect's rate, when no hunt has recorded that rate.
const NEIGHBOURS: usize = 200;

pub(super) struct Figures {
    /// Every check that has fired in a run that failed because of this defect.
    pub(super) checks: CheckSet,
    rows: Vec<RateRow>,
    /// The share of the repro's neighbours (slight variations of the saved run) that fail with the
    /// same cause. Neighbours are aimed at the defect, so this is a rough upper bound on its rate
    /// in ordinary runs. It is `None` if a hunt has measured the rate, or if no neighbour was run.
    among_neighbours: Option<Proportion>,
}

impl Figures {
    /// Gathers the figures for the defect that `repro` shows. `rows` are its rows of `rates.csv`, and
    /// `cause_now` is the cause of its run, if that still replays exactly as recorded.
    ///
    /// The repro is run to its end to see which other checks fire. If `rows` hold no rate, slight
    /// variations of the repro are run as well. All this happens only if the repro still replays
    /// exactly as recorded. Otherwise the Raft under test has changed, and the harm done by a new
    /// bug could be attributed to the known defect.
    pub(super) fn of(
        harness: &Harness,
        repro: &Repro,
        cause_now: Option<&Cause>,
        rows: &[RateRow],
    ) -> Self {
        let recorded: CheckSet = rows.iter().map(|row| row.checks).collect();
        let checks = recorded | repro.violation.invariant;
        let mut figures = Self { checks, rows: rows.to_vec(), among_neighbours: None };
        let (Ok(variant), Some(cause_now)) = (harness.variant(&repro.variant), cause_now) else {
            return figures;
        };
        let is_measured = rows.iter().any(|row| row.runs > 0);
        let count = if is_measured { 0 } else { NEIGHBOURS };
        let near =
            [repro.scenario.clone()].into_iter().chain(neighbours::of(&repro.scenario).take(count));
        let whole = near.map(|scenario| Scenario { stop: None, ..scenario });
        let mut share = Proportion { hits: 0, trials: 0 };
        for (scenario, outcome) in neighbours::run_all(harness, variant, whole) {
            let cause = diagnose(harness, variant, &scenario, &outcome);
            share.trials += 1;
            if cause.is_some_and(|cause| cause == *cause_now || repro.causes.contains(&cause)) {
                share.hits += 1;
                figures.checks |= outcome.fired();
            }
        }
        figures.among_neighbours = (!is_measured && share.trials > 0).then_some(share);
        figures
    }
}

/// Whether a hunt (a search for failures) has measured how often runs fail with `cause`.
pub(super) fn is_measured(defects: &[&Figures], cause: &str) -> bool {
    defects.iter().flat_map(|it| &it.rows).any(|row| row.cause == cause && row.runs > 0)
}

/// Whether hunts have measured `cause`, and met it only a few times and in a tiny share of runs.
pub(super) fn is_rare(defects: &[&Figures], cause: &str) -> bool {
    const MOST_FAILURES: u64 = 30;
    const MOST_SHARE: f64 = 0.005;
    // Each repro of a cause has a copy of the same rows, so one repro is enough.
    let rows = defects.iter().take(1).flat_map(|it| &it.rows).filter(|row| row.cause == cause);
    let (failed, runs) = rows.fold((0, 0), |sum, row| (sum.0 + row.failed, sum.1 + row.runs));
    failed < MOST_FAILURES && (failed as f64 + 1.0) < MOST_SHARE * runs as f64
}

/// Returns the first check that fired in `outcome` and shows more harm than the known defect has
/// done before. `seen` are the checks that the defect is known to trigger.
///
/// A check shows more harm if its level is more severe than any in `seen`. At the most severe
/// level, where a client is affected, a wrong answer and a missing answer count separately: a
/// defect that is known to stall the cluster does not excuse a wrong answer, nor the reverse.
pub(super) fn further_harm(seen: CheckSet, outcome: &Outcome) -> Option<Check> {
    let harm = |check: Check| (check.level(), check == Check::Linearizability);
    let gravest = seen.iter().map(Check::level).max();
    let is_new = |check: Check| match check.level() {
        Level::Client => !seen.iter().any(|known| harm(known) == harm(check)),
        level => Some(level) > gravest,
    };
    outcome.violations.iter().map(|violation| violation.check).find(|&check| is_new(check))
}

/// Returns how often runs have failed with `cause` in this world under these settings. If no hunt
/// has measured that combination, returns the highest rates seen for the cause anywhere.
pub(super) fn usual_rates(
    defects: &[&Figures],
    cause: &str,
    settings: &str,
    world: &str,
) -> Option<Rates> {
    let rows =
        defects.iter().flat_map(|it| &it.rows).filter(|row| row.cause == cause && row.runs > 0);
    let same = rows.clone().filter(|row| row.settings == settings && row.world == world);
    let anywhere = || {
        let near = defects.iter().filter_map(|it| it.among_neighbours);
        highest(rows.map(RateRow::rates).chain(near.map(|share| [share; 3])))
    };
    highest(same.map(RateRow::rates)).or_else(anywhere)
}

fn highest(all: impl Iterator<Item = Rates>) -> Option<Rates> {
    all.reduce(|a, b| {
        std::array::from_fn(|at| if a[at].rate() >= b[at].rate() { a[at] } else { b[at] })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_rare_only_if_many_runs_have_shown_it_to_be() {
        let is_rare_at = |failed, runs| {
            let rows = vec![RateRow { cause: "cause".into(), failed, runs, ..RateRow::default() }];
            is_rare(&[&Figures { checks: CheckSet::new(), rows, among_neighbours: None }], "cause")
        };
        assert!(is_rare_at(3, 6000));
        assert!(!is_rare_at(0, 0), "it was never measured");
        assert!(!is_rare_at(0, 100), "a short hunt shows nothing to be rare");
        assert!(!is_rare_at(40, 100_000), "it was seen often enough to show its harm");
    }
}
