//! The other end of the protocol: a subject of this program, as the child of another harness.
//!
//! Messages and records stay here until the run ends, and their bodies are only their numbers.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, ensure};
use contract::harness::{Handle, Output};
use contract::subject::{About, NodeId, Setup, Slot, Time};
use contract::wire::{BootCall, Greeting, Item, Question, Readiness, Turn, WireInput};
use serde::Serialize;
use simulator::driver::{BootFailure, Driver, Panic};

use crate::Lend;

/// Answers each line of `calls`, until they end.
pub fn answer_calls(
    about: &About,
    lend: Lend,
    calls: &mut dyn BufRead,
    answers: &mut dyn Write,
) -> Result<()> {
    let mut next = Ok(Some(false));
    while let Ok(Some(traced)) = next {
        lend(None, &mut |driver| {
            let output = Box::new(Output { interleaving: Some(Vec::new()), ..Output::default() });
            let mut run = HostedRun { driver, output, traced, messages: Vec::new(), records: 0 };
            next = run.answer(about, calls, answers);
        });
    }
    next.map(drop)
}

struct HostedRun<'a> {
    driver: &'a mut dyn Driver,
    output: Box<Output>,
    traced: bool,
    messages: Vec<Handle>,
    /// None is ever discarded, so their handles count up from 0.
    records: u32,
}

fn write_line(answers: &mut dyn Write, answer: &impl Serialize) -> Result<()> {
    let line = serde_json::to_string(answer)? + "\n";
    Ok(answers.write_all(line.as_bytes()).and_then(|()| answers.flush())?)
}

impl HostedRun<'_> {
    /// Answers until the calls end, or another run begins. Returns whether that one is traced.
    fn answer(
        &mut self,
        about: &About,
        calls: &mut dyn BufRead,
        answers: &mut dyn Write,
    ) -> Result<Option<bool>> {
        for line in calls.lines() {
            let call = serde_json::from_str(&line?).context(
                "that line is not of the protocol: this command is for `--subject` to start",
            )?;
            match call {
                Question::Hello { .. } => write_line(answers, &Greeting::from(about.clone())),
                Question::Begin { traced } => {
                    return write_line(answers, &Readiness::Ready {}).map(|()| Some(traced));
                }
                Question::Boot(call) => write_line(answers, &self.boot(&call)?),
                Question::Step { node, now, input } => {
                    write_line(answers, &self.step(node, now, input)?)
                }
            }?;
        }
        Ok(None)
    }

    fn boot(&mut self, call: &BootCall<u32>) -> Result<Turn<u32>> {
        let mut setup =
            Setup::new(call.node, call.first_members, call.raft, call.seed, &call.options);
        setup.variant = call.variant.as_deref();
        let mut numbers = Vec::new();
        let mut handle = |number| {
            numbers.push(number);
            Handle(number)
        };
        let disk: Vec<_> =
            call.disk.iter().map(|&slot| Slot::from(slot).map(&mut handle)).collect();
        numbers.push(self.records);
        ensure!(numbers.is_sorted_by(|a, b| a < b), "no such record");
        let deadline = self.driver.boot(setup, &disk, call.now, &mut self.output);
        Ok(self.turn(deadline))
    }

    fn step(&mut self, node: NodeId, now: Time, input: WireInput<u32>) -> Result<Turn<u32>> {
        let copy = |number| Some(self.driver.copy_message(*self.messages.get(number as usize)?));
        let input = input.input(copy).context("no such message")?;
        let deadline = self.driver.step(node, input, now, &mut self.output);
        Ok(self.turn(deadline.map_err(BootFailure::Panicked)))
    }

    fn turn(&mut self, deadline: Result<Time, BootFailure>) -> Turn<u32> {
        let message = |handle| {
            self.messages.push(handle);
            let text = self.traced.then(|| format!("{:?}", self.driver.message(handle)));
            (self.messages.len() as u32 - 1, text)
        };
        let record = |Handle(number)| {
            self.records = number + 1;
            number
        };
        let out = Item::take_all(&mut self.output, message, record);
        let mut turn = Turn { out, deadline: None, refused: None, panic: None };
        match deadline {
            Ok(deadline) => turn.deadline = Some(deadline),
            Err(BootFailure::Refused(reason)) => turn.refused = Some(reason),
            Err(BootFailure::Panicked(Panic(message))) => turn.panic = Some(message.into()),
        }
        turn
    }
}
