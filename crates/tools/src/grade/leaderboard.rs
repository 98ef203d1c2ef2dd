//! The tables of `grade --rank`, which compare several graded test harnesses (the entrants) by how
//! many planted bugs each catches, and how soon.

use engine::csv_file;
use engine::stats::{count_significant, geometric_mean, median_interval, p_lower};
use engine::table::Table;
use serde::Serialize;

use super::plot::plot;
use super::ranking::Entrant;
use super::text::seconds;
use super::trials::{Ending, Trials};

/// The standings count how many bugs each harness catches within each of these CPU times, in
/// seconds.
const BUDGETS: [f64; 4] = [0.01, 0.1, 1.0, 10.0];

/// The precision of `times.csv`, in seconds. A shorter time is raised to this before two times are
/// divided, to avoid dividing by zero.
const RESOLUTION: f64 = 1e-6;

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

/// Splits the graded harnesses into two lists. The first list has the first harness and its other
/// configurations: if that harness is named `NAME`, those are named `NAME-SETTING`. The second list
/// has all the other harnesses, which are its rivals.
fn sides(entrants: &[Entrant]) -> (Vec<&Entrant>, Vec<&Entrant>) {
    let (first, prefix) = (&entrants[0].name, format!("{}-", entrants[0].name));
    entrants.iter().partition(|entrant| entrant.name == *first || entrant.name.starts_with(&prefix))
}

fn standings(entrants: &[Entrant]) -> Table {
    let budgets = BUDGETS.map(|budget| format!("within {budget} s"));
    let last = ["in any trial", "out of reach", "false alarms"].map(String::from);
    let mut table = Table::new([&["harness".into()], &budgets[..], &last].concat(), 1..usize::MAX);
    for entrant @ Entrant { name, control, bugs } in entrants {
        let found = BUDGETS.map(|budget| entrant.found_within(budget).to_string());
        let ever = bugs.iter().filter(|row| row.caught() > 0).count();
        let untried = bugs.iter().filter(|row| row.trials.is_empty()).count();
        let rest =
            [format!("{ever} of {}", bugs.len()), untried.to_string(), control.false_alarms("")];
        table.push([name].into_iter().chain(&found).chain(&rest));
    }
    table
}

/// Compares how soon one harness catches one bug with how soon its rivals do.
struct Duel {
    /// The fastest rival's median time, divided by this harness's. A value above 1 means that this
    /// harness is faster. `None` if either side has no median time.
    lead: Option<f64>,
    /// The p-value of this harness being faster than the fastest rival. The next field is the
    /// lowest p-value of any rival being faster than this harness.
    p_ahead: f64,
    p_behind: f64,
}

impl Duel {
    fn new(own: &Entrant, rivals: &[&Entrant], bug: usize) -> Self {
        let (own, rivals) = (&own.bugs[bug], rivals.iter().map(|rival| &rival.bugs[bug]));
        let timed = rivals.clone().filter_map(|rival| Some((rival.median_time()?, rival)));
        let best = timed.min_by(|a, b| a.0.total_cmp(&b.0));
        let lead = own
            .median_time()
            .zip(best)
            .map(|(own, (best, _))| best.max(RESOLUTION) / own.max(RESOLUTION));
        let (own, rivals) = (
            own.censored_times(),
            rivals.map(Trials::censored_times).filter(|times| !times.is_empty()),
        );
        Self {
            lead,
            p_ahead: best.map_or(1.0, |(_, best)| p_lower(&own, &best.censored_times())),
            p_behind: rivals.map(|rival| p_lower(&rival, &own)).fold(1.0, f64::min),
        }
    }
}

fn leads(entrants: &[Entrant]) -> Table {
    let header = [
        "harness",
        "bugs that a rival also catches",
        "lead there, geometric mean",
        "significantly sooner on",
        "a rival significantly sooner on",
    ];
    let (mut table, (ours, rivals)) = (Table::new(header, 1..usize::MAX), sides(entrants));
    for own in ours {
        let duels: Vec<_> = (0..own.bugs.len()).map(|bug| Duel::new(own, &rivals, bug)).collect();
        let shared: Vec<_> = duels.iter().filter(|duel| duel.lead.is_some()).collect();
        let mean = geometric_mean(shared.iter().map(|duel| duel.lead.unwrap_or(1.0)));
        table.push([
            own.name.clone(),
            shared.len().to_string(),
            if shared.is_empty() { "-".to_owned() } else { format!("{mean:.1}×") },
            count_significant(shared.iter().map(|duel| duel.p_ahead)).to_string(),
            count_significant(duels.iter().map(|duel| duel.p_behind)).to_string(),
        ]);
    }
    table
}

/// Builds a table of each harness's median time to catch each bug. The last column says how many
/// times faster the first harness is than its fastest rival.
fn times(entrants: &[Entrant]) -> Table {
    let (lead, (_, rivals)) = (format!("lead of {}", entrants[0].name), sides(entrants));
    let names = entrants.iter().map(|entrant| entrant.name.as_str());
    let mut table = Table::new(["bug"].into_iter().chain(names).chain([&*lead]), 1..usize::MAX);
    for (place, row) in entrants[0].bugs.iter().enumerate() {
        let lead = match (Duel::new(&entrants[0], &rivals, place).lead, row.median_time()) {
            (Some(lead), _) => format!("{lead:.1}×"),
            (None, Some(_)) => "alone".to_owned(),
            (None, None) => "-".to_owned(),
        };
        let times = entrants.iter().map(|entrant| time_with_interval(&entrant.bugs[place]));
        table.push([row.variant.clone()].into_iter().chain(times).chain([lead]));
    }
    table
}

fn time_with_interval(row: &Trials) -> String {
    let [low, high] =
        median_interval(&row.censored_times()).map(|end| end.is_finite().then_some(end));
    match row.median_time() {
        _ if row.trials.is_empty() => "out of reach".to_owned(),
        None => format!("{} of {} trials", row.caught(), row.trials.len()),
        median => format!(
            "{} ({} to {})",
            seconds(median),
            seconds(low),
            high.map_or("a miss".to_owned(), |_| seconds(high))
        ),
    }
}

pub(crate) fn text(entrants: &[Entrant]) -> String {
    format!(
        "Median CPU seconds to the catch, with 95% intervals:\n\n{}\n\
         Bugs that more than half of the trials catch, by CPU time:\n\n{}\n{}",
        times(entrants).plain(),
        standings(entrants).plain(),
        leads(entrants).plain()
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
        ("leaderboard.leads.md".into(), leads(entrants).markdown()),
        ("leaderboard.bugs.md".into(), times(entrants).markdown()),
        ("leaderboard.svg".into(), plot(entrants).into_string()),
    ]
}
