//! Records which extensions of Raft were in use at the time of a crash, a partition or a new
//! leader's election.
//!
//! This feeds only the coverage statistics, which show whether runs reach cases such as a crash
//! during joint consensus.

use contract::subject::Time;

use super::Situation::*;
use super::{Simulation, Situation};

#[derive(Clone, Copy)]
pub(super) enum Disruption {
    Crash,
    Partition,
    NewLeader,
}

/// When each of these operations last began. An operation counts as in progress for the longest
/// election timeout after that.
#[derive(Clone, Copy, Default)]
pub(super) struct Recent {
    pub(super) transfer: Option<Time>,
    pub(super) wipe: Option<Time>,
    pub(super) follower_read: Option<Time>,
}

impl Simulation<'_> {
    pub(super) fn note_disruption(&mut self, disruption: Disruption) {
        let (cluster, raft) = (&self.referee.cluster, self.world.raft);
        let replicas = || cluster.running.iter().map(|node| cluster.replica(node));
        let lately = |began: Option<Time>| {
            began.is_some_and(|at| cluster.now.since(at) <= raft.election_ms[1])
        };
        let backlog = cluster.ledger.last_index().0.saturating_add(raft.max_batch);
        let at_work: [(bool, [Situation; 3]); 7] = [
            (
                replicas().any(|replica| replica.roster().is_joint()),
                [JointMeetsCrash, JointMeetsPartition, JointMeetsNewLeader],
            ),
            (
                !cluster.ledger.roster().0.learners.is_empty(),
                [LearnerMeetsCrash, LearnerMeetsPartition, LearnerMeetsNewLeader],
            ),
            (
                lately(self.situations.recent.transfer),
                [TransferMeetsCrash, TransferMeetsPartition, TransferMeetsNewLeader],
            ),
            (
                lately(self.situations.recent.wipe),
                [WipeMeetsCrash, WipeMeetsPartition, WipeMeetsNewLeader],
            ),
            (
                raft.window > 1 && replicas().any(|replica| replica.last_index().0 > backlog),
                [PipelineMeetsCrash, PipelineMeetsPartition, PipelineMeetsNewLeader],
            ),
            (
                lately(self.situations.recent.follower_read),
                [FollowerReadMeetsCrash, FollowerReadMeetsPartition, FollowerReadMeetsNewLeader],
            ),
            (
                raft.apply_ms > 0 && replicas().any(|replica| replica.applied < replica.commit),
                [SlowApplyMeetsCrash, SlowApplyMeetsPartition, SlowApplyMeetsNewLeader],
            ),
        ];
        for (is_at_work, meetings) in at_work {
            self.situations.note(meetings[disruption as usize], is_at_work);
        }
    }
}
