//! Drives the nodes in a child process for one run. It implements [`Driver`] and, for the reporting
//! level `storage`, [`Nodes`].

use std::fmt;
use std::mem::swap;

use contract::harness::{Broken, Commands, Handle, Outbox, Output, Slab};
use contract::storage::{Disk, Status};
use contract::subject::{Input, NodeId, Setup, Slot, Time};
use contract::wire::{
    BootCall, Item, Parcel, Question, Readiness, RunNumber, Turn, WireAct, WireDisk, WireInput,
    WireSlot,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use simulator::driver::{BootFailure, Driver, Messages, Panic, Progress};

use super::Loan;
use super::shared::Seat;
use crate::process::{Death, Process};
use crate::storage::{Act, Nodes};
use crate::watchdog::give_up;

type Body = Box<RawValue>;

/// The way to the child process that hosts a run.
pub(super) enum Link<'a> {
    Own(&'a mut Process),
    Shared(&'a Seat<'a>),
    /// The child has died, or the run has been abandoned.
    Gone,
}

pub(super) struct Remote<'a> {
    link: Link<'a>,
    run: RunNumber,
    /// Whether the child has asked to be replaced after this run.
    pub(super) retires: bool,
    /// The error message that describes the child's death, if it has died.
    pub(super) death: Option<String>,
    /// Whether the child has answered any `boot` or `step` in this run.
    has_begun: bool,
    /// The run's option `max_bytes`, from which the sizes of commands follow.
    max_bytes: u32,
    /// A rule that a node reported broken in a turn that then failed.
    broken: Option<Box<Broken>>,
    loan: Loan<'a>,
    progress: &'a Progress,
    outbox: Outbox<Message, Body>,
    /// The extra data that nodes have stored. This field and `commands` are used only at the
    /// reporting level `storage`.
    data: Slab<Option<Body>>,
    commands: Commands,
}

#[derive(Clone)]
struct Message(Parcel<Body>);

impl Message {
    fn new(parcel: Parcel<Body>, is_traced: bool) -> Self {
        Self(Parcel { text: parcel.text.filter(|_| is_traced), ..parcel })
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.text.as_deref().unwrap_or(self.0.body.get());
        f.write_str(&text.replace(char::is_control, " "))
    }
}

impl<'a> Remote<'a> {
    pub(super) fn begin(link: Link<'a>, loan: Loan<'a>, progress: &'a Progress) -> Self {
        let run = if let Link::Shared(seat) = link { seat.run } else { RunNumber(0) };
        let mut remote = Self {
            link,
            run,
            retires: false,
            death: None,
            has_begun: false,
            max_bytes: 0,
            broken: None,
            loan,
            progress,
            outbox: Outbox::with_capacity(64),
            data: Slab::with_capacity(0),
            commands: Commands::default(),
        };
        // An error can be ignored here. If the child is gone, starting the first node fails too.
        let ready = remote.ask(&Question::<(), ()>::Begin { traced: loan.is_traced, run });
        remote.retires = matches!(ready, Ok(Readiness::Ready { retire: true }));
        if let Link::Shared(seat) = remote.link
            && remote.retires
        {
            seat.retire();
        }
        remote
    }

    pub(super) fn own_process(&self) -> Option<&Process> {
        if let Link::Own(process) = &self.link { Some(process) } else { None }
    }

    /// Sends the child a request and reads its answer. If the child dies, that is returned as a
    /// node's panic. But if no node has started yet, the program is probably set up wrongly, so
    /// this process exits with an error instead, as it does if the child breaks the protocol.
    fn ask<T: DeserializeOwned>(&mut self, call: &impl Serialize) -> Result<T, BootFailure> {
        let answer = match &mut self.link {
            Link::Own(process) => Some(process.ask(call)),
            Link::Shared(seat) => return Ok(seat.ask(call)),
            Link::Gone => None,
        };
        let message = match answer {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(error)) if !self.progress.is_abandoned() => {
                let death = error.downcast_ref::<Death>().filter(|_| self.has_begun);
                let death = death.unwrap_or_else(|| self.give_up(&format!("{error:#}")));
                self.death = Some(death.to_string());
                death.as_panic.clone()
            }
            _ => "the subject's process is gone".to_owned(),
        };
        self.link = Link::Gone;
        self.progress.lose_subject();
        Err(BootFailure::Panicked(Panic(message.into())))
    }

    fn ask_for_turn<I: DeserializeOwned>(
        &mut self,
        call: &impl Serialize,
    ) -> Result<Turn<I>, BootFailure> {
        self.ask(call).inspect(|_| self.has_begun = true)
    }

    fn give_up(&self, complaint: &str) -> ! {
        if let Link::Shared(seat) = self.link {
            seat.fail();
        }
        give_up(&format!("{}, {complaint}", self.loan.occasion))
    }

    fn boot_call<D>(&mut self, setup: &Setup<'_>, disk: D, now: Time) -> Question<(), D> {
        self.max_bytes = setup.raft.max_bytes;
        Question::Boot(BootCall::new(self.run, setup, self.loan.variant, disk, now).into())
    }

    fn input(&mut self, input: Input<Handle>) -> WireInput<Body> {
        WireInput::of(input, self.max_bytes, |message| self.outbox.messages.take(message).0.body)
    }

    fn panic_in_step(&self, failure: BootFailure) -> Panic {
        match failure {
            BootFailure::Panicked(panic) => panic,
            BootFailure::Refused(reason) => self.give_up(&format!(
                "the subject refused a step, and only a `boot` may be refused: {reason:?}"
            )),
        }
    }

    /// Sends a `boot` or `step` request, adds what the node did to `output`, and returns the node's
    /// next deadline.
    fn take_turn(
        &mut self,
        call: &impl Serialize,
        output: &mut Box<Output>,
    ) -> Result<Time, BootFailure> {
        let mut turn: Turn<Item<Body>> = self.ask_for_turn(call)?;
        swap(output, &mut self.outbox.output);
        for item in turn.out.drain(..).chain(turn.broken.take().map(Item::Broken)) {
            item.add_to(&mut self.outbox, |parcel| Message::new(parcel, self.loan.is_traced));
        }
        swap(output, &mut self.outbox.output);
        failure_in(&mut turn).map(|()| turn.deadline.unwrap_or(Time::NEVER))
    }

    fn take_acts(&mut self, call: &impl Serialize) -> Result<(Vec<Act>, Status), BootFailure> {
        let mut turn: Turn<WireAct<Body>> = self.ask_for_turn(call)?;
        if let Err(failure) = failure_in(&mut turn) {
            let in_out = turn.out.into_iter().find_map(|act| match act {
                WireAct::Broken(broken) => Some(broken),
                _ => None,
            });
            self.broken = in_out.or(turn.broken);
            return Err(failure);
        }
        let status = turn.take_status().unwrap_or_else(|| {
            self.give_up("a turn lacks `role` or `commit`: at the level `storage`, each needs both")
        });
        let acts = turn.out.into_iter().chain(turn.broken.map(WireAct::Broken)).map(|act| {
            let act = act.read(&self.commands).unwrap_or_else(|complaint| self.give_up(&complaint));
            let message =
                |parcel| self.outbox.messages.put(Message::new(parcel, self.loan.is_traced));
            act.map(message, |data| self.data.put(data))
        });
        Ok((acts.collect(), status))
    }
}

fn failure_in<I>(turn: &mut Turn<I>) -> Result<(), BootFailure> {
    let panic = turn.panic.take().map(|message| BootFailure::Panicked(Panic(message.into())));
    panic.or(turn.refused.take().map(BootFailure::Refused)).map_or(Ok(()), Err)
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
        let disk: Vec<WireSlot<Body>> = disk.iter().map(|slot| slot.map(body).into()).collect();
        let call = self.boot_call(&setup, disk, now);
        self.take_turn(&call, output)
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, Panic> {
        let call = Question::<_, ()>::Step { node, now, input: self.input(input), run: self.run };
        self.take_turn(&call, output).map_err(|failure| self.panic_in_step(failure))
    }

    /// Does nothing. The protocol has no request to stop a node: the child replaces the node at its
    /// next `boot`.
    fn stop(&mut self, _: NodeId) {}

    fn messages(&mut self) -> &mut dyn Messages {
        &mut self.outbox.messages
    }

    fn message_kind(&self, message: Handle) -> Option<&str> {
        self.outbox.messages[message].0.kind.as_deref()
    }

    fn discard_records(&mut self, records: &[Slot<Handle>]) {
        self.outbox.records.discard(records);
    }
}

impl Nodes for Remote<'_> {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: Disk<Handle>,
        now: Time,
    ) -> Result<(Vec<Act>, Status), BootFailure> {
        let disk = WireDisk::from(disk.map(|data| self.data[data].clone()));
        let call = self.boot_call(&setup, disk, now);
        self.take_acts(&call)
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
    ) -> Result<(Vec<Act>, Status), Panic> {
        if let Input::Request(command) = input {
            self.commands.add(command);
        }
        let call = Question::<_, ()>::Step {
            node,
            now,
            input: self.input(input).numbered(),
            run: self.run,
        };
        self.take_acts(&call).map_err(|failure| self.panic_in_step(failure))
    }

    fn take_broken(&mut self) -> Option<Box<Broken>> {
        self.broken.take()
    }

    fn stop(&mut self, _: NodeId) {}

    fn messages(&mut self) -> &mut dyn Messages {
        Driver::messages(self)
    }

    fn message_kind(&self, message: Handle) -> Option<&str> {
        Driver::message_kind(self, message)
    }
}
