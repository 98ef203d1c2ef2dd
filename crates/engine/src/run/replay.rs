//! Replays repros (saved failures), and judges each by whether it was expected to fail again or to
//! pass now that its defect is fixed.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use rayon::prelude::*;
use serde_json::Value;
use simulator::oracle::Check;
use simulator::sim::Outcome;

use super::{Exit, Harness, Ran, Repro, Scenario, corpus, neighbours};
use crate::known::Known;
use crate::meter::Meter;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Expectation {
    /// The check that each repro recorded fires again
    Failure,
    /// No check fires. If a repro no longer replays exactly, variations of it must pass too
    Clean,
}

pub struct Replayed<'h> {
    /// The replay of the repro or, if a neighbour (a slight variation of the repro) failed, that
    /// run.
    pub ran: Ran<'h>,
    pub repro: Repro,
    /// How many variations of the repro were run because it no longer replays exactly as recorded.
    neighbours: u64,
    /// How many runs, of the repro and its variations, failed but were excused by `--known`.
    /// Likewise, `undecided` counts the variations in which a check could not reach a verdict.
    excused: u64,
    undecided: u64,
    /// Whether no client got an answer in the replay or in any variation of it. A pass then proves
    /// nothing.
    is_dead: bool,
}

impl<'h> Replayed<'h> {
    /// Replays every repro at `paths`. All files are read first, so that a bad file is reported
    /// before any time is spent on runs. `known` excuses failures only if `expected` is `Clean`.
    pub fn all(
        harness: &'h Harness,
        paths: &[PathBuf],
        bug: Option<&str>,
        expected: Expectation,
        known: &Known<'_>,
    ) -> Result<Vec<Self>> {
        let read = |file: PathBuf| {
            let repro = Repro::read(harness, &file)?;
            Ok((harness.variant(bug.unwrap_or(&repro.variant))?, repro, file))
        };
        let repros: Vec<_> = corpus::expand(paths)?.into_iter().map(read).collect::<Result<_>>()?;
        let meter = Meter::counting(2 * repros.len() as u64, "steps, two for each repro");
        let run = |(variant, repro, file): (_, Repro, PathBuf)| {
            let (scenario, origin) = (repro.scenario.clone(), file.display().to_string());
            let outcome = scenario.run(harness, variant, None);
            let ran = Ran { harness, variant, scenario, outcome, origin };
            meter.advance(1);
            Self { ran, repro, neighbours: 0, excused: 0, undecided: 0, is_dead: false }
        };
        let mut all: Vec<_> = repros.into_par_iter().with_max_len(1).map(run).collect();
        harness.stop_echoing();
        all.par_iter_mut().with_max_len(1).for_each(|replayed| {
            if expected == Expectation::Clean && replayed.can_fire() {
                replayed.look_further(known);
            }
            meter.advance(1);
        });
        Ok(all)
    }

    /// Makes sure that a repro which is expected to pass really does. Failures from other known
    /// defects are excused. If the replay passes but differs from the recorded run, its faults may
    /// merely have missed the defect, so variations of it are run until one fails or the budget is
    /// spent.
    fn look_further(&mut self, known: &Known<'_>) {
        let Ran { harness, variant, .. } = self.ran;
        let mut passes = |scenario: &Scenario, outcome: &mut Outcome| {
            // Never excuse the repro's own cause: that is the failure that it is meant to catch.
            let other = known.recognise(variant, outcome, |_| scenario.clone());
            if let Some(other) =
                other.filter(|it| it.is_excused() && !self.repro.causes.contains(&it.cause))
            {
                other.excuse(outcome);
                self.excused += 1;
            }
            outcome.violations.is_empty()
        };
        if self.ran.outcome.fired().contains(self.repro.violation.invariant)
            || !passes(&self.ran.scenario, &mut self.ran.outcome)
            || self.repro.is_recorded_in(&self.ran.outcome)
        {
            return;
        }
        self.is_dead = self.ran.outcome.history.answers() == 0;
        let own = &self.repro.scenario;
        let near = [neighbours::calm(own)].into_iter().chain(neighbours::of(own));
        for (scenario, mut outcome) in neighbours::run_all(harness, variant, near) {
            self.neighbours += 1;
            self.is_dead &= outcome.history.answers() == 0;
            if !passes(&scenario, &mut outcome) {
                (self.ran.scenario, self.ran.outcome) = (scenario, outcome);
                return;
            }
            self.undecided += u64::from(outcome.is_undecided());
        }
    }

    /// Whether the check that the repro violated can fire in this replay: it is switched on, and
    /// the Raft reports enough of its state for it.
    fn can_fire(&self) -> bool {
        let harness = self.ran.harness;
        (self.repro.scenario.plan(harness).checks & harness.possible_checks())
            .contains(self.repro.violation.invariant)
    }

    pub(crate) fn reproduced(&self) -> bool {
        self.ran.outcome.fired().contains(self.repro.violation.invariant)
    }

    pub(crate) fn has_same_digest(&self) -> bool {
        self.repro.is_recorded_in(&self.ran.outcome)
    }

    /// Returns the check whose violation should be explained: the repro's own check if it fired
    /// again, and otherwise the most informative one that fired.
    pub fn focus(&self) -> Option<Check> {
        let other = self.ran.outcome.most_telling().map(|violation| violation.check);
        if self.reproduced() { Some(self.repro.violation.invariant) } else { other }
    }

    pub fn verdict(&self, expected: Expectation) -> (Exit, String) {
        let check = self.repro.violation.invariant;
        match expected {
            _ if !self.can_fire()
                && (expected == Expectation::Failure || self.focus().is_none()) =>
            {
                let level = self.ran.harness.about.level;
                let why = if check.needs() > level {
                    format!("cannot run at the level `{level}`")
                } else {
                    "is left out".to_owned()
                };
                (Exit::Inconclusive, format!("Undecided: the repro's check, {check}, {why}."))
            }
            Expectation::Failure if !self.reproduced() => {
                (Exit::Failure, format!("{check} did not reproduce."))
            }
            Expectation::Failure if self.has_same_digest() => {
                (Exit::Success, format!("Reproduced {check}, with the recorded digest."))
            }
            Expectation::Failure => {
                let version = &self.repro.version;
                (
                    Exit::Success,
                    format!(
                        "Reproduced {check}, but not the recorded run: the file (from version {version}) or the code has changed."
                    ),
                )
            }
            Expectation::Clean => self.verdict_on_cleanness(),
        }
    }

    fn verdict_on_cleanness(&self) -> (Exit, String) {
        let (outcome, neighbours, excused) = (&self.ran.outcome, self.neighbours, self.excused);
        let fired = outcome.fired_names(", ");
        let sentence = match (self.ran.exit(), &outcome.misreport) {
            (Exit::Failure, _) if neighbours > 0 => format!(
                "FAILS {fired}, not in the recorded run, which has changed, but in neighbour {neighbours} of it (seed {}, with its faults shifted).",
                self.ran.scenario.seed
            ),
            (Exit::Failure, _) => format!("FAILS {fired}."),
            (_, Some(misreport)) => self.ran.harness.explain(misreport),
            (Exit::Inconclusive, _) => "Undecided: a check could not tell.".to_owned(),
            _ if self.is_dead => {
                let why = "Undecided: no client was answered, even without faults.";
                return (Exit::Inconclusive, why.to_owned());
            }
            _ if 2 * (excused + self.undecided) > 1 + neighbours => {
                let why = format!(
                    "Undecided: of {} runs, {excused} were excused as known failures and {} could not be judged.",
                    1 + neighbours,
                    self.undecided
                );
                return (Exit::Inconclusive, why);
            }
            _ if neighbours > 0 => format!(
                "Clean. It is no longer the recorded run, so {neighbours} neighbours were run too, with other seeds and shifted faults.{}",
                if excused > 0 {
                    format!(" Of these runs, {excused} were excused as known failures.")
                } else {
                    String::new()
                }
            ),
            _ => "Clean.".to_owned(),
        };
        (self.ran.exit(), sentence)
    }

    pub fn json(&self) -> Value {
        let mut json = self.ran.json();
        json["file"] = self.ran.origin.as_str().into();
        json["reproduced"] = self.reproduced().into();
        json["neighbours"] = self.neighbours.into();
        json["known"] = self.excused.into();
        json["same_digest"] = self.has_same_digest().into();
        json
    }
}

/// Returns the worst exit code among the replays, and a report with a line for each and a total.
pub fn verdicts(all: &[Replayed<'_>], expected: Expectation) -> (Exit, String) {
    let (mut exits, mut text) = (Vec::new(), String::new());
    for replayed in all {
        let (exit, verdict) = replayed.verdict(expected);
        text += &format!("{}: {verdict}\n", replayed.ran.origin);
        exits.push(exit);
    }
    let passed = exits.iter().filter(|&&exit| exit == Exit::Success).count();
    let how = if expected == Expectation::Clean { "clean" } else { "reproduced" };
    let worst = [Exit::Failure, Exit::BadInput, Exit::Inconclusive]
        .into_iter()
        .find(|exit| exits.contains(exit));
    (worst.unwrap_or(Exit::Success), format!("{text}{passed} of {} {how}.\n", all.len()))
}
