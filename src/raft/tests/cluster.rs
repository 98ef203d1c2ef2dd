//! A cluster driven by hand: nothing happens unless a scenario makes it.

use std::collections::BTreeMap;

use contract::harness::{Effect, Outbox, Reply, Written};

use crate::raft::Node;
use crate::raft::message::Message;
use crate::raft::storage::Record;
use crate::subject::{
    Answer, Change, ClientId, Command, Input, Io, Key, NodeId, NodeSet, Operation, RaftOptions,
    Random, Setup, Slot, Subject, Time, Value,
};

pub(super) type Packet = (u8, u8, Message);

pub(super) struct Cluster {
    nodes: Vec<Node>,
    disks: Vec<Vec<Slot<Record>>>,
    variant: Option<&'static str>,
    options: RaftOptions,
    members: NodeSet,
    pub(super) now: Time,
    pub(super) wire: Vec<Packet>,
    pub(super) answers: Vec<Answer>,
    /// Nodes whose syncs complete only on `Input::Synced`.
    pub(super) slow_disks: Vec<u8>,
}

impl std::ops::Index<u8> for Cluster {
    type Output = Node;

    fn index(&self, node: u8) -> &Node {
        &self.nodes[usize::from(node)]
    }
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

impl Cluster {
    /// Five nodes, of which 0, 1 and 2 are members. Every extension is off but the no-op.
    pub(super) fn new(
        variant: Option<&'static str>,
        adjust: impl FnOnce(&mut RaftOptions),
    ) -> Self {
        let mut options = RaftOptions::default();
        adjust(&mut options);
        let disks = (0..5).map(|_| Vec::new()).collect();
        let mut cluster = Self {
            nodes: Vec::new(),
            disks,
            variant,
            options,
            members: NodeSet::first(3),
            now: Time(0),
            wire: Vec::new(),
            answers: Vec::new(),
            slow_disks: Vec::new(),
        };
        cluster.nodes = (0..5).map(|node| cluster.boot(node)).collect();
        cluster
    }

    /// The same, with node 0 leading term 1 and its no-op committed.
    pub(super) fn led(
        variant: Option<&'static str>,
        adjust: impl FnOnce(&mut RaftOptions),
    ) -> Self {
        let mut cluster = Self::new(variant, adjust);
        cluster.timeout(0);
        cluster.settle(&[0, 1, 2]);
        assert!(cluster[0].is_leader());
        cluster
    }

    fn boot(&self, node: u8) -> Node {
        self.try_to_boot(node).expect("the node starts")
    }

    pub(super) fn try_to_boot(&self, node: u8) -> Result<Node, String> {
        let (seed, options) = (Random::seed_of(0, "test", 0), BTreeMap::new());
        let mut setup = Setup::new(NodeId(node), self.members, self.options, seed, &options);
        setup.variant = self.variant;
        Node::boot(
            &setup,
            &self.disks[usize::from(node)],
            self.now,
            &mut Io(Outbox::with_capacity(0)),
        )
    }

    pub(super) fn restart(&mut self, node: u8) {
        self.nodes[usize::from(node)] = self.boot(node);
    }

    pub(super) fn disk(&mut self, node: u8) -> &mut Vec<Slot<Record>> {
        &mut self.disks[usize::from(node)]
    }

    pub(super) fn step(&mut self, node: u8, input: Input<Message>) {
        let mut io = Io(Outbox::with_capacity(0));
        self.nodes[usize::from(node)].step(input, self.now, &mut io);
        for effect in io.0.output.effects {
            match effect {
                Effect::Send { to, message, .. } => {
                    self.wire.push((node, to.0, io.0.messages.take(message)))
                }
                Effect::Write(Written { record, .. }) => {
                    self.disk(node).push(Slot::Whole(io.0.records.take(record)))
                }
                Effect::Sync if !self.slow_disks.contains(&node) => self.step(node, Input::Synced),
                Effect::Reply { reply: Reply::Answer(answer), .. } => self.answers.push(answer),
                Effect::Sync | Effect::Reply { .. } => {}
            }
        }
    }

    /// Lets a second pass, and fires one node's timer.
    pub(super) fn timeout(&mut self, node: u8) {
        self.now = self.now + 1000;
        self.step(node, Input::Timer);
    }

    pub(super) fn request(&mut self, node: u8, operation: Operation, sequence: u32) {
        self.step(node, Input::Request(command(operation, sequence)));
    }

    pub(super) fn add(&mut self, node: u8, server: u8) {
        self.step(node, Input::Reconfigure(Change::Add(NodeId(server))));
    }

    pub(super) fn change_to(&mut self, node: u8, voters: &[u8], learners: &[u8]) {
        let [voters, learners] =
            [voters, learners].map(|servers| servers.iter().copied().map(NodeId).collect());
        self.step(node, Input::Reconfigure(Change::To { voters, learners }));
    }

    pub(super) fn transfer(&mut self, node: u8, successor: u8) {
        self.step(node, Input::Transfer(NodeId(successor)));
    }

    /// Lets the node's slow state machine finish its batch.
    pub(super) fn finish_applying(&mut self, node: u8) {
        self.now = self.now + self.options.apply_ms;
        self.step(node, Input::Timer);
    }

    /// Takes the messages of one link off the wire.
    pub(super) fn intercept(&mut self, from: u8, to: u8) -> Vec<Packet> {
        self.wire.extract_if(.., |packet| (packet.0, packet.1) == (from, to)).collect()
    }

    pub(super) fn deliver(&mut self, packets: Vec<Packet>) {
        packets
            .into_iter()
            .for_each(|(from, to, message)| self.step(to, Input::Message(NodeId(from), message)));
    }

    pub(super) fn hop(&mut self, from: u8, to: u8) {
        let packets = self.intercept(from, to);
        self.deliver(packets);
    }

    pub(super) fn round_trip(&mut self, from: u8, to: u8) {
        self.hop(from, to);
        self.hop(to, from);
    }

    /// Delivers messages within `group` until none is left, and loses all others.
    pub(super) fn settle(&mut self, group: &[u8]) {
        assert!(self.comes_to_rest(group), "the messages never end");
    }

    /// The same, for a scenario that is about whether they do end.
    pub(super) fn comes_to_rest(&mut self, group: &[u8]) -> bool {
        for _ in 0..100 {
            let packets = std::mem::take(&mut self.wire)
                .into_iter()
                .filter(|(from, to, _)| group.contains(from) && group.contains(to));
            self.deliver(packets.collect());
        }
        self.wire.is_empty()
    }

    /// Has `node` campaign until `voter` elects it. Only its first appends are left on the wire.
    pub(super) fn elect(&mut self, node: u8, voter: u8) {
        assert!(self.wins_vote(node, voter), "n{voter} does not elect n{node}");
    }

    /// The same, for a scenario that is about whether `voter` does.
    pub(super) fn wins_vote(&mut self, node: u8, voter: u8) -> bool {
        for _ in 0..3 {
            self.wire.clear();
            self.timeout(node);
            self.hop(node, voter);
            let votes = self.intercept(voter, node);
            self.wire.clear();
            self.deliver(votes);
            if self[node].is_leader() {
                return true;
            }
        }
        false
    }

    /// The term of each entry after the node's snapshot.
    pub(super) fn terms(&self, node: u8) -> Vec<u32> {
        self[node].server.log.iter().map(|(_, entry)| entry.term.0).collect()
    }
}
