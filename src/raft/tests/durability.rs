//! Scenarios for snapshots that are sent in several chunks, and for records that are corrupted on
//! disk.

use super::cluster::Cluster;
use super::{BugName, with_node_2_behind};
use crate::subject::Operation::Put;
use crate::subject::{Index, Slot};

/// Nodes 0 and 1 have a snapshot up to entry 2, which takes two chunks to send. Node 2 lacks that
/// entry. The leader, node 0, has sent node 2 the first chunk, which has not arrived yet.
fn with_a_laggard(variant: BugName) -> Cluster {
    let mut cluster =
        with_node_2_behind(variant, |options| (options.snapshot_every, options.chunks) = (2, 2));
    cluster.timeout(0);
    cluster.round_trip(0, 1);
    cluster
}

/// Node 1 leads, and has a snapshot up to entry 2. Node 0 has a different entry 2, from an earlier
/// term.
fn with_a_conflicting_entry(variant: BugName) -> Cluster {
    let mut cluster =
        Cluster::led(variant, |options| (options.snapshot_every, options.chunks) = (2, 2));
    cluster.request(0, Put, 1);
    cluster.elect(1, 2);
    cluster.settle(&[1, 2]);
    cluster.timeout(1);
    cluster
}

/// Corrupts one record on the disk of node 0, and returns whether the node still agrees to start.
/// `place` is given the number of records, and returns the position of the record to corrupt.
fn starts_without(variant: BugName, place: fn(usize) -> usize) -> bool {
    let mut cluster = Cluster::led(variant, |options| options.corruption = true);
    cluster.request(0, Put, 1);
    let disk = cluster.disk(0);
    let place = place(disk.len());
    disk[place] = Slot::Torn;
    cluster.try_to_boot(0).is_ok()
}

scenarios! {
    #[catches(ChunksNotConsecutive)]
    fn a_repeated_chunk_is_taken_once(variant) {
        let mut cluster = with_a_laggard(variant);
        let first = cluster.intercept(0, 2);
        cluster.deliver(first.clone());
        cluster.wire.clear();
        cluster.deliver(first);
        cluster.settle(&[0, 2]);
        assert_eq!(cluster[2].server.store, cluster[0].server.store);
    }

    #[catches(ChunksFromTwoLeaders)]
    fn a_new_leader_sends_its_snapshot_from_the_start(variant) {
        let mut cluster = with_a_laggard(variant);
        cluster.hop(0, 2);
        cluster.elect(1, 0);
        cluster.settle(&[1, 2]);
        assert_eq!(cluster[2].server.store, cluster[1].server.store);
    }

    #[catches(ChunkRetriedForEver, SnapshotPauseOutlivesRestart)]
    fn a_follower_that_restarts_gets_every_chunk_again(variant) {
        let mut cluster = with_a_laggard(variant);
        // Restart node 2 after the first chunk, and give the leader the time to begin again.
        cluster.round_trip(0, 2);
        cluster.restart(2);
        cluster.settle(&[0, 2]);
        cluster.timeout(0);
        cluster.settle(&[0, 2]);
        assert_eq!(cluster[2].server.store, cluster[0].server.store);
    }

    #[catches(ChunkCommitsStaleTail)]
    fn a_chunk_commits_nothing_of_an_unchecked_log(variant) {
        let mut cluster = with_a_conflicting_entry(variant);
        cluster.settle(&[0, 1]);
        assert_eq!(cluster[0].server.store, cluster[1].server.store);
    }

    #[catches(StaleLogBehindSnapshot)]
    fn appends_follow_a_snapshot_that_replaced_a_conflicting_entry(variant) {
        let mut cluster = with_a_conflicting_entry(variant);
        assert!(cluster.comes_to_rest(&[0, 1]));
        cluster.request(1, Put, 2);
        assert!(cluster.comes_to_rest(&[0, 1]));
        assert_eq!(cluster[0].server.log.last_index(), Index(3));
    }

    #[catches(CorruptionTakenForTorn)]
    fn damage_to_a_synced_record_keeps_a_node_down(variant) {
        assert!(!starts_without(variant, |_| 2));
        assert!(starts_without(variant, |length| length - 2));
    }

    #[catches(BadSnapshotStartsEmpty)]
    fn a_node_does_not_start_without_its_first_record(variant) {
        assert!(!starts_without(variant, |_| 0));
    }
}
