//! A run cut into columns of time: what each node was doing in each.

use crate::run::Recording;
use crate::sim::{Fault, FaultKind};
use crate::subject::{Index, NodeId, NodeSet, Role, Term, Time};

/// The most time drawn before a violation.
const LONGEST_LEAD_MS: u32 = 12_000;

/// Where a column spans several states, it shows the last of them in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Activity {
    #[strum(serialize = "not a member")]
    Outside,
    Learner,
    Follower,
    #[strum(serialize = "cut off")]
    CutOff,
    Candidate,
    #[strum(serialize = "leader, cut off")]
    CutOffLeader,
    Leader,
    Paused,
    Crashed,
}

impl Activity {
    /// In the order of the legend.
    pub(super) const ALL: [Self; 9] = [
        Self::Leader,
        Self::CutOffLeader,
        Self::Candidate,
        Self::Follower,
        Self::CutOff,
        Self::Crashed,
        Self::Paused,
        Self::Learner,
        Self::Outside,
    ];

    pub(super) fn symbol(self) -> char {
        match self {
            Self::Outside => '_',
            Self::Learner => 'o',
            Self::Follower => '.',
            Self::CutOff => '~',
            Self::Candidate => 'c',
            Self::CutOffLeader => 'l',
            Self::Leader => 'L',
            Self::Paused => 'z',
            Self::Crashed => 'x',
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.into()
    }
}

pub(super) struct Grid {
    pub(super) start: Time,
    pub(super) column_ms: u32,
    /// For each node and column, its state and its term.
    pub(super) nodes: Vec<Vec<(Activity, Term)>>,
    /// The highest index committed by the end of each column.
    pub(super) commits: Vec<Index>,
}

/// The time to draw: all of a clean run, or what leads up to the violation.
pub(super) fn span(recording: &Recording) -> [Time; 2] {
    match &recording.tape.focus {
        Some(focus) => [
            Time(
                focus
                    .at
                    .0
                    .saturating_sub(LONGEST_LEAD_MS.max(8 * recording.scenario.world.window_ms())),
            ),
            focus.at + 1,
        ],
        None => [Time(0), recording.outcome.ended],
    }
}

impl Grid {
    pub(super) fn new(recording: &Recording, [start, end]: [Time; 2], most_columns: u32) -> Self {
        let column_ms = end.since(start).div_ceil(most_columns).max(1);
        let columns = (0..end.since(start).div_ceil(column_ms))
            .map(|column| [column, column + 1].map(|edge| start + edge * column_ms));
        let tape = &recording.tape;
        let all = NodeSet::first(tape.statuses.len() as u8);
        let mut nodes = vec![Vec::new(); all.len()];
        for [from, to] in columns.clone() {
            let faults: Vec<_> = recording
                .outcome
                .faults
                .iter()
                .filter(|fault| fault.at < to && from < fault.until)
                .collect();
            for (node, changes) in all.iter().zip(&tape.statuses) {
                let (paused, cut) = affected(node, all, &faults);
                let first = changes.partition_point(|&(at, _)| at <= from).saturating_sub(1);
                let during = changes[first..].iter().take_while(|&&(at, _)| at < to.min(end)).map(
                    |(_, status)| {
                        let state = match status.role {
                            _ if !status.up => Activity::Crashed,
                            _ if paused => Activity::Paused,
                            Role::Leader if cut => Activity::CutOffLeader,
                            Role::Leader => Activity::Leader,
                            Role::Candidate => Activity::Candidate,
                            Role::Follower if status.learner => Activity::Learner,
                            Role::Follower if !status.member => Activity::Outside,
                            Role::Follower if cut => Activity::CutOff,
                            Role::Follower => Activity::Follower,
                        };
                        (state, status.term)
                    },
                );
                nodes[node.slot()].push(during.max().unwrap_or((Activity::Crashed, Term(0))));
            }
        }
        let committed_by = |time| {
            tape.commits[..tape.commits.partition_point(|&(at, _)| at < time)]
                .last()
                .map_or(Index(0), |&(_, index)| index)
        };
        Self { start, column_ms, nodes, commits: columns.map(|[_, to]| committed_by(to)).collect() }
    }

    pub(super) fn column(&self, time: Time) -> usize {
        ((time.since(self.start) / self.column_ms) as usize)
            .min(self.commits.len().saturating_sub(1))
    }

    pub(super) fn end(&self) -> Time {
        self.start + self.commits.len() as u32 * self.column_ms
    }

    /// The faults that touch the drawn time.
    pub(super) fn faults<'a>(&self, recording: &'a Recording) -> Vec<&'a Fault> {
        recording
            .outcome
            .faults
            .iter()
            .filter(|fault| fault.at < self.end() && self.start <= fault.until)
            .collect()
    }
}

/// Whether the node is paused, and whether it has two-way contact with no majority of the nodes.
fn affected(node: NodeId, all: NodeSet, faults: &[&Fault]) -> (bool, bool) {
    let paused = faults
        .iter()
        .any(|fault| matches!(fault.kind, FaultKind::Pause { node: paused, .. } if paused == node));
    let cuts = |fault: &&Fault, other| {
        fault.kind.blocks(node, all).contains(other) || fault.kind.blocks(other, all).contains(node)
    };
    (paused, !all.has_quorum(all.filter(|other| !faults.iter().any(|fault| cuts(fault, other)))))
}
