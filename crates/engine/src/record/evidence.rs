//! The evidence for a violation, shared by the terminal output and the HTML pages: what led to it,
//! the notable events of the run (its story), and the nodes' Raft logs.

use contract::subject::{Index, NodeId, Term, Time};
use simulator::cluster::Roster;
use simulator::oracle::{Check, Owed, Violation};
use simulator::sim::log::Logged;

use super::Record;
use super::comparison::Difference;
use super::steps::clipped;
use super::story::{Line, Relevance};

/// The most lines of evidence that an excerpt keeps from outside the range that was asked for.
const KEY_LINES: usize = 60;

pub enum Passage {
    Told(Line),
    LeftOut(usize),
}

impl Record {
    /// Returns the time of the violation being explained, or the end of the run if there is none.
    pub fn climax(&self) -> Time {
        self.focus.as_ref().map_or(self.outcome.ended, |focus| focus.at)
    }

    /// Returns part of the list of the run's notable events: `before` lines up to the violation,
    /// `after` lines following it, and any more distant lines that help to explain it. Each gap is
    /// replaced by a count of the lines left out. If `after` is `None`, the excerpt ends at the
    /// violation. The lines that lead up to the start of a stall are kept too, and those of the step
    /// `difference` are marked.
    pub fn excerpt(
        &self,
        before: usize,
        after: Option<usize>,
        difference: Option<&Difference>,
    ) -> Vec<Passage> {
        let mut lines = self.story();
        difference.inspect(|difference| difference.mark(&mut lines));
        let stall = self.stall_start().map(|it| lines.partition_point(|line| line.at <= it.at));
        let lead_in = stall.map_or(0..0, |start| start.saturating_sub(before)..start);
        let climax = lines.partition_point(|line| line.at <= self.climax());
        if after.is_none() {
            lines.truncate(climax);
        }
        let near = climax.saturating_sub(before)..climax + after.unwrap_or(0);
        let (mut passages, mut room) = (Vec::new(), KEY_LINES);
        for (place, line) in lines.into_iter().enumerate() {
            let is_near = near.contains(&place) || lead_in.contains(&place);
            let is_vital = matches!(
                line.relevance,
                Relevance::Cause | Relevance::Difference | Relevance::Violation
            );
            if is_near || is_vital || (line.is_key() && room > 0) {
                room = room.saturating_sub(usize::from(!is_near));
                passages.push(Passage::Told(line));
            } else if let Some(Passage::LeftOut(count)) = passages.last_mut() {
                *count += 1;
            } else {
                passages.push(Passage::LeftOut(1));
            }
        }
        passages
    }

    /// Returns sentences that explain how the violation came about, to add to the check's own
    /// message. What a client saw comes first, and the rules that had been broken before come last.
    pub fn causes(&self) -> Vec<String> {
        let Some(focus) = &self.focus else { return Vec::new() };
        let mut causes = Vec::from_iter(self.why_no_order());
        let lines = self.story().into_iter().take_while(|line| line.at <= focus.at);
        let earlier = lines.filter(|line| line.relevance == Relevance::Cause);
        causes.extend(
            earlier.map(|line| format!("At {}, {}.", line.at, line.text.trim_end_matches('.'))),
        );
        if let Some(Owed::Answers | Owed::AnswersUnderFaults | Owed::Log) = focus.check.awaits() {
            causes.extend(self.standstill());
        }
        let before = self.outcome.violations.iter().take_while(|it| it.check != focus.check);
        for Violation { at, check, breach, .. } in before.filter(|it| it.at <= focus.at) {
            let breach = clipped(breach.to_string());
            causes.push(format!("Before this violation, {check} had fired at {at}: {breach}"));
        }
        causes.extend(self.differing_states());
        causes
    }

    /// Returns the moment at which to start looking, if it is not the one at which the check fired:
    /// the start of a stall, or the step in which a node gave the answer that cannot be ordered.
    pub fn onset(&self) -> Option<Line> {
        let focus = self.focus.as_ref()?;
        if focus.check != Check::Linearizability {
            return self.stall_start();
        }
        let place = self.place_of_violation(focus)?;
        let text = "the answer that cannot be ordered is sent in this step".to_owned();
        let at = self.log.events[place].0;
        Some(Line { at, place: Some(place), relevance: Relevance::Evidence, text })
    }
}

/// A part of every node's Raft log, covering the same few indices, for display as a table.
pub struct LogExcerpt {
    pub indices: Vec<Index>,
    pub at_issue: Option<Index>,
    pub rows: Vec<LogRow>,
}

pub struct LogRow {
    pub node: NodeId,
    pub role: String,
    pub term: Term,
    pub roster: Roster,
    pub entries: Vec<LogCell>,
}

pub struct LogCell {
    /// The text of the cell: the entry's term, `S` if the index is covered by a snapshot, or `-` if
    /// it is past the end of the log.
    pub symbol: String,
    pub term: Option<Term>,
    pub is_committed: bool,
}

/// Returns up to `width` indices of each node's Raft log, as it was at the violation. They surround
/// the entry that the violation is about or, if there is none, end where the longest log ends.
pub fn logs_at_violation(record: &Record, width: u32) -> LogExcerpt {
    let mut replicas = Vec::new();
    record.replay(|_, event, _, cluster| {
        if record.focus.as_ref().is_some_and(|focus| *event == Logged::Violated(focus.check)) {
            let copy = |node| (cluster.replica(node).clone(), cluster.running.contains(node));
            replicas = cluster.nodes.iter().map(copy).collect();
        }
    });
    let at_issue = record.at_issue();
    let longest = replicas.iter().map(|(replica, _)| replica.last_index().0).max().unwrap_or(0);
    let last = at_issue
        .map_or(longest, |index| longest.min(index.0.saturating_add(width / 2)).max(index.0));
    let indices: Vec<_> = (last.saturating_sub(width - 1).max(1)..=last).map(Index).collect();
    let rows = (0..).map(NodeId).zip(&replicas).map(|(node, (replica, up))| {
        let cell = |&index: &Index| {
            // The simulator's copy of a log keeps the entries that the node itself has compacted.
            let is_compacted = index <= replica.base().max(replica.snapshot);
            let term = replica.entry(index).filter(|_| !is_compacted).map(|entry| entry.term);
            let absent = if is_compacted { "S" } else { "-" };
            let symbol = term.map_or(absent.to_owned(), |term| term.to_string());
            LogCell { symbol, term, is_committed: term.is_some() && index <= replica.commit }
        };
        LogRow {
            node,
            role: if *up { replica.role.to_string() } else { "down".into() },
            term: replica.term,
            roster: replica.roster_in_use(),
            entries: indices.iter().map(cell).collect(),
        }
    });
    LogExcerpt { rows: rows.collect(), indices, at_issue }
}
