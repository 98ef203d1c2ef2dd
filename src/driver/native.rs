//! The driver of a subject that is compiled into this program.

use super::panics::{self, guarded};
use super::{BootFailure, Driver, Panic};
use crate::subject::{Held, Input, Io, Output, Parcel, Setup, Slot, Subject, Time};

pub(crate) struct Native<S: Subject>(Io<S>);

impl<S: Subject> Native<S> {
    pub(crate) fn new() -> Self {
        panics::silence_nodes();
        Self(Io(Output::new()))
    }
}

impl<S: Subject> Driver for Native<S> {
    type Node = S;
    type Message = S::Message;
    type Record = S::Record;

    fn boot(
        &mut self,
        setup: &Setup<'_>,
        disk: &[Slot<S::Record>],
        now: Time,
    ) -> Result<(S, Time), BootFailure> {
        let boot = || {
            let node = S::boot(setup, disk, now, &mut self.0).map_err(BootFailure::Refused)?;
            let deadline = node.deadline();
            Ok((node, deadline))
        };
        guarded(boot).map_err(BootFailure::Panicked)?
    }

    #[inline(always)]
    fn step(&mut self, node: &mut S, input: Input<Parcel>, now: Time) -> Result<Time, Panic> {
        guarded(|| {
            node.step(self.0.0.parcels.open(input), now, &mut self.0);
            node.deadline()
        })
    }

    #[inline(always)]
    fn contents(&self, record: &S::Record, visit: impl FnMut(Held)) -> Result<(), Panic> {
        guarded(|| S::contents(record, visit))
    }

    fn output(&mut self) -> &mut Output<S::Message, S::Record> {
        &mut self.0.0
    }
}
