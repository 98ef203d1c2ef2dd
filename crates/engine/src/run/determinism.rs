//! Checks that the Raft under test is deterministic, which replaying and shrinking depend on. The
//! check runs one seed twice, and reports the first event at which the two runs differ.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use driver::{Lane, Pace};
use simulator::sim::log::{Log, Logged, Prompt};

use super::{Settings, Trial};
use crate::meter::Meter;
use crate::record::trace;

/// Checks that a Raft which runs as a child process is deterministic, by repeating `seed` in each
/// world. Nothing prevents such a process from reading a real clock or using random hash seeds, so
/// commands call this before they make many runs. No further world is tried once `time` has passed.
pub fn vet_child(
    settings: &Settings<'_>,
    variant: Option<&str>,
    seed: u64,
    time: Duration,
) -> Result<()> {
    if settings.harness.pool().is_none() || vet_sharing(settings, variant, seed, time) {
        return Ok(());
    }
    let began = Instant::now();
    let worlds = settings.worlds.iter().take_while(|_| began.elapsed() < time);
    let meter = Meter::counting(settings.worlds.len() as u64, "worlds tried for determinism");
    match worlds
        .map(|spec| settings.trial(spec, seed))
        .inspect(|_| meter.advance(1))
        .find_map(|trial| first_difference(&trial, variant))
    {
        // A run that was abandoned at the time limit differs even if the Raft is deterministic.
        Some(difference) if !driver::time_is_up() => bail!(difference),
        _ => Ok(()),
    }
}

/// Returns whether runs that share a new child process are the same as they were alone in another,
/// which also shows that the Raft is deterministic. If not, no later run shares a process: the program
/// may keep something in a global variable, where two runs would disturb each other.
pub fn vet_sharing(
    settings: &Settings<'_>,
    variant: Option<&str>,
    seed: u64,
    time: Duration,
) -> bool {
    let Some(pool) = settings.harness.pool().filter(|pool| pool.runs_at_once() > 1) else {
        return false;
    };
    let mark_of = |(world, seed, variant): (usize, u64, Option<&str>), lane: Lane<'_>| {
        let outcome = settings.trial(&settings.worlds[world], seed).run_in(lane, variant);
        (outcome.digest, outcome.fired())
    };
    let began = Instant::now();
    let worlds =
        (0..settings.worlds.len()).take_while(|&world| world == 0 || began.elapsed() < time);
    // The last run has another seed and no variant. Two equal runs would write equal values to a global
    // variable, and so would not disturb each other.
    let runs = worlds.map(|world| (world, seed, variant)).chain([(0, seed.wrapping_add(1), None)]);
    let alone = Vec::from_iter(runs.map(|run| (run, mark_of(run, Lane::ALONE))));
    pool.dismiss_all();
    let mut is_same = true;
    pool.run_each(
        alone.into_iter(),
        Pace::Eager,
        |(run, mark), lane| mark_of(run, lane) == mark,
        |same| {
            is_same = same;
            same
        },
    );
    if !is_same {
        pool.stop_sharing();
    }
    is_same
}

/// Repeats a run, and describes the first difference between the repetitions, if there is one.
pub fn first_difference(trial: &Trial<'_>, variant: Option<&str>) -> Option<String> {
    let traced = || {
        let mut log = Log::default();
        log.is_for_comparison = true;
        let outcome = trial.run(variant, Some(&mut log));
        let end = format!(
            "the end, with digest {:016x} and violations [{}]",
            outcome.digest,
            outcome.fired_names(", ")
        );
        // Ignore the text of violations and of refusals to start. It can include a node's own error
        // message, which is only for display and need not be deterministic.
        log.events.retain(|(_, event)| {
            !matches!(event, Logged::Violated(_) | Logged::Prompted(_, Prompt::FailedStart(_)))
        });
        trace::lines(&log, &outcome).chain([end]).collect::<Vec<_>>()
    };
    let (first, mut second) = (traced(), traced());
    if let Some(pool) = trial.settings.harness.pool()
        && first == second
    {
        // Randomness that is drawn once per process, such as a hash seed, shows only in a new
        // process. So end the child processes and run once more.
        pool.dismiss_all();
        second = traced();
    }
    let (event, (a, b)) = (1..).zip(first.iter().zip(&second)).find(|(_, (a, b))| a != b)?;
    let is_child = trial.settings.harness.child_command().is_some();
    let source = if is_child { "the `seed` of `boot`" } else { "`Setup::random`" };
    Some(format!(
        "Seed {} in {} is not deterministic. Two runs first differ at event {event}:\n  first:  {}\n  second: {}\nLook for a clock, a global, a hash-ordered collection or randomness not drawn from {source}.",
        trial.seed,
        trial.world.name,
        a.trim(),
        b.trim()
    ))
}
