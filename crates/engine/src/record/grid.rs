//! Divides a run into equal columns of time and records what each node was doing in each column,
//! for drawing a timeline.

use contract::subject::{Index, Term, Time};
use simulator::sim::Fault;

use super::Record;
use super::lanes::{Activity, Band, during};

/// How much time to draw before a violation. More is drawn if the simulated cluster is so slow that
/// little would happen in this time.
const USUAL_LEAD_MS: u32 = 12_000;

pub struct Grid {
    pub start: Time,
    pub(crate) column_ms: u32,
    /// The node's activity and term, indexed by node and then by column.
    pub nodes: Vec<Vec<(Activity, Term)>>,
    /// The highest index committed by the end of each column.
    pub commits: Vec<Index>,
}

/// Returns the start and end of the time to draw: the period that leads up to the violation, or the
/// whole run if there is no violation. A stall is drawn from before its start.
pub fn span(record: &Record) -> [Time; 2] {
    let Some(focus) = &record.focus else { return [Time(0), record.outcome.ended] };
    let lead_ms = USUAL_LEAD_MS.max(8 * record.scenario.world.window_ms());
    let stall = record.stall_start().map(|start| start.at.0.saturating_sub(USUAL_LEAD_MS / 2));
    [Time(focus.at.0.saturating_sub(lead_ms).min(stall.unwrap_or(u32::MAX))), focus.at + 1]
}

impl Grid {
    pub fn new(record: &Record, [start, end]: [Time; 2], most_columns: u32) -> Self {
        let column_ms = end.since(start).div_ceil(most_columns).max(1);
        let columns = (0..end.since(start).div_ceil(column_ms))
            .map(|column| [column, column + 1].map(|edge| start + edge * column_ms));
        let cells = |lane: &Vec<Band>| {
            let cell = |[from, to]: [Time; 2]| {
                let held = during(lane, |band| band.at, from..to.min(end));
                let states = held.iter().map(|band| (band.activity, band.term));
                states.max().unwrap_or((Activity::Crashed, Term(0)))
            };
            columns.clone().map(cell).collect()
        };
        let nodes = record.lanes().iter().map(cells).collect();
        let commits = columns.map(|[_, to]| record.committed_before(to)).collect();
        Self { start, column_ms, nodes, commits }
    }

    pub(crate) fn column(&self, time: Time) -> usize {
        ((time.since(self.start) / self.column_ms) as usize)
            .min(self.commits.len().saturating_sub(1))
    }

    pub fn end(&self) -> Time {
        self.start + self.commits.len() as u32 * self.column_ms
    }

    /// Returns the faults that are active at some point in the time that the grid covers.
    pub fn faults<'a>(&self, record: &'a Record) -> Vec<&'a Fault> {
        record
            .outcome
            .faults
            .iter()
            .filter(|fault| fault.at < self.end() && self.start <= fault.until)
            .collect()
    }
}
