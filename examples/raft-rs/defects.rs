//! One test for each known defect of raft-rs 0.7.0. The tests drive the library directly, and use
//! none of the code of raft-mutants, so that they can be attached to a bug report.
//!
//! Each test asserts the wrong behaviour. It passes for as long as the library has the defect.

use protobuf::Message as _;
use raft::eraftpb::{
    ConfChange, ConfChangeType, ConfState, Entry, EntryType, Message, MessageType, Snapshot,
};
use raft::storage::MemStorage;
use raft::{Config, RawNode, ReadOnlyOption, StateRole};

type Node = RawNode<MemStorage>;

fn start(config: &Config, storage: MemStorage) -> Node {
    RawNode::new(config, storage, &slog::Logger::root(slog::Discard, slog::o!())).unwrap()
}

/// Starts a node with an empty log, in a cluster that has these voters.
fn node_among(voters: &[u64], config: Config) -> Node {
    start(&config, MemStorage::new_with_conf_state((voters.to_vec(), vec![])))
}

/// A configuration that puts no limit on the size of an AppendEntries. By default, each carries only
/// one entry.
fn unlimited(id: u64) -> Config {
    Config { id, max_size_per_msg: u64::MAX, ..Config::default() }
}

/// Carries out all the work that raft-rs has queued for this node, in the synchronous way that its
/// manual describes. The library hands that work over in batches of type `Ready`: entries to store,
/// messages to send and entries to apply. Returns the messages to send.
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

/// Gives the node those of the `messages` that are addressed to it. Returns the messages that it
/// sends in response.
fn deliver(node: &mut Node, messages: &[Message]) -> Vec<Message> {
    let id = node.raft.id;
    messages
        .iter()
        .filter(|message| message.to == id)
        .for_each(|message| _ = node.step(message.clone()));
    drain(node)
}

/// Delivers `messages` to the nodes `to`, and their replies to the node `from`. Returns the
/// messages that `from` sends next. Both arguments are positions in `nodes`, and not node ids.
fn exchange(nodes: &mut [Node], from: usize, to: &[usize], messages: &[Message]) -> Vec<Message> {
    let replies: Vec<_> = to.iter().flat_map(|&peer| deliver(&mut nodes[peer], messages)).collect();
    deliver(&mut nodes[from], &replies)
}

/// Delivers messages among these nodes until none is left. Messages to any other node are lost.
fn settle(nodes: &mut [Node]) {
    let mut messages: Vec<_> = nodes.iter_mut().flat_map(drain).collect();
    while !messages.is_empty() {
        messages = nodes.iter_mut().flat_map(|node| deliver(node, &messages)).collect();
    }
}

/// Starts a cluster with these voters, of which the first is the leader and has committed entry 1.
fn cluster<const N: usize>(voters: [u64; N], config: impl Fn(u64) -> Config) -> [Node; N] {
    let mut nodes = voters.map(|id| node_among(&voters, config(id)));
    nodes[0].campaign().unwrap();
    settle(&mut nodes);
    nodes
}

fn propose_removal(leader: &mut Node, node_id: u64) {
    let change_type = ConfChangeType::RemoveNode;
    let change = ConfChange { change_type, node_id, ..ConfChange::default() };
    leader.propose_conf_change(Vec::new(), change).unwrap();
}

/// Makes the leader propose its own removal. Returns the AppendEntries that carry the change.
fn propose_own_removal(leader: &mut Node) -> Vec<Message> {
    propose_removal(leader, leader.raft.id);
    drain(leader)
}

/// Advances the clocks of these nodes by up to `ticks`, while they are cut off from all other
/// nodes. Returns whether one of them becomes the leader.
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
    let [mut leader, mut follower, _] =
        cluster([1, 2, 3], |id| Config { batch_append: true, ..unlimited(id) });
    let _lost = propose(&mut leader);
    let rejection = deliver(&mut follower, &propose(&mut leader));
    leader.ping();
    let heartbeat_reply = deliver(&mut follower, &drain(&mut leader));

    // The heartbeat reply makes the leader queue an empty AppendEntries that follows entry 3. The
    // rejection then makes it add earlier entries to that same message, so that entry 2 seems to
    // follow entry 3.
    let sent = deliver(&mut leader, &[heartbeat_reply, rejection].concat());
    let append = sent.iter().find(|message| message.msg_type == MessageType::MsgAppend).unwrap();
    assert_eq!((append.index, append.entries[0].index), (3, 2));
}

#[test]
fn a_duplicated_forwarded_read_lets_a_deposed_leader_confirm_a_stale_one() {
    let mut nodes = cluster([1, 2, 3], unlimited);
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
    let mut nodes = cluster([1, 2, 3], unlimited);
    let removal = propose_own_removal(&mut nodes[0]);
    let write = propose(&mut nodes[0]);
    exchange(&mut nodes, 0, &[1, 2], &removal);
    exchange(&mut nodes, 0, &[1, 2], &write);
}

#[test]
fn a_leader_that_removed_itself_keeps_leading_and_drops_every_proposal() {
    let mut nodes = cluster([1, 2, 3], unlimited);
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

/// Returns four nodes. Node 1 has committed its own removal and stepped down, and has the longest
/// log. The others have stored the removal, but have not heard that it is committed.
fn after_an_unannounced_removal() -> [Node; 4] {
    let mut nodes = cluster([1, 2, 3, 4], |id| Config { id, pre_vote: true, ..Config::default() });
    let removal = propose_own_removal(&mut nodes[0]);
    let _lost = (propose(&mut nodes[0]), exchange(&mut nodes, 0, &[1, 2, 3], &removal));
    assert_eq!(nodes.each_ref().map(|node| node.raft.raft_log.committed), [2, 1, 1, 1]);
    nodes[0].raft.become_follower(1, raft::INVALID_ID);
    nodes
}

#[test]
fn pre_vote_deadlocks_when_only_the_removed_leader_knows_of_its_removal() {
    // Node 4 is down. The other three are a majority of the old voters, and nodes 2 and 3 are a
    // majority of the new voters. If nodes 2 and 3 are still in the same term as the removed
    // leader, then its rejections of their pre-votes tell them that the removal is committed, and
    // they elect a leader.
    assert!(elects_within(2000, &mut after_an_unannounced_removal()[..3]));

    // This time node 4 starts an election before it goes down, which moves nodes 2 and 3 into the
    // next term. Now no leader is ever elected.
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
    let mut nodes = cluster([1, 2, 3], leased);

    // From now on the leader is cut off. When it next checks whether it has heard from a quorum, it
    // counts the replies from before the cut, and so remains the leader.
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
    let mut follower = node_among(&[1, 2, 3], unlimited(2));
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
    let fresh = |id| start(&unlimited(id), MemStorage::new_with_conf_state((vec![1], vec![2])));
    let mut nodes = [fresh(1), fresh(2)];
    nodes[0].campaign().unwrap();
    nodes[0].propose(vec![], b"lost".to_vec()).unwrap();
    // `take_messages` returns the messages that raft-rs allows to be sent before the writes of the
    // same `Ready` are on disk.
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
    nodes[0] = fresh(1);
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
    let mut nodes = cluster([1, 2], Config::new);
    let change = propose_own_removal(&mut nodes[0]);
    let acknowledgement = deliver(&mut nodes[1], &change);
    let late = propose(&mut nodes[0]);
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
    let mut nodes = cluster([1, 2], Config::new);
    let appends: Vec<_> = (0..10).flat_map(|_| propose(&mut nodes[0])).collect();

    // The first AppendEntries is lost, so the follower rejects the other nine. Each rejection
    // reaches the leader only after the leader has begun to resend entries in response to the
    // previous rejection.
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
    let mut nodes = [3, 4, 5, 1, 2].map(|id| node_among(&[1, 2, 3, 4, 5], unlimited(id)));
    let (laggard, leader) = (0, 3);
    nodes[leader].campaign().unwrap();
    settle(&mut nodes);
    for node_id in [4, 5] {
        propose_removal(&mut nodes[leader], node_id);
        settle(&mut nodes[1..]);
    }
    nodes[leader].ping();
    let mut sent = drain(&mut nodes[leader]);
    while sent.iter().all(|message| message.entries.is_empty()) {
        sent = exchange(&mut nodes, leader, &[laggard], &sent);
    }

    // The lagging node stores both removals. It crashes before the next step that the manual of
    // raft-rs prescribes, which is to store the hard state with the new commit index.
    sent.into_iter().for_each(|append| nodes[laggard].step(append).unwrap());
    let (ready, disk) = (nodes[laggard].ready(), nodes[laggard].store().clone());
    disk.wl().append(ready.entries()).unwrap();
    nodes[laggard] = start(&unlimited(3), disk);

    // Nodes 1 and 2 commit a write, as a majority of the remaining voters 1, 2 and 3. The lagging
    // node 3 has applied neither removal, so it still counts five voters, and the removed nodes 4
    // and 5 elect it.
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
    let mut nodes = cluster([1, 2], Config::new);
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
