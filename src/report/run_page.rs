//! One run as an offline HTML page, beside the correct variant under the same faults.

use maud::{Markup, html};

use super::grid::{Activity, Grid, span};
use super::page::{page, section};
use super::svg::{BLUE, Canvas, ORANGE};
use super::table::Table;
use crate::run::{CONTROL, Recording};
use crate::subject::Time;

const LEFT: usize = 64;
const COLUMNS: u32 = 420;
const PLOT: usize = 840;
const ROW: usize = 22;
/// The most faults and operations listed: those nearest the end of the drawn time.
const LISTED: usize = 200;

fn colours(state: Activity) -> (&'static str, &'static str) {
    match state {
        Activity::Leader => (BLUE, "#fff"),
        Activity::CutOffLeader => ("#7db7e6", "#111"),
        Activity::Candidate => (ORANGE, "#111"),
        Activity::Follower => ("#dde2e7", "#111"),
        Activity::CutOff => ("#a9b1ba", "#111"),
        Activity::Crashed => ("#3c4148", "#fff"),
        Activity::Paused => ("#cc79a7", "#111"),
        Activity::Learner => ("#bfe3d6", "#111"),
        Activity::Outside => ("#f7f3dc", "#111"),
    }
}

impl Recording {
    fn drawing(&self, span: [Time; 2]) -> Markup {
        let grid = Grid::new(self, span, COLUMNS);
        let x = |column: usize| LEFT + column * PLOT / grid.commits.len().max(1);
        let mut canvas = Canvas::default();
        for column in (0..6).map(|sixth| sixth * grid.commits.len() / 6) {
            canvas.text(
                [x(column), 14],
                "start",
                None,
                &format!("| {}", grid.start + column as u32 * grid.column_ms),
            );
        }
        let mut y = ROW;
        for (node, cells) in grid.nodes.iter().enumerate() {
            canvas.text([4, y + 15], "start", None, &format!("n{node}"));
            let mut column = 0;
            for run in cells.chunk_by(|a, b| a == b) {
                let ((state, term), width) = (run[0], x(column + run.len()) - x(column));
                let (fill, ink) = colours(state);
                canvas.rect(
                    [x(column), y, width.saturating_sub(1).max(1), ROW - 3],
                    fill,
                    &format!("{}, term {term}", state.name()),
                );
                let label = format!("{} {term}", state.symbol()).replace(". ", "");
                if width > 8 * label.len() {
                    canvas.text([x(column) + 2, y + 14], "start", Some(ink), &label);
                }
                column += run.len();
            }
            y += ROW;
        }

        canvas.text([4, y + 15], "start", None, "commit");
        let (mut column, highest) = (0, grid.commits.last().map_or(1, |index| index.0.max(1)));
        for run in grid.commits.chunk_by(|a, b| a == b) {
            let height = run[0].0 as usize * (ROW - 3) / highest as usize;
            canvas.rect(
                [x(column), y + ROW - 3 - height, x(column + run.len()) - x(column), height],
                "#6aaadd",
                &format!("committed up to {}", run[0]),
            );
            column += run.len();
        }
        y += ROW;
        canvas.text([4, y + 12], "start", None, "faults");
        for (place, fault) in grid.faults(self).into_iter().rev().take(LISTED).enumerate() {
            let (from, to) = (x(grid.column(fault.at)), x(grid.column(fault.until)));
            canvas.rect(
                [from, y + place % 3 * 6, (to - from).max(3), 4],
                "#8a6d3b",
                &format!("{}: {fault}", fault.at),
            );
        }
        y += ROW;
        if let Some(focus) = &self.tape.focus {
            let at = x(grid.column(focus.at) + 1);
            canvas.rect([at, ROW - 4, 3, y - ROW + 16], ORANGE, &focus.breach.to_string());
            canvas.text([at - 4, y + 11], "end", None, focus.check.name());
        }
        y += ROW;
        for (left, state) in (4..).step_by(101).zip(Activity::ALL) {
            let (fill, ink) = colours(state);
            canvas.rect([left, y, 16, 16], fill, state.name());
            canvas.text([left + 8, y + 12], "middle", Some(ink), &state.symbol().to_string());
            canvas.text([left + 20, y + 12], "start", None, state.name());
        }
        let size = [LEFT + PLOT + 12, y + ROW];
        html! {
            div.scroll.wide { (canvas.finish(size, "Each node's state and term over time")) }
        }
    }

    /// The broken rule, the drawing and the story.
    pub(super) fn explained(&self) -> Markup {
        html! { (self.verdict()) (self.drawing(span(self))) (self.story()) }
    }

    fn verdict(&self) -> Markup {
        html! {
            @if let Some(focus) = &self.tape.focus {
                p.broken {
                    b { (focus.check) } " at " (focus.at) ". " (focus.check.rule())
                    br;
                    (focus.breach)
                }
            } @else if self.outcome.violations.is_empty() {
                p { "No check fired." }
            } @else {
                p.broken { "Fired: " (self.outcome.fired_names(", ")) "." }
            }
        }
    }

    fn story(&self) -> Markup {
        html! {
            @for (title, table) in self.explanation() { (section(title, &table)) }
        }
    }

    /// The faults, messages and operations up to `end`.
    fn details(&self, end: Time) -> Markup {
        let last = |count: usize| count.saturating_sub(LISTED)..count;
        let (all_faults, all_calls) = (&self.outcome.faults, &self.outcome.history.calls);
        let mut faults = Table::new(["time", "fault"], 0..1);
        for fault in &all_faults[last(all_faults.partition_point(|fault| fault.at < end))] {
            faults.push([fault.at.to_string(), fault.to_string()]);
        }
        let mut messages = Table::new(["time", "message"], 0..1);
        for (at, line) in &self.tape.messages {
            messages.push([at.to_string(), line.chars().take(400).collect()]);
        }
        let calls = &all_calls[last(all_calls.partition_point(|call| call.at < end))];
        let calls_title = format!("Client history (the last {LISTED} operations at most)");
        html! {
            (section(&format!("Faults (the last {LISTED} at most)"), &faults))
            @if !self.tape.messages.is_empty() {
                (section("Messages before the violation", &messages))
            }
            (section(&calls_title, &self.calls_table(calls)))
        }
    }

    pub(crate) fn page(&self, control: Option<&Self>) -> String {
        let span @ [_, end] = span(self);
        let variant = self.variant.as_deref().unwrap_or(CONTROL);
        let title =
            format!("{variant} in {}, seed {}", self.scenario.world.name, self.scenario.seed);
        let body = html! {
            (self.verdict())
            (self.drawing(span))
            @if let Some(control) = control {
                h2 { "The correct variant under the same faults" }
                (control.verdict())
                (control.drawing(span))
            }
            h2 { "The story" }
            (self.story())
            h2 { "In detail" }
            (self.details(end))
        };
        page(&title, body)
    }
}
