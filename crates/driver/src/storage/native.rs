//! Starts and steps the nodes of a [`Raft`] that is compiled into this program.

use contract::harness::{Broken, Handle, MAX_NODES, Slab};
use contract::storage::{Disk, Io, Raft, Status};
use contract::subject::{Input, NodeId, Setup, Time};
use simulator::driver::{BootFailure, Messages, Panic};

use super::{Act, Nodes, first_broken};
use crate::panics::{self, guarded};

pub(crate) fn lend<R: Raft>(variant: Option<&str>, run: &mut dyn FnMut(&mut dyn Nodes)) {
    panics::silence_nodes();
    let (messages, data) = (Slab::with_capacity(64), Slab::with_capacity(256));
    run(&mut Native::<R> { variant, nodes: Default::default(), messages, data, broken: None });
}

struct Native<'a, R: Raft> {
    variant: Option<&'a str>,
    nodes: [Option<R>; MAX_NODES],
    messages: Slab<R::Message>,
    data: Slab<R::Data>,
    broken: Option<Box<Broken>>,
}

impl<R: Raft> Native<'_, R> {
    fn keep(&mut self, Io(acts): Io<R>) -> Vec<Act> {
        let keep = |act: contract::harness::Act<_, _>| {
            act.map(|it| self.messages.put(it), |it| self.data.put(it))
        };
        acts.into_iter().map(keep).collect()
    }

    fn finish<E>(&mut self, io: Io<R>, status: Result<Status, E>) -> Result<(Vec<Act>, Status), E> {
        match status {
            Ok(status) => Ok((self.keep(io), status)),
            Err(failure) => {
                self.broken = first_broken(io.0);
                Err(failure)
            }
        }
    }
}

impl<R: Raft> Nodes for Native<'_, R> {
    fn boot(
        &mut self,
        setup: Setup<'_>,
        disk: Disk<Handle>,
        now: Time,
    ) -> Result<(Vec<Act>, Status), BootFailure> {
        let (mut setup, mut io) = (setup, Io(Vec::new()));
        setup.variant = setup.variant.or(self.variant);
        let disk = disk.map(|data| self.data[data].clone());
        let booted = guarded(|| {
            let node = R::boot(&setup, disk, now, &mut io).map_err(BootFailure::Refused)?;
            Ok(self.nodes[setup.id.slot()].insert(node).status())
        });
        self.finish(io, booted.map_err(BootFailure::Panicked).flatten())
    }

    fn step(
        &mut self,
        node: NodeId,
        input: Input<Handle>,
        now: Time,
    ) -> Result<(Vec<Act>, Status), Panic> {
        let mut io = Io(Vec::new());
        let status = guarded(|| {
            let node = self.nodes[node.slot()].as_mut().expect("the node has not been booted");
            node.step(input.map(|message| self.messages.take(message)), now, &mut io);
            node.status()
        });
        self.finish(io, status)
    }

    fn take_broken(&mut self) -> Option<Box<Broken>> {
        self.broken.take()
    }

    fn stop(&mut self, node: NodeId) {
        self.nodes[node.slot()] = None;
    }

    fn messages(&mut self) -> &mut dyn Messages {
        &mut self.messages
    }

    fn message_kind(&self, message: Handle) -> Option<&str> {
        R::message_kind(&self.messages[message])
    }
}
