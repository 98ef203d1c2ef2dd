//! openraft's RPCs on the simulated network, for both the sender and the receiver. Each message is
//! sent with a `Promise`, which tells the harness what term, vote or stored entries the message
//! commits its sender to.

use std::time::Duration;

use futures_util::Stream;
use openraft::base::{BoxFuture, BoxStream};
use openraft::errors::{NetworkError, RPCError, ReplicationClosed, StreamingError};
use openraft::network::{RPCOption, stream_append_sequential};
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, TransferLeaderRequest,
    TransferLeaderResponse, VoteRequest, VoteResponse,
};
use openraft::{EmptyNode, OptionalSend, RaftNetworkFactory, RaftNetworkV2};
use raft_mutants::storage::{NodeId, Promise};
use tasks::Io;

use crate::node::Raft;
use crate::own::Image;
use crate::pipeline::{self, Place};
use crate::types::{LogId, Snapshot, Types, Vote, Wire, candidate, index, node, term};

#[derive(Clone, Debug)]
pub enum Request {
    Append(AppendEntriesRequest<Types>, Option<Place>),
    AskVote(VoteRequest<Types>),
    AskPreVote(VoteRequest<Types>),
    Install(Vote, Snapshot),
    Transfer(TransferLeaderRequest<Types>),
}

#[derive(Clone, Debug)]
pub enum Reply {
    Appended(AppendResult<Types>),
    Vote(VoteResponse<Types>),
    PreVote(VoteResponse<Types>),
    Installed(SnapshotResponse<Types>),
    Transferred(TransferLeaderResponse<Types>),
}

fn reached(vote: &Vote) -> Promise {
    Promise::Term(term(vote))
}

fn voted(vote: &Vote) -> Promise {
    Promise::Vote(term(vote), candidate(vote))
}

fn acknowledged(leader: &Vote, last: Option<LogId>) -> Promise {
    last.map_or(reached(leader), |last| Promise::Ack(term(leader), index(&last)))
}

/// Passes another node's request to openraft. Returns the reply and its `Promise`, or `None` if
/// openraft fails. The `Promise` tells the harness what the reply commits this node to: a term, a
/// vote, or having stored an entry. It is worked out here because it can depend on the request. A
/// reply to AppendEntries, for example, does not name the leader's term.
pub(crate) async fn serve(raft: &Raft, request: Request) -> Option<(Reply, Promise)> {
    Some(match request {
        Request::Append(request, place) => {
            let (leader, reply) = (request.vote, raft.append_entries(request));
            let reply = match place {
                Some(place) => place.in_turn(reply).await?,
                None => reply.await,
            };
            let reply = reply.ok()?;
            let promise = match &reply {
                Ok(last) => acknowledged(&leader, *last),
                Err(AppendError::HigherVote(own)) => reached(own),
                Err(AppendError::Conflict { .. }) => reached(&leader),
            };
            (Reply::Appended(reply), promise)
        }
        Request::AskVote(request) => {
            let reply = raft.vote(request).await.ok()?;
            let promise =
                if reply.vote_granted { voted(&reply.vote) } else { reached(&reply.vote) };
            (Reply::Vote(reply), promise)
        }
        Request::AskPreVote(request) => {
            (Reply::PreVote(raft.pre_vote(request).await.ok()?), Promise::None)
        }
        Request::Install(leader, snapshot) => {
            let last = snapshot.meta.last_log_id;
            let reply = raft.install_full_snapshot(leader, snapshot).await.ok()?;
            let promise = if reply.vote == leader {
                acknowledged(&leader, last)
            } else {
                reached(&reply.vote)
            };
            (Reply::Installed(reply), promise)
        }
        Request::Transfer(request) => {
            (Reply::Transferred(raft.handle_transfer_leader(request).await.ok()?), Promise::None)
        }
    })
}

#[derive(Clone)]
pub(crate) struct Network {
    pub(crate) io: Io<Wire>,
    pub(crate) peer: NodeId,
    /// The minimum time that a call waits for its reply. openraft's own limit can be as short as
    /// one heartbeat interval, and a simulated round trip may take longer than that.
    pub(crate) patience: Duration,
    /// How many AppendEntries may be in flight. With 0, openraft's default waits for each reply.
    pub(crate) window: usize,
}

impl Network {
    async fn call(
        &self,
        promise: Promise,
        request: Request,
        option: RPCOption,
    ) -> Result<Reply, NetworkError<Types>> {
        let reply = self.io.call(self.peer, request, promise, option.soft_ttl().max(self.patience));
        reply.await.map_err(|elapsed| NetworkError::new(&elapsed))
    }
}

macro_rules! expect {
    ($kind:ident, $call:expr) => {
        match $call.await? {
            Reply::$kind(reply) => Ok(reply),
            _ => unreachable!("a reply is of its request's kind"),
        }
    };
}

impl Network {
    pub(crate) async fn append(
        &self,
        request: AppendEntriesRequest<Types>,
        place: Option<Place>,
        option: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        expect!(
            Appended,
            self.call(reached(&request.vote), Request::Append(request, place), option)
        )
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Self;

    async fn new_client(&mut self, peer: u64, _: &EmptyNode) -> Self {
        Self { peer: node(peer), ..self.clone() }
    }
}

impl RaftNetworkV2<Types> for Network {
    type SnapshotData = Image;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        option: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        self.append(request, None, option).await
    }

    fn stream_append<'s, S>(
        &'s mut self,
        requests: S,
        option: RPCOption,
    ) -> BoxFuture<
        's,
        Result<BoxStream<'s, Result<AppendResult<Types>, RPCError<Types>>>, RPCError<Types>>,
    >
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + OptionalSend + Unpin + 'static,
    {
        if self.window == 0 {
            return stream_append_sequential(self, requests, option);
        }
        let replies = pipeline::replies(self.clone(), requests, option, self.window);
        Box::pin(async { Ok(Box::pin(replies) as BoxStream<'s, _>) })
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        expect!(Vote, self.call(voted(&request.vote), Request::AskVote(request), option))
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        expect!(PreVote, self.call(Promise::None, Request::AskPreVote(request), option))
    }

    async fn full_snapshot(
        &mut self,
        leader: Vote,
        snapshot: Snapshot,
        _: impl Future<Output = ReplicationClosed> + OptionalSend + 'static,
        option: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        expect!(Installed, self.call(reached(&leader), Request::Install(leader, snapshot), option))
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        option: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        expect!(Transferred, self.call(Promise::None, Request::Transfer(request), option))
    }
}
