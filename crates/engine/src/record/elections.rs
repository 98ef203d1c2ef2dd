//! The part of a run's story that is about elections: who voted for each leader, any term that
//! falls and, if the violation is about an election, each change of term or vote that led to it.

use std::collections::BTreeMap;

use contract::harness::Effect;
use contract::subject::{NodeId, NodeSet, Observation, Promise, Role, Term, Time};
use enumset::enum_set;
use simulator::cluster::{Cluster, PerNode};
use simulator::oracle::{Check, CheckSet};
use simulator::sim::log::{Logged, Prompt};

use super::Record;
use super::steps::describe_prompt;
use super::story::{Line, Relevance};

/// The checks whose violations rest on terms and votes.
const ABOUT_ELECTIONS: CheckSet = enum_set!(
    Check::ElectionSafety | Check::ElectedByQuorum | Check::VoteSafety | Check::TermRegression
);

#[derive(Clone, Copy, Default, PartialEq)]
struct Standing {
    role: Role,
    term: Term,
    vote: Option<NodeId>,
}

/// A change of a node's role, term or vote.
struct Shift {
    at: Time,
    place: usize,
    node: NodeId,
    before: Standing,
    after: Standing,
    /// The index in the event log of the input that the node was handling.
    prompt: usize,
}

#[derive(Default)]
struct Elections {
    lines: Vec<Line>,
    shifts: Vec<Shift>,
    standings: PerNode<Standing>,
    /// The nodes that have voted so far for each candidate in each term.
    voters: BTreeMap<(NodeId, Term), NodeSet>,
    /// The last term in which each node was seen as leader.
    leading: PerNode<Option<Term>>,
    prompt: usize,
    /// A node that is starting, and whose recovered term and vote have not been noted yet.
    starting: Option<NodeId>,
}

impl Record {
    pub(super) fn election_lines(&self) -> Vec<Line> {
        let mut elections = Elections::default();
        self.replay(|place, event, observation, cluster| {
            elections.note(self, place, event, observation, cluster)
        });
        let terms = self.terms_at_issue(&elections.shifts);
        let told = elections.shifts.iter().filter_map(|shift| self.tell_of(shift, terms));
        told.chain(elections.lines).collect()
    }

    /// If the violation is about an election, returns the first and the last term that it rests on.
    /// They reach from the last election that the faulty node started to the term that it is in.
    fn terms_at_issue(&self, shifts: &[Shift]) -> Option<[Term; 2]> {
        let focus = self.focus.as_ref().filter(|focus| ABOUT_ELECTIONS.contains(focus.check))?;
        let mut own = shifts.iter().rev().filter(|it| it.node == focus.node && it.at <= focus.at);
        let last = own.next()?;
        let (term, before) = (last.after.term, last.before.term);
        let candidacy = own.find(|it| it.after.role == Role::Candidate);
        let began = candidacy.filter(|_| last.after.role == Role::Leader);
        Some([began.map_or(term, |it| it.after.term.min(term)), term.max(before)])
    }

    fn tell_of(&self, shift: &Shift, terms: Option<[Term; 2]>) -> Option<Line> {
        let Shift { at, place, node, before, after, prompt } = *shift;
        let Logged::Prompted(_, prompt) = &self.log.events[prompt].1 else { return None };
        let (old, term) = (before.term, after.term);
        let is_at_issue = at <= self.climax()
            && terms.is_some_and(|[first, last]| first <= term.max(old) && term <= last);
        let input = || describe_prompt(prompt);
        let is_restart = *prompt == Prompt::Start;
        let text = match (before.vote, after.vote) {
            _ if term < old && is_restart => {
                format!("{node} restarts in term {term}, though it had reached term {old}")
            }
            _ if term < old => {
                format!("{node} falls back from term {old} to term {term} when it {}", input())
            }
            _ if !is_at_issue => return None,
            _ if after.role == Role::Candidate && (before.role, old) != (after.role, term) => {
                format!("{node} starts an election in term {term}")
            }
            (was, Some(candidate)) if (old, was) != (term, after.vote) => {
                format!("{node} votes for {candidate} in term {term}")
            }
            _ if old < term => {
                let was =
                    if before.role == Role::Follower { "" } else { ", and becomes follower," };
                format!("{node} moves from term {old} to term {term}{was} when it {}", input())
            }
            // A leader has no more use for its own vote, and may leave it out of its reports.
            (Some(candidate), None) if after.role != Role::Leader => {
                format!(
                    "{node} forgets its vote for {candidate} in term {term} when it {}",
                    input()
                )
            }
            _ => return None,
        };
        // A crash may lose a term that was not yet synced, which breaks no rule.
        let is_evidence = is_at_issue || (!is_restart && at <= self.climax());
        let relevance = if is_evidence { Relevance::Evidence } else { Relevance::Routine };
        Some(Line { at, place: Some(place), relevance, text })
    }
}

impl Elections {
    fn note(
        &mut self,
        record: &Record,
        place: usize,
        event: &Logged,
        observation: Option<&Observation>,
        cluster: &Cluster,
    ) {
        // A starting node may pass through term 0 as it reads its disk. Only the result counts.
        if let Some(node) = self.starting.take_if(|node| cluster.booting != Some(*node)) {
            self.shift(record, place - 1, node, cluster);
        }
        match (event, observation) {
            (&Logged::Prompted(node, ref prompt), _) => {
                self.prompt = place;
                self.starting = (*prompt == Prompt::Start).then_some(node);
                if *prompt == Prompt::Wipe {
                    self.standings[node] = Standing::default();
                }
            }
            (
                &Logged::Did(node, Effect::Send { promise: Promise::Vote(term, candidate), .. }),
                _,
            ) => self.count(node, term, candidate),
            (&Logged::Observed(node, _), Some(Observation::State { .. }))
                if self.starting != Some(node) =>
            {
                self.shift(record, place, node, cluster)
            }
            _ => {}
        }
    }

    fn count(&mut self, voter: NodeId, term: Term, candidate: NodeId) {
        let voters = self.voters.entry((candidate, term)).or_default();
        *voters = voters.with(voter);
    }

    fn shift(&mut self, record: &Record, place: usize, node: NodeId, cluster: &Cluster) {
        let (replica, at) = (cluster.replica(node), record.log.events[place].0);
        let (role, term) = (replica.role, replica.term);
        let after = Standing { role, term, vote: record.vote_of(node, cluster) };
        let before = std::mem::replace(&mut self.standings[node], after);
        after.vote.into_iter().for_each(|candidate| self.count(node, term, candidate));
        if before != after && at > Time(0) {
            self.shifts.push(Shift { at, place, node, before, after, prompt: self.prompt });
        }
        if role == Role::Leader && self.leading[node].replace(term) != Some(term) {
            let (last_term, last) = replica.freshness();
            let text = format!(
                "{node} is elected leader of term {term}{}; its log ends at entry {last}, of term {last_term}",
                self.support(node, term)
            );
            self.lines.push(Line { at, place: Some(place), relevance: Relevance::Routine, text });
        }
    }

    /// Says who has voted for a new leader, in words that follow "is elected leader of term 3".
    fn support(&self, leader: NodeId, term: Term) -> String {
        match self.voters.range((leader, Term(0))..=(leader, term)).next_back() {
            Some((&(_, of), voters)) if of == term => format!(" with the votes of {voters}"),
            Some((&(_, of), voters)) => format!(
                " with no vote reported in that term (it had the votes of {voters} in term {of})"
            ),
            None => String::new(),
        }
    }
}
