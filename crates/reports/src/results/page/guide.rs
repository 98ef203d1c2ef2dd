//! The explanatory text of `report.html`: how the sweep was made, and what the report's terms mean.

use engine::input::strategy;
use engine::run::Harness;
use engine::sweep::Campaign;
use maud::{Markup, html};
use simulator::oracle::Level;
use simulator::sim::built_in;

use super::row::BugRow;
use crate::page::thousands;
use crate::page::words::Words;
use crate::results::csv_files::seed_range;
use crate::results::text::{heading, level_name};

/// Says in words what must have happened in a run for it to be counted at `level`.
pub fn meaning(level: Level) -> &'static str {
    match level {
        Level::Early => "an invariant fired",
        Level::Safety => "a safety property failed, or a client got a wrong answer or none",
        Level::Client => "a client got a wrong answer, or none",
    }
}

fn suites<'a>(bugs: &[&'a BugRow<'_>]) -> Vec<&'a str> {
    let mut suites: Vec<_> = bugs.iter().filter_map(|bug| Some(&*bug.known?.suite)).collect();
    suites.sort_unstable();
    suites.dedup();
    suites
}

/// `name` is what to call the Raft with no planted bug.
pub fn summary(campaign: &Campaign, name: &str, bugs: &[&BugRow<'_>]) -> Markup {
    let settings = &campaign.settings;
    let (suites, worlds) = (suites(bugs), settings.world_names.len());
    html! {
        @match bugs.len() {
            0 => { (name) }
            1 => { (name) ", and a copy with one planted bug," }
            count => { (name) ", and " (count) " copies with one planted bug each," }
        }
        " ran in a simulator under random faults, while checks watched for broken rules. Each ran "
        (thousands(settings.seeds.count(campaign.shard))) " times in "
        @if worlds > 1 { "each of " (worlds) " " a.lead href="#term/world" { "worlds" } }
        @else { "one " a.lead href="#term/world" { "world" } }
        ", with faults chosen by the " a.lead href="#term/nemesis" { "nemesis" } " " code { (settings.nemesis_name) } "."
        @if !suites.is_empty() {
            " " a.lead href="#term/suite" { "Suite" } ": " (suites.join(", ")) "."
        }
    }
}

fn about_suite(harness: &Harness, suite: &str) -> Option<&'static str> {
    harness.wording.suites.iter().find(|(name, _)| *name == suite).map(|&(_, about)| about)
}

fn term(id: &str, title: &str, text: Markup) -> Markup {
    html! { div.term id={ "term/" (id) } { h3 { (title) } (text) } }
}

pub fn terms(
    harness: &Harness,
    campaign: &Campaign,
    bugs: &[&BugRow<'_>],
    words: &mut Words,
) -> Markup {
    let suites = suites(bugs);
    html! {
        (term("seed", "Runs and seeds", html! {
            p {
                "A run is one simulation of a cluster and its clients. All of its chance is drawn from one number, its seed, so the same command gives the same run. This sweep used the seeds "
                (seed_range(campaign)) ". Its settings in full:"
            }
            (words.explain(html! { p { code { (heading(campaign)) } } }))
            dl {
                @for level in Level::ALL { dt { (level_name(level)) } dd { "On this seed, " (meaning(level)) "." } }
                dt { "not reached" }
                dd { "The bug never changed what a node did, so there was nothing to catch. That is not the same as 0, where it did and no check noticed." }
                dt { "flagged" }
                dd { "On this seed, no invariant fired, but a conformance check did: the Raft broke a guarantee that it declares." }
                dt { "first invariant" }
                dd { "The invariant that most often fires before any other, with its share of the catches in all worlds." }
            }
        }))
        @if !suites.is_empty() {
            (term("suite", "Suites", html! {
                p { "A suite is a set of bugs that are swept together." }
                dl {
                    @for suite in &suites {
                        @if let Some(about) = about_suite(harness, suite) { dt { (suite) } dd { (about) } }
                    }
                }
            }))
        }
        (term("world", "Worlds", words.explain(worlds(campaign))))
        (term("nemesis", "The nemesis", words.explain(nemesis(campaign))))
    }
}

fn worlds(campaign: &Campaign) -> Markup {
    let (names, choices) = (&campaign.settings.world_names, &campaign.settings.choices);
    html! {
        p { "A world is a cluster, its network and its clients’ workload." }
        dl {
            @for (name, argument) in names.iter().zip(&choices.worlds) {
                dt { (name) }
                @match built_in::BUILT_IN.iter().find(|(name, ..)| name == argument) {
                    Some((_, about, _)) => dd { (about) },
                    None => dd { "From the file " (argument) "." },
                }
            }
        }
        @if !choices.set.is_empty() { p { "Changed in each: " code { (choices.set.join(" ")) } } }
    }
}

fn nemesis(campaign: &Campaign) -> Markup {
    let settings = &campaign.settings;
    let mix = settings.definitions["nemesis"]["strategies"].as_array().filter(|mix| mix.len() > 1);
    html! {
        p {
            "The nemesis decides which faults happen, and when, by following a strategy. It does not know which bug it is up against. "
            @if settings.choices.knobs == Some(true) {
                "Each seed also draws its own knobs: legal settings, such as the size of the cluster and of a batch."
            }
        }
        dl {
            dt { (settings.nemesis_name) }
            @match strategy::built_in(&settings.choices.nemesis) {
                Ok(strategy) => dd { (strategy.about) },
                Err(_) => dd { "From the file " (settings.choices.nemesis) "." },
            }
            @for part in mix.into_iter().flatten() {
                @let text = |key: &str| part[1][key].as_str().unwrap_or_default();
                dt { (text("name")) }
                dd { (text("about")) span.faint { " Weight: " (part[0]) "." } }
            }
        }
    }
}
