//! The driver for the reporting level `storage`, at which a Raft says only what it writes and
//! applies. [`Derived`] does the rest, which a Raft at the level `full` does for itself: it keeps
//! the disk records, recovers from them, runs the state machine, and reports each change to the
//! checks.

mod ahead;
mod machine;
mod native;
mod records;
mod replica;
mod standing;
#[cfg(test)]
mod tests;

use contract::harness::{Broken, Commands, Handle, MAX_NODES, Output};
use contract::storage::{Disk, Status};
use contract::subject::{Input, NodeId, Setup, Slot, Time};
use simulator::driver::{BootFailure, Driver, Messages, Panic};

use self::machine::{Images, Machine};
use self::records::Records;
use self::replica::Replica;

pub(crate) use self::native::lend;

/// One action of a node. Its message, and any extra data that it stores, are replaced by handles.
pub(crate) type Act = contract::harness::Act<Handle, Handle>;

/// The nodes of one run, in this process or in a child. [`Raft`](contract::storage::Raft) documents
/// `boot` and `step`.
pub(crate) trait Nodes {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: Disk<Handle>,
        now: Time,
    ) -> Result<(Vec<Act>, Status), BootFailure>;

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
    ) -> Result<(Vec<Act>, Status), Panic>;

    /// After a `boot` or a `step` has failed, returns any rule that the node reported broken in it. The
    /// node's other actions are dropped, but its failure may be a stop on purpose, which fails nothing.
    fn take_broken(&mut self) -> Option<Box<Broken>> {
        None
    }

    fn stop(&mut self, node: NodeId);

    fn messages(&mut self) -> &mut dyn Messages;

    fn message_kind(&self, message: Handle) -> Option<&str>;
}

fn first_broken<M, D>(acts: Vec<contract::harness::Act<M, D>>) -> Option<Box<Broken>> {
    acts.into_iter().find_map(|act| match act {
        contract::harness::Act::Broken(broken) => Some(broken),
        _ => None,
    })
}

pub(crate) struct Derived<'a> {
    nodes: &'a mut dyn Nodes,
    replicas: [Option<Replica>; MAX_NODES],
    shared: Shared,
}

/// The state that all nodes of a run share, and that survives their restarts.
struct Shared {
    commands: Commands,
    records: Records,
    images: Images,
}

impl<'a> Derived<'a> {
    pub(crate) fn new(nodes: &'a mut dyn Nodes) -> Self {
        let records = Records::new();
        let shared = Shared { commands: Commands::default(), records, images: Images::default() };
        Self { nodes, replicas: Default::default(), shared }
    }

    fn report_broken(&mut self, output: &mut Output) {
        self.nodes.take_broken().into_iter().for_each(|broken| output.report(broken));
    }
}

impl Driver for Derived<'_> {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        slots: &[Slot<Handle>],
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, BootFailure> {
        let id = setup.id;
        let empty = self.shared.images.begin_with(Machine::new(setup.first_members));
        let journal = self.shared.records.recover(slots, empty);
        let booted = self.nodes.boot(setup, journal.disk.clone(), now);
        let (acts, status) = booted.inspect_err(|_| self.report_broken(output))?;
        let replica =
            self.replicas[id.slot()].insert(Replica::recovered(id, journal, &acts, output));
        replica.follow(acts, status, &mut self.shared, output);
        Ok(status.deadline)
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
        output: &mut Box<Output>,
    ) -> Result<Time, Panic> {
        if let Input::Request(command) = input {
            self.shared.commands.add(command);
        }
        let stepped = self.nodes.step(node, input, now);
        let (acts, status) = stepped.inspect_err(|_| self.report_broken(output))?;
        let replica = self.replicas[node.slot()].as_mut().expect("the node has been booted");
        replica.follow(acts, status, &mut self.shared, output);
        Ok(status.deadline)
    }

    fn stop(&mut self, node: NodeId) {
        self.nodes.stop(node);
    }

    fn messages(&mut self) -> &mut dyn Messages {
        self.nodes.messages()
    }

    fn message_kind(&self, message: Handle) -> Option<&str> {
        self.nodes.message_kind(message)
    }

    fn discard_records(&mut self, records: &[Slot<Handle>]) {
        self.shared.records.discard(records);
    }
}
