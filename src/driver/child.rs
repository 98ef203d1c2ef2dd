//! The driver of a subject that is another program. One child hosts all nodes of a run.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::watchdog::give_up;
use super::wire::{BootCall, Greeting, PROTOCOL, Question, Readiness, Turn, WireInput, WireSlot};
use super::{BootFailure, Driver, LastWords, Panic, Process, Pulse};
use crate::subject::{About, Held, Input, NodeId, Output, Parcel, Setup, Slot, Time};

/// A subject's command, and those of its children that are between runs.
pub(crate) struct ChildPool {
    program: String,
    arguments: Vec<String>,
    idle: Mutex<Vec<Process>>,
}

/// A child that has been lent to one run.
pub(crate) struct Remote<'a> {
    process: &'a mut Process,
    occasion: &'a str,
    output: Output<Missive, Inscription>,
}

#[derive(Clone)]
pub(crate) struct Missive {
    body: Box<RawValue>,
    text: Option<String>,
}

pub(crate) struct Inscription {
    body: Box<RawValue>,
    holds: Vec<Held>,
}

impl ChildPool {
    /// Starts the first child. `command` is split as a shell would, but no shell runs it.
    pub(crate) fn open(command: &str) -> Result<(Self, About)> {
        let words = shlex::split(command).context("--subject has a quote that is not closed")?;
        let (program, arguments) = words.split_first().context("--subject needs a command")?;
        let pool = Self {
            program: program.clone(),
            arguments: arguments.to_vec(),
            idle: Mutex::default(),
        };
        let (process, greeting) = pool.start()?;
        pool.idle().push(process);
        Ok((pool, greeting.about().context("in the subject's answer to `hello`")?))
    }

    fn start(&self) -> Result<(Process, Greeting)> {
        let mut process = Process::start(&self.program, &self.arguments)?;
        let _pulse = Pulse::begin("at `hello`".to_owned(), Some(process.last_words.clone()));
        let greeting = process.ask(&Question::<()>::Hello { protocol: PROTOCOL })?;
        Ok((process, greeting))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lines that the idle children have answered.
    pub(crate) fn exchanges(&self) -> u64 {
        self.idle().iter().map(|process| process.exchanges).sum()
    }

    /// The next run gets a new process.
    pub(crate) fn dismiss_all(&self) {
        self.idle().clear();
    }

    /// Lends a child to `run`. If the child fails, so does this process, and names the `occasion`.
    pub(crate) fn lend<T>(
        &self,
        occasion: &str,
        traced: bool,
        run: impl FnOnce(Remote<'_>) -> T,
    ) -> T {
        let idle = self.idle().pop();
        let process = idle.map_or_else(|| self.start().map(|(process, _)| process), Ok);
        let mut process = process.unwrap_or_else(|error| give_up(&format!("{error:#}")));
        let mut remote = Remote { process: &mut process, occasion, output: Output::new() };
        let pulse = Pulse::begin(occasion.to_owned(), remote.last_words());
        let Readiness::Ready {} = remote.ask(&Question::Begin { traced });
        drop(pulse);
        let result = run(remote);
        self.idle().push(process);
        result
    }
}

impl Remote<'_> {
    fn ask<T: DeserializeOwned>(&mut self, call: &Question<Box<RawValue>>) -> T {
        let answer = self.process.ask(call);
        answer.unwrap_or_else(|error| give_up(&format!("{}, {error:#}", self.occasion)))
    }

    /// Returns the node's deadline.
    fn take_turn(&mut self, call: &Question<Box<RawValue>>) -> Result<Time, BootFailure> {
        let turn: Turn<Box<RawValue>> = self.ask(call);
        for item in turn.out {
            item.add_to(
                &mut self.output,
                |body, text| Missive { body, text },
                |body, holds| Inscription { body, holds },
            );
        }
        match (turn.panic, turn.refused) {
            (Some(message), _) => Err(BootFailure::Panicked(Panic(message.into()))),
            (_, Some(reason)) => Err(BootFailure::Refused(reason)),
            _ => Ok(turn.deadline.unwrap_or(Time::NEVER)),
        }
    }
}

impl Driver for Remote<'_> {
    type Node = NodeId;
    type Message = Missive;
    type Record = Inscription;

    fn boot(
        &mut self,
        setup: &Setup<'_>,
        disk: &[Slot<Inscription>],
        now: Time,
    ) -> Result<(NodeId, Time), BootFailure> {
        let disk = disk.iter().map(|slot| match slot {
            Slot::Whole(record) => WireSlot::Whole(record.body.clone()),
            Slot::Torn => WireSlot::Torn {},
            Slot::Lost => WireSlot::Lost {},
        });
        let call = BootCall {
            node: setup.id,
            now,
            first_members: setup.first_members,
            variant: setup.variant.map(str::to_owned),
            seed: setup.seed,
            raft: setup.raft,
            options: setup.options.clone(),
            disk: disk.collect(),
        };
        Ok((setup.id, self.take_turn(&Question::Boot(call.into()))?))
    }

    fn step(
        &mut self,
        &mut node: &mut NodeId,
        input: Input<Parcel>,
        now: Time,
    ) -> Result<Time, Panic> {
        let input = WireInput::of(input, |parcel| self.output.parcels.take(parcel).body);
        self.take_turn(&Question::Step { node, now, input }).map_err(|failure| match failure {
            BootFailure::Panicked(panic) => panic,
            BootFailure::Refused(reason) => give_up(&format!(
                "{}, the subject refused a step, and only a `boot` may be refused: {reason:?}",
                self.occasion
            )),
        })
    }

    fn contents(&self, record: &Inscription, visit: impl FnMut(Held)) -> Result<(), Panic> {
        record.holds.iter().copied().for_each(visit);
        Ok(())
    }

    fn output(&mut self) -> &mut Output<Missive, Inscription> {
        &mut self.output
    }

    fn last_words(&self) -> Option<LastWords> {
        Some(self.process.last_words.clone())
    }
}

impl fmt::Debug for Missive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text.as_deref().unwrap_or(self.body.get()).replace(char::is_control, " "))
    }
}
