//! Draws a run as text for the terminal: first a chart of what each node did over time, then the
//! notable events and the evidence for the violation.

use contract::subject::Index;

use super::Record;
use super::evidence::{Passage, logs_at_violation};
use super::grid::{Grid, span};
use super::lanes::Activity;
use crate::table::Table;

const MARGIN: usize = 8;
/// The most faults to draw, each on its own row. If there are more, the latest are drawn.
const FAULT_ROWS: usize = 8;
/// How many notable events to list before the violation.
const STORY: usize = 26;
/// How many entries of each node's Raft log to show.
const ENTRIES: u32 = 9;

/// Writes `text` into `row` starting at `column`, unless it would not fit or would run into an
/// earlier label.
fn label(row: &mut [char], column: usize, text: &str) {
    let end = column + text.len();
    if end <= row.len() && row[column.saturating_sub(1)..end].iter().all(|&c| c == ' ') {
        row[column..].iter_mut().zip(text.chars()).for_each(|(cell, c)| *cell = c);
    }
}

impl Record {
    pub fn timeline(&self, width: usize) -> String {
        let grid = Grid::new(self, span(self), (width.max(40) - MARGIN - 4) as u32);
        let blank = vec![' '; grid.commits.len() + 4];
        let mut text = String::new();
        let mut row = |name: &str, cells: &[char]| {
            text += &(format!("{name:<MARGIN$}{}", String::from_iter(cells)).trim_end().to_owned()
                + "\n")
        };

        let mut axis = blank.clone();
        for column in (0..grid.commits.len()).step_by(12) {
            let time = grid.start + column as u32 * grid.column_ms;
            label(&mut axis, column, &format!("|{}", time.0));
        }
        row("ms", &axis);
        let mut terms = blank.clone();
        for (node, cells) in grid.nodes.iter().enumerate() {
            let symbols: Vec<_> = cells.iter().map(|(state, _)| state.symbol()).collect();
            row(&format!("n{node}"), &symbols);
            let mut led = None;
            for (column, &(state, term)) in cells.iter().enumerate() {
                if matches!(state, Activity::Leader | Activity::CutOffLeader)
                    && led.replace(term) != Some(term)
                {
                    label(&mut terms, column, &term.to_string());
                }
            }
        }
        row("term", &terms);
        let before = [Index(0)].into_iter().chain(grid.commits.iter().copied());
        let advanced = before.zip(&grid.commits).map(|(before, &after)| after > before);
        row("commit", &Vec::from_iter(advanced.map(|advanced| if advanced { '+' } else { ' ' })));
        let faults = grid.faults(self);
        let shown = &faults[faults.len().saturating_sub(FAULT_ROWS)..];
        for (letter, fault) in ('A'..).zip(shown) {
            let mut bar = blank.clone();
            bar[grid.column(fault.at)..=grid.column(fault.until)].fill('-');
            bar[grid.column(fault.at)] = letter;
            row(if letter == 'A' { "faults" } else { "" }, &bar);
        }
        if let Some(focus) = &self.focus {
            let mut mark = blank;
            mark[grid.column(focus.at)] = '^';
            row("broken", &mark);
        }

        let key = Activity::ALL.map(|state| format!("{} {}", state.symbol(), state.name()));
        for line in key.chunks(if width < 80 { 2 } else { 4 }) {
            text += &format!("{:MARGIN$}{}\n", "", line.join("   "));
        }
        text += "\n";
        if shown.len() < faults.len() {
            text += &format!(
                "{} earlier faults are not drawn; `shrink` removes those that do not matter.\n",
                faults.len() - shown.len()
            );
        }
        for (letter, fault) in ('A'..).zip(shown) {
            text += &format!("{letter}  {}: {fault}\n", fault.at);
        }
        for (title, table) in self.explanation() {
            text += &format!("\n{title}\n{}", table.plain());
        }
        if let Some(focus) = &self.focus {
            text += &format!(
                "\nBroken rule ({}): {}\n{}\n",
                focus.check,
                focus.check.rule(),
                focus.breach
            );
            text.extend(self.causes().iter().map(|cause| format!("{cause}\n")));
        }
        text
    }

    /// Returns the titled tables that follow the chart: the notable events and, if there is a
    /// violation, either the conflicting client operations or the nodes' Raft logs.
    fn explanation(&self) -> Vec<(&'static str, Table)> {
        let mut story = Table::new(["time", "event"], 0..1);
        for passage in self.excerpt(STORY, None) {
            match passage {
                Passage::Told(line) => story.push([&line.at.to_string(), &line.text]),
                Passage::LeftOut(count) => story.push(["", &format!("({count} left out)")]),
            }
        }
        let mut parts = vec![("What happened", story)];
        let Some(focus) = &self.focus else { return parts };
        parts.push(match focus.breach.key() {
            Some(_) => ("Operations that cannot be ordered", self.calls_table(&self.conflict())),
            None => ("The logs at that moment: each entry's term, * if the node has committed it, S if in a snapshot", self.logs()),
        });
        parts
    }

    fn logs(&self) -> Table {
        let logs = logs_at_violation(self, ENTRIES);
        let heads = logs.indices.iter().map(|&index| {
            if Some(index) == logs.at_issue { format!("[{index}]") } else { format!("{index} ") }
        });
        let header = ["node", "role", "term"].map(str::to_owned).into_iter().chain(heads);
        let mut table =
            Table::new(header.chain(["configuration".to_owned()]), 2..3 + logs.indices.len());
        for row in logs.rows {
            let entries = row.entries.iter().map(|entry| {
                format!("{}{}", entry.symbol, if entry.is_committed { "*" } else { " " })
            });
            let standing = [row.node.to_string(), row.role, row.term.to_string()];
            table.push(standing.into_iter().chain(entries).chain([row.roster.to_string()]));
        }
        table
    }
}
