//! Scenarios for joint consensus, learners (members that do not vote), leadership transfer,
//! pipelined AppendEntries, reads at followers, and state machines that take time to apply entries.

use super::BugName;
use super::cluster::Cluster;
use crate::raft::RoleState;
use crate::subject::Operation::{Get, Put};
use crate::subject::{Answer, Index, Input, NodeId, ReadPath, Value};

const ALL: &[u8] = &[0, 1, 2, 3, 4];

/// Node 0 leads the voters 0, 1 and 2. Node 3 is a learner (a member that does not vote), and has
/// received the configuration that says so.
fn with_a_learner(variant: BugName) -> Cluster {
    let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::ReadIndex);
    cluster.change_to(0, &[0, 1, 2], &[3]);
    cluster.settle(ALL);
    cluster.timeout(0);
    cluster.settle(ALL);
    cluster
}

/// Node 0 leads, and has committed a put that its state machine has not finished applying.
fn with_a_slow_apply(variant: BugName, snapshot_every: u32) -> Cluster {
    let mut cluster = Cluster::led(variant, |options| {
        options.apply_ms = 5;
        options.reads = ReadPath::ReadIndex;
        options.snapshot_every = snapshot_every;
    });
    cluster.request(0, Put, 1);
    cluster.request(0, Put, 2);
    cluster.settle(ALL);
    cluster.finish_applying(0);
    cluster
}

scenarios! {
    #[catches(JointVotesOverUnion)]
    fn a_joint_election_needs_a_majority_of_each_half(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.change_to(0, &[0, 3, 4], &[]);
        cluster.hop(0, 1);
        cluster.wire.clear();
        cluster.timeout(1);
        cluster.settle(&[0, 1, 2]);
        assert!(!cluster[1].is_leader());
    }

    #[catches(JointLoneVoterCommits)]
    fn a_lone_voter_cannot_commit_its_own_growth(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.change_to(0, &[0], &[]);
        cluster.settle(ALL);
        let commit = cluster[0].server.commit_index;
        cluster.change_to(0, &[0, 3, 4], &[]);
        assert!(cluster[0].server.members().is_joint());
        assert_eq!(cluster[0].server.commit_index, commit);
    }

    #[catches(SnapshotDropsOutgoing)]
    fn a_snapshot_keeps_both_halves(variant) {
        let mut cluster = Cluster::led(variant, |options| options.snapshot_every = 2);
        cluster.change_to(0, &[0, 1, 3], &[]);
        cluster.round_trip(0, 1);
        cluster.restart(0);
        assert_eq!(cluster[0].server.last_applied, Index(2));
        assert!(cluster[0].server.applied_members.is_joint());
    }

    #[catches(JointNeverLeft)]
    fn a_new_leader_finishes_a_joint_change(variant) {
        let mut cluster = Cluster::led(variant, |options| options.apply_ms = 5);
        cluster.change_to(0, &[0, 1, 3], &[]);
        cluster.settle(ALL);
        // Node 1 learns that the joint configuration is committed before node 0 has applied it.
        cluster.request(0, Put, 1);
        cluster.hop(0, 1);
        cluster.finish_applying(1);
        cluster.elect(1, 0);
        cluster.step(1, Input::Timer);
        assert!(!cluster[1].server.members().is_joint());
    }

    #[catches(LearnerConfirmsReads)]
    fn a_learner_confirms_no_read(variant) {
        let mut cluster = with_a_learner(variant);
        cluster.request(0, Get, 1);
        cluster.round_trip(0, 3);
        assert_eq!(cluster.answers, []);
        cluster.round_trip(0, 1);
        assert_eq!(cluster.answers.len(), 1);
    }

    #[catches(LearnerCampaigns)]
    fn a_learner_never_starts_an_election(variant) {
        let mut cluster = with_a_learner(variant);
        cluster.timeout(3);
        assert!(cluster.wire.is_empty());
    }

    #[catches(PromotedStaysLearner)]
    fn a_promoted_learner_can_lead(variant) {
        let mut cluster = with_a_learner(variant);
        cluster.change_to(0, &[0, 1, 2, 3], &[]);
        cluster.settle(ALL);
        cluster.timeout(3);
        cluster.settle(&[1, 2, 3]);
        assert!(cluster[3].is_leader());
    }

    #[catches(TransferTargetAlwaysGranted)]
    fn a_leader_that_voted_for_a_rival_refuses_its_successor(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.transfer(0, 1);
        cluster.hop(0, 1);
        cluster.timeout(2);
        cluster.round_trip(2, 0);
        cluster.round_trip(1, 0);
        assert!(cluster[2].is_leader() && !cluster[1].is_leader());
    }

    #[catches(TransferOutlivesLeadership)]
    fn a_transfer_ends_with_the_leadership(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.transfer(0, 1);
        cluster.settle(ALL);
        cluster.elect(0, 2);
        cluster.request(0, Put, 1);
        cluster.settle(ALL);
        assert_eq!(cluster.answers.len(), 1);
    }

    #[catches(LeaseReadDuringTransfer)]
    fn a_transfer_voids_the_lease(variant) {
        let mut cluster = Cluster::led(variant, |options| options.reads = ReadPath::Lease);
        cluster.transfer(0, 1);
        cluster.request(0, Get, 1);
        assert_eq!(cluster.answers, []);
    }

    #[catches(TransferBlockedByStickiness)]
    fn a_successor_passes_over_stickiness(variant) {
        let mut cluster = Cluster::led(variant, |options| options.stickiness = true);
        cluster.transfer(0, 1);
        cluster.settle(ALL);
        assert!(cluster[1].is_leader());
    }

    #[catches(WindowLeak)]
    fn a_window_of_lost_batches_opens_again(variant) {
        let mut cluster = Cluster::led(variant, |options| (options.window, options.max_batch) = (2, 1));
        (1..=3).for_each(|sequence| cluster.request(0, Put, sequence));
        assert_eq!(cluster.intercept(0, 1).len(), 2);
        cluster.wire.clear();
        cluster.timeout(0);
        cluster.settle(ALL);
        assert_eq!(cluster.answers.len(), 3);
    }

    #[catches(RejoinerReplaysRemoval)]
    fn a_wiped_server_catches_up_past_its_own_removal(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.change_to(0, &[0, 1], &[]);
        cluster.settle(ALL);
        cluster.disk(2).clear();
        cluster.restart(2);
        cluster.change_to(0, &[0, 1, 2], &[]);
        cluster.settle(ALL);
        cluster.request(0, Put, 1);
        cluster.settle(&[0, 2]);
        assert_eq!(cluster.answers.len(), 1);
    }

    #[catches(AcksOutliveMembership)]
    fn a_reply_from_an_earlier_membership_counts_for_nothing(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.request(0, Put, 1);
        cluster.hop(0, 2);
        let late = cluster.intercept(2, 0);
        cluster.change_to(0, &[0, 1], &[]);
        cluster.settle(&[0, 1]);
        cluster.change_to(0, &[0, 1, 2], &[]);
        cluster.wire.clear();
        cluster.deliver(late);
        assert!(cluster.wire.is_empty());
        let RoleState::Leader(leader) = &cluster[0].role else { panic!("n0 leads") };
        assert_eq!(leader.followers.get(NodeId(2)).unwrap().match_index, Index(0));
    }

    #[catches(ForwardedReadBeforeTermCommit)]
    fn a_forwarded_read_waits_for_the_first_commit_of_the_term(variant) {
        let mut cluster = Cluster::led(variant, |options| {
            (options.reads, options.follower_reads) = (ReadPath::ReadIndex, true);
        });
        cluster.request(0, Put, 1);
        cluster.round_trip(0, 1);
        cluster.elect(1, 2);
        cluster.hop(1, 2);
        cluster.wire.clear();
        cluster.request(2, Get, 2);
        cluster.settle(&[1, 2]);
        cluster.timeout(1);
        cluster.settle(&[1, 2]);
        assert_eq!(cluster.answers.last(), Some(&Answer::Read(Value(1))));
    }

    #[catches(HeartbeatBackoff)]
    fn a_silent_follower_still_gets_every_heartbeat(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.timeout(0);
        assert_eq!(cluster.intercept(0, 1).len(), 1);
    }

    #[catches(DemotedLeaderStays)]
    fn a_leader_that_becomes_a_learner_steps_down(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.change_to(0, &[1, 2], &[0]);
        cluster.settle(ALL);
        assert!(!cluster[0].is_leader());
    }

    #[catches(TransferSkipsCatchUp)]
    fn a_successor_catches_up_before_its_election(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.request(0, Put, 1);
        cluster.settle(&[0, 2]);
        cluster.transfer(0, 1);
        cluster.settle(ALL);
        assert!(cluster[0].is_leader());
    }

    #[catches(JointLeftBeforeCommit)]
    fn a_new_leader_commits_a_joint_configuration_before_it_leaves_it(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.change_to(0, &[1, 2, 3], &[]);
        cluster.hop(0, 1);
        cluster.elect(1, 2);
        assert!(cluster[1].server.members().is_joint());
    }

    #[catches(WrittenIndexSurvivesTruncation)]
    fn entries_in_the_place_of_synced_ones_wait_for_a_sync_of_their_own(variant) {
        let mut cluster = Cluster::led(variant, |_| {});
        cluster.request(0, Put, 1);
        cluster.elect(1, 2);
        let append = cluster.intercept(1, 0);
        cluster.request(1, Put, 2);
        cluster.settle(&[1, 2]);
        cluster.timeout(0);
        cluster.round_trip(0, 2);
        cluster.wire.clear();
        cluster.slow_disks = vec![0];
        cluster.deliver([append.clone(), append].concat());
        assert!(cluster.wire.is_empty());
    }

    #[catches(AppliedOnDispatch)]
    fn a_read_waits_for_the_batch_that_is_being_applied(variant) {
        let mut cluster = with_a_slow_apply(variant, 0);
        cluster.request(0, Get, 3);
        cluster.settle(ALL);
        cluster.finish_applying(0);
        assert!(cluster.answers.contains(&Answer::Read(Value(2))));
    }

    #[catches(SnapshotAheadOfState)]
    fn a_snapshot_claims_only_what_is_applied(variant) {
        let mut cluster = with_a_slow_apply(variant, 2);
        cluster.finish_applying(0);
        assert_eq!(cluster[0].server.snapshot.last.index, Index(2));
    }
}
