//! Runs and times the trials of `grade`. A trial is one run of the user's test command, against the
//! correct Raft or against one planted bug.
//!
//! Environment variables tell the command which bug and seed to use. Our Raft nodes leave marker
//! files in a temporary folder, which show whether they started and whether the bug's line ran.

use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use driver::interruption;
use driver::supervisor::{Child, Streams};
use engine::meter::Meter;
use engine::run::canary::{CANARY_VARIABLE, Mark};
use engine::run::{BUG_VARIABLE, CONTROL, SEARCH_TIME, SEED_VARIABLE};
use rayon::prelude::*;
use serde::Serialize;

/// The plan of a grading: the user's command, the bugs to run it against, and the number and time
/// limit of the trials for each.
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
    /// The command failed. With a planted bug this is a catch, and with the correct Raft it is a
    /// false alarm.
    Caught,
    #[default]
    Missed,
    Timeout,
    /// The command could not run, was killed from outside, or failed before any node had started.
    /// The trial says nothing about whether the harness can catch the bug.
    Error,
}

/// One run of the command, and a row of `times.csv`.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Timing {
    pub(crate) variant: String,
    pub(crate) trial: u32,
    pub(crate) outcome: Ending,
    /// `None` if a signal ended the command.
    pub(crate) exit_code: Option<i32>,
    /// `None` after a timeout, because the CPU time of a killed process omits that of its children.
    pub(crate) cpu_seconds: Option<f64>,
    pub(crate) wall_seconds: f64,
    /// The end of the command's output. It is kept only for a false alarm or an error.
    #[serde(skip)]
    pub(crate) printed: String,
    #[serde(skip)]
    pub(crate) reach: Reach,
}

/// How far a trial got towards exposing the bug: a node started, the bug's line ran, or the bug
/// changed what a node did. Each of these compares as greater than the one before.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// No node of ours is known to have started.
    #[default]
    Unknown,
    Started,
    Ran,
    /// The bug changed what a node did. This is seen only in a trial with twins, where a correct
    /// node runs beside each buggy node for comparison.
    Mattered,
}

/// All trials of one variant, which is either one planted bug or the correct Raft.
#[derive(Serialize)]
pub(crate) struct Trials {
    pub(crate) variant: String,
    pub(crate) trials: Vec<Timing>,
}

/// Returns the value of the environment variable [`BUG_VARIABLE`] that selects `variant`, which is
/// the name of a planted bug, or `CONTROL` for the correct Raft.
pub(crate) fn setting_of(variant: &str) -> &str {
    if variant == CONTROL { "none" } else { variant }
}

impl Ending {
    fn of(status: ExitStatus) -> Self {
        #[cfg(unix)]
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        #[cfg(not(unix))]
        let signal: Option<i32> = None;
        Self::of_code(status.code().or(signal.map(|signal| 128 + signal)).unwrap_or(1))
    }

    /// Classifies an exit code. An abort or a crash counts as a catch, since a harness may report a
    /// bug in that way. A signal such as KILL is an error, since a harness does not kill itself.
    fn of_code(code: i32) -> Self {
        /// The signals HUP, INT, KILL and TERM. A shell reports death by a signal as 128 plus its
        /// number.
        const FROM_OUTSIDE: [i32; 4] = [1, 2, 9, 15];
        /// How a shell reports a command that it cannot run, or cannot find.
        const CANNOT_RUN: [i32; 2] = [126, 127];
        match code {
            0 => Self::Missed,
            code if CANNOT_RUN.contains(&code) || FROM_OUTSIDE.contains(&(code - 128)) => {
                Self::Error
            }
            _ => Self::Caught,
        }
    }
}

impl Timing {
    /// Explains why this trial ended in an error, as a clause that follows the words "in N trials".
    pub(super) fn why_error(&self) -> String {
        if self.exit_code.is_some_and(|code| Ending::of_code(code) == Ending::Caught) {
            format!(
                "the command failed, but no node of this project's Raft was seen to start (a node must get the variable {CANARY_VARIABLE}, and be able to write to the folder that it names)"
            )
        } else {
            "the command could not run, or was killed from outside".to_owned()
        }
    }
}

impl Grading<'_> {
    /// Runs all trials in parallel. Returns one group of trials for the correct Raft, followed by
    /// one for each bug.
    ///
    /// `keep` is called with each trial as soon as it ends. After Ctrl-C, the result holds only the
    /// trials that had ended by then.
    pub(crate) fn run(&self, keep: &(dyn Fn(&Timing) -> Result<()> + Sync)) -> Result<Vec<Trials>> {
        let variants = || [CONTROL].into_iter().chain(self.bugs.iter().copied());
        let runs: Vec<_> =
            (1..=self.trials).flat_map(|trial| variants().map(move |name| (name, trial))).collect();
        let meter = Meter::counting(runs.len() as u64, "trials");
        // Trials differ widely in length, so they are not divided up in advance. Each thread takes
        // the next trial when it becomes free.
        let timings = runs.into_iter().take_while(|_| !interruption::is_requested()).par_bridge();
        let timings = timings.map(|(variant, trial)| self.time(variant, trial, false));
        let finished = timings.filter(|_| !interruption::is_requested()).map(|timing| {
            meter.advance(1);
            timing.and_then(|timing| keep(&timing).map(|()| timing))
        });
        let mut timings = finished.collect::<Result<Vec<_>>>()?;
        timings
            .sort_by_cached_key(|run| (variants().position(|name| name == run.variant), run.trial));
        Ok(Trials::group(timings))
    }

    /// Runs the user's command once, and times it. `variant` names a planted bug or the correct
    /// Raft, and `trial` is used as the seed. If `with_twins` is true, each node also runs a copy
    /// of itself without the bug, to detect whether the bug changes its behaviour.
    pub(super) fn time(&self, variant: &str, trial: u32, with_twins: bool) -> Result<Timing> {
        let marks = tempfile::tempdir().context("cannot make a temporary folder")?;
        if with_twins {
            Mark::WantsTwins.set(marks.path())?;
        }
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env(BUG_VARIABLE, setting_of(variant))
            .env(SEED_VARIABLE, trial.to_string())
            .env(CANARY_VARIABLE, marks.path());
        let started = Instant::now();
        let child = Child::start(command, Streams::Kept);
        let ended = child
            .with_context(|| format!("cannot start `{}`", self.command[0]))?
            .wait(self.timeout, || false)?;
        let wall = started.elapsed();
        let reaches = [
            (Mark::Mattered, Reach::Mattered),
            (Mark::Ran, Reach::Ran),
            (Mark::Started, Reach::Started),
        ];
        let reach = reaches
            .into_iter()
            .find(|(mark, _)| mark.is_set(marks.path()))
            .map_or(Reach::Unknown, |(_, reach)| reach);
        let outcome = match ended.status.map_or(Ending::Timeout, Ending::of) {
            // A node started, but the bug's line never ran. The bug cannot have caused the failure,
            // so this is not a catch.
            Ending::Caught if variant != CONTROL && reach == Reach::Started => Ending::Missed,
            Ending::Caught if variant != CONTROL && reach == Reach::Unknown => Ending::Error,
            outcome => outcome,
        };
        let told = ended
            .printed
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(SEARCH_TIME)?.trim().parse().ok());
        let cpu =
            told.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(ended.cpu);
        ensure!(
            !Mark::NotBuilt.is_set(marks.path()),
            "the command was built without {variant}: switch on raft-mutants' feature `all-bugs`"
        );
        let is_shown =
            outcome == Ending::Error || (variant == CONTROL && outcome == Ending::Caught);
        let seconds = |time: Duration| (time.as_secs_f64() * 1e6).round() / 1e6;
        Ok(Timing {
            variant: variant.to_owned(),
            trial,
            outcome,
            exit_code: ended.status.and_then(|status| status.code()),
            cpu_seconds: (outcome != Ending::Timeout).then(|| seconds(cpu)),
            wall_seconds: seconds(wall),
            printed: if is_shown { ended.printed } else { String::new() },
            reach,
        })
    }

    /// The command, quoted for a shell.
    pub(crate) fn command_line(&self) -> String {
        shlex::try_join(self.command.iter().map(String::as_str)).unwrap_or_default()
    }
}

impl Trials {
    /// Groups trials by the planted bug that they ran, with a group for the correct Raft too. The
    /// groups are in the order of their first trials.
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

    /// Summarises the trials of the correct Raft, as in "1 of 10 trials, and 2 timed out". The
    /// first number counts false alarms. Trials that timed out or could not run are mentioned
    /// because they had no full chance to raise one.
    pub(crate) fn false_alarms(&self, unit: &str) -> String {
        let unjudged = [(Ending::Timeout, "timed out"), (Ending::Error, "could not run")].map(
            |(ending, what)| match self.ending_in(ending).count() {
                0 => String::new(),
                count => format!(", and {count} {what}"),
            },
        );
        format!("{} of {}{unit}{}", self.caught(), self.trials.len(), unjudged.concat())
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

    /// Returns the CPU seconds that each trial needed to catch the bug, the quickest first. A trial
    /// that did not catch it counts as infinitely long.
    pub(crate) fn censored_times(&self) -> Vec<f64> {
        let mut times = self.catch_times();
        times.resize(self.trials.len(), f64::INFINITY);
        times
    }

    /// Returns the CPU seconds within which more than half of all trials caught the bug, or `None`
    /// if no more than half caught it at all.
    pub(crate) fn median_time(&self) -> Option<f64> {
        self.catch_times().get(self.trials.len() / 2).copied()
    }
}
