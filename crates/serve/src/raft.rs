//! What is served. Its messages and records are JSON here, so that this crate is compiled once,
//! whichever bugs the Raft is built with.

use contract::subject::{Answer, ClientId, Input, NodeId, NodeSet, RaftOptions, Slot, Time};
use serde_json::Value as Json;

/// Gives the Raft with the named bug, or else with the one that the environment names.
pub type Choose = fn(Option<&str>) -> Result<Box<dyn Raft>, String>;

pub trait Raft {
    fn usual_options(&self) -> RaftOptions;

    /// Sets the cluster's first voters and its options, unless they are out of range.
    fn configure(&mut self, voters: NodeSet, options: RaftOptions) -> Result<(), String>;

    fn start(
        &self,
        id: NodeId,
        disk: Vec<Slot<Json>>,
    ) -> Result<(Box<dyn Node>, Vec<Output>), String>;
}

pub trait Node {
    /// Fails if the input holds no message of this Raft.
    fn step(&mut self, input: Input<Json>, now: Time) -> Result<Vec<Output>, String>;

    fn deadline(&self) -> Time;
}

pub enum Output {
    Send(NodeId, Json),
    Write { record: Json, replaces: bool },
    Sync,
    Answer { client: ClientId, sequence: u32, answer: Answer },
    Redirect { client: ClientId, leader: Option<NodeId> },
}
