//! A matrix as an offline HTML page.

use html_escape::encode_text;

use super::matrix::{best, conclusions, heading, level_name, percent};
use super::run_page::{page, section};
use super::studies::Sheet;
use super::svg::heat_map;
use super::table::Table;
use crate::campaign::stats::Count;
use crate::campaign::{Campaign, Cell, Tally};
use crate::oracle::{Check, Level};
use crate::run::{Harness, Recording, Repro};

pub(crate) fn render(harness: &Harness, campaign: &Campaign, studies: &[Sheet]) -> String {
    let mut body = format!(
        "<p class=faint>{}</p>\n<p>{}</p>\n",
        encode_text(&heading(campaign)),
        encode_text(&conclusions(campaign).join(" "))
    );
    let meanings = [
        "Any check fired.",
        "A safety property failed, or a client could tell.",
        "Linearizability or liveness failed.",
    ];
    for (level, meaning) in Level::ALL.into_iter().zip(meanings) {
        body += &format!(
            "<h2>Seeds: {}</h2>\n<p>{meaning}</p>\n<div class=scroll>{}</div>\n",
            level_name(level),
            heat_map(campaign, &[level])
        );
    }
    body += &format!(
        "<h2>Which checks catch which bug</h2>\n<p>% of each bug's runs, over all worlds, in which the check fired.</p>\n{}",
        checks(campaign).html()
    );
    body += "<h2>The bugs</h2>\n";
    campaign.rows().for_each(|row| body += &variant(harness, campaign, row));
    for sheet in studies {
        body += &format!(
            "<h2>Study: {}</h2>\n<div class=scroll>{}</div>\n{}",
            sheet.study.name(),
            sheet.plot(),
            sheet.table().html()
        );
    }
    page(&format!("Detection matrix: {}", campaign.settings.subject), &body)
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

fn variant(harness: &Harness, campaign: &Campaign, row: &[Cell]) -> String {
    let name = &row[0].variant;
    let known = harness.describe(name);
    let mistake = known.map_or("", |variant| &variant.mistake);
    let mut html = format!(
        "<details><summary><b>{}</b> {}</summary>\n",
        encode_text(name),
        encode_text(mistake)
    );
    for (label, text) in known.iter().flat_map(|variant| &variant.facts) {
        html += &format!("<p><b>{}:</b> {}</p>\n", encode_text(label), encode_text(text));
    }
    let mut rates = Table::new(["world"].into_iter().chain(Level::ALL.map(level_name)), 1..4);
    for cell in row {
        let interval = |level| {
            let count = Count { hits: cell.tally.at(level), trials: cell.tally.seeds };
            let [low, high] = count.interval().map(|bound| bound * 100.0);
            format!("{} ({low:.1} to {high:.1})", percent(count.rate()))
        };
        rates.push([cell.world.clone()].into_iter().chain(Level::ALL.map(interval)));
    }
    html += &section("% of seeds, with 95% intervals", &rates);
    for cell in row.iter().filter(|cell| cell.is_control() || *cell == best(row)) {
        let Some((seed, _)) = cell.tally.first else { continue };
        let program = known
            .and_then(|variant| variant.feature.as_ref())
            .map_or(campaign.settings.subject.clone(), |feature| {
                format!("cargo run --features {feature} --")
            });
        html += &format!(
            "<pre>{}</pre>\n",
            encode_text(&super::command(&program, &campaign.arguments(cell, seed)))
        );
    }
    let witness = known
        .filter(|variant| variant.built)
        .and_then(|variant| Repro::parse(harness, variant.witness.as_ref()?).ok());
    if let Some(repro) = witness {
        html += &format!(
            "<h3>Witness</h3>\n{}",
            Recording::new(harness, Some(name), repro.scenario, Some(repro.violation.invariant))
                .explained()
        );
    }
    html + "</details>\n"
}
