//! Formats the results of `grade`: the text for the terminal, and the files of its result folder.

use engine::csv_file;
use engine::run::{BUG_VARIABLE, SEED_VARIABLE};
use engine::stats::Proportion;
use engine::table::Table;
use serde::Serialize;

use super::survivors::{self, Survivor};
use super::trials::{Ending, Grading, Timing, Trials, setting_of};

/// The placeholder in the columns `world` and `nemesis`, which normally name the simulated cluster
/// and the strategy that chose its faults. The user's harness chooses its own cluster and its own
/// faults, so we have no names for them.
const OUTSIDE: &str = "outside";
/// When a trial raises a false alarm or cannot run, this many of its last lines of output are
/// shown.
const SHOWN_LINES: usize = 20;

/// A row of `matrix.csv`, in the format that the command `gate` reads. Each trial counts as one
/// seed.
///
/// In our own results, `damage` counts the runs in which a node held wrong data or a client was not
/// served correctly, and `client_visible` counts those in which a client could see the failure. An
/// exit code says neither, so both are always 0 here.
#[derive(Default, Serialize)]
struct GradedRow<'a> {
    variant: &'a str,
    world: &'a str,
    nemesis: &'a str,
    seeds: u64,
    caught: u64,
    damage: u64,
    client_visible: u64,
    timeouts: usize,
    rate: String,
    ci_low: String,
    ci_high: String,
    first_seed: Option<u32>,
    median_cpu_seconds: Option<f64>,
    seed_range: String,
    settings: String,
    command: String,
}

impl<'a> GradedRow<'a> {
    fn new(grading: &Grading<'_>, row: &'a Trials) -> Self {
        let caught = Proportion { hits: row.caught() as u64, trials: grading.trials.into() };
        let [low, high] = caught.interval();
        let timeout = humantime::format_duration(grading.timeout).to_string().replace(' ', "");
        Self {
            variant: &row.variant,
            world: OUTSIDE,
            nemesis: OUTSIDE,
            seeds: caught.trials,
            caught: caught.hits,
            damage: 0,
            client_visible: 0,
            timeouts: row.ending_in(Ending::Timeout).count(),
            rate: format!("{:.6}", caught.rate()),
            ci_low: format!("{low:.6}"),
            ci_high: format!("{high:.6}"),
            first_seed: row.ending_in(Ending::Caught).next().map(|timing| timing.trial),
            median_cpu_seconds: row.median_time(),
            seed_range: format!("1..={}", grading.trials),
            settings: format!("timeout={timeout}"),
            command: grading.command_line(),
        }
    }
}

/// Formats a time in CPU seconds, or a dash if there is none.
pub(crate) fn seconds(time: Option<f64>) -> String {
    time.map_or("-".to_owned(), |time| format!("{time:.4}"))
}

pub(crate) fn table(all: &[Trials]) -> Table {
    let header = ["variant", "caught", "timeouts", "quickest, CPU s", "median, CPU s"];
    let mut table = Table::new(header, 1..5);
    for row in all {
        table.push([
            row.variant.clone(),
            format!("{}/{}", row.caught(), row.trials.len()),
            row.ending_in(Ending::Timeout).count().to_string(),
            seconds(row.catch_times().first().copied()),
            seconds(row.median_time()),
        ]);
    }
    table
}

/// Formats the table of results, the `advice` on missed bugs, and the verdict. The first item of `all`
/// must be the trials of the correct Raft.
pub(crate) fn text(grading: &Grading<'_>, all: &[Trials], advice: &str) -> String {
    let (control, bugs) = (&all[0], &all[1..]);
    let mut text = table(all).plain() + advice;
    let missed = bugs.iter().flat_map(|row| row.ending_in(Ending::Missed));
    let strays = missed.filter(|timing| timing.exit_code != Some(0)).count();
    if strays > 0 {
        text += &format!(
            "In {strays} trials the command failed before the bug's line had run, which is no catch.\n"
        );
    }
    if let Some(alarm) = control.ending_in(Ending::Caught).next() {
        text += "The command fails on the correct Raft, so its catches prove nothing. ";
        text += &how_to_see(grading, alarm);
    } else if control.ending_in(Ending::Timeout).count() == control.trials.len() {
        text += "Every trial of the correct Raft met the timeout, so none ran to its end.\n";
    }
    format!(
        "{text}\nBugs caught: {} of {}. False alarms: {}.\n",
        bugs.iter().filter(|row| row.caught() > 0).count(),
        bugs.len(),
        control.false_alarms(" trials")
    )
}

/// Returns the command line that repeats one trial, followed by the last lines that it printed.
pub(crate) fn how_to_see(grading: &Grading<'_>, timing: &Timing) -> String {
    let lines: Vec<_> = timing.printed.lines().collect();
    let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
    format!(
        "To see it:\n  {BUG_VARIABLE}={} {SEED_VARIABLE}={} {}\n{}",
        setting_of(&timing.variant),
        timing.trial,
        grading.command_line(),
        last.map(|line| format!("  | {line}\n")).collect::<String>()
    )
}

pub(crate) fn files(
    grading: &Grading<'_>,
    all: &[Trials],
    survivors: &[Survivor],
) -> Vec<(String, String)> {
    let rows: Vec<_> = all.iter().map(|row| GradedRow::new(grading, row)).collect();
    let timings: Vec<_> = all.iter().flat_map(|row| &row.trials).cloned().collect();
    vec![
        ("matrix.csv".into(), csv_file::file(&csv_file::records(&rows))),
        ("times.csv".into(), csv_file::file(&csv_file::records(&timings))),
        ("survivors.csv".into(), csv_file::file(&csv_file::records(survivors))),
        ("matrix.md".into(), table(all).markdown() + &survivors::text(survivors, Table::markdown)),
    ]
}
