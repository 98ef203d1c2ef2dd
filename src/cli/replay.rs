//! The command `replay`: one repro in full, or many as a regression test.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use rayon::prelude::*;
use serde_json::Value;

use super::arguments::Views;
use super::runs::Ran;
use super::{Cli, Exit};
use crate::oracle::Check;
use crate::run::{Harness, Recording, Repro, corpus};

#[derive(Args)]
pub(super) struct ReplayFlags {
    /// Repro files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run another variant through the same faults; `none` for the correct one
    #[arg(long, value_name = "NAME")]
    bug: Option<String>,
    /// What makes the exit code 0
    #[arg(long, default_value = "failure", ignore_case = true)]
    expect: Expectation,
    #[command(flatten)]
    views: Views,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Expectation {
    /// Each repro's own check fires again
    Failure,
    /// No check fires in any
    Clean,
}

struct Replayed<'h> {
    ran: Ran<'h>,
    repro: Repro,
}

impl<'h> Replayed<'h> {
    /// Every file is read before any is run.
    fn all(harness: &'h Harness, paths: &[PathBuf], bug: Option<&str>) -> Result<Vec<Self>> {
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

    fn reproduced(&self) -> bool {
        self.ran.outcome.fired().contains(self.repro.violation.invariant)
    }

    fn has_same_digest(&self) -> bool {
        format!("{:016x}", self.ran.outcome.digest) == self.repro.digest
    }

    /// The check to explain.
    fn focus(&self) -> Option<Check> {
        let other = self.ran.outcome.most_telling().map(|violation| violation.check);
        if self.reproduced() { Some(self.repro.violation.invariant) } else { other }
    }

    fn verdict(&self, expected: Expectation) -> (Exit, String) {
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

    fn json(&self) -> Value {
        let mut json = self.ran.json();
        json["file"] = self.ran.origin.as_str().into();
        json["reproduced"] = self.reproduced().into();
        json["same_digest"] = self.has_same_digest().into();
        json
    }
}

/// A line for each repro and one for all, and the worst of their exit codes.
fn verdicts(all: &[Replayed<'_>], expected: Expectation) -> (Exit, String) {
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

impl Cli<'_> {
    pub(super) fn replay(
        &self,
        ReplayFlags { paths, bug, expect, views }: &ReplayFlags,
    ) -> Result<Exit> {
        let outputs: Vec<_> = views.html.iter().chain(&views.history).collect();
        let has_views = views.trace || views.timeline || !outputs.is_empty();
        let all = Replayed::all(self.harness, paths, bug.as_deref())?;
        let ([one], true) = (&all[..], has_views || !paths[0].is_dir()) else {
            ensure!(
                !has_views,
                "--trace, --timeline, --html and --history show one repro: name one file"
            );
            let (exit, text) = verdicts(&all, *expect);
            return self.answer(&text, &all.iter().map(Replayed::json).collect::<Vec<_>>(), exit);
        };
        let file = Path::new(&one.ran.origin);
        for output in outputs.iter().filter_map(|path| path.canonicalize().ok()) {
            ensure!(
                file.canonicalize().ok() != Some(output),
                "that would overwrite the repro {}: choose another file",
                file.display()
            );
        }
        self.show(&one.ran, one.focus(), views)?;
        let (exit, verdict) = one.verdict(*expect);
        self.answer(&format!("{}{verdict}\n", one.ran.summary()), &one.json(), exit)
    }
}

/// `replay PATH --expect clean`, for a `#[test]`.
pub(crate) fn corpus_is_clean(harness: &Harness, path: &Path) -> Result<()> {
    let all = Replayed::all(harness, &[path.to_owned()], None)?;
    let (exit, text) = verdicts(&all, Expectation::Clean);
    if let Some(failed @ Replayed { ran, .. }) =
        all.iter().find(|replayed| replayed.focus().is_some())
    {
        let recording = Recording::new(harness, ran.variant, ran.scenario.clone(), failed.focus());
        bail!("{text}\n{}:\n\n{}", ran.origin, recording.timeline(100));
    }
    ensure!(exit == Exit::Success, text);
    Ok(())
}
