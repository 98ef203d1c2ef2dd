//! Grading an outside harness: run its command against the control and each bug, and time it.

mod child;
pub(crate) mod ranking;

use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;

use crate::run::CONTROL;

pub(crate) const BUG_VARIABLE: &str = "RAFT_MUTANT";
pub(crate) const SEED_VARIABLE: &str = "RAFT_MUTANT_SEED";
/// Followed by its name, how a program says that it was built without a bug.
pub(crate) const NOT_BUILT: &str = "this build lacks";

/// What to run, and how often.
pub(crate) struct Exam<'a> {
    pub(crate) command: &'a [String],
    pub(crate) bugs: Vec<&'a str>,
    pub(crate) trials: u32,
    pub(crate) timeout: Duration,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Ending {
    /// The command failed: a catch, or for the control a false alarm.
    Caught,
    #[default]
    Missed,
    Timeout,
}

/// One run of the command, and a row of `times.csv`.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Timing {
    pub(crate) variant: String,
    pub(crate) trial: u32,
    pub(crate) outcome: Ending,
    /// None if a signal ended it.
    pub(crate) exit_code: Option<i32>,
    /// Unknown after a timeout, because a killed process does not account for its children.
    pub(crate) cpu_seconds: Option<f64>,
    pub(crate) wall_seconds: f64,
    /// The end of what a false alarm printed.
    #[serde(skip)]
    pub(crate) printed: String,
}

/// The trials of one variant.
#[derive(Serialize)]
pub(crate) struct Marks {
    pub(crate) variant: String,
    pub(crate) trials: Vec<Timing>,
}

/// What [`BUG_VARIABLE`] is set to for a variant.
pub(crate) fn setting_of(variant: &str) -> &str {
    if variant == CONTROL { "none" } else { variant }
}

impl Exam<'_> {
    /// The control comes first.
    pub(crate) fn run(&self) -> Result<Vec<Marks>> {
        let variants = || [CONTROL].into_iter().chain(self.bugs.iter().copied());
        let runs = (1..=self.trials).flat_map(|trial| variants().map(move |name| (name, trial)));
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} trials")?;
        let bar = ProgressBar::new(runs.clone().count() as u64).with_style(style);
        // Trials differ widely in length, so each thread takes the next as it comes free.
        let timings = runs
            .collect::<Vec<_>>()
            .into_iter()
            .par_bridge()
            .map(|(variant, trial)| self.time(variant, trial).inspect(|_| bar.inc(1)));
        let timings = timings.collect::<Result<Vec<_>>>();
        bar.finish_and_clear();
        let mut timings = timings?;
        timings
            .sort_by_cached_key(|run| (variants().position(|name| name == run.variant), run.trial));
        Ok(Marks::group(timings))
    }

    fn time(&self, variant: &str, trial: u32) -> Result<Timing> {
        let variables = [(BUG_VARIABLE, setting_of(variant)), (SEED_VARIABLE, &trial.to_string())];
        let ended = child::run(self.command, variables, self.timeout)?;
        // Such a command fails on every bug and passes the control, which would be a perfect score.
        ensure!(
            !ended.printed.contains(&format!("{NOT_BUILT} {variant}")),
            "the command was built without {variant}: switch on raft-mutants' feature `all-bugs`"
        );
        let is_false_alarm = variant == CONTROL && ended.outcome == Ending::Caught;
        let seconds = |time: Duration| (time.as_secs_f64() * 1e4).round() / 1e4;
        Ok(Timing {
            variant: variant.to_owned(),
            trial,
            outcome: ended.outcome,
            exit_code: ended.exit_code,
            cpu_seconds: (ended.outcome != Ending::Timeout).then(|| seconds(ended.cpu)),
            wall_seconds: seconds(ended.wall),
            printed: if is_false_alarm { ended.printed } else { String::new() },
        })
    }

    /// The command, quoted for a shell.
    pub(crate) fn command_line(&self) -> String {
        shlex::try_join(self.command.iter().map(String::as_str)).unwrap_or_default()
    }
}

impl Marks {
    /// The variants keep the order in which they first appear.
    fn group(timings: Vec<Timing>) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for timing in timings {
            match all.iter_mut().find(|marks| marks.variant == timing.variant) {
                Some(marks) => marks.trials.push(timing),
                None => all.push(Self { variant: timing.variant.clone(), trials: vec![timing] }),
            }
        }
        all
    }

    pub(crate) fn ending_in(&self, outcome: Ending) -> impl Iterator<Item = &Timing> {
        self.trials.iter().filter(move |timing| timing.outcome == outcome)
    }

    pub(crate) fn caught(&self) -> usize {
        self.ending_in(Ending::Caught).count()
    }

    /// The CPU seconds of each catch, the quickest first.
    pub(crate) fn catch_times(&self) -> Vec<f64> {
        let mut times: Vec<_> =
            self.ending_in(Ending::Caught).filter_map(|timing| timing.cpu_seconds).collect();
        times.sort_by(f64::total_cmp);
        times
    }

    /// The CPU seconds within which more than half of all trials caught it.
    pub(crate) fn median_time(&self) -> Option<f64> {
        self.catch_times().get(self.trials.len() / 2).copied()
    }
}
