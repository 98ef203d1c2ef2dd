//! One bug's section of `report.html`. It describes the bug, gives each catch rate with a command
//! that shows an example, and shows the bug's witness (a small stored run in which the bug fails).

use std::cmp::Reverse;

use engine::record::Record;
use engine::record::comparison::Comparison;
use engine::run::Harness;
use engine::stats::Proportion;
use engine::sweep::Cell;
use maud::{Markup, html};
use simulator::oracle::{Check, Level};

use super::guide::meaning;
use super::row::{BugRow, Example};
use crate::page::words::Words;
use crate::page::{ShownCommand, cargo_run, repro_link, thousands};
use crate::results::text::{Showing, level_name, percent};
use crate::run_page::{chart, difference, story, verdict};

/// How many lines of the witness's list of events to show before its violation, and after it.
const STORY: [usize; 2] = [20, 4];

/// `words` has the words that the page explains above all entries. A reader opens one entry and not
/// the others, so each entry explains any further words for itself.
pub fn entry(harness: &Harness, row: &BugRow<'_>, mut words: Words) -> Markup {
    let mut checks: Vec<_> = row.sum.checks.iter().collect();
    checks.sort_by_key(|(_, counts)| Reverse((counts.first, counts.fired)));
    let usual = Showing::of(row.cells).map(|it| Example {
        cell: it.cell,
        seed: it.seed,
        check: Some(it.check),
    });
    html! {
        details.bug id=(row.id()) data-program=(harness.program()) data-cargo=[cargo_run(harness, Some(row.name()))] {
            summary { b { (row.label) } " " span.faint { (row.known.map_or("", |known| &known.mistake)) } }
            @if let Some(known) = row.known {
                (words.explain(html! { dl {
                    dt { "Suite" } dd { (known.suite) }
                    @for (label, text) in &known.facts { dt { (label) } dd { (text) } }
                } }))
                @if let Some(lines) = &known.diff { h3 { "The lines that it changes" } (diff(lines)) }
            }
            @if let Some(example) = usual {
                @let command = ShownCommand { arguments: &row.arguments(example), fires: example.check };
                h3 { "See it caught" }
                (introduction(example))
                (command.in_each_form(harness, Some(row.name())))
            }
            div.cards {
                section {
                    h3 { "% of seeds, with 95% intervals" }
                    @for (world, cell) in row.cells.iter().enumerate() {
                        @for level in Level::ALL { (rate(harness, row, (world, cell), level)) }
                    }
                }
                @if !checks.is_empty() {
                    section {
                        h3 { "% of runs in which each check fired" }
                        @for (&check, _) in checks { (firing(harness, row, check)) }
                    }
                }
            }
            (words.explain(witness(harness, row.name())))
        }
    }
}

fn diff(lines: &str) -> Markup {
    html! {
        pre.change {
            @for line in lines.lines() {
                @match line.chars().next() {
                    Some('+') => ins { (line) },
                    Some('-') => del { (line) },
                    Some('@') => span.faint { (line) },
                    _ => (line),
                }
                "\n"
            }
        }
    }
}

fn introduction(example: Example<'_>) -> Markup {
    html! {
        p {
            "Seed " (example.seed) " in " (example.cell.world)
            @if let Some(check) = example.check { " fires " b { (check) } ":" } @else { " is one:" }
        }
    }
}

/// One figure in a bug's section. It unfolds to show an explanation, and the command for one of the
/// runs that the figure counts.
struct Lead<'a> {
    id: String,
    label: String,
    share: f64,
    figure: String,
    account: Markup,
    example: Option<Example<'a>>,
}

impl Lead<'_> {
    fn render(self, harness: &Harness, row: &BugRow<'_>) -> Markup {
        html! {
            details.number-lead {
                summary style={ "--share:" (format!("{:.1}", 100.0 * self.share)) "%" } {
                    span { (self.label) } span { (self.figure) }
                }
                div id=(self.id) {
                    p { (self.account) }
                    @if let Some(example) = self.example {
                        @let command = ShownCommand { arguments: &row.arguments(example), fires: example.check };
                        (introduction(example))
                        (command.run_by(&harness.program()))
                    } @else if self.share > 0.0 {
                        p { "These results are of an older version, which kept no seed for this count. Sweep again to get one." }
                    }
                }
            }
        }
    }
}

fn rate(
    harness: &Harness,
    row: &BugRow<'_>,
    (world, cell): (usize, &Cell),
    level: Level,
) -> Markup {
    let count = Proportion { hits: cell.tally.at(level), trials: cell.tally.seeds };
    let [low, high] = count.interval().map(|bound| bound * 100.0);
    let interval = format!("{low:.1} to {high:.1}");
    let (hits, seeds) = (thousands(count.hits), thousands(count.trials));
    let account = html! {
        @if cell.not_reached() {
            "Not reached: on none of " (seeds) " seeds in " (cell.world)
            " did the bug change what a node did, so there was nothing to catch."
        } @else {
            "On " b { (hits) " of " (seeds) } " seeds in " (cell.world) ", " (meaning(level))
            " (95% interval: " (interval) "%)."
            @if !cell.is_control() { " The bug changed the run on " (thousands(cell.tally.diverged)) "." }
            @if level == Level::Early {
                @if let Some(seeds) = count.trials_for_99() { " For a 99% chance of a catch, run " (thousands(seeds)) " seeds." }
                @if cell.tally.flagged > 0 { " On " (thousands(cell.tally.flagged)) " more, only a conformance check fired." }
            }
            @if cell.tally.unknown > 0 { " Undecided runs: " (thousands(cell.tally.unknown)) "." }
        }
    };
    let figure = match cell.not_reached() {
        true => "not reached".to_owned(),
        false => format!("{} ({interval})", percent(count.rate())),
    };
    let (id, label) = (row.rate_id(world, level), format!("{}, {}", cell.world, level_name(level)));
    let example = Example::reaching(cell, level);
    Lead { id, label, share: count.rate(), figure, account, example }.render(harness, row)
}

fn firing(harness: &Harness, row: &BugRow<'_>, check: Check) -> Markup {
    let counts = row.sum.counts(check);
    let share = row.sum.per_seed(counts.fired);
    let account = html! {
        (check) " fired in " b { (thousands(counts.fired)) " of " (thousands(row.sum.seeds)) }
        " runs: first in " (thousands(counts.first)) ", and alone in " (thousands(counts.only))
        ". Its rule: " (check.rule())
    };
    let (id, label, figure) = (row.check_id(check), check.to_string(), percent(share));
    Lead { id, label, share, figure, account, example: row.firing(check) }.render(harness, row)
}

fn witness(harness: &Harness, name: &str) -> Markup {
    let Some(record) = Record::of_witness(harness, name) else { return html! {} };
    let file = format!("{name}.json");
    // If the stored run no longer fails, it proves nothing about the bug, so leave the section out.
    let Some(link) = repro_link(harness, &record, &file) else { return html! {} };
    let arguments = ["replay", &file, "--html", &format!("{name}.html")].map(str::to_owned);
    let fires = record.focus.as_ref().map(|focus| focus.check);
    let pair = Comparison::new(harness, record);
    html! {
        section.witness {
            h3 { "Its witness" }
            p {
                "A failing run that was shrunk to its essentials. It has its own settings, and is not among the runs counted above. "
                "To step through it, save " (link) ", run this, and open the page that it writes:"
            }
            (ShownCommand { arguments: &arguments, fires }.in_each_form(harness, Some(name)))
            div.cards { (verdict(&pair.run)) (difference(&pair)) }
            (chart(&pair, &pair.run))
            (story(&pair, STORY))
        }
    }
}
