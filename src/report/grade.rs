//! An outside harness's detection table, as text and as files.

use serde::Serialize;

use super::table::Table;
use crate::campaign::csv_rows;
use crate::campaign::grade::{BUG_VARIABLE, Ending, Exam, Marks, SEED_VARIABLE, setting_of};
use crate::campaign::stats::Proportion;

/// The world and the nemesis of a graded matrix: they are the harness's own affair.
const OUTSIDE: &str = "outside";
/// How many of a false alarm's last lines are shown.
const SHOWN_LINES: usize = 20;

/// A row of `matrix.csv`, with a trial as a seed. An exit code shows no damage, so that stays 0.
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
    fn new(exam: &Exam<'_>, marks: &'a Marks) -> Self {
        let caught = Proportion { hits: marks.caught() as u64, trials: exam.trials.into() };
        let [low, high] = caught.interval();
        let timeout = humantime::format_duration(exam.timeout).to_string().replace(' ', "");
        Self {
            variant: &marks.variant,
            world: OUTSIDE,
            nemesis: OUTSIDE,
            seeds: caught.trials,
            caught: caught.hits,
            damage: 0,
            client_visible: 0,
            timeouts: marks.ending_in(Ending::Timeout).count(),
            rate: format!("{:.6}", caught.rate()),
            ci_low: format!("{low:.6}"),
            ci_high: format!("{high:.6}"),
            first_seed: marks.ending_in(Ending::Caught).next().map(|timing| timing.trial),
            median_cpu_seconds: marks.median_time(),
            seed_range: format!("1..={}", exam.trials),
            settings: format!("timeout={timeout}"),
            command: exam.command_line(),
        }
    }
}

/// CPU seconds, or a dash if there was no such catch.
pub(super) fn seconds(time: Option<f64>) -> String {
    time.map_or("-".to_owned(), |time| format!("{time:.4}"))
}

fn table(all: &[Marks]) -> Table {
    let header = ["variant", "caught", "timeouts", "quickest, CPU s", "median, CPU s"];
    let mut table = Table::new(header, 1..5);
    for marks in all {
        table.push([
            marks.variant.clone(),
            format!("{}/{}", marks.caught(), marks.trials.len()),
            marks.ending_in(Ending::Timeout).count().to_string(),
            seconds(marks.catch_times().first().copied()),
            seconds(marks.median_time()),
        ]);
    }
    table
}

/// `all` begins with the control.
pub(crate) fn text(exam: &Exam<'_>, all: &[Marks]) -> String {
    let (control, bugs) = (&all[0], &all[1..]);
    let mut text = format!(
        "{}\nBugs caught: {} of {}. False alarms: {} of {} trials.\n",
        table(all).plain(),
        bugs.iter().filter(|marks| marks.caught() > 0).count(),
        bugs.len(),
        control.caught(),
        exam.trials
    );
    if let Some(alarm) = control.ending_in(Ending::Caught).next() {
        text += &format!(
            "The command fails on the correct Raft, so its catches prove nothing. To see it:\n  \
             {BUG_VARIABLE}={} {SEED_VARIABLE}={} {}\n",
            setting_of(&alarm.variant),
            alarm.trial,
            exam.command_line()
        );
        let lines: Vec<_> = alarm.printed.lines().collect();
        let last = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        text.extend(last.iter().map(|line| format!("  | {line}\n")));
    } else if control.ending_in(Ending::Missed).next().is_none() {
        text += "Every trial of the correct Raft met the timeout, so none ran to its end.\n";
    }
    text
}

pub(crate) fn files(exam: &Exam<'_>, all: &[Marks]) -> Vec<(String, String)> {
    let rows: Vec<_> = all.iter().map(|marks| GradedRow::new(exam, marks)).collect();
    let timings: Vec<_> = all.iter().flat_map(|marks| &marks.trials).cloned().collect();
    vec![
        ("matrix.csv".into(), csv_rows::file(&csv_rows::records(&rows))),
        ("times.csv".into(), csv_rows::file(&csv_rows::records(&timings))),
        ("matrix.md".into(), table(all).markdown()),
    ]
}
