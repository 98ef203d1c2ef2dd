//! Takes each mutant through the user's tests and then through the simulator.
//!
//! The simulator works in rounds. In the first, each mutant that the tests let through gets a few
//! seeds. Each later round doubles them, until the seeds or the time run out. So the easy gaps are
//! found early, and all mutants have had about the same chance whenever the work is stopped.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use engine::meter::Meter;
use rayon::prelude::*;

use super::journal::{Entry, Journal};
use super::mutant::Site;
use super::report::GAPS_FOLDER;
use super::shell::ensure_time_left;
use super::simulation::{MAX_RUNS, Simulator, Specimen};
use super::suite::Suite;
use super::verdict::{Goal, Record};

/// The number of seeds in the first round.
const FIRST_SEEDS: u32 = 10;

/// In an audit, the unmutated subject gets this many times the runs of a round, and at least
/// `LEAST_FOR_PROOF`. A mutant that has failed may use them all, as its fresh seeds.
const PROOF_FACTOR: u32 = 4;
const LEAST_FOR_PROOF: u32 = 300;

/// A mutant is given up after it has hung or killed this many processes, since each of them is slow.
const MOST_DEATHS: usize = 8;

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

/// The runs of one round. Each number is that of the first run that is left out.
#[derive(Clone, Copy, Default)]
struct Round {
    number: u32,
    hunt_end: u32,
    proof_end: u32,
}

impl Pipeline<'_> {
    /// Judges the mutants, each on at most this many seeds unless more are needed to confirm a failure.
    pub(super) fn judge(&mut self, mutants: &mut [(Site<'_>, Record)], seeds: u32) -> Result<()> {
        let worlds = self.simulator.as_ref().map_or(0, |it| it.plan.world_names.len() as u32);
        let mut round = Round::default();
        loop {
            let hunt_seeds = (FIRST_SEEDS << round.number).min(seeds);
            round.number += 1;
            round.hunt_end = (hunt_seeds * worlds).min(MAX_RUNS);
            round.proof_end = match self.goal {
                Goal::FirstCatch => round.hunt_end,
                Goal::Gaps | Goal::Rates => {
                    (round.hunt_end * PROOF_FACTOR).clamp(LEAST_FOR_PROOF, MAX_RUNS)
                }
            };
            self.add_unmutated_runs(round.proof_end)?;
            self.play(round, mutants)?;
            if let Some(suite) = self.suite.filter(|_| round.number == 1 && self.goal == Goal::Gaps)
            {
                self.journal.forget_if_fails(suite.ensure_still_passing())?;
            }
            let Some(simulator) = &self.simulator else { return Ok(()) };
            let is_open = |(_, record): &(_, Record)| self.wants_runs(record, u32::MAX, u32::MAX);
            if hunt_seeds == seeds || round.hunt_end == MAX_RUNS || !mutants.iter().any(is_open) {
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
                || self.wants_runs(record, round.hunt_end, round.proof_end)
                || self.wants_proof(record))
    }

    fn wants_tests(&self, record: &Record) -> bool {
        self.suite.is_some() && record.tests.is_none()
    }

    fn wants_runs(&self, record: &Record, hunt_end: u32, proof_end: u32) -> bool {
        let is_settled = match self.goal {
            Goal::FirstCatch | Goal::Gaps => record.is_noticed_by_tests() || record.is_confirmed(),
            Goal::Rates => false,
        };
        let end = if record.is_suspect() { proof_end } else { hunt_end };
        self.simulator.is_some()
            && record.rejection.is_none()
            && !is_settled
            && record.trials.deaths() < MOST_DEATHS
            && record.trials.next_run < end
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
        while self.wants_runs(record, round.hunt_end, round.proof_end) {
            let is_counting = self.goal == Goal::Rates && record.trials.next_run < round.hunt_end;
            let end =
                if record.is_suspect() && !is_counting { round.proof_end } else { round.hunt_end };
            simulator.try_mutant(&specimen, &mut record.trials, end, !is_counting)?;
            if !record.is_proven {
                record.blame = match self.goal {
                    Goal::FirstCatch => simulator.first_failure(&specimen, &record.trials),
                    Goal::Gaps | Goal::Rates => simulator.weigh(&specimen, &record.trials),
                };
            }
        }
        record.hunted_runs = record.hunted_runs.max(round.hunt_end);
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
        if let Some(suite) = self.suite.filter(|_| self.goal == Goal::Gaps) {
            let result = suite.judge_by_all(specimen.site)?;
            if result.outcome.is_noticed() {
                (record.tests, record.blame) = (Some(result), None);
            }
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
