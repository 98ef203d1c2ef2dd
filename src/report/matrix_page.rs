//! A matrix as an offline HTML page.

use maud::{Markup, html};

use super::matrix::{best, conclusions, heading, level_name, percent};
use super::page::{page, section};
use super::studies;
use super::svg::heat_map;
use super::table::Table;
use crate::campaign::stats::Proportion;
use crate::campaign::studies::Sheet;
use crate::campaign::{Campaign, Cell, Tally, witness};
use crate::oracle::{Check, Level};
use crate::run::Harness;

pub(super) fn render(harness: &Harness, campaign: &Campaign, sheets: &[Sheet]) -> String {
    let body = html! {
        p.faint { (heading(campaign)) }
        p { (conclusions(campaign).join(" ")) }
        @for level in Level::ALL {
            h2 { "Seeds: " (level_name(level)) }
            p { (meaning(level)) }
            div.scroll { (heat_map(campaign, &[level])) }
        }
        h2 { "Which checks catch which bug" }
        p { "% of each bug's runs, over all worlds, in which the check fired." }
        (checks(campaign))
        h2 { "The bugs" }
        @for row in campaign.rows() { (variant(harness, campaign, row)) }
        @for sheet in sheets {
            h2 { "Study: " (sheet.study()) }
            div.scroll { (studies::plot(sheet)) }
            (studies::table(sheet))
        }
    };
    page(&format!("Detection matrix: {}", campaign.settings.subject), body)
}

fn meaning(level: Level) -> &'static str {
    match level {
        Level::Early => "Any check fired.",
        Level::Safety => "A safety property failed, or a client could tell.",
        Level::Client => "Linearizability or liveness failed.",
    }
}

fn checks(campaign: &Campaign) -> Table {
    let fired = || {
        Check::ALL
            .iter()
            .filter(|check| campaign.cells.iter().any(|cell| cell.tally.checks.contains_key(check)))
    };
    let mut table =
        Table::new(["variant"].into_iter().chain(fired().map(|check| check.name())), 1..usize::MAX);
    for row in campaign.rows() {
        let mut sum = Tally::default();
        row.iter().for_each(|cell| sum.add(&cell.tally));
        let shares = fired().map(|check| {
            sum.checks
                .get(check)
                .map_or(String::new(), |counts| percent(sum.per_seed(counts.fired)))
        });
        table.push([row[0].variant.clone()].into_iter().chain(shares));
    }
    table
}

fn rates(row: &[Cell]) -> Table {
    let mut rates = Table::new(["world"].into_iter().chain(Level::ALL.map(level_name)), 1..4);
    for cell in row {
        let interval = |level| {
            let count = Proportion { hits: cell.tally.at(level), trials: cell.tally.seeds };
            let [low, high] = count.interval().map(|bound| bound * 100.0);
            format!("{} ({low:.1} to {high:.1})", percent(count.rate()))
        };
        rates.push([cell.world.clone()].into_iter().chain(Level::ALL.map(interval)));
    }
    rates
}

fn variant(harness: &Harness, campaign: &Campaign, row: &[Cell]) -> Markup {
    let name = &row[0].variant;
    let known = harness.describe(name);
    let program = match known.and_then(|variant| variant.feature.as_ref()) {
        Some(feature) => format!("cargo run --features {feature} --"),
        None => campaign.settings.subject.clone(),
    };
    let shown = row.iter().filter(|cell| cell.is_control() || *cell == best(row));
    html! {
        details {
            summary { b { (name) } " " (known.map_or("", |variant| &variant.mistake)) }
            @for (label, text) in known.iter().flat_map(|variant| &variant.facts) {
                p { b { (label) ":" } " " (text) }
            }
            (section("% of seeds, with 95% intervals", &rates(row)))
            @for cell in shown {
                @if let Some((seed, _)) = cell.tally.first {
                    pre { (super::command(&program, &campaign.arguments(cell, seed))) }
                }
            }
            @if let Some(recording) = witness::recording(harness, name) {
                h3 { "Witness" }
                (recording.explained())
            }
        }
    }
}
