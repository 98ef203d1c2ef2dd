//! Compares a run of a planted bug with a run of the correct Raft under the same faults, and finds
//! the first step at which they differ.

use std::ops::RangeInclusive;

use contract::subject::{NodeId, Time};

use super::Record;
use super::steps::Step;
use super::story::{Line, Relevance};
use crate::run::Harness;

pub struct Comparison {
    pub run: Record,
    /// The run of the correct Raft under the same faults. `None` if `run` itself has no planted
    /// bug.
    pub control: Option<Record>,
    pub difference: Option<Difference>,
}

/// The first step at which the two runs differ. A step is one node's handling of one input, and
/// `prompt` describes that input.
pub struct Difference {
    pub at: Time,
    pub node: NodeId,
    pub prompt: String,
    /// The number of earlier steps in the same millisecond. With `at`, this identifies the step.
    pub ordinal: usize,
    /// What the node did in this step: first with the bug, and then without it. An item is `None`
    /// if that run has no such step.
    pub conduct: [Option<Vec<String>>; 2],
    /// The indices of the step's events in the log of the run with the bug, if that run has the step.
    places: Option<RangeInclusive<usize>>,
}

impl Comparison {
    pub fn new(harness: &Harness, run: Record) -> Self {
        let control = run.without_bug(harness);
        let difference = control.as_ref().and_then(|control| Difference::between(&run, control));
        Self { run, control, difference }
    }

    /// Returns the run, followed by the correct Raft's run if there is one.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        [&self.run].into_iter().chain(&self.control)
    }

    /// When the longer of the runs ends.
    pub fn ended(&self) -> Time {
        self.records().map(|record| record.outcome.ended).fold(Time(1), Time::max)
    }
}

impl Record {
    /// Repeats the run without its planted bug. Returns `None` if it has none.
    pub(super) fn without_bug(&self, harness: &Harness) -> Option<Self> {
        let check = self.focus.as_ref().map(|focus| focus.check);
        self.variant.as_ref().map(|_| Self::new(harness, None, self.scenario.clone(), check))
    }
}

/// Says for each of `acts`, a node's actions in one step, whether it is missing from `other`, the
/// same step of the other run. If both have the same actions in a different order, an action differs
/// if it is in a different position.
pub fn differing(acts: &[String], other: &[String]) -> Vec<bool> {
    let shared = acts.iter().zip(other).take_while(|(one, other)| one == other).count();
    let is_reordered = acts.len() == other.len() && acts.iter().all(|act| other.contains(act));
    let differs = |(place, act): (usize, &String)| match is_reordered {
        true => *act != other[place],
        false => place >= shared && !other[shared..].contains(act),
    };
    acts.iter().enumerate().map(differs).collect()
}

impl Difference {
    /// Marks the lines of a story that tell of this step, or adds a line if there is none.
    pub(super) fn mark(&self, lines: &mut Vec<Line>) {
        let (relevance, mut is_told) = (Relevance::Difference, false);
        for line in lines.iter_mut() {
            let is_within =
                line.place.zip(self.places.as_ref()).is_some_and(|(it, step)| step.contains(&it));
            if is_within && matches!(line.relevance, Relevance::Routine | Relevance::Evidence) {
                (line.relevance, is_told) = (relevance, true);
            }
        }
        if !is_told {
            let Self { at, node, prompt, .. } = self;
            let place = self.places.as_ref().map(|places| *places.start());
            let text = match place {
                Some(_) => format!("{node} {prompt}, and the bug changes what it does"),
                None => format!("without the bug, {node} {prompt} here"),
            };
            Line { at: *at, place, relevance, text }.insert_into(lines);
        }
    }

    pub(super) fn between(run: &Record, control: &Record) -> Option<Self> {
        let (mut ours, mut theirs, mut shared) = (run.steps(), control.steps(), Vec::new());
        let next = loop {
            match [ours.next(), theirs.next()] {
                [Some(one), Some(other)] if one.is_like(&other) => shared.push(one.at),
                next => break next,
            }
        };
        let end = run.outcome.ended.min(control.outcome.ended);
        let at = next.iter().flatten().map(|step| step.at).min().filter(|&at| at < end)?;
        let ordinal = shared.iter().rev().take_while(|&&earlier| earlier == at).count();
        Self::of(next.map(|step| step.filter(|step| step.at == at)), ordinal)
    }

    fn of(mut steps: [Option<Step<'_>>; 2], ordinal: usize) -> Option<Self> {
        let mut shows_digests = false;
        if let [Some(bug), Some(correct)] = steps {
            if (bug.node, bug.prompt()) == (correct.node, correct.prompt()) {
                shows_digests = bug.sentences() == correct.sentences();
            } else {
                // The steps have different nodes or inputs, so one run has an extra step here. Keep
                // only that step. It is the buggy run's if a timer or a finished disk sync prompted
                // that step, and otherwise the correct run's.
                steps[usize::from(bug.is_spontaneous())] = None;
            }
        }
        let conduct = steps.map(|step| {
            let digest = step?.digest().filter(|_| shows_digests);
            let state = digest.map(|digest| format!("is left with the state digest {digest:016x}"));
            Some(step?.sentences().into_iter().chain(state).collect())
        });
        let places = steps[0].map(|step| step.places());
        let step = steps.into_iter().flatten().next()?;
        Some(Self { at: step.at, node: step.node, prompt: step.prompt(), ordinal, conduct, places })
    }
}
