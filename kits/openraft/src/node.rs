//! Starts an openraft node, and turns client commands, membership changes and leadership transfers
//! into calls of the library.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::{ChangeMembers, Config, EmptyNode, ReadPolicy, ServerState};
use raft_mutants::storage::{
    Change, Command, Disk, Index, Input, NodeId, NodeSet, Operation, Promise, ReadPath, Role, Setup,
};
use tasks::{Io, Order};

use crate::log::Store;
use crate::machine::Machines;
use crate::network::{self, Network, Reply, Request};
use crate::own::Own;
use crate::types::{Data, Proposal, Types, Vote, Wire, candidate, ids, index, membership, node};

/// An openraft node, as the binding has set it up.
pub type Raft = openraft::Raft<Types, Machines>;
pub(crate) type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

pub(crate) struct Node {
    id: NodeId,
    /// Empty until openraft has finished starting. The node ignores every request until then.
    raft: Rc<OnceCell<Raft>>,
    store: Store,
    own: Option<Rc<Own>>,
    reads: ReadPath,
    /// The vote that was on disk at the start. Even if that vote names this node as a candidate or
    /// leader, it dates from before the restart, so `status` does not report that role.
    recovered_vote: Option<Vote>,
    /// How long to wait for a client's command, a membership change or a transfer before giving up.
    /// Without a limit, waiting tasks would pile up in a node that makes no progress.
    patience: Duration,
}

fn nodes(set: NodeSet) -> BTreeMap<u64, EmptyNode> {
    ids(set).into_iter().map(|id| (id, EmptyNode::default())).collect()
}

impl Node {
    pub(crate) fn start(
        setup: &Setup<'_>,
        config: Config,
        disk: Disk<Data>,
        own: Option<Rc<Own>>,
        io: Io<Wire>,
    ) -> Self {
        let Setup { id, first_members, raft: world, .. } = *setup;
        let network = Network {
            io: io.clone(),
            peer: id,
            patience: tasks::duration_of(world.election_ms[0]),
            window: world.window as usize,
        };
        let store = Store { io, disk: Rc::new(RefCell::new(disk)) };
        let machines = Machines::recover(store.clone(), own.clone(), world.apply_ms);
        let (recovered_vote, patience) =
            (store.note().vote, tasks::duration_of(world.election_ms[1]) * 10);
        let node = Self {
            id,
            raft: Rc::default(),
            store: store.clone(),
            own,
            reads: world.reads,
            recovered_vote,
            patience,
        };
        let cell = node.raft.clone();
        tasks::spawn(async move {
            let started = Raft::new(id.0.into(), config.into(), network, store, machines).await;
            let raft = cell.get_or_init(|| started.expect("openraft starts"));
            if first_members.contains(id) && raft.is_initialized().await.is_ok_and(|it| !it) {
                _ = raft.initialize(nodes(first_members)).await; // fails harmlessly if a peer got in first
            }
            let mut metrics = raft.server_metrics();
            while metrics.changed().await.is_ok() {}
            let error = raft.metrics().borrow_watched().running_state.clone();
            panic!("openraft has stopped: {error:?}");
        });
        node
    }

    /// Returns the node's role and commit index.
    ///
    /// openraft's metrics lag behind its writes, so the role is derived from the stored vote. A
    /// vote for this node makes it a candidate, and a leader once openraft marks that vote as
    /// committed. The metrics are used only to notice a leader that has stepped down without
    /// changing its vote.
    pub(crate) fn status(&self) -> (Role, Index) {
        let note = self.store.note();
        let role = match note
            .vote
            .filter(|vote| candidate(vote) == self.id && Some(*vote) != self.recovered_vote)
        {
            Some(vote) if !vote.committed => Role::Candidate,
            Some(vote) => self.raft.get().map_or(Role::Follower, |raft| {
                let metrics = raft.server_metrics();
                let metrics = metrics.borrow_watched();
                let has_left = metrics.vote == vote && metrics.state != ServerState::Leader;
                if has_left { Role::Follower } else { Role::Leader }
            }),
            None => Role::Follower,
        };
        (role, note.committed.as_ref().map_or(Index(0), index))
    }

    pub(crate) fn serve(&self, request: Request) -> Boxed<'_, Option<(Reply, Promise)>> {
        Box::pin(async { network::serve(self.raft.get()?, request).await })
    }

    pub(crate) fn handle(&self, order: Order) -> Boxed<'_, ()> {
        Box::pin(async move {
            _ = tasks::timeout(tasks::sleep(self.patience), self.carry_out(order)).await
        })
    }

    async fn carry_out(&self, order: Order) {
        let Some(raft) = self.raft.get() else { return };
        match order {
            Input::Request(command) => self.request(raft, command).await,
            Input::Reconfigure(change) => self.reconfigure(raft, change).await,
            Input::Transfer(server) => _ = raft.trigger().transfer_leader(server.0.into()).await,
            _ => {}
        }
    }

    async fn request(&self, raft: &Raft, command: Command) {
        let store = self.own.as_ref().filter(|own| own.is_store);
        // The outer option says whether the command is done, and the inner one has a store's own answer.
        let outcome = match (command.operation, store) {
            (Operation::Get, Some(store)) => store.get(raft, &command).await.map(Some),
            (Operation::Get, None) if self.reads != ReadPath::Log => {
                raft.ensure_linearizable(ReadPolicy::ReadIndex).await.ok().map(|_| None)
            }
            _ => {
                let drawn = self.own.as_ref().and_then(|own| own.draw());
                raft.client_write(Proposal { command, drawn })
                    .await
                    .ok()
                    .map(|written| written.data)
            }
        };
        if let Some(Some(answer)) = outcome {
            self.store.io.answer_with(&command, answer);
        } else if outcome.is_some() && store.is_none() {
            self.store.io.answer(&command);
        } else {
            let leader = raft.current_leader().await.map(node);
            self.store.io.redirect(&command, leader.filter(|&leader| leader != self.id));
        }
    }

    /// Asks openraft for a membership change.
    ///
    /// If the configuration is already joint, this finishes the earlier change instead, because a
    /// further change would add a third set of voters. The new change is not lost, since the
    /// harness asks for it again later.
    async fn reconfigure(&self, raft: &Raft, change: Change) {
        let (present, _) =
            membership(raft.metrics().borrow_watched().membership_config.membership());
        let (voters, learners) = match change {
            _ if present.is_joint() => (present.voters, present.all() - present.voters),
            Change::To { voters, learners } => (voters, learners),
            _ => (change.applied_to(present.voters), present.learners),
        };
        self.store.io.configured(present);
        let changes = vec![
            ChangeMembers::ReplaceAllNodes(nodes(voters | learners)),
            ChangeMembers::ReplaceAllVoters(ids(voters)),
        ];
        _ = raft.change_membership(ChangeMembers::Batch(changes), true).await;
    }
}
