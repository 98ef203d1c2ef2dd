//! A cluster that a test drives one step at a time. No message is delivered, and no timer fires,
//! unless the test asks for it.

use std::collections::BTreeMap;

use contract::harness::{Effect, Outbox, Reply, Written};

use crate::raft::Node;
use crate::raft::message::Message;
use crate::raft::storage::Record;
use crate::subject::{
    Answer, Change, ClientId, Command, Input, Io, Key, NodeId, NodeSet, Operation, RaftOptions,
    Random, Setup, Slot, Subject, Time, Value,
};

/// A message in flight, as (sender, recipient, message).
pub(super) type Packet = (u8, u8, Message);

#[derive(Default)]
pub(super) struct Cluster {
    nodes: Vec<Node>,
    disks: [Vec<Slot<Record>>; 5],
    variant: Option<&'static str>,
    /// The timeouts and the optional extensions of Raft, which are the same for every node.
    options: RaftOptions,
    pub(super) now: Time,
    /// The messages that have been sent, but neither delivered nor lost yet.
    pub(super) wire: Vec<Packet>,
    pub(super) answers: Vec<Answer>,
    /// The nodes whose disk syncs stay unfinished until the test sends them `Input::Synced`. The
    /// syncs of all other nodes complete at once.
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
    /// Starts five nodes. Nodes 0, 1 and 2 are the voters, and nodes 3 and 4 wait to be added.
    /// `variant` names the planted bug to switch on, if any.
    ///
    /// A new leader appends a no-op entry. Every other extension of Raft is off, unless `adjust`
    /// switches it on.
    pub(super) fn new(
        variant: Option<&'static str>,
        adjust: impl FnOnce(&mut RaftOptions),
    ) -> Self {
        let mut cluster = Self { variant, ..Self::default() };
        adjust(&mut cluster.options);
        cluster.nodes = (0..5).map(|node| cluster.boot(node)).collect();
        cluster
    }

    /// Like `new`, but node 0 is already the leader of term 1, and has committed its no-op as entry
    /// 1.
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
        let mut setup = Setup::new(NodeId(node), NodeSet::first(3), self.options, seed, &options);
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

    /// Lets enough time pass for the node's state machine to finish the entries that it is
    /// applying. Applying takes time only if the option `apply_ms` is set.
    pub(super) fn finish_applying(&mut self, node: u8) {
        self.now = self.now + self.options.apply_ms;
        self.step(node, Input::Timer);
    }

    /// Removes and returns the messages in flight from `from` to `to`. The test may deliver them
    /// later.
    pub(super) fn intercept(&mut self, from: u8, to: u8) -> Vec<Packet> {
        self.wire.extract_if(.., |packet| (packet.0, packet.1) == (from, to)).collect()
    }

    pub(super) fn deliver(&mut self, packets: Vec<Packet>) {
        packets
            .into_iter()
            .for_each(|(from, to, message)| self.step(to, Input::Message(NodeId(from), message)));
    }

    /// Delivers the messages in flight from `from` to `to`.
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

    /// Like `settle`, but returns false instead of panicking if the nodes are still sending
    /// messages after 100 rounds.
    pub(super) fn comes_to_rest(&mut self, group: &[u8]) -> bool {
        for _ in 0..100 {
            let packets = std::mem::take(&mut self.wire)
                .into_iter()
                .filter(|(from, to, _)| group.contains(from) && group.contains(to));
            self.deliver(packets.collect());
        }
        self.wire.is_empty()
    }

    /// Makes `node` start elections until it wins with the vote of `voter`. All messages in flight
    /// are lost, except for the first AppendEntries that the new leader sends.
    pub(super) fn elect(&mut self, node: u8, voter: u8) {
        assert!(self.wins_vote(node, voter), "n{voter} does not elect n{node}");
    }

    /// Like `elect`, but returns false instead of panicking if `node` has not won after three
    /// elections.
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
