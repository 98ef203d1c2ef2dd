//! Gives mutants to the simulator.
//!
//! The program first makes each run with no mutant switched on, and records which mutants' code the
//! run reaches. A mutant is then tried only on the runs that reach it, since the others cannot differ.

mod child;
pub(crate) mod evidence;
mod repro;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use engine::sweep::Tally;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::child::Job;
pub(crate) use self::child::Launcher;
use super::language::rust::switchboard::{FUEL_VARIABLE, MUTANT_VARIABLE};
use super::mutant::{Mutator, Site};
use super::report::text;
use super::shell::ensure_time_left;
use super::verdict::{Cost, FailedRun, FailsUnmutated};
use crate::reach::Reach;
use crate::worker::{Catch, RunPlan, RunSummary};

/// The most runs that a mutant may be tried on. There is a limit because the set of mutants that each
/// run reaches is kept in memory.
pub(crate) const MAX_RUNS: u32 = 1_000_000;

/// The most runs that one child process makes with no mutant switched on.
const RUNS_PER_CHILD: usize = 250;

/// How many runs of a mutant share one thread, and with it one allowance of fuel (loop iterations).
/// Starting a thread for every run would take about a quarter longer.
const RUNS_PER_THREAD: usize = 32;

/// Fuel counts loop iterations and visits to mutated code, in order to detect hangs. A mutant may use
/// this many times the most fuel that any unmutated run used.
const FUEL_FACTOR: u64 = 20;

/// The least fuel that a mutant is allowed, however little the unmutated runs used.
const LEAST_FUEL: u64 = 1_000_000;

/// An audit allows for a library's own defects, if it fails at most one unmutated run in this many.
const RUNS_PER_OWN_FAILURE: usize = 10;

/// How many runs must stay the same for a forced condition to count as having no effect of its own.
const PROBES: usize = 8;

/// What has happened in a mutant's runs so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trials {
    /// Every run before this one has been made, or does not reach the mutant.
    pub(crate) next_run: u32,
    pub(crate) runs: usize,
    pub(crate) changed_runs: usize,
    pub(crate) undecided_runs: usize,
    pub(crate) operations: Cost,
    pub(crate) messages: Cost,
    /// The runs that failed, except those that are the same with no mutant on.
    pub(crate) failures: Vec<Failure>,
    /// Whether evaluating the condition that the mutant forces has any effect, once that is known.
    has_effects: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) run: u32,
    pub(crate) catches: Vec<Catch>,
}

/// A build of the subject, and the way to switch one mutant on in it.
pub(super) struct Specimen<'s> {
    pub(super) site: Site<'s>,
    pub(super) program: PathBuf,
}

/// How far to go with a mutant's runs in one call.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    /// The first run that is left out.
    pub(super) end: u32,
    pub(super) most_runs: usize,
    pub(super) stops_at_catch: bool,
}

pub(super) struct Simulator {
    launcher: Launcher,
    /// The program that runs with no mutant on.
    program: PathBuf,
    /// The number of switches in that program.
    switches: usize,
    pub(super) plan: RunPlan,
    /// The result of each run with no mutant on, by the run's number.
    pub(super) unmutated: Vec<RunSummary>,
    fuel: u64,
}

fn job<'j>(program: &'j Path, runs: &'j [u32]) -> Job<'j> {
    Job {
        program,
        environment: &[],
        runs,
        runs_per_thread: 1,
        reach_file: None,
        stops_at_catch: false,
    }
}

impl Simulator {
    /// `unmutated` are the runs that an earlier, interrupted command has made.
    pub(super) fn new(
        mut launcher: Launcher,
        program: PathBuf,
        switches: usize,
        unmutated: Vec<RunSummary>,
    ) -> Result<Self> {
        let plan = launcher.run(job(&program, &[]))?.plan;
        launcher.runs_at_once = Some(plan.runs_at_once);
        Ok(Self { launcher, program, switches, plan, unmutated, fuel: LEAST_FUEL })
    }

    /// Makes some more of the runs before `end` with no mutant on, and returns them.
    pub(super) fn add_unmutated(&mut self, end: u32) -> Result<&[RunSummary]> {
        let (first, threads) = (self.unmutated.len(), rayon::current_num_threads());
        let runs: Vec<u32> = (first as u32..end).take(RUNS_PER_CHILD * threads).collect();
        let parts = runs.par_chunks(runs.len().div_ceil(threads)).map(|runs| {
            let reach_file = Reach::new_file(self.switches)?;
            let job = Job { reach_file: Some(reach_file.path()), ..job(&self.program, runs) };
            Ok((runs.len(), self.launcher.run(job)?.summaries))
        });
        for (asked, summaries) in parts.collect::<Result<Vec<_>>>()? {
            let is_cut_short = summaries.len() < asked;
            self.unmutated.extend(summaries);
            if is_cut_short {
                break;
            }
        }
        Ok(&self.unmutated[first..])
    }

    /// Fails if the unmutated runs so far fail too often for a mutant's failure to prove anything.
    pub(super) fn ensure_sound(&self, allows_own_defects: bool) -> Result<()> {
        let failed: Vec<_> =
            (0..).zip(&self.unmutated).filter(|(_, run)| !run.catches.is_empty()).collect();
        let allowed =
            if allows_own_defects { self.unmutated.len() / RUNS_PER_OWN_FAILURE } else { 0 };
        if failed.len() > allowed {
            let (run, summary) = failed[0];
            let mut failure = self.failed_run(run, &summary.catches[0], None);
            failure.detail.extend(summary.suspicion.iter().map(|it| format!(" {it}")));
            bail!(FailsUnmutated(text::unmutated_failure(&failure)));
        }
        Ok(())
    }

    /// Sets the mutants' fuel from the unmutated runs. Fails if those passed without proving anything,
    /// for example because no client was answered. An ordinary sweep applies the same conditions.
    pub(super) fn calibrate(&mut self) -> Result<()> {
        let runs = &self.unmutated;
        let suspicions = || runs.iter().filter_map(|run| run.suspicion.as_ref());
        let tally = Tally {
            seeds: runs.len() as u64,
            unknown: runs.iter().filter(|run| run.undecided).count() as u64,
            idle: runs.iter().filter(|run| run.idle).count() as u64,
            misreported: suspicions().count() as u64,
            suspicion: suspicions().next().cloned(),
            ..Tally::default()
        };
        tally.ensure_reported_truly()?;
        if let Some(why) = tally.why_empty() {
            bail!("with no mutant on, {why}: make a plain sweep pass first");
        }
        self.fuel = runs.iter().map(|run| run.reach.fuel * FUEL_FACTOR).fold(LEAST_FUEL, u64::max);
        Ok(())
    }

    pub(super) fn ensure_mutants_reached(&self) -> Result<()> {
        ensure!(
            self.switches == 0 || self.unmutated.iter().any(|run| !run.reach.is_empty()),
            "no run reaches the mutated files: are they part of this program?"
        );
        Ok(())
    }

    /// Finds out whether a mutant that forces a condition can skip the runs in which the condition always
    /// has that value anyway. It can unless evaluating the condition has an effect.
    ///
    /// That leaves few runs for the guard against a rare event, so it can be tried on far more seeds.
    pub(super) fn probe(&self, specimen: &Specimen<'_>, trials: &mut Trials) -> Result<()> {
        let Site { switch, mutant, .. } = specimen.site;
        if trials.has_effects.is_some()
            || !matches!(mutant.operator, Mutator::True | Mutator::False)
        {
            return Ok(());
        }
        let same = (0..)
            .zip(&self.unmutated)
            .filter(|(_, run)| run.reach.has(switch) && !run.reach.would_turn(switch));
        let runs: Vec<u32> = same.map(|(run, _)| run).take(PROBES).collect();
        if runs.len() == PROBES {
            let summaries = self.make_runs(specimen, &runs, true)?;
            ensure_time_left()?;
            let is_changed = |(&run, mutated): (&u32, &RunSummary)| {
                mutated.digest != self.unmutated[run as usize].digest
            };
            let has_effects = runs.iter().zip(&summaries).any(is_changed);
            trials.has_effects = Some(has_effects);
            trials.runs += if has_effects { 0 } else { PROBES };
        }
        Ok(())
    }

    /// Goes on with a mutant's runs. It stops early if the process dies.
    pub(super) fn try_mutant(
        &self,
        specimen: &Specimen<'_>,
        trials: &mut Trials,
        stretch: Stretch,
    ) -> Result<()> {
        ensure_time_left()?;
        let can_differ = |&run: &u32| {
            let (reach, switch) = (&self.unmutated[run as usize].reach, specimen.site.switch);
            self.switches == 0
                || if trials.has_effects == Some(false) {
                    reach.would_turn(switch)
                } else {
                    reach.has(switch)
                }
        };
        let runs: Vec<u32> = (trials.next_run..stretch.end).filter(can_differ).collect();
        let summaries = self.make_runs(
            specimen,
            &runs[..runs.len().min(stretch.most_runs)],
            stretch.stops_at_catch,
        )?;
        trials.next_run = runs.get(summaries.len()).copied().unwrap_or(stretch.end);
        for (run, mutated) in runs.into_iter().zip(summaries) {
            trials.add(run, mutated, &self.unmutated[run as usize]);
        }
        Ok(())
    }

    fn make_runs(
        &self,
        specimen: &Specimen<'_>,
        runs: &[u32],
        stops_at_catch: bool,
    ) -> Result<Vec<RunSummary>> {
        if runs.is_empty() {
            return Ok(Vec::new());
        }
        let environment = &self.environment(specimen.site, true);
        let job = Job { environment, stops_at_catch, ..job(&specimen.program, runs) };
        let output = self.launcher.run(Job { runs_per_thread: RUNS_PER_THREAD, ..job })?;
        // The runs on one thread share their fuel, so running out does not yet prove a hang. Try again
        // with a thread, and so a full allowance, for each run.
        Ok(if output.is_out_of_fuel { self.launcher.run(job)? } else { output }.summaries)
    }

    fn environment(&self, site: Site<'_>, limits_fuel: bool) -> Vec<(String, String)> {
        let Some(id) = site.switch_name() else { return Vec::new() };
        let fuel = limits_fuel.then(|| (FUEL_VARIABLE.to_owned(), self.fuel.to_string()));
        [(MUTANT_VARIABLE.to_owned(), id.to_owned())].into_iter().chain(fuel).collect()
    }

    /// Describes a run in which a check fired or the process died, with the way to repeat it.
    fn failed_run(&self, run: u32, catch: &Catch, specimen: Option<&Specimen<'_>>) -> FailedRun {
        let RunPlan { choices, world_names, .. } = &self.plan;
        let (world, seed) = self.plan.locate(run);
        FailedRun {
            check: catch.check.clone(),
            detail: catch.detail.clone(),
            world: world_names[world].clone(),
            seed,
            environment: specimen
                .map(|it| self.environment(it.site, catch.check.is_empty()))
                .unwrap_or_default(),
            program: specimen.map_or(&self.program, |it| &it.program).clone(),
            arguments: choices.arguments("none", &choices.worlds[world], seed),
        }
    }
}

impl Trials {
    fn add(&mut self, run: u32, mutated: RunSummary, unmutated: &RunSummary) {
        let is_changed = mutated.digest != unmutated.digest;
        self.runs += 1;
        self.changed_runs += usize::from(is_changed);
        self.undecided_runs += usize::from(mutated.undecided && !unmutated.undecided);
        self.operations.mutated += mutated.operations;
        self.operations.unmutated += unmutated.operations;
        self.messages.mutated += mutated.messages;
        self.messages.unmutated += unmutated.messages;
        // A mutant can change what a node reports to the checks, and nothing else in the run.
        if !mutated.catches.is_empty() && (is_changed || unmutated.catches.is_empty()) {
            self.failures.push(Failure { run, catches: mutated.catches });
        }
    }

    /// The number of runs made, apart from those that only probed a condition.
    pub(super) fn hunted(&self) -> usize {
        self.runs - if self.has_effects == Some(false) { PROBES } else { 0 }
    }

    /// The number of runs that hung or killed the process.
    pub(super) fn deaths(&self) -> usize {
        self.failures.iter().filter(|failure| failure.catches[0].check.is_empty()).count()
    }
}
