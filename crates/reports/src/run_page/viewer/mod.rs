//! The interactive viewer on a run's page, in which the reader can zoom and step through the run.
//! This file renders its controls, and embeds its data and scripts.
//!
//! `data.js` documents the format of the data.

mod frames;

use std::ops::Range;

use contract::subject::Time;
use engine::record::Record;
use engine::record::comparison::Comparison;
use engine::record::lanes::{Activity, Band, thinned};
use maud::{Markup, PreEscaped, html};
use serde_json::{Value, json};
use simulator::oracle::history::Call;

use self::frames::{Frames, stretches};
use super::account::breach;
use super::legend;
use crate::page::{script, style, thousands};

/// Limits that keep the page of a long run small. Outside the stretches of time that are kept in
/// full, a run keeps about `CHANGES` changes of node state, and half as many commits. `FAULTS` and
/// `CALLS` limit the faults and the client operations.
const CHANGES: usize = 4000;
const FAULTS: usize = 1500;
const CALLS: usize = 1200;

/// Returns the title of `record`, which is one of the runs in `pair`.
pub fn name(pair: &Comparison, record: &Record) -> &'static str {
    match (&record.variant, &pair.control) {
        (Some(_), _) => "With the bug",
        (None, Some(_)) => "Without the bug",
        (None, None) => "How the run ended",
    }
}

/// Returns at most `most` of the `items`, which must be sorted by time. They are taken from around
/// the violation, or the start of a stall, with about three quarters before it. If there is no violation, the first items
/// are taken.
pub fn nearest<'a, T>(
    run: &Record,
    items: &'a [T],
    time: impl Fn(&T) -> Time,
    most: usize,
) -> &'a [T] {
    let at = run.onset().map(|it| it.at).or(run.focus.as_ref().map(|it| it.at)).unwrap_or(Time(0));
    let first = items.partition_point(|item| time(item) <= at).saturating_sub(most * 3 / 4);
    let end = items.len().min(first + most);
    &items[end.saturating_sub(most)..end]
}

pub fn scripts() -> Markup {
    script(&[
        include_str!("data.js"),
        include_str!("chart.js"),
        include_str!("inspector.js"),
        include_str!("controls.js"),
        include_str!("address.js"),
    ])
}

pub fn render(pair: &Comparison) -> Markup {
    let (run, stretches) = (&pair.run, stretches(pair));
    let mut packer = Packer { pair, stretches: &stretches, omissions: Vec::new() };
    let data = packer.pack();
    html! {
        (style(include_str!("viewer.css")))
        div #viewer hidden {
            div.toolbar {
                @if pair.control.is_some() {
                    span.switch role="group" aria-label="Which run to show" {
                        @for (place, record) in pair.records().enumerate() {
                            button data-show=(place) { (name(pair, record)) }
                        }
                    }
                }
                @if pair.difference.is_some() { button.parting #to-difference { "◆ First difference" } }
                @if run.focus.is_some() { button.breach #to-violation { "▼ Violation" } }
                span.switch role="group" aria-label="Zoom" {
                    button #zoom-out aria-label="Zoom out" { "−" }
                    button #zoom-in aria-label="Zoom in" { "+" }
                    button #zoom-all { "Whole run" }
                }
            }
            svg #overview width="100%" role="img" aria-label="The whole run, and the part of it in view" {}
            svg #stage width="100%" tabindex="0" role="img" aria-label="Nodes, messages, operations and faults over time" {}
            p #hint.faint.small {}
            div.toolbar {
                span.switch {
                    button #back { "← Step" }
                    button #play { "Play" }
                    button #forward { "Step →" }
                }
                input #cursor type="range" min="0" aria-label="The cursor’s time";
                output #now {}
            }
            div.cards { section #step tabindex="-1" aria-live="polite" {} section #nodes tabindex="-1" {} }
            details { summary { "The messages in view" } ol #messages.story tabindex="-1" {} }
            (legend())
            p.faint.small {
                "An arrow is a message. One that ends in × did not arrive before the run ended, and a dashed one was held by a partition. t3 is term 3. "
                "Click to place the cursor, drag to move, and pinch or hold Ctrl and scroll to zoom. "
                "Keys: ← and → step, with Shift only among one node’s steps; + and − zoom. "
                "The page’s address names the step in view, so you can share it, and the browser’s Back button returns to the step before."
            }
            @for omission in &packer.omissions { p.omission.small { (omission) } }
        }
        script #data type="application/json" { (PreEscaped(data.to_string().replace('<', "\\u003c"))) }
    }
}

/// Builds the viewer's JSON data. `omissions` collects a sentence for the reader about each thing
/// that had to be left out.
struct Packer<'a> {
    pair: &'a Comparison,
    /// The periods of the run for which the page holds every step. A long run does not fit whole.
    stretches: &'a [Range<Time>],
    omissions: Vec<String>,
}

impl Packer<'_> {
    fn pack(&mut self) -> Value {
        let Comparison { run, difference, .. } = self.pair;
        let end = self.pair.ended();
        if !self.stretches.iter().any(|stretch| stretch.start == Time(0) && end < stretch.end) {
            let spans =
                self.stretches.iter().map(|it| format!("{} to {}", it.start.0, it.end.min(end)));
            self.omissions.push(format!(
                "This run is too long for one page, so steps, messages and logs are left out, but for these times: {}. --trace prints every event.",
                spans.collect::<Vec<_>>().join(", ")
            ));
        }
        let faults = self.some("faults", &run.outcome.faults, |fault| fault.at, FAULTS);
        let runs: Vec<_> = self.pair.records().map(|run| self.run(run)).collect();
        self.omissions.dedup();
        json!({
            "end": end,
            "stretches": Vec::from_iter(self.stretches.iter().map(|it| [it.start, it.end])),
            "activities": Value::from_iter(Activity::ALL.map(|it| (it.class(), it.name()))),
            "focus": run.focus.as_ref().map(|focus| focus.check),
            "onset": run.onset().map(|it| json!({ "at": it.at, "place": it.place, "text": it.text })),
            "isStall": run.stall_start().is_some(),
            "atIssue": run.at_issue().map(|index| index.0),
            "difference": difference.as_ref().map(|it| json!({
                "at": it.at, "ordinal": it.ordinal, "taken": it.conduct.each_ref().map(Option::is_some),
            })),
            "faults": Vec::from_iter(faults.iter().map(|it| (it.at, it.until.min(end), it.to_string()))),
            "runs": runs,
        })
    }

    fn run(&mut self, run: &Record) -> Value {
        let lanes = run.lanes();
        let lanes = lanes.iter().map(|lane| {
            let kept = self.coarse("node states", lane, |band| band.at, CHANGES / lanes.len());
            Vec::from_iter(kept.iter().map(|it: &Band| (it.at, it.activity.class(), it.term.0)))
        });
        let lanes: Vec<_> = lanes.collect();
        let commits = self.coarse("commits", &run.commits, |commit| commit.0, CHANGES / 2);
        let conflict = run.conflict();
        let calls = self.some("operations", &run.outcome.history.calls, |call| call.at, CALLS);
        let call = |call: &Call| {
            let (request, answer) = run.exchange(call);
            let conflicts = conflict.iter().any(|other| other.tick == call.tick);
            let answered = call.answered.map(|answered| answered.at);
            (call.command.client.0, call.at, answered, request, answer, conflicts)
        };
        let violations = run.outcome.violations.iter();
        json!({
            "name": name(self.pair, run),
            "ended": run.outcome.ended,
            "lanes": lanes,
            "commits": Vec::from_iter(commits.iter().map(|(at, index)| (at, index.0))),
            "violations": Vec::from_iter(violations.map(|it| (it.at, it.check, breach(it)))),
            "calls": Vec::from_iter(calls.iter().map(call)),
            "film": Frames::of(run, self.pair.run.at_issue(), self.stretches),
        })
    }

    /// Returns at most `most` items from around the violation, and notes an omission if any are
    /// left out. `what` names the items in that note.
    fn some<'i, T>(
        &mut self,
        what: &str,
        all: &'i [T],
        time: fn(&T) -> Time,
        most: usize,
    ) -> &'i [T] {
        let kept = nearest(&self.pair.run, all, time, most);
        if let [first, .., last] = kept
            && kept.len() < all.len()
        {
            let (count, first, last) = (thousands(all.len()), time(first), time(last));
            self.omissions.push(format!(
                "Of a run’s {count} {what}, only those that begin from {first} to {last} are drawn."
            ));
        }
        kept
    }

    /// Thins out a list of changes to about `most`, spread over the whole run, and notes an
    /// omission if any are left out. All changes within `self.stretches` are kept in addition.
    fn coarse<T: Copy>(
        &mut self,
        what: &str,
        all: &[T],
        time: fn(&T) -> Time,
        most: usize,
    ) -> Vec<T> {
        if all.len() <= most {
            return all.to_vec();
        }
        let grain_ms = self.pair.ended().0.div_ceil(most as u32);
        let kept = thinned(all, time, grain_ms, self.stretches);
        let omission = format!("Outside those times, {what} are drawn once in {grain_ms} ms.");
        if kept.len() < all.len() && !self.omissions.contains(&omission) {
            self.omissions.push(omission);
        }
        kept
    }
}
