//! The driver of a subject that is another program. One child hosts all nodes of a run.

use std::fmt;
use std::mem::swap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Error, Result};
use contract::harness::{Handle, Outbox, Output};
use contract::subject::{About, Input, NodeId, Setup, Slot, Time};
use contract::wire::{BootCall, Greeting, PROTOCOL, Question, Readiness, Turn, WireInput};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use simulator::driver::{BootFailure, Driver, Panic, Progress};

use crate::Process;
use crate::watchdog::{give_up, watch};

/// A subject's command, and those of its children that are between runs.
pub struct ChildPool {
    program: String,
    arguments: Vec<String>,
    idle: Mutex<Vec<Process>>,
}

/// A child that has been lent to one run.
struct Remote<'a> {
    process: &'a mut Process,
    variant: Option<&'a str>,
    occasion: &'a str,
    is_traced: bool,

    outbox: Outbox<Message, Box<RawValue>>,
}

#[derive(Clone)]
struct Message {
    body: Box<RawValue>,
    text: Option<String>,
}

impl ChildPool {
    /// Starts the first child. `command` is split as a shell would, but no shell runs it.
    pub fn open(command: &str) -> Result<(Self, About)> {
        let words = shlex::split(command).context("--subject has a quote that is not closed")?;
        let (program, arguments) = words.split_first().context("--subject needs a command")?;
        let pool = Self {
            program: program.clone(),
            arguments: arguments.to_vec(),
            idle: Mutex::default(),
        };
        let (process, greeting) = pool.start()?;
        pool.idle().push(process);
        Ok((
            pool,
            greeting.about().map_err(Error::msg).context("in the subject's answer to `hello`")?,
        ))
    }

    fn start(&self) -> Result<(Process, Greeting)> {
        let mut process = Process::start(&self.program, &self.arguments)?;
        let _watched = watch("at `hello`", Some(process.transcript()));
        let greeting = process.ask(&Question::<()>::Hello { protocol: PROTOCOL })?;
        Ok((process, greeting))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lines that the idle children have answered.
    pub fn exchanges(&self) -> u64 {
        self.idle().iter().map(|process| process.exchanges).sum()
    }

    /// The next run gets a new process.
    pub fn dismiss_all(&self) {
        self.idle().clear();
    }

    /// Lends a child to `run`. If the child fails, so does this process, and names the `occasion`.
    pub fn lend<T>(
        &self,
        variant: Option<&str>,
        occasion: &str,
        traced: bool,
        run: impl FnOnce(&mut dyn Driver, &Progress) -> T,
    ) -> T {
        let idle = self.idle().pop();
        let process = idle.map_or_else(|| self.start().map(|(process, _)| process), Ok);
        let mut process = process.unwrap_or_else(|error| give_up(&format!("{error:#}")));
        let progress = watch(occasion, Some(process.transcript()));
        let mut remote = Remote {
            process: &mut process,
            variant,
            occasion,
            is_traced: traced,
            outbox: Outbox::with_capacity(64),
        };
        let Readiness::Ready {} = remote.ask(&Question::Begin { traced });
        let result = run(&mut remote, &progress);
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
    fn take_turn(
        &mut self,
        call: &Question<Box<RawValue>>,
        output: &mut Box<Output>,
    ) -> Result<Time, BootFailure> {
        let turn: Turn<Box<RawValue>> = self.ask(call);
        swap(output, &mut self.outbox.output);
        for item in turn.out {
            item.add_to(&mut self.outbox, |body, text| Message {
                body,
                text: text.filter(|_| self.is_traced),
            });
        }
        swap(output, &mut self.outbox.output);
        match (turn.panic, turn.refused) {
            (Some(message), _) => Err(BootFailure::Panicked(Panic(message.into()))),
            (_, Some(reason)) => Err(BootFailure::Refused(reason)),
            _ => Ok(turn.deadline.unwrap_or(Time::NEVER)),
        }
    }
}

impl Driver for Remote<'_> {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: &[Slot<Handle>],
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, BootFailure> {
        let body = |record| self.outbox.records[record].clone();
        let call = BootCall {
            node: setup.id,
            now,
            first_members: setup.first_members,
            variant: self.variant.map(str::to_owned),
            seed: setup.seed,
            raft: setup.raft,
            options: setup.options.clone(),
            disk: disk.iter().map(|slot| slot.map(body).into()).collect(),
        };
        self.take_turn(&Question::Boot(call.into()), output)
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, Panic> {
        let input = WireInput::of(input, |message| self.outbox.messages.take(message).body);
        let deadline = self.take_turn(&Question::Step { node, now, input }, output);
        deadline.map_err(|failure| match failure {
            BootFailure::Panicked(panic) => panic,
            BootFailure::Refused(reason) => give_up(&format!(
                "{}, the subject refused a step, and only a `boot` may be refused: {reason:?}",
                self.occasion
            )),
        })
    }

    /// The child forgets a node when it is next booted.
    fn stop(&mut self, _: NodeId) {}

    fn message(&self, message: Handle) -> &dyn fmt::Debug {
        &self.outbox.messages[message]
    }

    fn copy_message(&mut self, message: Handle) -> Handle {
        self.outbox.messages.copy(message)
    }

    fn discard_message(&mut self, message: Handle) {
        self.outbox.messages.take(message);
    }

    fn discard_records(&mut self, records: &[Slot<Handle>]) {
        self.outbox.discard_records(records);
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text.as_deref().unwrap_or(self.body.get()).replace(char::is_control, " "))
    }
}
