//! The evidence for a violation, shared by the terminal output and the HTML pages: what led to it,
//! the notable events of the run (its story), and the nodes' Raft logs.

use contract::subject::{Index, NodeId, Term, Time};
use simulator::cluster::Roster;
use simulator::oracle::Owed;
use simulator::sim::log::Logged;

use super::Record;
use super::lanes::Activity;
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
    /// violation.
    pub fn excerpt(&self, before: usize, after: Option<usize>) -> Vec<Passage> {
        let mut lines = self.story();
        let climax = lines.partition_point(|line| line.at <= self.climax());
        if after.is_none() {
            lines.truncate(climax);
        }
        let near = climax.saturating_sub(before)..climax + after.unwrap_or(0);
        let (mut passages, mut room) = (Vec::new(), KEY_LINES);
        for (place, line) in lines.into_iter().enumerate() {
            let is_near = near.contains(&place);
            if is_near || line.relevance == Relevance::Cause || (line.is_key() && room > 0) {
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
    /// message.
    pub fn causes(&self) -> Vec<String> {
        let Some(focus) = &self.focus else { return Vec::new() };
        let lines = self.story().into_iter().take_while(|line| line.at <= focus.at);
        let earlier = lines.filter(|line| line.relevance == Relevance::Cause);
        let mut causes: Vec<_> = earlier
            .map(|line| format!("At {}, {}.", line.at, line.text.trim_end_matches('.')))
            .collect();
        causes.extend(self.why_no_order());
        if let Some(Owed::Answers | Owed::AnswersUnderFaults | Owed::Log) = focus.check.awaits() {
            causes.extend(self.standstill());
        }
        causes
    }

    /// Describes a cluster that has stopped making progress: when it last committed an entry, and
    /// which nodes are down.
    fn standstill(&self) -> Vec<String> {
        let mut sentences = vec![match self.commits.last() {
            Some((at, index)) => format!("The last commit was of entry {index}, at {at}."),
            None => "Nothing was ever committed.".to_owned(),
        }];
        for (node, bands) in (0..).map(NodeId).zip(self.lanes()) {
            if let Some(band) =
                bands.iter().rev().take_while(|it| it.activity == Activity::Crashed).last()
            {
                sentences.push(format!("{node} has been down since {}.", band.at));
            }
        }
        sentences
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
            let term = replica.entry(index).map(|entry| entry.term);
            let absent = if index <= replica.base() { "S" } else { "-" };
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
