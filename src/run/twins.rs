//! A run beside the correct variant's under the same faults, and the first step at which they part.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::steps::{Act, Step, Stepper};
use super::{Harness, Recording, film};
use crate::cluster::Cluster;
use crate::sim::{Note, Watcher};
use crate::subject::Time;

pub(crate) struct Twins {
    pub(crate) run: Recording,
    /// There is none if `run` is of the correct variant.
    pub(crate) control: Option<Recording>,
    pub(crate) difference: Option<Difference>,
    /// The steps of both runs, in order of time.
    pub(super) outline: Vec<Sketch>,
}

/// The first step that two runs do not share.
pub(crate) struct Difference {
    /// The step, as one of the runs took it.
    pub(crate) step: Step,
    /// How many steps of the same millisecond come before it.
    pub(crate) ordinal: usize,
    /// What the node did with the bug, and without. `None` if it took no such step.
    pub(crate) conduct: [Option<Vec<String>>; 2],
}

/// The little that is kept of every step of a run.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sketch {
    pub(super) at: Time,
    /// About how many bytes it would take in a film.
    pub(super) bytes: u32,
    hash: u64,
}

/// Passes each step of a stretch of time to a function.
struct EachStep<'a, F> {
    during: Range<Time>,
    stepper: Stepper<'a>,
    visit: F,
}

impl<F: FnMut(Step)> Watcher for EachStep<'_, F> {
    fn note(&mut self, now: Time, note: Note<'_>, cluster: &Cluster) {
        let note = if self.during.contains(&now) { note } else { Note::Settled };
        self.stepper.take(now, &note, cluster).into_iter().for_each(&mut self.visit);
    }
}

impl Recording {
    fn each_step(&self, harness: &Harness, during: Range<Time>, visit: impl FnMut(Step)) {
        let stepper = Stepper::new(&self.tape.values);
        self.replay(harness, &mut EachStep { during, stepper, visit });
    }

    fn outline(&self, harness: &Harness) -> Vec<Sketch> {
        let mut outline = Vec::new();
        let visit = |step: Step| {
            let hash = FxBuildHasher.hash_one((step.node.0, &step.prompt, &step.acts, step.digest));
            outline.push(Sketch { at: step.at, bytes: film::bytes(&step), hash });
        };
        self.each_step(harness, Time(0)..Time::NEVER, visit);
        outline
    }

    fn step(&self, harness: &Harness, at: Time, ordinal: usize) -> Option<Step> {
        let mut steps = Vec::new();
        self.each_step(harness, at..at + 1, |step| steps.push(step));
        steps.into_iter().nth(ordinal)
    }
}

impl Twins {
    pub(crate) fn new(harness: &Harness, run: Recording) -> Self {
        let mut outline = run.outline(harness);
        let control = run.variant.as_ref().map(|_| {
            let check = run.tape.focus.as_ref().map(|focus| focus.check);
            Recording::new(harness, None, run.scenario.clone(), check)
        });
        let difference = control.as_ref().and_then(|control| {
            let other = control.outline(harness);
            let parting = parting(&outline, &other, run.outcome.ended.min(control.outcome.ended));
            outline.extend(other);
            let (at, ordinal) = parting?;
            Difference::of([&run, control].map(|run| run.step(harness, at, ordinal)), ordinal)
        });
        outline.sort_by_key(|sketch| sketch.at);
        Self { run, control, difference, outline }
    }

    /// The run, and then its control.
    pub(crate) fn recordings(&self) -> impl Iterator<Item = &Recording> {
        [&self.run].into_iter().chain(&self.control)
    }

    /// When the longer of the runs ends.
    pub(crate) fn ended(&self) -> Time {
        self.recordings().map(|recording| recording.outcome.ended).fold(Time(1), Time::max)
    }
}

/// The millisecond in which two runs part, if that is before `end`, and the steps that they share in it.
fn parting(one: &[Sketch], other: &[Sketch], end: Time) -> Option<(Time, usize)> {
    let shared = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let next = one.get(shared).into_iter().chain(other.get(shared));
    let at = next.map(|sketch| sketch.at).min().filter(|&at| at < end)?;
    Some((at, one[..shared].iter().rev().take_while(|sketch| sketch.at == at).count()))
}

impl Difference {
    fn of(mut steps: [Option<Step>; 2], ordinal: usize) -> Option<Self> {
        let mut shows_digests = false;
        if let [Some(bug), Some(correct)] = &steps {
            if (bug.node, &bug.prompt) == (correct.node, &correct.prompt) {
                shows_digests =
                    bug.acts.iter().map(Act::text).eq(correct.acts.iter().map(Act::text));
            } else {
                // One run has a step of its own here, before the next one that they share.
                steps[usize::from(bug.is_spontaneous)] = None;
            }
        }
        let conduct = steps.each_ref().map(|step| {
            let step = step.as_ref()?;
            let digest = step.digest.filter(|_| shows_digests);
            let state = digest.map(|digest| format!("is left with the state digest {digest:016x}"));
            Some(step.acts.iter().map(Act::text).chain(state).collect())
        });
        Some(Self { step: steps.into_iter().flatten().next()?, ordinal, conduct })
    }
}
