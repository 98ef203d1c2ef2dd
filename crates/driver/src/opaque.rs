//! Runs a Raft at the reporting level `clients`, by discarding all that its nodes report about
//! their state, their messages and their disk records.

use contract::harness::{Effect, Handle, Output, Written};
use contract::subject::{Input, Level, NodeId, Promise, Setup, Slot, Time};
use simulator::driver::{BootFailure, Driver, Messages, Panic};

/// Calls `run` with `driver`. If `level` is `Clients`, the driver is wrapped so that it discards
/// the nodes' reports.
pub fn at_level<T>(
    level: Level,
    driver: &mut dyn Driver,
    run: impl FnOnce(&mut dyn Driver) -> T,
) -> T {
    if level == Level::Clients { run(&mut Opaque(driver)) } else { run(driver) }
}

struct Opaque<'a>(&'a mut dyn Driver);

fn strip(output: &mut Output) {
    output.observations.clear();
    output.held.clear();
    output.interleaving.iter_mut().for_each(|places| places.fill(0));
    for effect in &mut output.effects {
        match effect {
            Effect::Send { promise, .. } => *promise = Promise::None,
            Effect::Write(Written { held_end, .. }) => *held_end = 0,
            Effect::Sync | Effect::Reply { .. } => {}
        }
    }
}

impl Driver for Opaque<'_> {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: &[Slot<Handle>],
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, BootFailure> {
        let deadline = self.0.boot(setup, disk, now, output);
        strip(output);
        deadline
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, Panic> {
        let deadline = self.0.step(node, input, now, output);
        strip(output);
        deadline
    }

    fn stop(&mut self, node: NodeId) {
        self.0.stop(node);
    }

    fn messages(&mut self) -> &mut dyn Messages {
        self.0.messages()
    }

    fn message_kind(&self, message: Handle) -> Option<&str> {
        self.0.message_kind(message)
    }

    fn discard_records(&mut self, records: &[Slot<Handle>]) {
        self.0.discard_records(records);
    }
}
