//! Tests each rule of Raft with a short scripted scenario. The correct Raft must pass every
//! scenario. The attribute `#[catches(..)]` lists the planted bugs that break the rule, and the
//! scenario must fail with each of them.

/// Makes each scenario a test of the correct Raft. It also lists the scenarios in `SCENARIOS`, so
/// that they can be run again with their bugs. The argument `variant` of a scenario names the
/// planted bug to switch on, and is `None` for the correct Raft.
macro_rules! scenarios {
    ($($(#[catches($($bug:ident),*)])? fn $name:ident($variant:ident) $body:block)*) => {
        pub(super) const SCENARIOS: &[(&[crate::bug::Bug], &str, fn(BugName))] =
            &[$((&[$($(crate::bug::Bug::$bug),*)?], file!(), |$variant| $body)),*];
        $(#[test] fn $name() { let $variant: BugName = None; $body })*
    };
}

mod cluster;
mod details;
mod durability;
mod extensions;
mod formats;

use std::cell::Cell;
use std::panic;

use self::cluster::Cluster;
use super::RoleState;
use crate::bug::Bug;
use crate::subject::Operation::{Append, Get, Put};
use crate::subject::{
    Answer, Change, Index, Input, NodeId, NodeSet, RaftOptions, ReadPath, Slot, Term, Value,
};

type BugName = Option<&'static str>;

thread_local! {
    /// The file in which this thread last panicked.
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs each planted bug through the scenario that claims to catch it, and checks that the scenario
/// fails at one of its own assertions. A panic in the helper module `cluster`, or in the Raft
/// itself, does not count: it means that the scenario never got as far as testing its rule.
#[test]
fn each_bug_fails_the_scenario_of_its_own_rule() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        LAST_PANIC.set(info.location().map(|at| at.file().to_owned()));
        previous(info);
    }));
    let scenarios =
        [SCENARIOS, details::SCENARIOS, durability::SCENARIOS, extensions::SCENARIOS].concat();
    let mut astray = Vec::new();
    for bug in Bug::ALL {
        let own = scenarios.iter().find(|(bugs, ..)| bugs.contains(bug));
        let (_, file, scenario) = own.unwrap_or_else(|| panic!("no scenario catches {bug:?}"));
        let fails = panic::catch_unwind(|| scenario(Some(bug.name()))).is_err();
        assert_eq!(fails, bug.is_built(), "{bug:?}");
        let is_elsewhere = |at: &String| at != file;
        astray.extend(LAST_PANIC.take().filter(is_elsewhere).map(|panic| (bug, panic)));
    }
    assert!(astray.is_empty(), "{astray:#?}");
}

/// Node 0 still believes that it leads term 1, and holds an entry 2 that no other node has. Node 1
/// leads term 2, and has committed its own entries 2 and 3.
fn with_a_deposed_leader(variant: BugName) -> Cluster {
    let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::ReadIndex);
    cluster.request(0, Put, 1);
    cluster.elect(1, 2);
    cluster.request(1, Put, 2);
    cluster.settle(&[1, 2]);
    cluster
}

/// Node 0 leads term 1, and has committed entry 2, a put, with the help of node 1. Node 2 lacks that
/// entry.
fn with_node_2_behind(variant: BugName, adjust: impl FnOnce(&mut RaftOptions)) -> Cluster {
    let mut cluster = Cluster::led(variant, adjust);
    cluster.request(0, Put, 1);
    cluster.settle(&[0, 1]);
    cluster
}

scenarios! {
    #[catches(NoPersistVote)]
    fn a_vote_survives_a_restart_and_binds_for_its_term(variant) {
        let mut cluster = Cluster::new(variant, |_| {});
        cluster.timeout(0);
        cluster.timeout(1);
        cluster.round_trip(0, 2);
        cluster.restart(2);
        cluster.round_trip(1, 2);
        assert!(cluster[0].is_leader() && !cluster[1].is_leader());
    }

    #[catches(NoLogUpToDateCheck)]
    fn a_candidate_that_lacks_a_committed_entry_gets_no_vote(variant) {
        let mut cluster = with_node_2_behind(variant, |_| {});
        cluster.timeout(2);
        cluster.settle(&[1, 2]);
        assert!(!cluster[2].is_leader());
    }

    fn a_node_that_cannot_win_a_pre_vote_raises_no_term(variant) {
        let mut cluster = Cluster::led(variant, |options| options.pre_vote = true);
        cluster.timeout(2);
        cluster.settle(&[2]);
        assert_eq!(cluster[2].server.current_term, Term(1));
    }

    fn a_sticky_follower_ignores_candidates_while_it_hears_a_leader(variant) {
        let mut cluster = Cluster::led(variant, |options| options.stickiness = true);
        cluster.step(2, Input::Timer);
        cluster.settle(&[1, 2]);
        assert_eq!(cluster[1].server.current_term, Term(1));
        cluster.elect(2, 1);
    }

    #[catches(QuorumlessLeaderHeartbeats)]
    fn a_leader_without_a_quorum_steps_down(variant) {
        let mut cluster = Cluster::led(variant, |options| options.check_quorum = true);
        cluster.timeout(0);
        assert!(!cluster[0].is_leader());
    }

    #[catches(Figure8Commit)]
    fn figure_8_an_earlier_terms_entry_on_a_majority_is_not_committed(variant) {
        let mut cluster = Cluster::led(variant, |options| options.max_batch = 1);
        cluster.request(0, Put, 1);
        cluster.elect(1, 2);
        cluster.restart(0);
        cluster.elect(0, 2);
        cluster.round_trip(0, 2);
        cluster.round_trip(0, 2);
        assert_eq!([0, 1, 2].map(|node| cluster.terms(node)), [vec![1, 1, 3], vec![1, 2], vec![1, 1]]);
        assert!(cluster[0].server.commit_index < Index(2));
        // Entry 2 is on a majority, but the leader was right not to commit it. As in Figure 8 of
        // the paper, node 1 can still be elected and overwrite it.
        cluster.restart(1);
        cluster.elect(1, 2);
        cluster.settle(&[1, 2]);
        assert_eq!(cluster.terms(2), [1, 2, 4]);
    }

    #[catches(BlindTruncate)]
    fn a_delayed_append_does_not_undo_a_later_one(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.request(0, Put, 1);
        let duplicate = cluster.wire.clone();
        cluster.request(0, Put, 2);
        cluster.settle(&[0, 1]);
        cluster.deliver(duplicate);
        assert_eq!(cluster.terms(1), [1, 1, 1]);
    }

    #[catches(NoPrevLogCheck)]
    fn a_conflicting_tail_is_replaced(variant) {
        let mut cluster = with_a_deposed_leader(variant);
        cluster.request(0, Put, 3);
        cluster.elect(2, 1);
        cluster.settle(&[0, 2]);
        assert_eq!(cluster.terms(0), [1, 2, 2, 3]);
    }

    #[catches(CommitIndexUnclamped)]
    fn a_heartbeat_commits_only_what_it_verified(variant) {
        let mut cluster = with_a_deposed_leader(variant);
        // To confirm its leadership for a read, the leader sends AppendEntries with no entries.
        cluster.request(1, Get, 3);
        cluster.hop(1, 0);
        assert_eq!((cluster.terms(0), cluster[0].server.commit_index), (vec![1, 1], Index(1)));
    }

    #[catches(ApplyBeforeCommit)]
    fn a_client_is_answered_only_after_the_commit(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.request(0, Put, 1);
        assert_eq!(cluster.answers, []);
        cluster.round_trip(0, 1);
        assert_eq!(cluster.answers, [Answer::Replaced(Value::ABSENT)]);
    }

    #[catches(AcceptStaleTerms)]
    fn a_deposed_leader_is_refused_and_learns_the_term(variant) {
        let mut cluster = with_a_deposed_leader(variant);
        cluster.timeout(0);
        cluster.round_trip(0, 2);
        assert_eq!(cluster.terms(2), [1, 2, 2]);
        assert!(!cluster[0].is_leader());
    }

    #[catches(AckBeforeFsync)]
    fn an_acknowledgement_waits_for_the_disk(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.slow_disks = vec![1];
        cluster.request(0, Put, 1);
        cluster.round_trip(0, 1);
        assert_eq!(cluster[0].server.commit_index, Index(1));
        cluster.step(1, Input::Synced);
        cluster.hop(1, 0);
        assert_eq!(cluster[0].server.commit_index, Index(2));
    }

    #[catches(LeaderCountsUnsyncedSelf)]
    fn a_leader_counts_itself_only_once_synced(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.slow_disks = vec![0];
        cluster.request(0, Put, 1);
        cluster.round_trip(0, 1);
        assert_eq!(cluster[0].server.commit_index, Index(1));
        cluster.step(0, Input::Synced);
        assert_eq!(cluster[0].server.commit_index, Index(2));
    }

    #[catches(TornTailIsFatal)]
    fn recovery_stops_at_the_first_damaged_record(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.request(0, Put, 1);
        cluster.request(0, Put, 2);
        let damaged = cluster.disk(0).len() - 2;
        cluster.disk(0)[damaged] = Slot::Torn;
        assert!(cluster.try_to_boot(0).is_ok());
        cluster.restart(0);
        assert_eq!(cluster.terms(0), [1]);
    }

    #[catches(SnapshotAcceptsStale)]
    fn a_snapshot_catches_a_follower_up_and_a_stale_one_is_ignored(variant) {
        let mut cluster = with_node_2_behind(variant, |options| options.snapshot_every = 2);
        cluster.timeout(0);
        let snapshot = cluster.intercept(0, 2);
        cluster.deliver(snapshot.clone());
        assert_eq!(cluster[2].server.last_applied, Index(2));
        cluster.request(0, Put, 2);
        cluster.settle(&[0, 2]);
        cluster.deliver(snapshot);
        assert_eq!(cluster[2].server.log.last_index(), Index(3));
    }

    #[catches(SnapshotForgetsSessions, NoSessionDedup)]
    fn a_retry_is_executed_once_even_across_a_snapshot(variant) {
        let mut cluster = Cluster::led(variant, |options| options.snapshot_every = 2);
        cluster.request(0, Append, 1);
        cluster.settle(&[0, 1]);
        cluster.restart(0);
        cluster.elect(0, 1);
        cluster.request(0, Append, 1);
        cluster.request(0, Get, 2);
        cluster.settle(&[0, 1]);
        assert_eq!(cluster.answers.last(), Some(&Answer::Read(Value(1))));
    }

    #[catches(ConfigOnCommit, EvenQuorumOffByOne, NewMemberNeverProbed)]
    fn a_configuration_counts_from_when_it_is_appended(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.add(0, 3);
        cluster.settle(&[0, 1]);
        assert_eq!(cluster[0].server.commit_index, Index(1), "two of four are no quorum");
        cluster.timeout(0);
        cluster.settle(&[0, 1, 3]);
        assert_eq!(cluster[0].server.commit_index, Index(2));
    }

    #[catches(ConfigConcurrent)]
    fn one_membership_change_is_pending_at_a_time(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.add(0, 3);
        cluster.add(0, 4);
        assert_eq!(cluster[0].server.log.config().members.voters, NodeSet::first(4));
    }

    #[catches(ConfigBeforeTermCommit)]
    fn a_new_leader_commits_before_it_changes_membership(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.elect(1, 2);
        cluster.add(1, 3);
        assert_eq!(cluster[1].server.members().voters, NodeSet::first(3));
    }

    #[catches(ConfigNotRolledBack)]
    fn an_overwritten_configuration_is_undone(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.add(0, 3);
        cluster.elect(1, 2);
        cluster.settle(&[0, 1, 2]);
        assert_eq!(cluster[0].server.members().voters, NodeSet::first(3));
    }

    fn a_leader_that_removes_itself_leaves_once_that_commits(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.step(0, Input::Reconfigure(Change::Remove(NodeId(0))));
        cluster.round_trip(0, 1);
        assert!(cluster[0].is_leader());
        cluster.round_trip(0, 2);
        assert!(!cluster[0].is_leader());
    }

    fn a_server_outside_the_configuration_forgets_a_quiet_leader(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.add(0, 3);
        cluster.hop(0, 3);
        assert!(matches!(cluster[3].role, RoleState::Follower { leader: Some(NodeId(0)) }));
        cluster.timeout(3);
        assert!(matches!(cluster[3].role, RoleState::Follower { leader: None }));
    }

    #[catches(ReadWithoutQuorum)]
    fn read_index_waits_for_a_quorum(variant) {
        let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::ReadIndex);
        cluster.request(0, Get, 1);
        assert_eq!(cluster.answers, []);
        cluster.round_trip(0, 1);
        assert_eq!((cluster.answers.len(), cluster.terms(0)), (1, vec![1]));
    }

    #[catches(PrevoteSkipsLogCheck)]
    fn a_pre_vote_is_refused_to_a_node_that_lacks_an_entry(variant) {
        let mut cluster = with_node_2_behind(variant, |options| options.pre_vote = true);
        cluster.timeout(2);
        cluster.settle(&[1, 2]);
        assert_eq!(cluster[1].server.current_term, Term(1));
    }

    #[catches(LateSyncAcksNewLeader)]
    fn an_acknowledgement_that_waited_keeps_its_leader_and_its_term(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.slow_disks = vec![2];
        cluster.request(0, Put, 1);
        cluster.hop(0, 2);
        cluster.hop(0, 1);
        cluster.elect(1, 0);
        cluster.hop(1, 2);
        cluster.step(2, Input::Synced);
        assert_eq!((cluster.intercept(2, 0).len(), cluster.intercept(2, 1).len()), (1, 0));
    }

    #[catches(RemovedLeaderNeverStands)]
    fn a_server_starts_elections_until_its_removal_commits(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.step(0, Input::Reconfigure(Change::Remove(NodeId(0))));
        cluster.wire.clear();
        cluster.restart(0);
        cluster.timeout(0);
        cluster.settle(&[0, 1, 2]);
        assert_eq!(cluster[1].server.members().voters, NodeSet::first(3).without(NodeId(0)));
    }

    #[catches(CandidateIgnoresSnapshot)]
    fn a_candidate_answers_a_snapshot(variant) {
        let mut cluster = with_node_2_behind(variant, |options| options.snapshot_every = 2);
        cluster.timeout(2);
        cluster.wire.clear();
        cluster.timeout(0);
        cluster.round_trip(0, 2);
        assert!(!cluster[0].is_leader());
    }

    fn a_lease_serves_reads_only_until_it_runs_out(variant) {
        let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::Lease);
        cluster.request(0, Get, 1);
        assert_eq!(cluster.answers.len(), 1);
        cluster.now = cluster.now + 140;
        cluster.request(0, Get, 2);
        assert_eq!(cluster.answers.len(), 1);
    }
}
