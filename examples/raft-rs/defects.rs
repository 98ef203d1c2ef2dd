//! Each known defect, scripted against raft-rs 0.7.0 alone: no harness, no adapter.
//!
//! A test passes while the defect is there.

use protobuf::Message as _;
use raft::eraftpb::{
    ConfChange, ConfChangeType, ConfState, Entry, EntryType, Message, MessageType, Snapshot,
};
use raft::storage::MemStorage;
use raft::{Config, RawNode, ReadOnlyOption, StateRole};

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
        apply(node, ready.take_committed_entries());
        let mut rest = node.advance_append(ready);
        messages.extend(rest.take_messages());
        apply(node, rest.take_committed_entries());
        node.advance_apply();
    }
    messages
}

/// Applies the membership changes among committed entries.
fn apply(node: &mut Node, committed: Vec<Entry>) {
    for entry in committed.iter().filter(|entry| entry.entry_type == EntryType::EntryConfChange) {
        node.apply_conf_change(&ConfChange::parse_from_bytes(&entry.data).unwrap()).unwrap();
    }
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

/// One round from a node to these others and back. Returns what the node sends next.
fn exchange(nodes: &mut [Node], from: usize, to: &[usize], messages: &[Message]) -> Vec<Message> {
    let replies: Vec<_> = to.iter().flat_map(|&peer| deliver(&mut nodes[peer], messages)).collect();
    deliver(&mut nodes[from], &replies)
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

/// Returns the appends that carry the change.
fn propose_own_removal(leader: &mut Node) -> Vec<Message> {
    let (change_type, node_id) = (ConfChangeType::RemoveNode, leader.raft.id);
    let change = ConfChange { change_type, node_id, ..ConfChange::default() };
    leader.propose_conf_change(Vec::new(), change).unwrap();
    drain(leader)
}

/// Lets time pass for these nodes alone. Returns whether one of them comes to lead.
fn elects_within(ticks: u32, nodes: &mut [Node]) -> bool {
    (0..ticks).any(|_| {
        nodes.iter_mut().for_each(|node| _ = node.tick());
        settle(nodes);
        nodes.iter().any(|node| node.raft.state == StateRole::Leader)
    })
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
    let removal = propose_own_removal(&mut nodes[0]);
    let write = propose(&mut nodes[0]);
    exchange(&mut nodes, 0, &[1, 2], &removal);
    exchange(&mut nodes, 0, &[1, 2], &write);
}

#[test]
fn a_leader_that_removed_itself_keeps_leading_and_drops_every_proposal() {
    let mut nodes = cluster(false);
    let removal = propose_own_removal(&mut nodes[0]);
    let commit = exchange(&mut nodes, 0, &[1, 2], &removal);
    exchange(&mut nodes, 0, &[1, 2], &commit);
    for _ in 0..200 {
        nodes.iter_mut().for_each(|node| _ = node.tick());
        settle(&mut nodes);
    }
    assert_eq!(nodes[0].raft.state, StateRole::Leader);
    assert_eq!(nodes[0].propose(Vec::new(), b"write".to_vec()), Err(raft::Error::ProposalDropped));
}

/// Four nodes. The first has committed its own removal and stepped down, and has the longest log.
/// The others hold the change, and have not heard that it is committed.
fn after_an_unannounced_removal() -> [Node; 4] {
    let mut nodes = [1, 2, 3, 4]
        .map(|id| node_among(vec![1, 2, 3, 4], Config { id, pre_vote: true, ..Config::default() }));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    let removal = propose_own_removal(&mut nodes[0]);
    let _lost = (propose(&mut nodes[0]), exchange(&mut nodes, 0, &[1, 2, 3], &removal));
    assert_eq!(nodes.each_ref().map(|node| node.raft.raft_log.committed), [2, 1, 1, 1]);
    nodes[0].raft.become_follower(1, raft::INVALID_ID);
    nodes
}

#[test]
fn pre_vote_deadlocks_when_only_the_removed_leader_knows_of_its_removal() {
    // Node 4 is dead. The living are a majority of the old voters and of the new ones. In the
    // removed leader's own term, they learn of the commit from its rejections, and elect one.
    assert!(elects_within(2000, &mut after_an_unannounced_removal()[..3]));

    // But here node 4 takes nodes 2 and 3 into the next term before it dies.
    let mut nodes = after_an_unannounced_removal();
    nodes[3].campaign().unwrap();
    let pre_votes = drain(&mut nodes[3]);
    let votes = exchange(&mut nodes, 3, &[1, 2], &pre_votes);
    exchange(&mut nodes, 3, &[1, 2], &votes);
    assert!(!elects_within(2000, &mut nodes[..3]));
}

#[test]
fn a_lease_read_is_stale_though_every_clock_keeps_time() {
    let leased = |id| Config {
        id,
        check_quorum: true,
        read_only_option: ReadOnlyOption::LeaseBased,
        ..Config::default()
    };
    let mut nodes = [1, 2, 3].map(|id| node_among(vec![1, 2, 3], leased(id)));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);

    // The leader is cut off. The replies that it has had so far pass its first check of the quorum.
    let timeout = Config::default().election_tick;
    nodes[1].raft.set_randomized_election_timeout(timeout + 1);
    nodes[2].raft.set_randomized_election_timeout(timeout + 2);
    for _ in 0..=timeout {
        nodes.iter_mut().for_each(|node| _ = node.tick());
        settle(&mut nodes[1..]);
    }
    assert_eq!((nodes[1].raft.state, nodes[1].raft.raft_log.committed), (StateRole::Leader, 2));

    nodes[0].read_index(b"stale".to_vec());
    assert_eq!(nodes[0].ready().take_read_states()[0].index, 1);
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

#[test]
fn a_lone_voter_sends_entries_before_its_term_is_on_disk_and_its_learner_diverges() {
    let start = |id| {
        let storage = MemStorage::new_with_conf_state((vec![1], vec![2]));
        let config = Config { id, max_size_per_msg: u64::MAX, ..Config::default() };
        RawNode::new(&config, storage, &slog::Logger::root(slog::Discard, slog::o!())).unwrap()
    };
    let mut nodes = [start(1), start(2)];
    nodes[0].campaign().unwrap();
    nodes[0].propose(vec![], b"lost".to_vec()).unwrap();
    // `messages` are those that may leave before the Ready is persisted.
    for _ in 0..2 {
        let mut ready = nodes[0].ready();
        let early = ready.take_messages();
        nodes[0].store().wl().append(ready.entries()).unwrap();
        nodes[0].advance_append_async(ready);
        for reply in deliver(&mut nodes[1], &early) {
            nodes[0].step(reply).unwrap();
        }
    }

    // The voter crashes with nothing persisted, and leads the same term again.
    nodes[0] = start(1);
    nodes[0].campaign().unwrap();
    nodes[0].propose(vec![], b"kept".to_vec()).unwrap();
    settle(&mut nodes);
    let committed = nodes.map(|node| {
        assert_eq!(node.raft.raft_log.committed, 2);
        node.raft.raft_log.all_entries()[1].data.to_vec()
    });
    assert_eq!(committed, [b"kept", b"lost"]);
}

#[test]
#[should_panic = "left == right"]
fn a_follower_that_is_left_the_only_voter_panics_if_it_times_out_during_a_sync() {
    let mut nodes = [1, 2].map(|id| node_among(vec![1, 2], Config { id, ..Config::default() }));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    let removal =
        ConfChange { change_type: ConfChangeType::RemoveNode, node_id: 1, ..ConfChange::default() };
    nodes[0].propose_conf_change(vec![], removal).unwrap();
    let change = drain(&mut nodes[0]);
    let acknowledgement = deliver(&mut nodes[1], &change);
    nodes[0].propose(vec![], b"late".to_vec()).unwrap();
    let late = drain(&mut nodes[0]);
    let commit = deliver(&mut nodes[0], &acknowledgement);

    let [_, survivor] = &mut nodes;
    late.into_iter().chain(commit).for_each(|message| survivor.step(message).unwrap());
    let mut ready = survivor.ready();
    survivor.store().wl().append(ready.entries()).unwrap();
    let committed = ready.take_committed_entries();
    survivor.advance_append_async(ready);
    apply(survivor, committed);
    survivor.advance_apply_to(2);
    (0..40).for_each(|_| _ = survivor.tick());
}

#[test]
fn each_late_rejection_makes_the_leader_send_its_whole_window_again() {
    let mut nodes = [1, 2].map(|id| node_among(vec![1, 2], Config { id, ..Config::default() }));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    let appends: Vec<_> = (0..10).flat_map(|_| propose(&mut nodes[0])).collect();

    // One append is lost. Each rejection of the others arrives after the last one's repair began.
    let mut in_flight = Vec::new();
    for rejection in deliver(&mut nodes[1], &appends[1..]) {
        let probe = deliver(&mut nodes[0], &[rejection]);
        in_flight.extend(exchange(&mut nodes, 0, &[1], &probe));
    }
    let sent = in_flight.iter().flat_map(|append| append.entries.iter());
    assert_eq!(sent.filter(|entry| entry.index == 11).count(), 9);
}

#[test]
fn entries_that_outlive_their_commit_index_elect_a_leader_that_lacks_a_commit() {
    let config = |id| Config { id, max_size_per_msg: u64::MAX, ..Config::default() };
    let mut nodes = [3, 4, 5, 1, 2].map(|id| node_among(vec![1, 2, 3, 4, 5], config(id)));
    let (laggard, leader) = (0, 3);
    nodes[leader].campaign().unwrap();
    settle(&mut nodes);
    for node_id in [4, 5] {
        let change_type = ConfChangeType::RemoveNode;
        let change = ConfChange { change_type, node_id, ..ConfChange::default() };
        nodes[leader].propose_conf_change(vec![], change).unwrap();
        settle(&mut nodes[1..]);
    }
    nodes[leader].ping();
    let mut sent = drain(&mut nodes[leader]);
    while sent.iter().all(|message| message.entries.is_empty()) {
        sent = exchange(&mut nodes, leader, &[laggard], &sent);
    }

    // The laggard stores both changes, and crashes before the next documented step, the hard state.
    sent.into_iter().for_each(|append| nodes[laggard].step(append).unwrap());
    let (ready, disk) = (nodes[laggard].ready(), nodes[laggard].store().clone());
    disk.wl().append(ready.entries()).unwrap();
    let logger = slog::Logger::root(slog::Discard, slog::o!());
    nodes[laggard] = RawNode::new(&config(3), disk, &logger).unwrap();

    // Two of {1 2 3} commit a write. The laggard still counts all five, and the removed two elect it.
    nodes[leader].propose(vec![], b"lost".to_vec()).unwrap();
    settle(&mut nodes[leader..]);
    nodes[laggard].campaign().unwrap();
    settle(&mut nodes[..leader]);
    let fourth = [leader, laggard].map(|node| {
        assert_eq!(nodes[node].raft.state, StateRole::Leader);
        nodes[node].raft.raft_log.term(4).unwrap()
    });
    assert_eq!((nodes[leader].raft.raft_log.committed, fourth), (4, [1, 2]));
}

#[test]
fn a_removed_leader_confirms_a_stale_read_alone_if_one_voter_is_left() {
    let mut nodes = [1, 2].map(|id| node_among(vec![1, 2], Config { id, ..Config::default() }));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    let mut sent = propose_own_removal(&mut nodes[0]);
    while !sent.is_empty() {
        sent = exchange(&mut nodes, 0, &[1], &sent);
    }

    let [removed, voter] = &mut nodes;
    voter.campaign().unwrap();
    propose(voter);
    removed.read_index(b"stale".to_vec());
    assert_eq!((removed.ready().read_states()[0].index, voter.raft.raft_log.committed), (2, 4));
}
