//! Takes each mutant through the user's tests and then through the simulator.
//!
//! The simulator works in rounds. In the first, each mutant that the tests let through gets a few
//! runs. Each later round doubles them, until the seeds or the time run out. So the easy gaps are
//! found early, and every mutant has had its share of the runs whenever the work is stopped.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use engine::meter::Meter;
use rayon::prelude::*;

use super::journal::{Entry, Journal};
use super::mutant::Site;
use super::report::GAPS_FOLDER;
use super::shell::ensure_time_left;
use super::simulation::{MAX_RUNS, Simulator, Specimen, Stretch};
use super::suite::Suite;
use super::verdict::{Goal, Record};

/// The number of runs that a mutant gets in the first round.
const FIRST_RUNS: u32 = 24;

/// In an audit, a round makes this many times as many runs with no mutant on as any one mutant gets.
/// A mutant skips the runs that it cannot change, so a mutant of rarely used code covers more seeds.
const SPREAD: u32 = 32;

/// In an audit, a mutant that has changed a run gets this many times the runs of one that has not. Most
/// survivors change nothing, and would otherwise take most of the time.
const CHANGE_FACTOR: u32 = 4;

/// A mutant that has failed gets this many times the runs of the others, to confirm the failure. Those
/// runs may go beyond `--seeds`, and are drawn from at least `LEAST_FOR_PROOF` unmutated runs.
const PROOF_FACTOR: u32 = 4;
const LEAST_FOR_PROOF: u32 = 300;

/// A mutant is given up after it has hung or killed this many processes, since each of them is slow.
const MOST_DEATHS: usize = 24;

/// The name of the program with every mechanical mutant in it, in the results folder.
const PROGRAM: &str = "mutated-program";

/// Returns where the subject is kept in the results folder: with the named bug `bug`, or else with
/// every switch.
pub(super) fn program_path(out: &Path, bug: Option<&str>) -> PathBuf {
    bug.map_or_else(|| out.join(PROGRAM), |name| out.join("bugs").join(name))
}

pub(super) struct Pipeline<'p> {
    pub(super) goal: Goal,
    pub(super) out: &'p Path,
    pub(super) journal: &'p Journal,
    pub(super) suite: Option<&'p Suite<'p>>,
    pub(super) simulator: Option<&'p mut Simulator>,
}

#[derive(Clone, Copy)]
struct Round {
    number: u32,
    /// The number of runs that a mutant has had by the end of this round, unless it earns more.
    quota: u32,
    /// How many times the quota a mutant earns by changing a run.
    change_factor: u32,
    /// A mutant that has not failed is tried only on runs with a lower number than this.
    hunt_end: u32,
    /// The same limit for a mutant that has a failure to confirm.
    proof_end: u32,
}

impl Round {
    /// `limit` is the number of runs that the user's seeds make in all the worlds.
    fn new(number: u32, goal: Goal, limit: u32) -> Self {
        let quota = (FIRST_RUNS << (number - 1)).min(MAX_RUNS);
        let (spread, change_factor, proof_factor) = match goal {
            Goal::FirstCatch => {
                return Self {
                    number,
                    quota,
                    change_factor: 1,
                    hunt_end: quota.min(limit),
                    proof_end: quota.min(limit),
                };
            }
            Goal::Gaps => (SPREAD, CHANGE_FACTOR, 1),
            Goal::Rates => (1, 1, PROOF_FACTOR),
        };
        let proof_end = (quota * spread * proof_factor)
            .min(limit * PROOF_FACTOR)
            .clamp(LEAST_FOR_PROOF, MAX_RUNS);
        Self { number, quota, change_factor, hunt_end: (quota * spread).min(limit), proof_end }
    }

    /// How far a mutant goes in this round.
    fn stretch(self, record: &Record) -> Stretch {
        let has_changed = record.trials.changed_runs > 0;
        let quota = self.quota * if has_changed { self.change_factor } else { 1 };
        let (end, quota) = if record.is_suspect() {
            (self.proof_end, quota * PROOF_FACTOR)
        } else {
            (self.hunt_end, quota)
        };
        Stretch {
            end,
            most_runs: (quota as usize).saturating_sub(record.trials.hunted()),
            stops_at_catch: true,
        }
    }
}

impl Pipeline<'_> {
    /// Judges the mutants, each on at most this many seeds unless more are needed to confirm a failure.
    pub(super) fn judge(&mut self, mutants: &mut [(Site<'_>, Record)], seeds: u32) -> Result<()> {
        let worlds = self.simulator.as_ref().map_or(0, |it| it.plan.world_names.len() as u32);
        let (limit, mut number) = ((seeds * worlds).min(MAX_RUNS), 0);
        loop {
            number += 1;
            let round = Round::new(number, self.goal, limit);
            self.add_unmutated_runs(round.proof_end)?;
            if let Some(simulator) = self.simulator.as_ref().filter(|_| self.goal == Goal::Gaps) {
                // Otherwise an audit that ends at its time limit could pass without having seen any mutant.
                simulator.ensure_mutants_reached()?;
            }
            self.play(round, mutants)?;
            let Some(simulator) = &self.simulator else { return Ok(()) };
            let is_open = |(_, record): &(_, Record)| {
                self.wants_runs(record, Round { hunt_end: limit, quota: MAX_RUNS, ..round })
            };
            if round.quota == MAX_RUNS || !mutants.iter().any(is_open) {
                return simulator.ensure_mutants_reached();
            }
        }
    }

    fn add_unmutated_runs(&mut self, end: u32) -> Result<()> {
        let Some(simulator) = &mut self.simulator else { return Ok(()) };
        let meter = Meter::open_ended();
        loop {
            let done = simulator.unmutated.len();
            simulator.ensure_sound(self.goal != Goal::FirstCatch)?;
            if done >= end as usize {
                return simulator.calibrate();
            }
            ensure_time_left()?;
            meter.describe(format!("{done} of {end} runs with no mutant on"));
            self.journal.add(&Entry::Unmutated(simulator.add_unmutated(end)?.to_vec()))?;
        }
    }

    fn play(&self, round: Round, mutants: &mut [(Site<'_>, Record)]) -> Result<()> {
        let is_blamed = |record: &Record| usize::from(record.is_confirmed());
        let blamed = AtomicUsize::new(mutants.iter().map(|(_, record)| is_blamed(record)).sum());
        let mut open: Vec<_> =
            mutants.iter_mut().filter(|(_, record)| self.has_work(record, round)).collect();
        let (meter, done, count) = (Meter::open_ended(), AtomicUsize::new(0), open.len());
        open.par_iter_mut().with_max_len(1).try_for_each(|(site, record)| {
            let was_blamed = is_blamed(record);
            let result = self.advance(*site, record, round);
            self.journal.add(&Entry::Mutant(site.mutant.id.clone(), Box::new(record.clone())))?;
            blamed.fetch_add(is_blamed(record).saturating_sub(was_blamed), Relaxed);
            let mut progress = format!(
                "round {}, {} of {count} mutants",
                round.number,
                done.fetch_add(1, Relaxed) + 1
            );
            if self.simulator.is_some() {
                progress += &format!("; the simulator has caught {}", blamed.load(Relaxed));
            }
            meter.describe(progress);
            result
        })
    }

    fn has_work(&self, record: &Record, round: Round) -> bool {
        record.rejection.is_none()
            && (self.wants_tests(record)
                || self.wants_runs(record, round)
                || self.wants_proof(record)
                || (self.goal == Goal::Rates && record.hunted_runs < round.hunt_end))
    }

    fn wants_tests(&self, record: &Record) -> bool {
        self.suite.is_some() && record.tests.is_none()
    }

    fn wants_runs(&self, record: &Record, round: Round) -> bool {
        let is_settled = match self.goal {
            Goal::FirstCatch | Goal::Gaps => record.is_noticed_by_tests() || record.is_confirmed(),
            Goal::Rates => false,
        };
        let Stretch { end, most_runs, .. } = round.stretch(record);
        self.simulator.is_some()
            && record.rejection.is_none()
            && !is_settled
            && record.trials.deaths() < MOST_DEATHS
            && record.trials.next_run < end
            && most_runs > 0
    }

    fn wants_proof(&self, record: &Record) -> bool {
        self.suite.is_some()
            && record.is_confirmed()
            && !record.is_noticed_by_tests()
            && !record.is_proven
    }

    fn advance(&self, site: Site<'_>, record: &mut Record, round: Round) -> Result<()> {
        if let Some(suite) = self.suite.filter(|_| self.wants_tests(record)) {
            record.tests = Some(suite.judge(site)?);
        }
        let Some(simulator) = self.simulator.as_deref() else { return Ok(()) };
        let bug = site.switch_name().is_none().then_some(&*site.mutant.id);
        let specimen = Specimen { site, program: program_path(self.out, bug) };
        while self.wants_runs(record, round) {
            let mut stretch = round.stretch(record);
            match self.goal {
                Goal::FirstCatch => {}
                Goal::Gaps => simulator.probe(&specimen, &mut record.trials)?,
                Goal::Rates if record.trials.next_run >= round.hunt_end => {}
                Goal::Rates => (stretch.end, stretch.stops_at_catch) = (round.hunt_end, false),
            }
            simulator.try_mutant(&specimen, &mut record.trials, stretch)?;
            if !record.is_proven {
                record.blame = match self.goal {
                    Goal::FirstCatch => simulator.first_failure(&specimen, &record.trials),
                    Goal::Gaps | Goal::Rates => simulator.weigh(&specimen, &record.trials),
                };
            }
        }
        record.hunted_runs =
            record.hunted_runs.max(round.hunt_end.min(record.trials.next_run.max(1)));
        if self.wants_proof(record) {
            self.prove(simulator, &specimen, record)?;
        }
        Ok(())
    }

    /// Completes the case for a gap. It gives the tests a last chance, and shrinks a failed run.
    fn prove(
        &self,
        simulator: &Simulator,
        specimen: &Specimen<'_>,
        record: &mut Record,
    ) -> Result<()> {
        if let Some(suite) = self.suite.filter(|_| self.goal == Goal::Gaps)
            && let Some(failure) = suite.failure_as_plain_edit(specimen.site)?
        {
            (record.tests, record.blame) = (Some(failure), None);
        }
        if let Some(blame) = &mut record.blame {
            let file = self.out.join(GAPS_FOLDER).join(format!("{}.json", specimen.site.mutant.id));
            std::fs::create_dir_all(self.out.join(GAPS_FOLDER))?;
            if let Some(shrunk) =
                simulator.shrink(specimen, &record.trials, &blame.failure.check, &file)?
            {
                blame.failure = shrunk;
            }
            record.is_proven = true;
        }
        Ok(())
    }
}
