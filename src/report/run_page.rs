//! One run as an offline HTML page, beside the correct variant under the same faults.

use html_escape::encode_text;

use super::grid::{Grid, State, span};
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

/// A whole page with no scripts, and no requests for other files.
pub(super) fn page(title: &str, body: &str) -> String {
    let (title, style) = (encode_text(title), include_str!("page.css"));
    format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width,initial-scale=1'>\n\
         <link rel=icon href='data:,'><title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n{body}</html>\n"
    )
}

pub(super) fn section(title: &str, table: &Table) -> String {
    format!("<h3>{}</h3>\n{}", encode_text(title), table.html())
}

fn colours(state: State) -> (&'static str, &'static str) {
    match state {
        State::Leader => (BLUE, "#fff"),
        State::CutOffLeader => ("#7db7e6", "#111"),
        State::Candidate => (ORANGE, "#111"),
        State::Follower => ("#dde2e7", "#111"),
        State::CutOff => ("#a9b1ba", "#111"),
        State::Crashed => ("#3c4148", "#fff"),
        State::Paused => ("#cc79a7", "#111"),
        State::Outside => ("#f7f3dc", "#111"),
    }
}

impl Recording {
    fn drawing(&self, span: [Time; 2]) -> String {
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
        for (left, state) in (4..).step_by(114).zip(State::ALL) {
            let (fill, ink) = colours(state);
            canvas.rect([left, y, 16, 16], fill, state.name());
            canvas.text([left + 8, y + 12], "middle", Some(ink), &state.symbol().to_string());
            canvas.text([left + 20, y + 12], "start", None, state.name());
        }
        format!(
            "<div class='scroll wide'>{}</div>\n",
            canvas.finish([LEFT + PLOT + 12, y + ROW], "Each node's state and term over time")
        )
    }

    /// The broken rule, the drawing and the story.
    pub(super) fn explained(&self) -> String {
        self.verdict() + &self.drawing(span(self)) + &self.story()
    }

    fn verdict(&self) -> String {
        match &self.tape.focus {
            Some(focus) => format!(
                "<p class=broken><b>{}</b> at {}. {}<br>{}</p>\n",
                focus.check,
                focus.at,
                encode_text(focus.check.rule()),
                encode_text(&focus.breach.to_string())
            ),
            None if self.outcome.violations.is_empty() => "<p>No check fired.</p>\n".to_owned(),
            None => format!("<p class=broken>Fired: {}.</p>\n", self.outcome.fired_names(", ")),
        }
    }

    fn story(&self) -> String {
        self.explanation().iter().map(|(title, table)| section(title, table)).collect()
    }

    pub(crate) fn page(&self, control: Option<&Self>) -> String {
        let [_, end] = span(self);
        let mut body = self.verdict() + &self.drawing(span(self));
        if let Some(control) = control {
            body += &format!(
                "<h2>The correct variant under the same faults</h2>\n{}{}",
                control.verdict(),
                control.drawing(span(self))
            );
        }
        body += &format!("<h2>The story</h2>\n{}<h2>In detail</h2>\n", self.story());

        let last = |count: usize| count.saturating_sub(LISTED)..count;
        let (faults, calls) = (&self.outcome.faults, &self.outcome.history.calls);
        let mut table = Table::new(["time", "fault"], 0..1);
        faults[last(faults.partition_point(|fault| fault.at < end))]
            .iter()
            .for_each(|fault| table.push([fault.at.to_string(), fault.to_string()]));
        body += &section(&format!("Faults (the last {LISTED} at most)"), &table);
        if !self.tape.messages.is_empty() {
            let mut table = Table::new(["time", "message"], 0..1);
            self.tape.messages.iter().for_each(|(at, line)| {
                table.push([at.to_string(), line.chars().take(400).collect()])
            });
            body += &section("Messages before the violation", &table);
        }
        body += &section(
            &format!("Client history (the last {LISTED} operations at most)"),
            &self.calls_table(&calls[last(calls.partition_point(|call| call.at < end))]),
        );
        page(
            &format!(
                "{} in {}, seed {}",
                self.variant.as_deref().unwrap_or(CONTROL),
                self.scenario.world.name,
                self.scenario.seed
            ),
            &body,
        )
    }
}
