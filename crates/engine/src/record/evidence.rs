//! What the terminal and the pages both say of a violation: its causes, the story and the logs.

use contract::subject::{Index, NodeId, Term, Time};
use simulator::cluster::Roster;
use simulator::oracle::Owed;
use simulator::sim::log::Logged;

use super::Record;
use super::lanes::Activity;
use super::story::{Line, Relevance};

/// The most lines kept, beyond those asked for, because they bear on the violation.
const KEY_LINES: usize = 60;

pub enum Passage {
    Told(Line),
    LeftOut(usize),
}

impl Record {
    /// The time of the violation, or else the end.
    pub fn climax(&self) -> Time {
        self.focus.as_ref().map_or(self.outcome.ended, |focus| focus.at)
    }

    /// Some lines of the story before the violation and after it, and those that bear on it from
    /// further off. With no `after`, the story ends at the violation.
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

    /// Sentences that account for the violation, beyond what its check says.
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

    /// How a cluster stands that owes progress.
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

/// The same few indices of every node's log.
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
    /// The entry's term, `S` within a snapshot, or `-` past the log's end.
    pub symbol: String,
    pub term: Option<Term>,
    pub is_committed: bool,
}

/// Up to `width` indices: those around the entry at issue, or else the last.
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
