//! The child's side of the JSON protocol. It lets a Raft that is compiled into this program be
//! tested by another harness process.
//!
//! Messages and disk records are not serialised. They stay in this process until the run ends, and
//! the protocol carries only their numbers.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};

use anyhow::{Context, Error, Result, anyhow, ensure};
use contract::harness::{Commands, Handle, Output};
use contract::storage::Status;
use contract::subject::{About, Input, Level, NodeId, Setup, Slot, Time};
use contract::wire::{Item, Parcel, Question, Readiness, Turn, WireAct, WireDisk, WireSlot};
use corosensei::{CoroutineResult, Yielder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use simulator::driver::{BootFailure, Driver, Messages, Panic};

use crate::coroutines::{Group, MOST_RUNS_AT_ONCE};
use crate::storage::{Act, Nodes};
use crate::{Compiled, at_level};

/// The stack on which a run's nodes are stepped. It matches the usual size for a main thread.
const STACK_BYTES: usize = 8 << 20;

/// A request, with any disk in it left unparsed, since its form depends on the reporting level.
type Call = Question<u32, Box<RawValue>>;

/// Reads the harness's requests from `calls`, one to a line, and writes an answer to each, until
/// the input ends. Each of the runs that the harness makes at once is hosted by a coroutine.
pub fn answer_calls(
    about: &About,
    subject: Compiled,
    calls: &mut dyn Read,
    answers: &mut dyn Write,
) -> Result<()> {
    let mut about = about.clone();
    about.runs_at_once = MOST_RUNS_AT_ONCE;
    let unsent = RefCell::new(Vec::new());
    let body = |_, yielder: &_, first| {
        host_runs(&about, subject, Line { yielder, unsent: &unsent }, first)
    };
    Group { count: MOST_RUNS_AT_ONCE, stack_bytes: STACK_BYTES, body: &body }.drive(|hosts| {
        let (mut calls, mut line) = (BufReader::with_capacity(1 << 16, calls), String::new());
        while calls.read_line(&mut line)? > 0 {
            let call: Call = serde_json::from_str(&line).context(
                "that line is not of the protocol: this command is for `--subject` to start",
            )?;
            line.clear();
            let host = hosts.get_mut(usize::from(call.run().0)).context("no such run")?;
            if let CoroutineResult::Return(error) = host.resume(call) {
                return Err(error);
            }
            if calls.buffer().is_empty() {
                answers.write_all(&unsent.borrow()).and_then(|()| answers.flush())?;
                unsent.borrow_mut().clear();
            }
        }
        Ok(())
    })
}

/// A coroutine's end of the conversation with the harness.
#[derive(Clone, Copy)]
struct Line<'a> {
    yielder: &'a Yielder<Call, ()>,
    unsent: &'a RefCell<Vec<u8>>,
}

impl Line<'_> {
    /// Answers the last request, and waits for the next.
    fn answer(self, answer: &impl Serialize) -> Result<Call> {
        serde_json::to_writer(&mut *self.unsent.borrow_mut(), answer)?;
        self.unsent.borrow_mut().push(b'\n');
        Ok(self.yielder.suspend(()))
    }
}

/// Hosts one run after another, starting with the request `first`. It returns only on an error.
fn host_runs(about: &About, subject: Compiled, line: Line<'_>, first: Call) -> Error {
    let mut next = Ok(first);
    loop {
        let (is_traced, call) = match next {
            Ok(Question::Begin { traced, .. }) => {
                (traced, line.answer(&Readiness::Ready { retire: false }))
            }
            Ok(call) => (false, Ok(call)),
            Err(error) => return error,
        };
        let mut run =
            Some((Run { about, line, sent: Sent { is_traced, handles: Vec::new() } }, call));
        next = Err(anyhow!("the subject has no nodes at this level"));
        match subject.storage.filter(|_| about.level == Level::Storage) {
            Some(lend) => lend(None, &mut |nodes| {
                let Some((run, call)) = run.take() else { return };
                next = run
                    .answer(call, &mut Storing { nodes, commands: Commands::default(), data: 0 });
            }),
            None => subject.lend(about.level, None, &mut |driver| {
                let Some((run, call)) = run.take() else { return };
                let output =
                    Box::new(Output { interleaving: Some(Vec::new()), ..Output::default() });
                next = at_level(about.level, driver, |driver| {
                    run.answer(call, &mut Reporting { driver, output, records: 0 })
                });
            }),
        }
    }
}

struct Run<'a> {
    about: &'a About,
    line: Line<'a>,
    sent: Sent,
}

/// The handle of every message sent in this run. A message's position here is its number in the
/// protocol.
struct Sent {
    is_traced: bool,
    handles: Vec<Handle>,
}

/// The nodes of one run, with their output converted to the protocol's form. There is one
/// implementation for the reporting level `storage`, and one for the other levels.
trait Speaker {
    type Disk: DeserializeOwned;
    type Item: Serialize;

    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: Self::Disk,
        now: Time,
        sent: &mut Sent,
    ) -> Result<Turn<Self::Item>>;

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        sent: &mut Sent,
    ) -> Turn<Self::Item>;

    fn messages(&mut self) -> &mut dyn Messages;
}

impl Run<'_> {
    /// Answers `call` and the requests after it, until one begins the next run. Returns that request.
    fn answer<S: Speaker>(self, mut call: Result<Call>, speaker: &mut S) -> Result<Call> {
        let Self { about, line, mut sent } = self;
        loop {
            call = match call? {
                Question::Hello { .. } => line.answer(about),
                begin @ Question::Begin { .. } => return Ok(begin),
                Question::Boot(call) => line.answer(&call.unpack(|setup, disk, now| {
                    speaker.boot(setup, serde_json::from_str(disk.get())?, now, &mut sent)
                })?),
                Question::Step { node, now, input, .. } => {
                    let copy =
                        |number| Some(speaker.messages().copy(*sent.handles.get(number as usize)?));
                    let input = input.input(copy).context("no such message")?;
                    line.answer(&speaker.step(node, input, now, &mut sent))
                }
            };
        }
    }
}

impl Sent {
    fn add(
        &mut self,
        message: Handle,
        kind: Option<String>,
        messages: &dyn Messages,
    ) -> Parcel<u32> {
        self.handles.push(message);
        let text = self.is_traced.then(|| format!("{:?}", messages.get(message)));
        Parcel { body: self.handles.len() as u32 - 1, kind: kind.filter(|_| self.is_traced), text }
    }
}

fn failed<I>(mut turn: Turn<I>, failure: BootFailure) -> Turn<I> {
    match failure {
        BootFailure::Refused(reason) => turn.refused = Some(reason),
        BootFailure::Panicked(Panic(message)) => turn.panic = Some(message.into()),
    }
    turn
}

/// Serves the protocol for nodes at the reporting level `full` or `clients`.
struct Reporting<'a> {
    driver: &'a mut dyn Driver,
    output: Box<Output>,
    /// The number of disk records written so far. No record is ever discarded, so their handles
    /// count up from 0.
    records: u32,
}

impl Speaker for Reporting<'_> {
    type Disk = Vec<WireSlot<u32>>;
    type Item = Item<u32>;

    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: Self::Disk,
        now: Time,
        sent: &mut Sent,
    ) -> Result<Turn<Item<u32>>> {
        let mut numbers = Vec::new();
        let mut handle = |number| {
            numbers.push(number);
            Handle(number)
        };
        let disk: Vec<_> = disk.into_iter().map(|slot| Slot::from(slot).map(&mut handle)).collect();
        numbers.push(self.records);
        ensure!(numbers.is_sorted_by(|a, b| a < b), "no such record");
        let deadline = self.driver.boot(setup, &disk, now, &mut self.output);
        Ok(self.turn(deadline, sent))
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        sent: &mut Sent,
    ) -> Turn<Item<u32>> {
        let deadline = self.driver.step(node, input, now, &mut self.output);
        self.turn(deadline.map_err(BootFailure::Panicked), sent)
    }

    fn messages(&mut self) -> &mut dyn Messages {
        self.driver.messages()
    }
}

impl Reporting<'_> {
    fn turn(&mut self, deadline: Result<Time, BootFailure>, sent: &mut Sent) -> Turn<Item<u32>> {
        let message =
            |it| sent.add(it, self.driver.message_kind(it).map(Into::into), self.driver.messages());
        let record = |Handle(number)| {
            self.records = number + 1;
            number
        };
        let mut turn = Turn::new(Item::take_all(&mut self.output, message, record));
        match deadline {
            Ok(deadline) => turn.deadline = Some(deadline),
            Err(failure) => return failed(turn, failure),
        }
        turn
    }
}

/// Serves the protocol for nodes at the reporting level `storage`.
struct Storing<'a> {
    nodes: &'a mut dyn Nodes,
    commands: Commands,
    /// How many values of `Raft::Data` the nodes have written. Their handles count up from 0.
    data: u32,
}

impl Speaker for Storing<'_> {
    type Disk = WireDisk<u32>;
    type Item = WireAct<u32>;

    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: Self::Disk,
        now: Time,
        sent: &mut Sent,
    ) -> Result<Turn<WireAct<u32>>> {
        let mut is_known = true;
        let disk = disk.read(&self.commands).map_err(Error::msg)?.map(|number| {
            is_known &= number.is_some_and(|number| number < self.data);
            Handle(number.unwrap_or_default())
        });
        ensure!(is_known, "no such data");
        let done = self.nodes.boot(setup, disk, now);
        Ok(self.turn(done, sent))
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        sent: &mut Sent,
    ) -> Turn<WireAct<u32>> {
        if let Input::Request(command) = input {
            self.commands.add(command);
        }
        let done = self.nodes.step(node, input, now);
        self.turn(done.map_err(BootFailure::Panicked), sent)
    }

    fn messages(&mut self) -> &mut dyn Messages {
        self.nodes.messages()
    }
}

impl Storing<'_> {
    fn turn(
        &mut self,
        done: Result<(Vec<Act>, Status), BootFailure>,
        sent: &mut Sent,
    ) -> Turn<WireAct<u32>> {
        let (acts, status) = match done {
            Ok(done) => done,
            Err(failure) => {
                let mut turn = Turn::new(Vec::new());
                turn.broken = self.nodes.take_broken();
                return failed(turn, failure);
            }
        };
        let mut message =
            |it| sent.add(it, self.nodes.message_kind(it).map(Into::into), self.nodes.messages());
        let mut data = |Handle(number)| {
            self.data = number + 1;
            Some(number)
        };
        let mut turn = Turn::new(
            acts.into_iter().map(|act| act.map(&mut message, &mut data).into()).collect(),
        );
        turn.set_status(status);
        turn
    }
}
