//! Helpers for testing checks without a Raft. A test scripts the reports that nodes would make, and
//! they go straight to the referee.

use contract::subject::Role::{self, Follower, Leader};
use contract::subject::{
    Answer, Change, ClientId, Command, ConfigRule, Entry, Held, Index, Key, NodeId, NodeSet,
    Observation, Operation, Payload, Promise, RaftOptions, ReadPath, Term, Time, Value,
};

use crate::cluster::Cluster;
use crate::oracle::history::History;
use crate::oracle::obligations::{Healed, Obligations, Review};
use crate::oracle::{CheckSet, Referee};

/// A scripted cluster of three members and two spare nodes. Each report is one step of one node.
pub(super) struct Script(pub(super) Referee);

pub(super) fn noop(term: u32) -> Entry {
    Entry { term: Term(term), payload: Payload::Noop }
}

pub(super) fn command(operation: Operation, sequence: u32) -> Command {
    Command {
        client: ClientId(0),
        sequence,
        operation,
        key: Key(0),
        value: Value(sequence),
        expected: Value::ABSENT,
    }
}

pub(super) fn put(sequence: u32) -> Entry {
    Entry { term: Term(1), payload: Payload::Command(command(Operation::Put, sequence)) }
}

impl Script {
    /// A cluster of this many nodes, of which the first three are members.
    pub(super) fn new(nodes: u8) -> Self {
        let (nodes, members) = (NodeSet::first(nodes), NodeSet::first(3));
        let cluster = Cluster::new(nodes, members, RaftOptions::default(), ConfigRule::OnAppend);
        Self(Referee::new(cluster, CheckSet::all()))
    }

    pub(super) fn see(&mut self, node: u8, observation: Observation) -> &mut Self {
        self.0.observe(NodeId(node), &observation);
        self.0.end_step(NodeId(node), |_| Time(100));
        self
    }

    pub(super) fn state(&mut self, node: u8, role: Role, term: u32) -> &mut Self {
        self.see(node, Observation::State { role, term: Term(term), vote: None })
    }

    /// Makes `node` send node 0 a message that carries this term, vote or acknowledgement.
    pub(super) fn send(&mut self, node: u8, promise: Promise) -> &mut Self {
        self.0.sent(NodeId(node), NodeId(0), promise);
        self
    }

    pub(super) fn vote(&mut self, node: u8, term: u32, candidate: u8) -> &mut Self {
        self.send(node, Promise::Vote(Term(term), NodeId(candidate)))
    }

    /// The nodes append an entry, and sync it.
    pub(super) fn store(&mut self, nodes: &[u8], index: u32, entry: Entry) -> &mut Self {
        for &node in nodes {
            self.see(node, Observation::Appended(Index(index), entry));
            self.0.cluster.stored[NodeId(node)].add(Held::Entry(Index(index), entry.term));
        }
        self
    }

    pub(super) fn commit(&mut self, node: u8, index: u32) -> &mut Self {
        self.see(node, Observation::Committed(Index(index)))
    }

    /// Makes node 0 the leader of `term`, in which it commits a no-op of term 1 at index 1. Node 1
    /// stores that entry too.
    pub(super) fn committed_in(&mut self, term: u32) -> &mut Self {
        self.state(0, Leader, term).store(&[0, 1], 1, noop(1)).commit(0, 1)
    }

    pub(super) fn truncate(&mut self, node: u8, from: u32) -> &mut Self {
        self.see(node, Observation::Truncated(Index(from)))
    }

    pub(super) fn apply(&mut self, node: u8, index: u32, entry: Entry, digest: u64) -> &mut Self {
        self.see(
            node,
            Observation::Applied {
                index: Index(index),
                entry,
                executed: Some(Answer::Swapped(true)),
                digest,
            },
        )
    }

    /// Restarts the node as a follower in `term`, with no vote and an empty log.
    pub(super) fn restart(&mut self, node: u8, term: u32) -> &mut Self {
        self.0.cluster.stopped(NodeId(node));
        self.0.begin_boot(NodeId(node));
        self.state(node, Follower, term)
    }

    /// Ends the faults, with the first `reachable` nodes available, and extends the run until the
    /// wait for progress is over. Calls `window` for each extension.
    pub(super) fn heal(
        &mut self,
        history: &History,
        reachable: u8,
        change: Option<Change>,
        window: impl FnMut(&mut Self),
    ) -> &mut Self {
        let (free, change) = (NodeSet::first(reachable), change.map(|change| (change, false)));
        self.settle(history, Healed { free, change, handover: None }, false, window)
    }

    pub(super) fn settle(
        &mut self,
        history: &History,
        remains: Healed,
        splits_votes: bool,
        mut window: impl FnMut(&mut Self),
    ) -> &mut Self {
        self.at(50);
        let mut obligations = Obligations::new(&self.0.cluster, Time(1000));
        while obligations.review(&mut self.0, history, remains, || splits_votes) == Review::Extend {
            window(self);
        }
        self
    }

    pub(super) fn at(&mut self, ms: u32) -> &mut Self {
        self.0.cluster.now = Time(ms);
        self
    }

    pub(super) fn with(&mut self, change: impl FnOnce(&mut Referee)) -> &mut Self {
        change(&mut self.0);
        self
    }

    /// Delivers to node 0 a message that `node` sent at `sent_ms`.
    pub(super) fn heard(&mut self, node: u8, sent_ms: u32) -> &mut Self {
        self.with(|referee| referee.cluster.delivered(NodeId(node), NodeId(0), Time(sent_ms)))
    }

    pub(super) fn acknowledge(&mut self, node: u8, term: u32, index: u32) -> &mut Self {
        self.send(node, Promise::Ack(Term(term), Index(index)))
    }

    /// Makes node 0 lead term 1, commit a put, and receive a get. It applies the put only if
    /// `applied` is true.
    pub(super) fn reading(&mut self, applied: bool) -> &mut Self {
        self.0.cluster.options.reads = ReadPath::ReadIndex;
        self.state(0, Leader, 1).store(&[0, 1], 1, put(1)).commit(0, 1);
        self.when(applied, |script| script.apply(0, 1, put(1), 0)).at(20);
        self.with(|referee| referee.requested(NodeId(0), &command(Operation::Get, 2), Time(100)))
    }

    /// Sets up a stable cluster. Node 0 leads and has committed an entry, both followers have
    /// acknowledged it, and the network is reliable, with round trips of 10 ms.
    pub(super) fn at_ease(&mut self) -> &mut Self {
        let cluster = &mut self.0.cluster;
        (cluster.conditions.steady_from, cluster.conditions.round_trip_ms) = (Time(0), 10);
        cluster.running = NodeSet::first(5);
        self.committed_in(1)
            .store(&[2], 1, noop(1))
            .acknowledge(1, 1, 1)
            .acknowledge(2, 1, 1)
            .at(100)
    }

    /// The node writes a term and a vote, and syncs them.
    pub(super) fn ballot_written(
        &mut self,
        node: u8,
        term: u32,
        vote: Option<NodeId>,
    ) -> &mut Self {
        let stored = &mut self.0.cluster.stored[NodeId(node)];
        (stored.written_term, stored.describes_ballots) = (Term(term), true);
        stored.add(Held::Ballot(Term(term), vote));
        self
    }

    /// Makes node 0 commit and apply a put to key 0, which node 1 also stores, and perhaps answer it.
    pub(super) fn written(&mut self, is_answered: bool) -> &mut Self {
        self.with(|referee| referee.requested(NodeId(0), &command(Operation::Put, 1), Time(100)));
        self.state(0, Leader, 1).store(&[0, 1], 1, put(1)).commit(0, 1).apply(0, 1, put(1), 0);
        self.when(is_answered, |script| {
            script.with(|referee| referee.answered(NodeId(0), ClientId(0), 1, Time(100)))
        })
    }

    /// The node receives a get of this key, and answers it at once with `value`.
    pub(super) fn read_at(&mut self, node: u8, key: u8, value: Value) -> &mut Self {
        let get = Command { key: Key(key), ..command(Operation::Get, 2) };
        self.0.requested(NodeId(node), &get, Time(100));
        self.with(|referee| referee.read(NodeId(node), ClientId(0), 2, value))
    }

    pub(super) fn answer_read(&mut self) -> &mut Self {
        self.with(|referee| referee.answered(NodeId(0), ClientId(0), 2, Time(30)))
    }

    pub(super) fn when(
        &mut self,
        condition: bool,
        then: impl FnOnce(&mut Self) -> &mut Self,
    ) -> &mut Self {
        if condition { then(self) } else { self }
    }
}

/// A history in which a client has been waiting since this time.
pub(super) fn waiting_since(ms: u32) -> History {
    let mut history = History::default();
    history.call(command(Operation::Put, 1), Time(ms));
    history
}
