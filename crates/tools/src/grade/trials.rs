//! Grading an outside harness: run its command against the control and each bug, and time it.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use driver::supervisor::{Child, Streams};
use engine::run::{BUG_VARIABLE, CONTROL, NOT_BUILT, SEED_VARIABLE};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;

/// What to run, and how often.
pub(crate) struct Grading<'a> {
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
pub(crate) struct Trials {
    pub(crate) variant: String,
    pub(crate) trials: Vec<Timing>,
}

/// What [`BUG_VARIABLE`] is set to for a variant.
pub(crate) fn setting_of(variant: &str) -> &str {
    if variant == CONTROL { "none" } else { variant }
}

impl Grading<'_> {
    /// The control comes first.
    pub(crate) fn run(&self) -> Result<Vec<Trials>> {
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
        Ok(Trials::group(timings))
    }

    fn time(&self, variant: &str, trial: u32) -> Result<Timing> {
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env(BUG_VARIABLE, setting_of(variant))
            .env(SEED_VARIABLE, trial.to_string());
        let started = Instant::now();
        let child = Child::start(command, Streams::Kept);
        let ended = child
            .with_context(|| format!("cannot start `{}`", self.command[0]))?
            .wait(self.timeout, || false)?;
        let wall = started.elapsed();
        let outcome = match ended.status {
            None => Ending::Timeout,
            Some(status) if status.success() => Ending::Missed,
            Some(_) => Ending::Caught,
        };
        // Such a command fails on every bug and passes the control, which would be a perfect score.
        ensure!(
            !ended.printed.contains(&format!("{NOT_BUILT} {variant}")),
            "the command was built without {variant}: switch on raft-mutants' feature `all-bugs`"
        );
        let is_false_alarm = variant == CONTROL && outcome == Ending::Caught;
        let seconds = |time: Duration| (time.as_secs_f64() * 1e4).round() / 1e4;
        Ok(Timing {
            variant: variant.to_owned(),
            trial,
            outcome,
            exit_code: ended.status.and_then(|status| status.code()),
            cpu_seconds: (outcome != Ending::Timeout).then(|| seconds(ended.cpu)),
            wall_seconds: seconds(wall),
            printed: if is_false_alarm { ended.printed } else { String::new() },
        })
    }

    /// The command, quoted for a shell.
    pub(crate) fn command_line(&self) -> String {
        shlex::try_join(self.command.iter().map(String::as_str)).unwrap_or_default()
    }
}

impl Trials {
    /// The variants keep the order in which they first appear.
    pub(super) fn group(timings: Vec<Timing>) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for timing in timings {
            match all.iter_mut().find(|row| row.variant == timing.variant) {
                Some(row) => row.trials.push(timing),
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
