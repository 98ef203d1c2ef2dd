//! The parts of `report.html` that are about checks: a table of which checks fire for which bug,
//! and a list of the rule that each check enforces.

use engine::sweep::Campaign;
use maud::{Markup, html};
use simulator::oracle::{Check, Level};

use super::guide::meaning;
use super::row::BugRow;
use crate::page::svg::shade;
use crate::page::thousands;
use crate::results::text::{level_name, whole_percent};

/// Renders a check's name as a link to its rule.
pub fn link(check: Check) -> Markup {
    html! { a.lead href={ "#check/" (check) } { (check) } }
}

/// Returns the bugs for which `check` is the check that most often fires first.
pub fn led_by<'a>(check: Check, bugs: &[&'a BugRow<'a>]) -> Vec<&'a BugRow<'a>> {
    bugs.iter().filter(|bug| bug.first_check() == Some(check)).copied().collect()
}

pub fn matrix(rows: &[BugRow<'_>]) -> Markup {
    let has_fired = |check: &Check| rows.iter().any(|row| row.sum.checks.contains_key(check));
    let mut fired: Vec<_> = Check::ALL.iter().copied().filter(has_fired).collect();
    fired.sort_by_key(|check| check.level());
    if fired.is_empty() {
        return html! { p { "No check fired in any run." } };
    }
    html! {
        p.faint { "The % of each bug’s runs, over all worlds, in which the check fired. The outlined one is its first invariant." }
        div.scroll { table.grid {
            thead { tr {
                th {}
                @for &check in &fired { th class=(check.level()) { (link(check)) } }
            } }
            tbody {
                @for row in rows.iter().filter(|row| row.sum.failed() > 0) {
                    tr {
                        th { a href={ "#" (row.id()) } { (row.label) } }
                        @for &check in &fired { td { (cell(row, check)) } }
                    }
                }
            }
        } }
    }
}

fn cell(row: &BugRow<'_>, check: Check) -> Markup {
    let share = row.sum.per_seed(row.sum.counts(check).fired);
    html! {
        @if share > 0.0 {
            a.lead.{ "h" (shade(share)) }.leads[row.first_check() == Some(check)] href={ "#" (row.check_id(check)) } {
                (whole_percent(share))
            }
        }
    }
}

/// Lists the rule of each check that was switched on or that fired, grouped by severity.
pub fn rules(campaign: &Campaign, bugs: &[&BugRow<'_>]) -> Markup {
    let exercised = campaign.control().exercised;
    let is_listed = |check: &Check| {
        exercised.contains_key(check)
            || campaign.cells.iter().any(|it| it.tally.checks.contains_key(check))
    };
    html! {
        h3 { "The checks" }
        p { "A check fires when a run breaks its rule. An invariant is a rule that every correct Raft keeps. A conformance check holds a Raft to a guarantee that it has declared, and never counts as a catch." }
        @for level in Level::ALL {
            h4 {
                @if level == Level::Early { "Early warnings: no harm need have followed" }
                @else { "Counted as " (level_name(level)) ": " (meaning(level)) }
            }
            div.rules {
                @for &check in Check::ALL.iter().filter(|check| check.level() == level && is_listed(check)) {
                    (rule(check, exercised.get(&check).copied(), bugs))
                }
            }
        }
    }
}

fn rule(check: Check, exercised: Option<u64>, bugs: &[&BugRow<'_>]) -> Markup {
    let led = led_by(check, bugs);
    let fired_for = bugs.iter().filter(|bug| bug.sum.checks.contains_key(&check)).count();
    html! {
        div id={ "check/" (check) } {
            p { b { (check) } " " (check.rule()) @if !check.is_invariant() { " " span.faint { "(conformance)" } } }
            p.faint.small {
                @if let Some(runs) = exercised {
                    "It had something to judge in " (thousands(runs)) " runs with no planted bug. "
                }
                @if !bugs.is_empty() { "It fired for " (fired_for) " of " (bugs.len()) " bugs" }
                @for (place, bug) in led.iter().enumerate() {
                    @if place == 0 { ", and is the first invariant of " } @else { ", " }
                    a href={ "#" (bug.id()) } { (bug.name()) }
                }
                @if !bugs.is_empty() { "." }
            }
        }
    }
}
