//! Replaying repros, and judging each against what is expected of it.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use rayon::prelude::*;
use serde_json::Value;
use simulator::oracle::Check;

use super::{Exit, Harness, Ran, Repro, corpus};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Expectation {
    /// Each repro's own check fires again
    Failure,
    /// No check fires in any
    Clean,
}

pub struct Replayed<'h> {
    pub ran: Ran<'h>,
    repro: Repro,
}

impl<'h> Replayed<'h> {
    /// Every file is read before any is run.
    pub fn all(harness: &'h Harness, paths: &[PathBuf], bug: Option<&str>) -> Result<Vec<Self>> {
        let read = |file: PathBuf| {
            let repro = Repro::read(harness, &file)?;
            Ok((harness.variant(bug.unwrap_or(&repro.variant))?, repro, file))
        };
        let repros: Vec<_> = corpus::expand(paths)?.into_iter().map(read).collect::<Result<_>>()?;
        let run = |(variant, repro, file): (_, Repro, PathBuf)| {
            let (scenario, origin) = (repro.scenario.clone(), file.display().to_string());
            let outcome = scenario.run(harness, variant, None);
            Self { ran: Ran { variant, scenario, outcome, origin }, repro }
        };
        Ok(repros.into_par_iter().map(run).collect())
    }

    pub(crate) fn reproduced(&self) -> bool {
        self.ran.outcome.fired().contains(self.repro.violation.invariant)
    }

    pub(crate) fn has_same_digest(&self) -> bool {
        format!("{:016x}", self.ran.outcome.digest) == self.repro.digest
    }

    /// The check to explain.
    pub fn focus(&self) -> Option<Check> {
        let other = self.ran.outcome.most_telling().map(|violation| violation.check);
        if self.reproduced() { Some(self.repro.violation.invariant) } else { other }
    }

    pub fn verdict(&self, expected: Expectation) -> (Exit, String) {
        let (outcome, check) = (&self.ran.outcome, self.repro.violation.invariant);
        match expected {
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
            Expectation::Clean => match &outcome.misreport {
                Some(misreport) => {
                    (Exit::BadInput, format!("The adapter is at fault. {misreport}"))
                }
                None if self.focus().is_some() => {
                    (Exit::Failure, format!("FAILS {}.", outcome.fired_names(", ")))
                }
                None if outcome.is_undecided() => {
                    (Exit::Inconclusive, "Undecided: a check could not tell.".to_owned())
                }
                None => (Exit::Success, "Clean.".to_owned()),
            },
        }
    }

    pub fn json(&self) -> Value {
        let mut json = self.ran.json();
        json["file"] = self.ran.origin.as_str().into();
        json["reproduced"] = self.reproduced().into();
        json["same_digest"] = self.has_same_digest().into();
        json
    }
}

/// A line for each repro and one for all, and the worst of their exit codes.
pub fn verdicts(all: &[Replayed<'_>], expected: Expectation) -> (Exit, String) {
    let (mut exits, mut text) = (Vec::new(), String::new());
    for replayed in all {
        let (exit, verdict) = replayed.verdict(expected);
        text += &format!("{}: {verdict}\n", replayed.ran.origin);
        exits.push(exit);
    }
    let passed = exits.iter().filter(|&&exit| exit == Exit::Success).count();
    let how = if expected == Expectation::Clean { "clean" } else { "reproduced" };
    let worst = [Exit::BadInput, Exit::Failure, Exit::Inconclusive]
        .into_iter()
        .find(|exit| exits.contains(exit));
    (worst.unwrap_or(Exit::Success), format!("{text}{passed} of {} {how}.\n", all.len()))
}
