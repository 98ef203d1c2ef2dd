//! Runs a sweep: every variant (the correct Raft and each planted bug) in every world on a range of
//! seeds.
//!
//! Runs are made in parallel batches and counted in seed order. So memory use does not grow with
//! the number of seeds, and the result does not depend on the number of threads.

mod campaign;
pub mod flags;
mod row;
mod seeds;
mod tally;

pub use campaign::{Campaign, Cell};
pub use driver::Lane;
pub use row::SeedRow;
pub use seeds::{Seeds, Shard};
pub(crate) use tally::Advice;
pub use tally::Tally;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use driver::{Pace, interruption};
use simulator::oracle::Violation;
use simulator::sim::Outcome;

use crate::known::Recognised;
use crate::meter::Meter;
use crate::run::{Blame, CONTROL, Settings, Trial};

/// Roughly how many runs each thread makes in a batch, before the batch's results are counted.
const RUNS_PER_BATCH: usize = 1024;
/// How many failures of the Raft with no planted bug to print while the sweep is running. After
/// that many, a failure is printed only if it is the first of its check.
const ANNOUNCED: usize = 5;

type Announce<'a> = dyn Fn(&Violation, Option<Blame>, Vec<String>) + Sync + 'a;

/// Calls `map` in parallel for each seed in each world, and passes the results to `fold` in seed
/// order. Both are given the index of the world, and `map` a lane to make its runs in.
///
/// `runs_each` is the number of runs that one call of `map` makes. If the user interrupts, only the
/// seeds that are finished in every world are passed to `fold`, with no gaps among them.
pub fn each_trial<T: Send>(
    settings: &Settings<'_>,
    (seeds, shard): (Seeds, Shard),
    runs_each: usize,
    map: impl Fn(usize, &Trial<'_>, Lane<'_>, &Meter) -> T + Sync,
    mut fold: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let worlds = settings.worlds.len();
    let meter = Meter::counting(seeds.count(shard) * (worlds * runs_each) as u64, "runs");
    let mut trials = seeds.iter(shard).flat_map(|seed| (0..worlds).map(move |world| (seed, world)));
    let batch_size = (rayon::current_num_threads() * (RUNS_PER_BATCH / runs_each).max(64))
        .next_multiple_of(worlds);
    loop {
        let batch: Vec<_> = trials.by_ref().take(batch_size).collect();
        let run = |(place, &(seed, world)): (usize, &(u64, usize)), lane: Lane<'_>| {
            let result = map(world, &settings.trial(&settings.worlds[world], seed), lane, &meter);
            meter.advance(runs_each as u64);
            (place, result)
        };
        // In a short sweep, one eager thread would take all the runs and leave the others idle.
        let is_long = batch.len() > 32 * rayon::current_num_threads();
        let pace = if is_long { Pace::Eager } else { Pace::Cautious };
        let unbegun = Mutex::new(batch.iter().enumerate());
        let next = || unbegun.lock().unwrap_or_else(PoisonError::into_inner).next();
        let by_thread = rayon::broadcast(|_| {
            let mut results = Vec::new();
            let jobs =
                std::iter::from_fn(|| if interruption::is_requested() { None } else { next() });
            settings.harness.run_each(jobs, pace, run, |result| {
                results.push(result);
                true
            });
            results
        });
        let mut results = Vec::from_iter(by_thread.into_iter().flatten());
        results.sort_unstable_by_key(|&(place, _)| place);
        results.truncate(results.len() - results.len() % worlds);
        if results.is_empty() {
            return Ok(());
        }
        results.into_iter().try_for_each(|(place, result)| fold(place % worlds, result))?;
    }
}

/// Runs the Raft with no planted bug (the control) and with each bug in `variants`, on every seed
/// in every world. If `records` is given, it is called with a row for each run.
///
/// `announce` is called with early failures of the control as they are found, each with the
/// command-line arguments that show it. If the user interrupts, the result covers the finished
/// seeds.
pub fn sweep(
    settings: &Settings<'_>,
    variants: &[&str],
    (seeds, shard): (Seeds, Shard),
    mut records: Option<&mut dyn FnMut(SeedRow) -> Result<()>>,
    announce: &Announce<'_>,
) -> Result<Campaign> {
    let mut campaign = Campaign::new(settings, variants, seeds, shard);
    for control in &mut campaign.cells[..settings.worlds.len()] {
        control.tally = Tally::with_coverage(settings);
    }
    let empty = campaign.clone();
    let recording = records.is_some();
    let announced = Mutex::new(Vec::new());
    let is_news = |check| {
        let mut announced = announced.lock().unwrap_or_else(PoisonError::into_inner);
        let is_news = announced.len() < ANNOUNCED || !announced.contains(&check);
        announced.extend(is_news.then_some(check));
        is_news
    };

    // The lowest seed whose run was cut short for having too many faults. That ends the sweep with
    // an error, so higher seeds are not run.
    let first_unfair = AtomicU64::new(u64::MAX);
    let run = |trial: &Trial<'_>, lane: Lane<'_>, variant: Option<&str>| {
        ensure!(trial.seed <= first_unfair.load(Relaxed), "an earlier seed has failed");
        let mut outcome = trial.run_in(lane, variant);
        trial
            .ensure_fair(&outcome)
            .inspect_err(|_| _ = first_unfair.fetch_min(trial.seed, Relaxed))?;
        let known =
            settings.known.recognise(variant, &outcome, |it| trial.scenario(it.faults.clone()));
        known.iter().for_each(|known| known.excuse(&mut outcome));
        Ok((outcome, known))
    };
    let run_all = |world: usize, trial: &Trial<'_>, lane: Lane<'_>, meter: &Meter| -> Result<_> {
        let (control, known) = run(trial, lane, None)?;
        let further_harm = known.as_ref().and_then(|known| control.violation(known.further_harm?));
        if let Some(violation) = further_harm.or(control.violations.first())
            && is_news(violation.check)
        {
            let scenario = trial.scenario(control.faults.clone());
            let blame = Blame::of(settings.harness, None, &scenario, violation);
            meter.aside(|| {
                announce(violation, blame, empty.arguments(&empty.cells[world], trial.seed))
            });
        }
        let mut rows = Vec::new();
        let mut tally = |name: &str, outcome: &Outcome, known: Option<&Recognised<'_>>| {
            let diverged = outcome.digest != control.digest;
            if recording {
                rows.push(SeedRow::new(name, trial, outcome, diverged, known));
            }
            Tally::of(trial, outcome, diverged).known_as(trial, known)
        };
        let mut tallies = vec![tally(CONTROL, &control, known.as_ref())];
        for &variant in variants {
            let (outcome, known) = run(trial, lane, Some(variant))?;
            tallies.push(tally(variant, &outcome, known.as_ref()));
        }
        tallies[0].cover(trial, &control, known.is_none());
        Ok((trial.seed, tallies, rows))
    };
    let mut last_seed = None;
    each_trial(settings, (seeds, shard), 1 + variants.len(), run_all, |world, result| {
        let (seed, tallies, rows) = result?;
        last_seed = Some(seed);

        if tallies[0].misreported > 0 {
            campaign.control().ensure_worth_continuing()?;
        }
        let cells = campaign.cells.iter_mut().skip(world).step_by(settings.worlds.len());
        cells.zip(&tallies).for_each(|(Cell { tally, .. }, run)| tally.add(run));
        records.as_mut().map_or(Ok(()), |record| rows.into_iter().try_for_each(record))
    })?;

    if interruption::is_requested()
        && let Some(last) = last_seed
    {
        campaign.settings.seeds.last = last;
    }
    Ok(campaign)
}
