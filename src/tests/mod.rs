//! End-to-end tests of the harness. Most of them run our own correct Raft inside a wrapper that
//! tampers with its inputs, options or reports, and check that the harness notices.

mod adapters;
mod blind_spots;
mod links;
mod shapes;

use std::cell::Cell;

use contract::harness::{Effect, Outbox, Written};
use engine::run::{Choices, Harness, Settings};
use simulator::oracle::CheckSet;
use simulator::sim::Outcome;

use crate::raft::Node;
use crate::subject::{About, Held, Input, Io, Promise, RaftOptions, Setup, Slot, Subject, Time};

type Message = <Node as Subject>::Message;
type Record = <Node as Subject>::Record;

/// The ways in which a test tampers with a node. `Meddling::NONE` changes nothing, so a test
/// overrides only the field that it needs.
#[derive(Clone, Copy)]
struct Meddling {
    /// Edits the outputs of one call to the node. The flag is true if the call was `boot`.
    output: fn(&mut Outbox<Message, Record>, bool),
    /// Changes or hides an item, such as a log entry, that the node says a disk record contains.
    contents: fn(Held) -> Option<Held>,
    /// Changes the options that the node runs with, while the harness still expects the original
    /// ones.
    options: fn(&mut RaftOptions),
    /// Returns true if the node should ignore this input, given the time on the node's clock.
    drops: fn(&Input<Message>, Time) -> bool,
}

impl Meddling {
    const NONE: Self =
        Self { output: |_, _| {}, contents: Some, options: |_| {}, drops: |_, _| false };
}

thread_local! {
    static MEDDLING: Cell<Meddling> = const { Cell::new(Meddling::NONE) };
}

/// Our Raft, wrapped so that the current thread's `MEDDLING` is applied to it.
struct Meddled(Node);

/// Makes one call to the real node, with the wrapper's output buffer, and then tampers with the
/// outputs that the call produced.
fn lend<T>(io: &mut Io<Meddled>, boots: bool, call: impl FnOnce(&mut Io<Node>) -> T) -> T {
    let mut inner = Io(std::mem::replace(&mut io.0, Outbox::with_capacity(0)));
    let result = call(&mut inner);
    relist(&mut inner.0);
    (MEDDLING.get().output)(&mut inner.0, boots);
    io.0 = inner.0;
    result
}

/// Rebuilds the list that tells the harness what each written record contains. The real node has
/// filled that list in truthfully, so it is redone with `Meddled::contents`, which may lie.
fn relist(outbox: &mut Outbox<Message, Record>) {
    let Outbox { output, records, .. } = outbox;
    output.held.clear();
    for effect in &mut output.effects {
        if let Effect::Write(Written { record, held_end, .. }) = effect {
            Meddled::contents(&records[*record], |held| output.held.push(held));
            *held_end = output.held.len() as u32;
        }
    }
}

impl Subject for Meddled {
    type Message = Message;
    type Record = Record;

    fn about() -> About {
        Node::about()
    }

    fn boot(
        setup: &Setup<'_>,
        disk: &[Slot<Record>],
        now: Time,
        io: &mut Io<Self>,
    ) -> Result<Self, String> {
        let mut setup =
            Setup::new(setup.id, setup.first_members, setup.raft, setup.seed, setup.options);
        (MEDDLING.get().options)(&mut setup.raft);
        lend(io, true, |io| Node::boot(&setup, disk, now, io)).map(Self)
    }

    fn step(&mut self, input: Input<Message>, now: Time, io: &mut Io<Self>) {
        if !(MEDDLING.get().drops)(&input, now) {
            lend(io, false, |io| self.0.step(input, now, io));
        }
    }

    fn deadline(&self) -> Time {
        self.0.deadline()
    }

    fn promise(message: &Message) -> Promise {
        Node::promise(message)
    }

    fn contents(record: &Record, mut visit: impl FnMut(Held)) {
        Node::contents(record, |held| {
            (MEDDLING.get().contents)(held).into_iter().for_each(&mut visit)
        });
    }
}

/// Chooses one world, which is a built-in description of a cluster, its network and its workload.
/// Each word of `assume` adds an assumption about that cluster, or lifts one if it begins with `-`.
fn in_world(world: &str, assume: &[&str]) -> Choices {
    let assume = assume.iter().map(|&word| word.into()).collect();
    Choices { worlds: vec![world.into()], assume, ..Choices::default() }
}

/// Simulates one run for each seed from 1 to `seeds`, in the first world (kind of cluster) of
/// `choices`. `bug` names the planted bug to switch on, if any.
fn runs(
    harness: &Harness,
    choices: Choices,
    bug: Option<&str>,
    seeds: u64,
) -> impl Iterator<Item = Outcome> {
    let settings = Settings::new(harness, choices).unwrap();
    (1..=seeds).map(move |seed| settings.trial(&settings.worlds[0], seed).run(bug, None))
}

/// Simulates up to `runs` runs with the default settings, trying each seed in every default world
/// (kind of cluster). Returns the first result of `find` that is not `None`.
fn first_in_sweep<T>(
    harness: &Harness,
    variant: Option<&str>,
    runs: usize,
    mut find: impl FnMut(Outcome) -> Option<T>,
) -> Option<T> {
    let settings = Settings::new(harness, Choices::default()).unwrap();
    let trials = (1..).flat_map(|seed| settings.worlds.iter().map(move |spec| (spec, seed)));
    trials.take(runs).find_map(|(spec, seed)| find(settings.trial(spec, seed).run(variant, None)))
}

/// Some checks hold only under assumptions, such as that messages arrive well within an election
/// timeout. An excuse is a note that the simulated cluster (the world) breaks such an assumption,
/// so that even a correct Raft might fail. No built-in world may need one.
#[test]
fn no_built_in_world_has_an_excuse() {
    let harness = Harness::of::<Node>();
    let worlds = harness.widest_worlds().into_iter().map(str::to_owned).collect();
    let settings = Settings::new(&harness, Choices { worlds, ..Choices::default() }).unwrap();
    for (spec, seed) in
        settings.worlds.iter().flat_map(|spec| (1..=2000).map(move |seed| (spec, seed)))
    {
        let excuses = settings.trial(spec, seed).world.excuses(CheckSet::all());
        assert_eq!(excuses, "", "seed {seed} in {}", spec.argument);
    }
}
