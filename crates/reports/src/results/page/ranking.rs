//! The main table of `report.html`: the catch rate of each bug in each world, with the hardest bug
//! first. The reader chooses which level of severity is counted.

use engine::sweep::{Campaign, Cell};
use maud::{Markup, html};
use simulator::oracle::Level;

use super::checks;
use super::guide::meaning;
use super::row::BugRow;
use crate::page::svg::shade;
use crate::results::text::{
    Showing, highest_rate, level_name, only_flagged, percent, whole_percent,
};

/// Renders the table with the rates for all levels of severity. The style sheet hides every level
/// but the one whose radio button is checked, so switching levels needs no script.
pub fn render(campaign: &Campaign, rows: &[BugRow<'_>]) -> Markup {
    html! {
        div #ranking {
            div.toolbar {
                span.switch role="radiogroup" aria-label="Level of harm" {
                    @for level in Level::ALL {
                        label {
                            input type="radio" name="level" value=(level) checked[level == Level::Early];
                            (level_name(level))
                        }
                    }
                }
                input #filter type="search" placeholder="Find a bug or a check" aria-label="Find a bug or a check" hidden;
            }
            p.faint {
                "The % of seeds on which "
                @for level in Level::ALL { span data-level=(level) { (meaning(level)) } }
                ". Each number leads to a run behind it."
            }
            table.rates {
                thead { tr {
                    th { "bug" }
                    @for world in &campaign.settings.world_names { th.rate { (world) } }
                    th.damage { "damage" }
                    th.first { "first invariant" }
                    th.seed { "seed" }
                } }
                tbody { @for row in rows { (line(row)) } }
            }
            p #no-match role="status" hidden { "No bug has that in its name or its description, and no such check fired." }
        }
    }
}

fn line(row: &BugRow<'_>) -> Markup {
    html! {
        tr.control[row.is_control()] data-checks=(Vec::from_iter(row.sum.checks.keys().map(|check| check.name())).join(" ")) {
            th {
                a href={ "#" (row.id()) } { (row.label) }
                small { (row.known.map_or(if row.is_control() { "No bug is planted, so no check should fire." } else { "" }, |it| &it.mistake)) }
            }
            @for (world, cell) in row.cells.iter().enumerate() {
                td.rate { @for level in Level::ALL { (rate(cell, level, &row.rate_id(world, level))) } }
            }
            td.damage { (percent(highest_rate(row.cells, Level::Safety))) }
            @if let Some(Showing { check, share, cell, seed }) = Showing::of(row.cells) {
                td.first {
                    @if let Some(sentence) = only_flagged(row.cells) {
                        a.lead href={ "#" (row.check_id(check)) } { (sentence) }
                    } @else {
                        (checks::link(check)) " "
                        small { a.lead href={ "#" (row.check_id(check)) } { "first in " (whole_percent(share)) "% of catches" } }
                    }
                }
                td.seed { a href={ "#" (row.id()) } { (seed) " in " (cell.world) } }
            } @else {
                td.first { span.faint { "none fired" } }
                td.seed {}
            }
        }
    }
}

fn rate(cell: &Cell, level: Level, id: &str) -> Markup {
    let share = cell.tally.per_seed(cell.tally.at(level));
    let (class, text) = match cell.not_reached() {
        true => ("unreached".to_owned(), "not reached".to_owned()),
        false if cell.is_control() && cell.tally.failed() > 0 => {
            ("alarm".to_owned(), percent(cell.tally.per_seed(cell.tally.failed())))
        }
        false => (format!("h{}", shade(share)), percent(share)),
    };
    html! {
        a.lead.(class) href={ "#" (id) } data-level=(level) data-count=(cell.tally.at(level)) { (text) }
    }
}
