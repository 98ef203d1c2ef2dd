//! Scenarios for rules that the paper gives in passing, and that real implementations have broken.

use super::cluster::Cluster;
use super::{BugName, with_a_deposed_leader, with_node_2_behind};
use crate::raft::RoleState;
use crate::subject::Operation::{Get, Put};
use crate::subject::{Answer, Index, Input, NodeId, NodeSet, Promise, ReadPath, Term, Value};

scenarios! {
    #[catches(AckTriggersResend)]
    fn a_reply_that_leaves_nothing_to_send_is_not_answered(variant) {
        let mut cluster = Cluster::new(variant, |_| {});
        cluster.elect(0, 1);
        cluster.round_trip(0, 1);
        assert_eq!((cluster[0].server.commit_index, cluster.intercept(0, 1).len()), (Index(1), 0));
    }

    #[catches(VoteClearedOnStepdown)]
    fn a_candidate_that_yields_to_its_terms_leader_keeps_its_vote(variant) {
        let mut cluster = Cluster::new(variant, |_| {});
        cluster.timeout(0);
        cluster.timeout(1);
        cluster.round_trip(0, 2);
        cluster.hop(0, 1);
        assert!(matches!(cluster[1].role, RoleState::Follower { leader: Some(NodeId(0)) }));
        assert_eq!(cluster[1].server.voted_for, Some(NodeId(1)));
    }

    #[catches(DuplicateVotesCounted)]
    fn a_vote_that_arrives_twice_counts_once(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.add(0, 3);
        cluster.settle(&[0, 1, 2, 3]);
        cluster.timeout(1);
        cluster.hop(1, 2);
        let vote = cluster.intercept(2, 1);
        cluster.deliver([vote.clone(), vote].concat());
        assert!(!cluster[1].is_leader(), "two of four are no quorum");
        cluster.round_trip(1, 3);
        assert!(cluster[1].is_leader());
    }

    #[catches(VoteCompareIndexOnly, VoteCompareBothFields)]
    fn a_later_last_term_beats_a_longer_log(variant) {
        let mut cluster = with_a_deposed_leader(variant);
        cluster.request(0, Put, 3);
        cluster.request(0, Put, 4);
        assert_eq!([0, 2].map(|node| cluster.terms(node)), [vec![1, 1, 1, 1], vec![1, 2, 2]]);
        cluster.restart(0);
        cluster.timeout(0);
        cluster.timeout(0);
        cluster.settle(&[0, 2]);
        assert!(!cluster[0].is_leader());
        assert!(cluster.wins_vote(2, 0));
    }

    #[catches(AckReportsOwnLastIndex)]
    fn a_follower_acknowledges_only_what_the_append_verified(variant) {
        let mut cluster = with_a_deposed_leader(variant);
        // To confirm its leadership for a read, the leader sends AppendEntries with no entries.
        cluster.request(1, Get, 3);
        cluster.hop(1, 0);
        let (.., reply) = &cluster.intercept(0, 1)[0];
        assert_eq!(reply.promise(), Promise::Ack(Term(2), Index(1)));
    }

    #[catches(RejectionSetsMatch)]
    fn a_rejection_says_nothing_of_what_matches(variant) {
        let mut cluster = with_node_2_behind(variant, |_| {});
        cluster.elect(1, 0);
        cluster.round_trip(1, 2);
        let RoleState::Leader(leader) = &cluster[1].role else { panic!("n1 leads") };
        let progress = leader.followers.get(NodeId(2)).unwrap();
        assert_eq!((progress.next_index, progress.match_index), (Index(2), Index(0)));
    }

    #[catches(CompactionDropsHardState, SnapshotLosesMembership)]
    fn a_snapshot_keeps_the_term_the_vote_and_the_configuration(variant) {
        let mut cluster = Cluster::led(variant, |options| options.snapshot_every = 2);
        cluster.add(0, 3);
        cluster.settle(&[0, 1, 2]);
        cluster.restart(0);
        let server = &cluster[0].server;
        assert_eq!(server.snapshot.last.index, Index(2));
        assert_eq!((server.current_term, server.voted_for), (Term(1), Some(NodeId(0))));
        assert_eq!(server.members().voters, NodeSet::first(4));
    }

    #[catches(SnapshotKeepsConflictingLog)]
    fn a_log_that_disagrees_with_a_snapshot_is_dropped_whole(variant) {
        let mut cluster = Cluster::led(variant, |options| options.snapshot_every = 2);
        cluster.request(0, Put, 1);
        cluster.request(0, Put, 2);
        cluster.elect(1, 2);
        cluster.settle(&[1, 2]);
        cluster.timeout(1);
        cluster.hop(1, 0);
        assert_eq!((cluster[0].server.last_applied, cluster.terms(0)), (Index(2), vec![]));
    }

    #[catches(ReadBeforeTermCommit)]
    fn a_new_leader_commits_before_it_answers_a_read(variant) {
        let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::ReadIndex);
        cluster.request(0, Put, 1);
        cluster.round_trip(0, 1);
        cluster.elect(1, 2);
        // Node 2 lacks the put, so it rejects the AppendEntries of node 1. Those replies confirm
        // that node 1 is the leader, but do not let it commit. A read that was answered at that
        // point would miss the put.
        cluster.request(1, Get, 2);
        cluster.settle(&[1, 2]);
        assert_eq!(cluster.answers.last(), Some(&Answer::Read(Value(1))));
    }

    #[catches(ReadRoundStarvation)]
    fn a_later_read_does_not_hold_up_an_earlier_one(variant) {
        let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::ReadIndex);
        cluster.request(0, Get, 1);
        cluster.hop(0, 1);
        cluster.request(0, Get, 2);
        cluster.hop(1, 0);
        assert_eq!(cluster.answers.len(), 1);
        cluster.round_trip(0, 1);
        assert_eq!(cluster.answers.len(), 2, "the second round leaves as the first one ends");
    }

    #[catches(RestartForgetsLease)]
    fn a_restart_does_not_free_a_sticky_follower(variant) {
        let mut cluster = Cluster::led(variant, |options| options.stickiness = true);
        cluster.restart(1);
        cluster.step(2, Input::Timer);
        cluster.hop(2, 1);
        assert_eq!((cluster[2].server.current_term, cluster[1].server.current_term), (Term(2), Term(1)));
    }
}
