//! The actions that a node has requested through a [`storage::Io`](crate::storage::Io), in the form
//! in which the harness reads them.

use super::Broken;
use crate::storage::Write;
use crate::subject::{Answer, ClientId, Index, NodeId, Observation, Promise};

/// One call that a node made on its `Io`. `M` is the type of its messages, and `D` is the type of
/// the extra data that it stores. A command is identified by its client and sequence number.
pub enum Act<M, D> {
    Send {
        to: NodeId,
        promise: Promise,
        message: M,
    },
    Write(Vec<Write<D>>),
    Sync,
    Apply(Index),
    Answer(ClientId, u32),
    /// An answer that the node has worked out itself.
    Reply(ClientId, u32, Answer),
    Broken(Box<Broken>),
    Redirect(ClientId, u32, Option<NodeId>),
    Observe(Observation),
}

impl<M, D> Act<M, D> {
    pub fn map<N, T>(
        self,
        convert: impl FnOnce(M) -> N,
        mut convert_data: impl FnMut(D) -> T,
    ) -> Act<N, T> {
        match self {
            Self::Send { to, promise, message } => {
                Act::Send { to, promise, message: convert(message) }
            }
            Self::Write(writes) => {
                Act::Write(writes.into_iter().map(|write| write.map(&mut convert_data)).collect())
            }
            Self::Sync => Act::Sync,
            Self::Reply(client, sequence, answer) => Act::Reply(client, sequence, answer),
            Self::Broken(broken) => Act::Broken(broken),
            Self::Apply(index) => Act::Apply(index),
            Self::Answer(client, sequence) => Act::Answer(client, sequence),
            Self::Redirect(client, sequence, leader) => Act::Redirect(client, sequence, leader),
            Self::Observe(observation) => Act::Observe(observation),
        }
    }

    /// The disk writes in this action. The slice is empty for any action but `Write`.
    pub fn writes(&self) -> &[Write<D>] {
        if let Self::Write(writes) = self { writes } else { &[] }
    }
}
