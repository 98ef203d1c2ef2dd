//! Draws a run as text for the terminal: first a chart of what each node did over time, then the
//! notable events and the evidence for the violation.

use contract::subject::Index;

use super::Record;
use super::comparison::{Difference, differing};
use super::evidence::{Passage, logs_at_violation};
use super::grid::{Grid, span};
use super::lanes::Activity;
use super::repeats::REPEATS_TITLE;
use super::story::Relevance;
use crate::run::Harness;
use crate::table::Table;

const MARGIN: usize = 8;
/// The most faults to draw, each on its own row. If there are more, the latest are drawn.
const FAULT_ROWS: usize = 8;
/// How many notable events to list before the violation.
const STORY: usize = 26;
/// How many entries of each node's Raft log to show.
const ENTRIES: u32 = 9;
/// The most actions to list for the first step that differs from the run without the bug.
const ACTS: usize = 6;
/// The sign before a line of the story that tells of that step.
const MARK: &str = ">>";
/// Explains the short names in the story.
const NAMES: &str = "n1 is node 1, k0 is key 0, c2#4 is the fourth request of client 2, and cas is compare-and-set.";

/// Says what the node did in the first step that differs, both with and without the bug.
fn contrast(Difference { at, node, prompt, conduct, .. }: &Difference) -> String {
    let [bug, correct] = conduct.each_ref().map(|acts| acts.as_deref().unwrap_or_default());
    let side = |title: &str, acts: &[String], other: &[String]| {
        let own = acts.iter().zip(differing(acts, other)).filter(|&(_, differs)| differs);
        let own = Vec::from_iter(own.map(|(act, _)| format!("  {title}, it {act}.\n")));
        match own.len() {
            0 if acts.is_empty() => format!("  {title}, it does nothing.\n"),
            0 => format!("  {title}, it leaves that out.\n"),
            1..=ACTS => own.concat(),
            all => format!("{}  ({} more actions differ)\n", own[..ACTS].concat(), all - ACTS),
        }
    };
    let mut sides = [side("With the bug", bug, correct), side("Without the bug", correct, bug)];
    if !differing(bug, correct).contains(&true) {
        sides.reverse();
    }
    format!(
        "\nThe first step that differs from the same run without the bug (marked {MARK})\nAt {at}, {node} {prompt}.\n{}",
        sides.concat()
    )
}

/// Writes `text` into `row` starting at `column`, unless it would not fit or would run into an
/// earlier label.
fn label(row: &mut [char], column: usize, text: &str) {
    let end = column + text.len();
    if end <= row.len() && row[column.saturating_sub(1)..end].iter().all(|&c| c == ' ') {
        row[column..].iter_mut().zip(text.chars()).for_each(|(cell, c)| *cell = c);
    }
}

impl Record {
    /// If the run has a planted bug, this also repeats it without the bug, in order to mark the
    /// first step that differs.
    pub fn timeline(&self, harness: &Harness, width: usize) -> String {
        let difference = self.without_bug(harness).and_then(|it| Difference::between(self, &it));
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
        let moments = [
            ("differs", difference.as_ref().map(|it| it.at)),
            ("stalls", self.stall_start().map(|it| it.at)),
            ("broken", self.focus.as_ref().map(|it| it.at)),
        ];
        for (name, at) in moments {
            if let Some(at) = at.filter(|at| (grid.start..grid.end()).contains(at)) {
                let mut mark = blank.clone();
                mark[grid.column(at)] = '^';
                row(name, &mark);
            }
        }

        let key = Activity::ALL.map(|state| format!("{} {}", state.symbol(), state.name()));
        for line in key.chunks(if width < 80 { 2 } else { 4 }) {
            text += &format!("{:MARGIN$}{}\n", "", line.join("   "));
        }
        text += &format!(
            "{:MARGIN$}+ entries were committed   A-- a fault and how long it lasts\n\n",
            ""
        );
        if shown.len() < faults.len() {
            text += &format!(
                "{} earlier faults are not drawn. The command `shrink` removes the faults that do not matter.\n",
                faults.len() - shown.len()
            );
        }
        for (letter, fault) in ('A'..).zip(shown) {
            text += &format!("{letter}  {}: {fault}\n", fault.at);
        }
        text += &format!("\nWhat happened\n{NAMES}\n{}", self.events(difference.as_ref()));
        text.extend(difference.as_ref().map(contrast));
        for (title, table) in self.evidence() {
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

    /// Lists the notable events that lead up to the violation.
    fn events(&self, difference: Option<&Difference>) -> String {
        let mut story = Table::new(["time", "event"], 0..1);
        for passage in self.excerpt(STORY, None, difference) {
            match passage {
                Passage::Told(line) if line.relevance == Relevance::Difference => {
                    story.push([&format!("{MARK} {}", line.at), &line.text])
                }
                Passage::Told(line) => story.push([&line.at.to_string(), &line.text]),
                Passage::LeftOut(count) => story.push(["", &format!("({count} left out)")]),
            }
        }
        story.plain()
    }

    /// Returns the titled tables that show the violation: the messages that repeat in a stall, and
    /// either the conflicting client operations or the nodes' Raft logs.
    fn evidence(&self) -> Vec<(&'static str, Table)> {
        let Some(focus) = &self.focus else { return Vec::new() };
        let mut parts = Vec::from_iter(self.repeats().map(|table| (REPEATS_TITLE, table)));
        parts.push(match focus.breach.key() {
            Some(_) => ("Operations that cannot be ordered", self.calls_table(&self.conflict())),
            None => ("The logs when the check fired. A cell has the entry's term, with * if the node knows it to be\ncommitted, or S if the node's snapshot covers it. Any [brackets] mark the index at which the check failed.", self.logs()),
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
