//! Tests [openraft](https://docs.rs/openraft), with your configuration and your state machine, in
//! the deterministic simulator of raft-mutants (the harness).
//!
//! Implement [`App`], and call [`main`]. The library runs unmodified, on a simulated async runtime,
//! network and storage that this crate gives it. It uses its default kind of leader id, under which
//! one term may have several leaders.
#![warn(missing_docs)]

mod app;
mod config;
mod log;
mod machine;
mod network;
mod node;
mod own;
mod pipeline;
mod runtime;
mod types;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::process::ExitCode;

pub use openraft::{self, Config};
use raft_mutants::storage::{About, AtStorage, Disk, Index, NodeId, Promise, Role, Setup};
pub use raft_mutants::storage::{Answer, ClientOperation, Command, Operation, Random, Value};
pub use raft_mutants::subject::Key;
use raft_mutants::subject::Library;
use tasks::{Io, Order, Server, Tasks};

pub use self::app::{App, Machine};
use self::network::{Reply, Request};
use self::node::Node;
pub use self::node::Raft;
use self::own::Own;
use self::types::{Data, Wire};

/// An [`App`] wrapped as a Raft that the harness can test. Pass this type to
/// [`raft_mutants::assert_clean`].
pub type Subject<A> = AtStorage<Tasks<OpenRaft<A>>>;

/// Runs the raft-mutants command line, with `A` as the Raft under test. Return the result from your
/// own `main`.
pub fn main<A: App>() -> ExitCode {
    raft_mutants::main::<Subject<A>>()
}

/// Hashes a value with fixed keys, so that every process gets the same result.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// One openraft node of the application `A`.
///
/// This thin wrapper holds all the code that is generic over `A`. The rest, including openraft's
/// own generic code, is therefore compiled once in this crate, and not again in yours.
pub struct OpenRaft<A>(Node, PhantomData<A>);

impl<A: App> Server for OpenRaft<A> {
    type Protocol = Wire;

    fn about() -> About {
        config::about(A::NAME, A::configure, A::machine().is_some(), A::OPERATIONS)
    }

    fn start(setup: &Setup<'_>, disk: Disk<Data>, io: Io<Wire>) -> Result<Self, String> {
        let configure: fn(&mut Config) =
            if setup.option(Library::WITHOUT_SETTINGS) { |_| {} } else { A::configure };
        let config = config::fit(setup, configure)?;
        let own = A::machine().filter(|_| !setup.option(Library::WITHOUT_MACHINE)).map(|machine| {
            Own::new(
                machine,
                !A::OPERATIONS.is_empty(),
                |raft| Box::pin(A::before_get(raft)),
                setup.random.clone(),
            )
        });
        Ok(Self(Node::start(setup, config, disk, own, io), PhantomData))
    }

    fn serve(&self, _: NodeId, request: Request) -> impl Future<Output = Option<(Reply, Promise)>> {
        self.0.serve(request)
    }

    fn handle(&self, order: Order) -> impl Future<Output = ()> {
        self.0.handle(order)
    }

    fn status(&self) -> (Role, Index) {
        self.0.status()
    }
}
