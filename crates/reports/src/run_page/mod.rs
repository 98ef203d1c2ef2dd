//! Renders one run as a self-contained HTML page. If the run has a planted bug, the page compares
//! it with the correct Raft under the same faults.

mod account;
mod chart;
mod records;
mod viewer;

use engine::record::Record;
use engine::record::comparison::Comparison;
use engine::run::Harness;
use engine::table::Table;
use maud::{Markup, html};
use simulator::oracle::Violation;

use crate::page::words::Words;
use crate::page::{ShownCommand, html_table, page, repro_link, style, thousands};

pub use self::account::{difference, verdict};
pub use self::chart::{chart, legend};
pub use self::records::story;

pub const STYLE: &str = include_str!("run.css");
/// The story is the list of a run's notable events. These are the numbers of its lines to show
/// before the violation, and after it.
const STORY: [usize; 2] = [150, 50];
/// The page offers a file that replays the run (a repro) only if the run has at most this many
/// faults, which keeps the page small.
const MOST_FAULTS_SAVED: usize = 1000;

/// Where a run came from, so that its page can tell the reader how to repeat it.
pub struct Recipe<'a> {
    /// The command-line arguments that repeat the run.
    pub arguments: &'a [String],
    /// Where the run's faults came from. This is the name of the set of rules that chose them, with
    /// the settings that the seed drew at random, or else the path of the file that was replayed.
    pub origin: &'a str,
}

pub fn render(harness: &Harness, mut record: Record, recipe: &Recipe<'_>) -> String {
    let others = other_verdicts(&mut record);
    let pair = Comparison::new(harness, record);
    let run = &pair.run;
    let variant = run.variant.as_deref().unwrap_or(harness.control_label());
    let title = format!("{variant} in {}, seed {}", run.scenario.world.name, run.scenario.seed);
    let mut words = Words::default();
    let body = html! {
        (style(STYLE))
        @if let Some(known) = harness.describe(variant) { p.lede { b { "The bug: " } (known.mistake) } }
        (words.explain(html! {
            p.faint {
                "This is the simulated run of seed " (run.scenario.seed) " in the world " (run.scenario.world.name) ". "
                "Names such as n0, c0 and k0 stand for a node, a client and a key."
            }
        }))
        nav {
            a href="#run" { "The run" } a href="#story" { "The story" }
            a href="#reproduce" { "Reproduce it" } a href="#records" { "Faults and operations" }
        }
        (words.explain(html! { div.cards { (verdict(run)) (difference(&pair)) } }))
        h2 #run { "The run" }
        div #still {
            (chart(&pair, run))
            @if let Some(control) = &pair.control {
                h3 { "Without the bug, under the same faults" }
                (chart(&pair, control))
            }
            p.faint { "With scripts on, this chart can be zoomed, and shows every message and log." }
        }
        (viewer::render(&pair))
        (words.explain(html! { (outcomes(&pair)) (others) }))
        h2 #story { "The story" }
        (words.explain(story(&pair, STORY)))
        h2 #reproduce { "Reproduce it" }
        (words.explain(reproduction(harness, run, recipe)))
        h2 #records { "Faults and operations" }
        (records::faults(run))
        (records::calls(run))
        (viewer::scripts())
    };
    page(&title, body)
}

/// Renders a folded explanation of each violation other than the main one (the focus).
///
/// `verdict` explains only the focus, so each violation is made the focus in turn. The original
/// focus is restored afterwards.
fn other_verdicts(record: &mut Record) -> Markup {
    let focus = record.focus.take();
    let mut others = record.outcome.violations.clone();
    others.retain(|other| focus.as_ref().is_none_or(|focus| focus.check != other.check));
    let explain = |violation: Violation| {
        let title = format!("Why {} fired", violation.check);
        record.focus = Some(violation);
        html! { details.other { summary { (title) } (verdict(record)) } }
    };
    let explained: Vec<_> = others.into_iter().map(explain).collect();
    record.focus = focus;
    html! { @for other in explained { (other) } }
}

/// Renders a card for each of the compared runs, with how it ended and all of its violations.
fn outcomes(pair: &Comparison) -> Markup {
    html! {
        div.cards {
            @for (place, record) in pair.records().enumerate() {
                @let outcome = &record.outcome;
                section {
                    h3 { (viewer::name(pair, record)) }
                    p {
                        (ending(record)) " Entries committed: " (thousands(outcome.entries))
                        ". Operations answered: " (thousands(outcome.history.answers())) "."
                    }
                    @if outcome.violations.is_empty() { p { (account::all_clear(record)) } }
                    ol.story {
                        @for violation in &outcome.violations {
                            li.violation {
                                (records::moment(violation.at, record.place_of_violation(violation), place))
                                span {
                                    b { (violation.check) } " " (account::breach(violation))
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn ending(record: &Record) -> String {
    let (scenario, ended) = (&record.scenario, record.outcome.ended);
    if ended < scenario.duration() {
        format!("It was cut short at {ended}, because it would never have ended.")
    } else if scenario.stop.is_some() {
        format!("The repro stops at {ended}: nothing later was simulated.")
    } else if ended > scenario.duration() {
        let planned = scenario.duration();
        format!(
            "It was extended from {planned} to {ended}, to see whether the healed cluster makes progress."
        )
    } else {
        format!("It ran to its planned end at {ended}.")
    }
}

fn reproduction(harness: &Harness, run: &Record, recipe: &Recipe<'_>) -> Markup {
    let fires = run.focus.as_ref().map(|focus| focus.check);
    let file = "saved-repro.json";
    let is_small = run.scenario.faults.len() <= MOST_FAULTS_SAVED;
    let replay = ["replay", file, "--timeline"].map(str::to_owned);
    html! {
        (ShownCommand { arguments: recipe.arguments, fires }.in_each_form(harness, run.variant.as_deref()))
        @if let Some(link) = is_small.then(|| repro_link(harness, run, file)).flatten() {
            p { "This page holds the run as a file too, with every setting and fault. Save " (link) ", then:" }
            (ShownCommand { arguments: &replay, fires }.run_by(&harness.program()))
        }
        h3 { "Settings" }
        (html_table(&settings(harness, run, recipe.origin)))
    }
}

/// Builds a table of every setting of the run, including the values that its seed drew at random.
fn settings(harness: &Harness, run: &Record, origin: &str) -> Table {
    let mut table = Table::new(["setting", "value"], 0..0);
    let subject =
        format!("{}, under raft-mutants {}", harness.about.name, env!("CARGO_PKG_VERSION"));
    table.push(["Raft", &subject]);
    table.push(["seed", &run.scenario.seed.to_string()]);
    table.push(["faults from", origin]);
    let world = serde_json::json!(run.scenario.world);
    let mut keys: Vec<_> = world.as_object().into_iter().flatten().collect();
    keys.sort_by_key(|(_, value)| value.is_object());
    for (key, value) in keys {
        let text = value.as_object().map_or(value.to_string(), |inner| {
            inner.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
        });
        if !text.is_empty() {
            table.push([key, &text]);
        }
    }
    table.push(["digest", &format!("{:016x}", run.outcome.digest)]);
    table
}
