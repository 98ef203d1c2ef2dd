//! The lists of a run: its story, its faults and its clients' operations.

use maud::{Markup, html};

use crate::oracle::history::Call;
use crate::report::evidence::Passage;
use crate::report::page::thousands;
use crate::report::viewer::nearest;
use crate::run::Recording;
use crate::run::steps::clipped;
use crate::subject::Time;

/// The most faults and operations listed.
const LISTED: usize = 250;

/// A time, which the viewer turns into a link. `run` is 1 for the control.
pub(super) fn moment(at: Time, run: usize) -> Markup {
    html! { span.moment data-at=(at.0) data-run=[(run > 0).then_some(run)] { (at) } }
}

/// Up to `before` lines before the violation and `after` after it, and those that bear on it.
pub(in crate::report) fn story(run: &Recording, [before, after]: [usize; 2]) -> Markup {
    html! {
        ol.story {
            @for passage in run.excerpt(before, Some(after)) {
                @match passage {
                    Passage::Told(line) => li class=(<&str>::from(line.import)) {
                        (moment(line.at, 0)) span { (clipped(line.text.clone())) }
                    },
                    Passage::LeftOut(count) => li.faint {
                        span {} span { "(" (thousands(count)) " left out)" }
                    },
                }
            }
        }
        @if run.tape.story.lines.is_empty() { p { "No node was elected, and no fault happened." } }
    }
}

pub(super) fn call(run: &Recording, call: &Call) -> Markup {
    let (request, answer) = run.exchange(call);
    html! {
        (moment(call.at, 0))
        span {
            "c" (call.command.client.0) " " (request)
            @if let (Some(answer), Some(answered)) = (answer, call.answered) {
                " → " b { (answer) } span.faint { " at " (answered.at) }
            } @else {
                span.faint { ", never answered" }
            }
        }
    }
}

pub(super) fn faults(run: &Recording) -> Markup {
    list(
        run,
        "Faults",
        &run.outcome.faults,
        |fault| fault.at,
        |fault| {
            html! { (moment(fault.at, 0)) span { (fault) } }
        },
    )
}

pub(super) fn calls(run: &Recording) -> Markup {
    let all = &run.outcome.history.calls;
    list(run, "Client operations", all, |call| call.at, |one| call(run, one))
}

fn list<T>(
    run: &Recording,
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
