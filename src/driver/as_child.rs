//! The other end of the protocol: a subject of this program, as the child of another harness.
//!
//! Messages and records stay here until the run ends, and their bodies are only their numbers.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::mem::replace;

use anyhow::{Context, Result};

use super::wire::{BootCall, Greeting, Item, Question, Readiness, Turn, WireInput, WireSlot};
use super::{BootFailure, Driver, Native, Panic};
use crate::subject::{Effect, NodeId, Random, Reply, Setup, Slot, Subject, Time};

/// Answers each line of `calls`, until they end.
pub(crate) fn answer_calls<S: Subject>(
    calls: &mut dyn BufRead,
    answers: &mut dyn Write,
) -> Result<()> {
    let (mut run, mut line, mut answer) = (HostedRun::<S>::new(false), String::new(), Vec::new());
    while calls.read_line(&mut line)? > 0 {
        let call = serde_json::from_str(&line).context(
            "that line is not of the protocol: this command is for `--subject` to start",
        )?;
        match call {
            Question::Hello { .. } => {
                serde_json::to_writer(&mut answer, &Greeting::from(S::about()))
            }
            Question::Begin { traced } => {
                run = HostedRun::new(traced);
                serde_json::to_writer(&mut answer, &Readiness::Ready {})
            }
            Question::Boot(call) => serde_json::to_writer(&mut answer, &run.boot(&call)?),
            Question::Step { node, now, input } => {
                serde_json::to_writer(&mut answer, &run.step(node, now, input)?)
            }
        }?;
        answer.push(b'\n');
        answers.write_all(&answer).and_then(|()| answers.flush())?;
        answer.clear();
        line.clear();
    }
    Ok(())
}

struct HostedRun<S: Subject> {
    driver: Native<S>,
    traced: bool,
    nodes: BTreeMap<NodeId, S>,
    messages: Vec<S::Message>,
    records: Vec<Slot<S::Record>>,
}

impl<S: Subject> HostedRun<S> {
    fn new(traced: bool) -> Self {
        let mut driver = Native::new();
        driver.output().interleaving = Some(Vec::new());
        Self { driver, traced, nodes: BTreeMap::new(), messages: Vec::new(), records: Vec::new() }
    }

    fn boot(&mut self, call: &BootCall<usize>) -> Result<Turn<usize>> {
        let setup = Setup {
            id: call.node,
            first_members: call.first_members,
            variant: call.variant.as_deref(),
            raft: call.raft,
            random: Random::seeded(call.seed),
            seed: call.seed,
            options: &call.options,
        };
        // Records cannot be cloned, so they are taken out for the call and then put back.
        let take = |slot: &WireSlot<usize>| match *slot {
            WireSlot::Whole(number) => Some(replace(self.records.get_mut(number)?, Slot::Lost)),
            WireSlot::Torn {} => Some(Slot::Torn),
            WireSlot::Lost {} => Some(Slot::Lost),
        };
        let disk: Vec<_> =
            call.disk.iter().map(take).collect::<Option<_>>().context("no such record")?;
        let booted = self.driver.boot(&setup, &disk, call.now);
        for (slot, record) in call.disk.iter().zip(disk) {
            if let WireSlot::Whole(number) = *slot {
                self.records[number] = record;
            }
        }
        let deadline = booted.map(|(node, deadline)| {
            self.nodes.insert(call.node, node);
            deadline
        });
        Ok(self.turn(deadline))
    }

    fn step(&mut self, node: NodeId, now: Time, input: WireInput<usize>) -> Result<Turn<usize>> {
        let parcels = &mut self.driver.output().parcels;
        let input = input.input(|number| Some(parcels.put(self.messages.get(number)?.clone())));
        let input = input.context("no such message")?;
        let node = self.nodes.get_mut(&node).context("that node has not been booted")?;
        let deadline = self.driver.step(node, input, now);
        Ok(self.turn(deadline.map_err(BootFailure::Panicked)))
    }

    fn turn(&mut self, deadline: Result<Time, BootFailure>) -> Turn<usize> {
        let mut turn = Turn { out: self.take_items(), deadline: None, refused: None, panic: None };
        match deadline {
            Ok(deadline) => turn.deadline = Some(deadline),
            Err(BootFailure::Refused(reason)) => turn.refused = Some(reason),
            Err(BootFailure::Panicked(Panic(message))) => turn.panic = Some(message.into()),
        }
        turn
    }

    /// The effects and the observations, in the order in which the node made them.
    fn take_items(&mut self) -> Vec<Item<usize>> {
        let (output, mut items) = (self.driver.output(), Vec::new());
        let (mut observations, mut observed) = (output.observations.drain(..).map(Item::from), 0);
        let places = output.interleaving.iter_mut().flat_map(|places| places.drain(..));
        let mut next_record = self.records.len();
        self.records.append(&mut output.records);
        for (effect, place) in output.effects.drain(..).zip(places) {
            items.extend(observations.by_ref().take(place - replace(&mut observed, place)));
            items.push(match effect {
                Effect::Send { to, promise, parcel } => {
                    let (message, body) = (output.parcels.take(parcel), self.messages.len());
                    let text = self.traced.then(|| format!("{message:?}"));
                    self.messages.push(message);
                    Item::Send { to, promise: promise.into(), body, text }
                }
                Effect::Write { replaces } => {
                    let (body, mut holds) = (next_record, Vec::new());
                    next_record += 1;
                    if let Slot::Whole(record) = &self.records[body] {
                        S::contents(record, |held| holds.push(held.into()));
                    }
                    if replaces {
                        Item::Replace { holds, body }
                    } else {
                        Item::Write { holds, body }
                    }
                }
                Effect::Sync => Item::Sync {},
                Effect::Reply { client, sequence, reply: Reply::Answer(answer) } => {
                    Item::Answer { client: client.0, sequence, result: answer.into() }
                }
                Effect::Reply { client, sequence, reply: Reply::Redirect(leader) } => {
                    Item::Redirect { client: client.0, sequence, leader }
                }
            });
        }
        items.extend(observations);
        items
    }
}
