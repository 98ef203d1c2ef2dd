//! The lists on a run's page: its notable events (the story), its faults and its client operations.

use contract::subject::Time;
use engine::record::Record;
use engine::record::comparison::Comparison;
use engine::record::evidence::Passage;
use engine::record::steps::clipped;
use engine::record::story::Relevance;
use maud::{Markup, html};
use simulator::oracle::history::Call;

use crate::page::thousands;
use crate::run_page::viewer::nearest;

/// The most items that the list of faults, or the list of client operations, shows.
const LISTED: usize = 250;

/// Renders a time, which the page's script turns into a link to that moment in the viewer.
///
/// `place` is the index of the event in the run's event log. `run` is 0 for the main run, and 1 for
/// the correct Raft's run that it is compared with.
pub fn moment(at: Time, place: Option<usize>, run: usize) -> Markup {
    html! { span.moment data-at=(at.0) data-place=[place] data-run=[(run > 0).then_some(run)] { (at) } }
}

/// Lists the run's notable events: up to `before` lines before the violation and `after` lines
/// after it, and also any other lines that help to explain the violation.
pub fn story(pair: &Comparison, [before, after]: [usize; 2]) -> Markup {
    let passages = pair.run.excerpt(before, Some(after), pair.difference.as_ref());
    let is_empty = passages.is_empty();
    html! {
        ol.story {
            @for passage in passages {
                @match passage {
                    Passage::Told(line) => li class=(<&str>::from(line.relevance)) {
                        (moment(line.at, line.place, 0)) span {
                            (clipped(line.text.clone()))
                            @if line.relevance == Relevance::Difference { " " mark { "◆ first difference" } }
                        }
                    },
                    Passage::LeftOut(count) => li.faint {
                        span {} span { "(" (thousands(count)) " left out)" }
                    },
                }
            }
        }
        @if is_empty { p { "No node was elected, and no fault happened." } }
    }
}

pub fn call(run: &Record, call: &Call) -> Markup {
    let (request, answer) = run.exchange(call);
    html! {
        (moment(call.at, run.place_of_request(call), 0))
        span {
            "c" (call.command.client.0) " " (request)
            @if let (Some(answer), Some(answered)) = (answer, call.answered) {
                " → " b { (answer) } @let source = run.place_of_answer(call);
                span.faint {
                    @if let Some((_, node)) = source { " from " (node) }
                    " at " (moment(answered.at, source.map(|(place, _)| place), 0))
                }
            } @else {
                span.faint { ", never answered" }
            }
        }
    }
}

pub fn faults(run: &Record) -> Markup {
    let all: Vec<_> = run.outcome.faults.iter().enumerate().collect();
    list(
        run,
        "Faults",
        &all,
        |(_, fault)| fault.at,
        |&(number, fault)| {
            html! { (moment(fault.at, run.place_of_fault(number), 0)) span { (fault) } }
        },
    )
}

pub fn calls(run: &Record) -> Markup {
    let all = &run.outcome.history.calls;
    list(run, "Client operations", all, |call| call.at, |one| call(run, one))
}

fn list<T>(
    run: &Record,
    title: &str,
    all: &[T],
    time: impl Fn(&T) -> Time,
    item: impl Fn(&T) -> Markup,
) -> Markup {
    let listed = nearest(run, all, time, LISTED);
    html! {
        details {
            summary {
                (title) ": " (thousands(all.len()))
                @if listed.len() < all.len() { ", of which " (listed.len()) " are listed" }
            }
            ol.story { @for one in listed { li { (item(one)) } } }
        }
    }
}
