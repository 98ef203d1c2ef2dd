//! Shows a defect of openraft. The test drives the library directly, and uses none of the code of
//! raft-mutants. It asserts the wrong behaviour, so it passes for as long as the library has the
//! defect.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::Result;
use std::ops::RangeBounds;
use std::rc::Rc;
use std::time::Duration;

use futures_util::Stream;
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{NetworkError, RPCError, ReplicationClosed, StreamingError};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendResult, SnapshotResponse, VoteRequest, VoteResponse,
};
use openraft::storage::{
    EntryResponder, IOFlushed, LogState, RaftLogReader, RaftLogStorage, RaftSnapshotBuilder,
    RaftStateMachine,
};
use openraft::type_config::TypeConfigExt;
use openraft::type_config::alias::{
    EntryOf, LogIdOf, SnapshotMetaOf, SnapshotOf, StoredMembershipOf, VoteOf,
};
use openraft::{Config, EmptyNode, RaftNetworkFactory, RaftNetworkV2, ServerState};

openraft::declare_raft_types!(Types: D = u64, R = (), Node = EmptyNode);

type Raft = openraft::Raft<Types, Machine>;
type Sent<T> = std::result::Result<T, RPCError<Types>>;

#[test]
fn initialized_followers_forget_their_members_if_the_first_leader_fails() {
    Types::run(async {
        let (network, members) =
            (Network::default(), [1, 2, 3].map(|id| (id, EmptyNode::default())));
        for (id, _) in &members {
            let config = Config::default().validate().unwrap().into();
            let node = Raft::new(*id, config, network.clone(), Log::default(), Machine).await;
            network.nodes.borrow_mut().insert(*id, node.unwrap());
        }
        let nodes = network.nodes.borrow().clone();
        for node in nodes.values() {
            node.initialize(BTreeMap::from(members.clone())).await.unwrap();
        }
        *network.is_up.borrow_mut() = true;
        Types::sleep(Duration::from_secs(3)).await; // ten election timeouts

        let failed = network.first_leader.borrow().expect("a leader was elected");
        for (_, node) in nodes.iter().filter(|&(&id, _)| id != failed) {
            let metrics = node.metrics().borrow_watched().clone();
            assert_eq!((metrics.state, metrics.last_log_index), (ServerState::Learner, None));
            assert!(node.initialize(BTreeMap::from(members.clone())).await.is_err());
        }
    });
}

/// An in-memory network that makes the first leader fail at the worst moment. It delivers that
/// leader's AppendEntries only if they name a previous entry, so the leader can never resend its
/// log from the start. Once there is a first leader, RequestVote messages to and from it are lost
/// too.
#[derive(Clone, Default)]
struct Network {
    nodes: Rc<RefCell<BTreeMap<u64, Raft>>>,
    is_up: Rc<RefCell<bool>>,
    first_leader: Rc<RefCell<Option<u64>>>,
    peer: u64,
}

impl Network {
    fn reach(&self, is_cut: bool) -> Sent<Raft> {
        if is_cut || !*self.is_up.borrow() {
            return Err(NetworkError::new(&std::io::Error::other("cut off")).into());
        }
        Ok(self.nodes.borrow()[&self.peer].clone())
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Self;

    async fn new_client(&mut self, peer: u64, _: &EmptyNode) -> Self {
        Self { peer, ..self.clone() }
    }
}

impl RaftNetworkV2<Types> for Network {
    type SnapshotData = ();

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Sent<AppendResult<Types>> {
        let sender = request.vote.leader_id.node_id;
        let first = *self.first_leader.borrow_mut().get_or_insert(sender);
        let peer = self.reach(sender == first && request.prev_log_id.is_none())?;
        Ok(peer.append_entries(request).await.unwrap())
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Sent<VoteResponse<Types>> {
        let ends = [self.peer, request.vote.leader_id.node_id];
        let is_cut = self.first_leader.borrow().is_some_and(|first| ends.contains(&first));
        Ok(self.reach(is_cut)?.vote(request).await.unwrap())
    }

    async fn full_snapshot(
        &mut self,
        _: VoteOf<Types>,
        _: SnapshotOf<Types, ()>,
        _: impl Future<Output = ReplicationClosed> + 'static,
        _: RPCOption,
    ) -> std::result::Result<SnapshotResponse<Types>, StreamingError<Types>> {
        unreachable!("no log is compacted")
    }
}

#[derive(Clone, Default)]
struct Log {
    vote: Rc<RefCell<Option<VoteOf<Types>>>>,
    entries: Rc<RefCell<Vec<EntryOf<Types>>>>,
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R>(&mut self, range: R) -> Result<Vec<EntryOf<Types>>>
    where
        R: RangeBounds<u64> + Clone + Debug,
    {
        let entries = self.entries.borrow();
        Ok(entries.iter().filter(|entry| range.contains(&entry.log_id.index)).cloned().collect())
    }

    async fn read_vote(&mut self) -> Result<Option<VoteOf<Types>>> {
        Ok(*self.vote.borrow())
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> Result<LogState<Types>> {
        let last_log_id = self.entries.borrow().last().map(|entry| entry.log_id);
        Ok(LogState { last_purged_log_id: None, last_log_id })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &VoteOf<Types>) -> Result<()> {
        self.vote.replace(Some(*vote));
        Ok(())
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>>,
    {
        self.entries.borrow_mut().extend(entries);
        flushed.io_completed(Ok(()));
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogIdOf<Types>>) -> Result<()> {
        self.entries.borrow_mut().truncate(last.map_or(0, |last| last.index as usize + 1));
        Ok(())
    }

    async fn purge(&mut self, _: LogIdOf<Types>) -> Result<()> {
        unreachable!("no log is compacted")
    }
}

/// A state machine that does nothing. While openraft has the defect, no entry is ever committed, so
/// `apply` is never called.
struct Machine;

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = ();
    type SnapshotBuilder = Self;

    async fn applied_state(
        &mut self,
    ) -> Result<(Option<LogIdOf<Types>>, StoredMembershipOf<Types>)> {
        Ok(Default::default())
    }

    async fn apply<S>(&mut self, _: S) -> Result<()>
    where
        S: Stream<Item = Result<EntryResponder<Types>>> + Unpin,
    {
        panic!("the cluster has recovered")
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        Self
    }

    async fn install_snapshot(&mut self, _: &SnapshotMetaOf<Types>, (): ()) -> Result<()> {
        unreachable!("no log is compacted")
    }

    async fn get_current_snapshot(&mut self) -> Result<Option<SnapshotOf<Types, ()>>> {
        Ok(None)
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = ();

    async fn build_snapshot(&mut self) -> Result<SnapshotOf<Types, ()>> {
        unreachable!("no log is compacted")
    }
}
