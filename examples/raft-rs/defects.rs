//! Each known defect, scripted against raft-rs 0.7.0 alone: no harness, no adapter.
//!
//! A test passes while the defect is there.

use raft::eraftpb::{ConfChange, ConfChangeType, ConfState, Message, MessageType, Snapshot};
use raft::storage::MemStorage;
use raft::{Config, RawNode, StateRole};

type Node = RawNode<MemStorage>;

fn node(id: u64, batch_append: bool) -> Node {
    node_among(
        vec![1, 2, 3],
        Config { id, batch_append, max_size_per_msg: u64::MAX, ..Config::default() },
    )
}

fn node_among(voters: Vec<u64>, config: Config) -> Node {
    let storage = MemStorage::new_with_conf_state((voters, vec![]));
    RawNode::new(&config, storage, &slog::Logger::root(slog::Discard, slog::o!())).unwrap()
}

/// Handles every Ready in the documented, synchronous way. Returns the messages to send.
fn drain(node: &mut Node) -> Vec<Message> {
    let mut messages = Vec::new();
    while node.has_ready() {
        let mut ready = node.ready();
        node.store().wl().append(ready.entries()).unwrap();
        ready.hs().into_iter().for_each(|hard| node.store().wl().set_hardstate(hard.clone()));
        messages.extend(ready.take_messages().into_iter().chain(ready.take_persisted_messages()));
        messages.extend(node.advance(ready).take_messages());
    }
    messages
}

/// Steps the messages that are for this node. Returns what it sends.
fn deliver(node: &mut Node, messages: &[Message]) -> Vec<Message> {
    let id = node.raft.id;
    messages
        .iter()
        .filter(|message| message.to == id)
        .for_each(|message| _ = node.step(message.clone()));
    drain(node)
}

/// Lets these nodes talk until they fall silent.
fn settle(nodes: &mut [Node]) {
    let mut messages: Vec<_> = nodes.iter_mut().flat_map(drain).collect();
    while !messages.is_empty() {
        messages = nodes.iter_mut().flat_map(|node| deliver(node, &messages)).collect();
    }
}

/// Three nodes, of which the first leads and has committed entry 1.
fn cluster(batch_append: bool) -> [Node; 3] {
    let mut nodes = [1, 2, 3].map(|id| node(id, batch_append));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    nodes
}

fn removal_of_the_leader() -> ConfChange {
    ConfChange { change_type: ConfChangeType::RemoveNode, node_id: 1, ..ConfChange::default() }
}

fn propose(leader: &mut Node) -> Vec<Message> {
    leader.propose(Vec::new(), b"write".to_vec()).unwrap();
    drain(leader)
}

#[test]
fn batch_append_puts_entries_after_the_wrong_index() {
    let [mut leader, mut follower, _] = cluster(true);
    let _lost = propose(&mut leader);
    let rejection = deliver(&mut follower, &propose(&mut leader));
    leader.ping();
    let heartbeat_reply = deliver(&mut follower, &drain(&mut leader));

    // The first reply queues an empty append, and the second merges earlier entries into it.
    let sent = deliver(&mut leader, &[heartbeat_reply, rejection].concat());
    let append = sent.iter().find(|message| message.msg_type == MessageType::MsgAppend).unwrap();
    assert_eq!((append.index, append.entries[0].index), (3, 2));
}

#[test]
fn a_duplicated_forwarded_read_lets_a_deposed_leader_confirm_a_stale_one() {
    let mut nodes = cluster(false);
    nodes[1].read_index(b"forwarded".to_vec());
    let forwarded = drain(&mut nodes[1]);
    let heartbeats = deliver(&mut nodes[0], &forwarded);
    let [prompt, delayed] = [1, 2].map(|follower| deliver(&mut nodes[follower], &heartbeats));
    deliver(&mut nodes[0], &prompt);

    nodes[1].campaign().unwrap();
    settle(&mut nodes[1..]);
    assert_eq!((nodes[1].raft.state, nodes[1].raft.raft_log.committed), (StateRole::Leader, 2));

    let deposed = &mut nodes[0];
    deposed.read_index(b"later".to_vec());
    [forwarded, delayed].concat().into_iter().for_each(|message| deposed.step(message).unwrap());
    let reads = deposed.ready().take_read_states();
    assert_eq!((&reads[0].request_ctx[..], reads[0].index), (&b"later"[..], 1));
}

#[test]
#[should_panic(expected = "called `Option::unwrap()` on a `None` value")]
fn a_leader_that_removed_itself_panics_at_its_next_commit() {
    let mut nodes = cluster(false);
    let change = removal_of_the_leader();
    nodes[0].propose_conf_change(Vec::new(), change.clone()).unwrap();
    settle(&mut nodes);
    let appends = propose(&mut nodes[0]);
    nodes[0].apply_conf_change(&change).unwrap();
    let replies = [1, 2].map(|follower| deliver(&mut nodes[follower], &appends)).concat();
    deliver(&mut nodes[0], &replies);
}

#[test]
fn a_leader_that_removed_itself_keeps_leading_and_drops_every_proposal() {
    let mut nodes = cluster(false);
    for node in &mut nodes {
        node.apply_conf_change(&removal_of_the_leader()).unwrap();
    }
    for _ in 0..200 {
        nodes.iter_mut().for_each(|node| _ = node.tick());
        settle(&mut nodes);
    }
    assert_eq!(nodes[0].raft.state, StateRole::Leader);
    assert_eq!(nodes[0].propose(Vec::new(), b"write".to_vec()), Err(raft::Error::ProposalDropped));
}

#[test]
fn pre_vote_deadlocks_when_only_the_removed_leader_knows_of_its_removal() {
    let mut nodes = [1, 2, 3, 4]
        .map(|id| node_among(vec![1, 2, 3, 4], Config { id, pre_vote: true, ..Config::default() }));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    // One exchange between a node and these others. What the node sends next is returned.
    let exchange = |nodes: &mut [Node; 4], from: usize, to: &[usize], messages: Vec<Message>| {
        let replies: Vec<_> =
            to.iter().flat_map(|&peer| deliver(&mut nodes[peer], &messages)).collect();
        deliver(&mut nodes[from], &replies)
    };
    nodes[0].propose_conf_change(Vec::new(), removal_of_the_leader()).unwrap();
    let appends = drain(&mut nodes[0]);
    let _lost = (propose(&mut nodes[0]), exchange(&mut nodes, 0, &[1, 2, 3], appends));
    assert_eq!(nodes[0].raft.raft_log.committed, 2);
    nodes[0].apply_conf_change(&removal_of_the_leader()).unwrap();
    nodes[0].raft.become_follower(1, raft::INVALID_ID);

    // Node 4 takes nodes 2 and 3 into term 2, and then dies.
    nodes[3].campaign().unwrap();
    let pre_votes = drain(&mut nodes[3]);
    let votes = exchange(&mut nodes, 3, &[1, 2], pre_votes);
    exchange(&mut nodes, 3, &[1, 2], votes);

    // The living are a majority of the old voters and of the new ones.
    let living = &mut nodes[..3];
    for _ in 0..2000 {
        living.iter_mut().for_each(|node| _ = node.tick());
        settle(living);
        assert!(living.iter().all(|node| node.raft.state != StateRole::Leader));
    }
}

#[test]
#[should_panic(expected = "unexpected error getting unapplied entries")]
fn a_timeout_panics_while_a_snapshot_is_being_synced() {
    let mut follower = node(2, false);
    let mut snapshot = Snapshot::default();
    let metadata = snapshot.mut_metadata();
    (metadata.index, metadata.term) = (10, 1);
    metadata.set_conf_state(ConfState::from((vec![1, 2, 3], vec![])));
    let mut message = Message {
        msg_type: MessageType::MsgSnapshot,
        from: 1,
        to: 2,
        term: 1,
        ..Message::default()
    };
    message.set_snapshot(snapshot);
    follower.step(message).unwrap();

    let ready = follower.ready();
    follower.store().wl().apply_snapshot(ready.snapshot().clone()).unwrap();
    follower.advance_append_async(ready);
    (0..100).for_each(|_| _ = follower.tick());
}
