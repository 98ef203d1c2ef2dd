//! The two cards at the top of a run's page. They say which rule of Raft was broken, and at which
//! step the planted bug first made a node behave differently from the correct Raft.

use engine::record::Record;
use engine::record::comparison::{Comparison, differing};
use engine::record::evidence::logs_at_violation;
use engine::record::repeats::REPEATS_TITLE;
use engine::record::steps::clipped;
use maud::{Markup, html};
use simulator::oracle::Violation;
use simulator::oracle::history::Call;

use super::records::moment;
use crate::page::html_table;

/// The number of entries shown of each node's log, which is as many as fit on a phone.
const ENTRIES: u32 = 7;
/// The most actions that are listed for one step of a node. `LEAD_IN` is how many actions to show
/// before the first one that differs between the two runs.
const ACTS: usize = 10;
const LEAD_IN: usize = 3;

/// Describes a violation, shortened if need be. The description may quote text from the Raft under
/// test, which can be of any length.
pub fn breach(violation: &Violation) -> String {
    clipped(violation.breach.to_string())
}

pub fn all_clear(record: &Record) -> &'static str {
    if record.outcome.is_undecided() {
        "No check fired, but one was left undecided."
    } else {
        "No check fired."
    }
}

/// Renders the card that names the broken rule and what led to it. As evidence, it shows either the
/// conflicting client operations or the nodes' logs.
pub fn verdict(run: &Record) -> Markup {
    html! {
        section.card.verdict.broke[run.focus.is_some()] {
            @if let Some(focus) = &run.focus {
                h3 { (focus.check) " is violated at " (moment(focus.at, run.place_of_violation(focus), 0)) }
                p.faint { "The rule: " (focus.check.rule()) }
                p { b { (breach(focus)) } }
                @if let Some(start) = run.stall_start() {
                    p.stall { "The check waits before it fires. The stall begins at " (moment(start.at, start.place, 0)) "." }
                }
                @for cause in run.causes() { p.cause { (cause) } }
                @if let Some(table) = run.repeats() {
                    div.repeats { h4 { (REPEATS_TITLE) } (html_table(&table)) }
                }
                @if focus.breach.key().is_some() { (conflict(run)) } @else { (logs(run)) }
            } @else {
                h3 { (all_clear(run)) }
            }
            @if let Some(suspicion) = &run.suspicion {
                p.broken { (suspicion) }
            }
        }
    }
}

fn logs(run: &Record) -> Markup {
    let logs = logs_at_violation(run, ENTRIES);
    let is_at_issue = |place: usize| Some(logs.indices[place]) == logs.at_issue;
    html! {
        div.scroll { table.logs {
            tr {
                th { "index" }
                @for (place, index) in logs.indices.iter().enumerate() {
                    th.issue[is_at_issue(place)] { (index) }
                }
            }
            @for row in &logs.rows {
                tr {
                    th { b { (row.node) } " " (row.role) small { "term " (row.term) ", " (row.roster) } }
                    @for (place, entry) in row.entries.iter().enumerate() {
                        @let hue = entry.term.map_or("absent".to_owned(), |term| format!("t{}", term.0 % 6));
                        td.issue[is_at_issue(place)] {
                            span.entry.(hue).committed[entry.is_committed] { (entry.symbol) }
                        }
                    }
                }
            }
        } }
        p.faint.small {
            "The logs when the check fired. Each box gives an entry’s term, and is filled if the node has committed it. S means that the node’s snapshot covers the entry."
        }
    }
}

/// Draws the client operations that have no linearizable order, each as a bar from its call to its
/// answer.
fn conflict(run: &Record) -> Markup {
    let calls = run.conflict();
    let culprit = run.culprit().map(|(call, _)| call.tick);
    // Only the order of calls and answers matters, so they are spaced evenly and not by their
    // times.
    let instants = |call: &Call| [Some(call.tick), call.answered.map(|answered| answered.tick)];
    let mut ticks: Vec<_> = calls.iter().flat_map(instants).flatten().collect();
    ticks.sort_unstable();
    let x = |tick: Option<u32>| {
        tick.map_or(100, |tick| 100 * ticks.partition_point(|&other| other < tick) / ticks.len())
    };
    html! {
        ol.conflict {
            @for call in &calls {
                @let [from, to] = instants(call).map(x);
                li.culprit[Some(call.tick) == culprit].open[call.answered.is_none()] {
                    (super::records::call(run, call))
                    i style={ "margin-left:" (from) "%;width:" (to - from) "%" } {}
                }
            }
        }
        p.faint.small {
            "Each bar runs from a call to its answer, in order but not to scale. A value is named for the request that wrote it: [c2#7] is the seventh of client c2."
        }
    }
}

/// Renders the card that shows the first step at which a node with the bug behaved differently from
/// the correct Raft under the same faults.
pub fn difference(pair: &Comparison) -> Markup {
    let Some(difference) = &pair.difference else {
        return html! {
            @if pair.control.is_some() {
                section.card.difference {
                    h3 { "The bug made no difference" }
                    p { "Every node took the same steps as it does without the bug, under the same faults." }
                }
            }
        };
    };
    let [bug, correct] = &difference.conduct;
    html! {
        section.card.difference {
            h3 { "The bug first shows at " (moment(difference.at, None, 0)) }
            p.faint { "Until this step, the run is the same as it is without the bug." }
            p { b { (difference.node) " " (difference.prompt) "." } }
            h4 { "With the bug, it" }
            (conduct(bug.as_deref(), correct.as_deref().unwrap_or_default()))
            h4 { "Without the bug, it" }
            (conduct(correct.as_deref(), bug.as_deref().unwrap_or_default()))
        }
    }
}

/// Lists what a node did in one step, and highlights how that differs from `other`, the same step of
/// the other run.
fn conduct(acts: Option<&[String]>, other: &[String]) -> Markup {
    let Some(acts @ [_, ..]) = acts else {
        return html! { ul.acts { li { mark { "does nothing then" } } } };
    };
    let shared = acts.iter().zip(other).take_while(|(one, other)| one == other).count();
    let differs = differing(acts, other);
    let first = shared.saturating_sub(LEAD_IN).min(acts.len().saturating_sub(ACTS));
    let end = acts.len().min(first + ACTS);
    html! {
        ul.acts {
            @if first > 0 { li.faint { "(" (first) " left out, the same in both)" } }
            @for place in first..end {
                li { @if differs[place] { mark { (acts[place]) } } @else { (acts[place]) } }
            }
            @if end < acts.len() { li.faint { "(" (acts.len() - end) " more left out)" } }
            @if !differs.contains(&true) { li { mark { "and nothing more" } } }
        }
    }
}
