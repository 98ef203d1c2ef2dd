//! Graded harnesses side by side: how many bugs each finds, and how soon.

use engine::table::Table;
use maud::Markup;
use serde::Serialize;

use super::ranking::Entrant;
use super::text::seconds;
use super::trials::Ending;
use crate::csv_file;
use crate::page::svg::{Canvas, ORANGE};

/// The CPU seconds at which the bugs found are counted.
const BUDGETS: [f64; 3] = [0.1, 1.0, 10.0];
/// `times.csv` tells no shorter time from zero.
const RESOLUTION: f64 = 1e-4;
/// Each line of the plot also has its name at its end.
const COLOURS: [&str; 6] = ["#0072b2", ORANGE, "#56b4e9", "#cc79a7", "#888", "#009e73"];

/// A row of `leaderboard.csv`.
#[derive(Default, Serialize)]
struct EntrantRow<'a> {
    harness: &'a str,
    variant: &'a str,
    trial: u32,
    outcome: Ending,
    cpu_seconds: Option<f64>,
    wall_seconds: f64,
}

fn standings(entrants: &[Entrant]) -> Table {
    let budgets = BUDGETS.map(|budget| format!("within {budget} s"));
    let header =
        [&["harness".into()], &budgets[..], &["in any trial".into(), "false alarms".into()]];
    let mut table = Table::new(header.concat(), 1..usize::MAX);
    for entrant @ Entrant { name, control, bugs } in entrants {
        let found = BUDGETS.map(|budget| entrant.found_within(budget).to_string());
        let ever = bugs.iter().filter(|row| row.caught() > 0).count();
        let rest = [format!("{ever} of {}", bugs.len()), control.false_alarms("")];
        table.push([name].into_iter().chain(&found).chain(&rest));
    }
    table
}

/// Each bug's median times, and how many times sooner the first entrant is than the best other.
fn times(entrants: &[Entrant]) -> Table {
    let lead = format!("lead of {}", entrants[0].name);
    let names = entrants.iter().map(|entrant| entrant.name.as_str());
    let mut table = Table::new(["bug"].into_iter().chain(names).chain([&*lead]), 1..usize::MAX);
    for (place, row) in entrants[0].bugs.iter().enumerate() {
        let times: Vec<_> = entrants.iter().map(|one| one.bugs[place].median_time()).collect();
        let lead = match (times[0], times[1..].iter().flatten().copied().reduce(f64::min)) {
            (Some(own), Some(best)) => format!("{:.1}×", best / own.max(RESOLUTION)),
            (Some(_), None) => "alone".to_owned(),
            (None, _) => "-".to_owned(),
        };
        let times = times.into_iter().map(seconds);
        table.push([row.variant.clone()].into_iter().chain(times).chain([lead]));
    }
    table
}

/// The bugs found against CPU time, as a staircase for each entrant.
fn plot(entrants: &[Entrant]) -> Markup {
    const TITLE: &str = "Bugs found, by CPU seconds";
    const DECADES: [&str; 5] = ["0.001", "0.01", "0.1", "1", "10"];
    let [left, top, decade, height] = [40, 40, 120, 260];
    let (width, bugs) = (decade * (DECADES.len() - 1), entrants[0].bugs.len());
    let y_of = |found: usize| top + height - height * found / bugs;
    let mut canvas = Canvas::default();
    canvas.text([4, 16], "start", None, TITLE);
    for (x, label) in (left..).step_by(decade).zip(DECADES) {
        canvas.rect([x, top, 1, height], "#8884", label);
        canvas.text([x, top + height + 24], "middle", None, label);
    }
    for found in (0..=bugs).rev().step_by(bugs.div_ceil(13)) {
        canvas.rect([left, y_of(found), width, 1], "#8882", "");
        canvas.text([left - 8, y_of(found) + 4], "end", None, &found.to_string());
    }

    let mut ranked: Vec<_> = entrants.iter().zip(COLOURS.iter().cycle()).collect();
    ranked.sort_by_key(|(entrant, _)| std::cmp::Reverse(entrant.found_within(BUDGETS[2])));
    let mut label_y = 0;
    for (rank, (entrant, colour)) in ranked.into_iter().enumerate() {
        // Each line lies a little below the one before, so that none hides another.
        let level = |x: usize| {
            let time = 10_f64.powf(x as f64 / decade as f64 - 3.0);
            y_of(entrant.found_within(time)) + 2 * rank - 2
        };
        let mut from = 0;
        for x in (1..=width).filter(|&x| x == width || level(x) != level(x - 1)) {
            canvas.rect([left + from, level(from), x - from, 2], colour, &entrant.name);
            canvas.rect([left + x, level(x), 2, level(from) - level(x) + 2], colour, &entrant.name);
            from = x;
        }
        label_y = level(width).max(label_y + 15);
        canvas.rect([left + width + 8, label_y - 4, 10, 10], colour, &entrant.name);
        let label = format!("{}: {}", entrant.name, entrant.found_within(BUDGETS[2]));
        canvas.text([left + width + 22, label_y + 5], "start", None, &label);
    }
    let longest = entrants.iter().map(|entrant| entrant.name.chars().count()).max().unwrap_or(0);
    canvas.finish([left + width + 60 + 7 * longest, (top + height).max(label_y) + 34], TITLE)
}

pub(crate) fn text(entrants: &[Entrant]) -> String {
    format!(
        "Bugs that more than half of the trials catch, by CPU time:\n\n{}\n\
         Median CPU seconds to the catch:\n\n{}",
        standings(entrants).plain(),
        times(entrants).plain()
    )
}

pub(crate) fn files(entrants: &[Entrant]) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    for Entrant { name, control, bugs } in entrants {
        let timings = [control].into_iter().chain(bugs).flat_map(|row| &row.trials);
        rows.extend(timings.map(|timing| EntrantRow {
            harness: name,
            variant: &timing.variant,
            trial: timing.trial,
            outcome: timing.outcome,
            cpu_seconds: timing.cpu_seconds,
            wall_seconds: timing.wall_seconds,
        }));
    }
    vec![
        ("leaderboard.csv".into(), csv_file::file(&csv_file::records(&rows))),
        ("leaderboard.md".into(), standings(entrants).markdown()),
        ("leaderboard.bugs.md".into(), times(entrants).markdown()),
        ("leaderboard.svg".into(), plot(entrants).into_string()),
    ]
}
