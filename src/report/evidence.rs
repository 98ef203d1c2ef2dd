//! What the terminal and the pages both say of a violation: its causes, the story and the logs.

use crate::cluster::Roster;
use crate::oracle::Check;
use crate::run::Recording;
use crate::run::story::{Import, Line};
use crate::subject::{Index, NodeId, Term, Time};

/// The most lines kept, beyond those asked for, because they bear on the violation.
const KEY_LINES: usize = 60;

pub(super) enum Passage<'a> {
    Told(&'a Line),
    LeftOut(usize),
}

impl Recording {
    /// The time of the violation, or else the end.
    pub(super) fn climax(&self) -> Time {
        self.tape.focus.as_ref().map_or(self.outcome.ended, |focus| focus.at)
    }

    /// Some lines of the story before the violation and after it, and those that bear on it from
    /// further off. With no `after`, the story ends at the violation.
    pub(super) fn excerpt(&self, before: usize, after: Option<usize>) -> Vec<Passage<'_>> {
        let lines = &self.tape.story.lines;
        let climax = lines.partition_point(|line| line.at <= self.climax());
        let lines = if after.is_some() { lines } else { &lines[..climax] };
        let near = climax.saturating_sub(before)..climax + after.unwrap_or(0);
        let (mut passages, mut room) = (Vec::new(), KEY_LINES);
        for (place, line) in lines.iter().enumerate() {
            let is_near = near.contains(&place);
            if is_near || line.import == Import::Cause || (line.is_key() && room > 0) {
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
    pub(super) fn causes(&self) -> Vec<String> {
        let Some(focus) = &self.tape.focus else { return Vec::new() };
        let lines = self.tape.story.lines.iter().take_while(|line| line.at <= focus.at);
        let earlier = lines.filter(|line| line.import == Import::Cause);
        let mut causes: Vec<_> = earlier
            .map(|line| format!("At {}, {}.", line.at, line.text.trim_end_matches('.')))
            .collect();
        causes.extend(self.why_no_order());
        if [Check::Liveness, Check::ProgressUnderFaults, Check::CatchUp].contains(&focus.check) {
            causes.extend(self.standstill());
        }
        causes
    }

    /// How a cluster stands that owes progress.
    fn standstill(&self) -> Vec<String> {
        let mut sentences = vec![match self.tape.commits.last() {
            Some((at, index)) => format!("The last commit was of entry {index}, at {at}."),
            None => "Nothing was ever committed.".to_owned(),
        }];
        for (node, changes) in (0..).map(NodeId).zip(&self.tape.statuses) {
            if let Some((since, _)) = changes.iter().rev().take_while(|(_, it)| !it.up).last() {
                sentences.push(format!("{node} has been down since {since}."));
            }
        }
        sentences
    }
}

/// The same few indices of every node's log.
pub(super) struct LogExcerpt {
    pub(super) indices: Vec<Index>,
    pub(super) at_issue: Option<Index>,
    pub(super) rows: Vec<LogRow>,
}

pub(super) struct LogRow {
    pub(super) node: NodeId,
    pub(super) role: String,
    pub(super) term: Term,
    pub(super) roster: Roster,
    pub(super) entries: Vec<LogCell>,
}

pub(super) struct LogCell {
    /// The entry's term, `S` within a snapshot, or `-` past the log's end.
    pub(super) symbol: String,
    pub(super) term: Option<Term>,
    pub(super) is_committed: bool,
}

/// Up to `width` indices: those around the entry at issue, or else the last.
pub(super) fn logs_at_violation(recording: &Recording, width: u32) -> LogExcerpt {
    let replicas = &recording.tape.replicas;
    let at_issue = recording.tape.focus.as_ref().and_then(|focus| focus.breach.index());
    let longest = replicas.iter().map(|(replica, _)| replica.last_index().0).max().unwrap_or(0);
    let last = at_issue
        .map_or(longest, |index| longest.min(index.0.saturating_add(width / 2)).max(index.0));
    let indices: Vec<_> = (last.saturating_sub(width - 1).max(1)..=last).map(Index).collect();
    let rows = (0..).map(NodeId).zip(replicas).map(|(node, (replica, up))| {
        let cell = |&index: &Index| {
            let term = replica.entry(index).map(|entry| entry.term);
            let absent = if index <= replica.base() { "S" } else { "-" };
            let symbol = term.map_or(absent.to_owned(), |term| term.to_string());
            LogCell { symbol, term, is_committed: term.is_some() && index <= replica.commit }
        };
        LogRow {
            node,
            role: if *up { format!("{:?}", replica.role).to_lowercase() } else { "down".into() },
            term: replica.term,
            roster: replica.used.last().copied().unwrap_or(replica.roster()),
            entries: indices.iter().map(cell).collect(),
        }
    });
    LogExcerpt { rows: rows.collect(), indices, at_issue }
}
