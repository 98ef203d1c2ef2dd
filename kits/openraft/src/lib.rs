//! Tests [openraft](https://docs.rs/openraft), with your configuration and your state machine, in
//! the deterministic simulator of raft-mutants (the harness).
//!
//! Implement [`App`], and call [`main`]. The library runs unmodified, on a simulated async runtime,
//! network and storage that this crate gives it. It uses its default kind of leader id, under which
//! one term may have several leaders.
#![warn(missing_docs)]

mod config;
mod log;
mod machine;
mod network;
mod node;
mod runtime;
mod types;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::process::ExitCode;

pub use openraft::{self, Config};
use raft_mutants::storage::{About, AtStorage, Disk, Index, NodeId, Promise, Role, Setup};
pub use raft_mutants::storage::{Command, Operation};
use tasks::{Io, Order, Server, Tasks};

use self::network::{Reply, Request};
use self::node::Node;
use self::types::{Data, Wire};

/// Your state machine. It is applied alongside the key-value store that the harness uses for its
/// own checks. The run fails if two nodes have different digests (hashes of their state) after the
/// same entry.
pub trait Machine: 'static {
    /// Applies a simulated client's command. Map it to any operation of your own state machine.
    fn apply(&mut self, command: &Command);
    /// Serialises the state for a snapshot.
    fn snapshot(&self) -> Vec<u8>;
    /// Replaces the state with the contents of a snapshot.
    fn restore(&mut self, snapshot: &[u8]);
    /// Returns a hash of the whole state. The function [`digest`] can compute it.
    fn digest(&self) -> u64;
}

/// Your application of openraft, which is what the harness tests. Each item has a default.
pub trait App: 'static {
    /// The name that is recorded in each saved failure. A failure replays only under the same name.
    const NAME: &str = "openraft";

    /// Changes the library's default configuration. If you leave `max_payload_entries`,
    /// `enable_pre_vote` or `snapshot_policy` at its default, the harness varies that setting from
    /// run to run.
    fn configure(_config: &mut Config) {}

    /// Makes an empty state machine of your own. With `None`, only the harness's key-value store
    /// runs.
    fn machine() -> Option<Box<dyn Machine>> {
        None
    }
}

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
        config::about(A::NAME, A::configure)
    }

    fn start(setup: &Setup<'_>, disk: Disk<Data>, io: Io<Wire>) -> Result<Self, String> {
        let config = config::fit(setup, A::configure)?;
        Ok(Self(Node::start(setup, config, disk, A::machine(), io), PhantomData))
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
