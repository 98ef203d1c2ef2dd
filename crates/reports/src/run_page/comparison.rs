//! Compares a run of a planted bug with a run of the correct Raft under the same faults, and finds
//! the first step at which they differ.

use contract::subject::{NodeId, Time};
use engine::record::Record;
use engine::record::steps::Step;
use engine::run::Harness;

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
}

impl Comparison {
    pub fn new(harness: &Harness, run: Record) -> Self {
        let check = run.focus.as_ref().map(|focus| focus.check);
        let control =
            run.variant.as_ref().map(|_| Record::new(harness, None, run.scenario.clone(), check));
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

impl Difference {
    fn between(run: &Record, control: &Record) -> Option<Self> {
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
        let step = steps.into_iter().flatten().next()?;
        Some(Self { at: step.at, node: step.node, prompt: step.prompt(), ordinal, conduct })
    }
}
