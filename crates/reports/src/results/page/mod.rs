//! Renders the results of a sweep as `report.html`, a self-contained page. It shows which bugs are
//! hard to catch, which checks catch them, and a command for an example of every number.

mod ablation;
mod bug;
mod checks;
mod guide;
mod ranking;
mod row;
mod study;

use engine::run::Harness;
use engine::stats::Proportion;
use engine::sweep::Campaign;
use maud::{Markup, html};
use simulator::oracle::Check;

use self::row::BugRow;
use super::files::Beside;
use super::text::{conclusions, percent};
use crate::page::words::Words;
use crate::page::{page, script, style, thousands};
use crate::run_page;

/// How the title of every report begins. A report is told from a user's own file by this.
pub(crate) const TITLE: &str = "Detection matrix: ";

/// The number of bugs, and of checks, in the two summary cards at the top of the page.
const FEATURED: usize = 4;

pub fn render(
    harness: &Harness,
    campaign: &Campaign,
    Beside { sheets, ablation }: &Beside,
) -> String {
    let rows = BugRow::ranked(harness, campaign);
    let bugs: Vec<_> = rows.iter().filter(|row| !row.is_control()).collect();
    let is_sound = !campaign.control_failed() && campaign.control().why_empty().is_none();
    let name = harness.control_name_of(&campaign.settings.subject);
    let mut words = Words::default();
    let body = html! {
        (style(run_page::STYLE))
        (style(include_str!("report.css")))
        (words.explain(html! {
            p.lede { (guide::summary(campaign, name, &bugs)) }
            p.conclusions.broken[!is_sound] { (conclusions(campaign, name).join(" ")) }
        }))
        nav {
            a href="#rates" { "Rates" } a href="#checks" { "Checks" }
            @if !ablation.is_empty() { a href="#ablation" { "What matters" } }
            a href="#bugs" { "Bugs" }
            @if !sheets.is_empty() { a href="#studies" { "Studies" } }
            a href="#guide" { "What the words mean" }
        }
        @if !bugs.is_empty() { (words.explain(html! { div.cards { (hardest(&bugs)) (busiest(&bugs)) } })) }
        h2 #rates { "How often each bug is caught" }
        (words.explain(ranking::render(campaign, &rows)))
        h2 #checks { "Which checks catch which bug" }
        (words.explain(checks::matrix(&rows)))
        @if !ablation.is_empty() {
            h2 #ablation { "Which checks and which faults matter" }
            (words.explain(ablation::render(ablation)))
        }
        h2 #bugs { "The bugs" }
        @for row in &rows { (bug::entry(harness, row, words.clone())) }
        @if !sheets.is_empty() {
            h2 #studies { "Studies with no planted bug" }
            (words.explain(html! { @for sheet in sheets { (study::render(harness, sheet)) } }))
        }
        h2 #guide { "What the words mean" }
        (guide::terms(harness, campaign, &bugs, &mut words))
        (words.explain(checks::rules(campaign, &bugs)))
        (script(&[include_str!("report.js")]))
    };
    page(&format!("{TITLE}{}", campaign.settings.subject), body)
}

fn hardest(bugs: &[&BugRow<'_>]) -> Markup {
    html! {
        section.card {
            h3 { "Hardest to catch" }
            ol.featured {
                @for bug in bugs.iter().take(FEATURED) {
                    @let best = bug.best();
                    li {
                        a href={ "#" (bug.id()) } { (bug.name()) }
                        span.faint {
                            @if let Some(check) = bug.first_check() {
                                @let caught = Proportion { hits: best.tally.caught, trials: best.tally.seeds };
                                @let [low, high] = caught.interval().map(percent);
                                (percent(bug.best_rate())) "% of seeds (" (low) " to " (high) ") in " (best.world) ", its best world. First invariant: " (check)
                            } @else if bug.sum.flagged > 0 { "never caught by an invariant, but flagged in " (thousands(bug.sum.flagged)) " runs" } @else if bug.is_never_reached() {
                                "never reached in " (thousands(bug.sum.seeds)) " runs"
                            } @else {
                                "never caught in " (thousands(bug.sum.seeds)) " runs"
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Renders the summary card that lists the checks that fire for the most bugs.
fn busiest(bugs: &[&BugRow<'_>]) -> Markup {
    let reach = |&check: &Check| {
        let caught = bugs.iter().filter(|bug| bug.sum.checks.contains_key(&check)).count();
        (caught > 0).then(|| (check, caught, checks::led_by(check, bugs).len()))
    };
    let mut checks: Vec<_> = Check::ALL.iter().filter_map(reach).collect();
    checks.sort_by_key(|&(_, caught, led)| std::cmp::Reverse((caught, led)));
    html! {
        section.card {
            h3 { "Checks that catch the most bugs" }
            ol.featured {
                @for (check, caught, led) in checks.iter().take(FEATURED) {
                    li {
                        (checks::link(*check))
                        span.faint {
                            "fires for " (caught) " of " (bugs.len())
                            @if *led > 0 { ", and is the first invariant of " (led) }
                        }
                    }
                }
            }
            @if checks.is_empty() { p { "No check fired." } }
        }
    }
}
