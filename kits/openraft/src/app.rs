//! What an application gives the binding: its settings, its state machine, and its way of serving gets.

use openraft::{Config, ReadPolicy};
use raft_mutants::storage::{Answer, ClientOperation, Command, Random, Value};
use raft_mutants::subject::Key;

use crate::Raft;

/// Your state machine. The run fails if two nodes have different digests (hashes of their state) after
/// the same entry.
///
/// It gets its commands in one of three ways. [`Machine::apply`] sees each client's command.
/// [`Machine::draw`] makes up commands of your own. A store of keys and values lists its
/// [`App::OPERATIONS`], and answers the clients itself through [`Machine::execute`] and [`Machine::get`].
pub trait Machine: 'static {
    /// Applies a simulated client's command. Map it to any operation of your own state machine.
    fn apply(&mut self, _command: &Command) {}

    /// Makes up a command of your own, on the node that a client has asked for something. The bytes go
    /// through the log, and every node then gets them in [`Machine::apply_drawn`].
    fn draw(&self, _random: &mut Random) -> Option<Vec<u8>> {
        None
    }

    /// Applies a command that [`Machine::draw`] has made.
    fn apply_drawn(&mut self, _command: &[u8]) {}

    /// For a store: applies a put, a delete, an append or a compare-and-swap, and returns the client's
    /// answer. A client retries until it is answered, so the binding keeps repeats from reaching this.
    fn execute(&mut self, _command: &Command) -> Answer {
        unimplemented!("an App with OPERATIONS needs a Machine with `execute`")
    }

    /// For a store: returns the value of a key, or [`Value::ABSENT`].
    fn get(&self, _key: Key) -> Value {
        unimplemented!("an App with OPERATIONS needs a Machine with `get`")
    }

    /// Checks rules of your own after each change of the state. Call `broken` for each rule that does not
    /// hold, with the rule's name and with what you found.
    fn check(&self, _broken: &mut dyn FnMut(&str, &str)) {}

    /// Serialises the state for a snapshot.
    fn snapshot(&self) -> Vec<u8>;
    /// Replaces the state with the contents of a snapshot.
    fn restore(&mut self, snapshot: &[u8]);
    /// Returns a hash of the whole state. The function [`digest`](crate::digest) can compute it.
    fn digest(&self) -> u64;
}

/// Your application of openraft, which is what the harness tests. Each item has a default.
pub trait App: 'static {
    /// The name that is recorded in each saved failure. A failure replays only under the same name.
    const NAME: &str = "openraft";

    /// For a store of keys and values, what clients may ask of it, which must include gets and puts.
    /// Clients then get its own answers, and those answers must be linearizable.
    const OPERATIONS: &[ClientOperation] = &[];

    /// Changes the library's default configuration. If you leave `max_payload_entries`,
    /// `enable_pre_vote` or `snapshot_policy` at its default, the harness varies that setting from
    /// run to run.
    fn configure(_config: &mut Config) {}

    /// Makes an empty state machine of your own. With `None`, only the harness's key-value store
    /// runs.
    fn machine() -> Option<Box<dyn Machine>> {
        None
    }

    /// For a store: does what your application does before it serves a get, on whichever node the
    /// client has asked. If this returns false, the client is sent to the leader.
    fn before_get(raft: &Raft) -> impl Future<Output = bool> {
        async { raft.ensure_linearizable(ReadPolicy::ReadIndex).await.is_ok() }
    }
}
