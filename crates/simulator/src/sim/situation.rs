//! Situations that a run may reach, such as a crash during an election.
//!
//! They are counted for coverage statistics, which show what the runs have and have not tested.

use contract::subject::NodeId;
use enumset::{EnumSet, EnumSetType};

use super::in_force::InForce;
use super::meetings::Recent;
use crate::cluster::{Cluster, Moment};
use crate::oracle::Referee;

#[derive(Debug, EnumSetType, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Situation {
    ClientRetriedTwice,
    OperationOverASecond,
    SnapshotTaken,
    LeadershipChanged,
    LeaderCrashed,
    RestartDuringElection,
    LeaderInMinority,
    CrashDuringElection,
    SnapshotInstalled,
    LeaderPaused,
    ClockFrozen,
    LogTruncated,
    #[strum(serialize = "two-believe-they-lead")]
    TwoLeaders,
    StaleLeaderInPartition,
    #[strum(serialize = "configuration-changed")]
    ConfigChanged,
    UnsyncedWriteLost,
    TornRecordRecovered,
    #[strum(serialize = "hole-in-log-recovered")]
    HoleRecovered,
    #[strum(serialize = "crash-inside-a-step")]
    CrashInStep,
    WriteError,
    RecordCorrupted,
    #[strum(serialize = "client-reply-dropped")]
    ReplyLost,
    HeldMessageReleased,
    ReadOutsideLog,
    ReadUnderLease,
    ReadAtStaleLeader,
    #[strum(serialize = "leader-asked-to-leave")]
    LeaderRemoved,
    #[strum(serialize = "change-asked-while-one-pending")]
    ChangeWhilePending,
    #[strum(serialize = "configuration-rolled-back")]
    ConfigRolledBack,
    StragglerDelivered,
    StashReleased,
    RequestRepeatedLate,
    FaultsNeverHealed,
    JointMeetsCrash,
    JointMeetsPartition,
    JointMeetsNewLeader,
    LearnerMeetsCrash,
    LearnerMeetsPartition,
    LearnerMeetsNewLeader,
    TransferMeetsCrash,
    TransferMeetsPartition,
    TransferMeetsNewLeader,
    WipeMeetsCrash,
    WipeMeetsPartition,
    WipeMeetsNewLeader,
    PipelineMeetsCrash,
    PipelineMeetsPartition,
    PipelineMeetsNewLeader,
    FollowerReadMeetsCrash,
    FollowerReadMeetsPartition,
    FollowerReadMeetsNewLeader,
    SlowApplyMeetsCrash,
    SlowApplyMeetsPartition,
    SlowApplyMeetsNewLeader,
    FaultAfterFirstElection,
}

#[derive(Clone, Copy, Default)]
pub struct Situations {
    reached: EnumSet<Situation>,
    pub(super) recent: Recent,
}

impl Situation {
    pub fn all() -> impl Iterator<Item = (Self, &'static str)> {
        EnumSet::<Self>::all().iter().map(|situation| (situation, situation.into()))
    }
}

impl Situations {
    pub fn contains(self, situation: Situation) -> bool {
        self.reached.contains(situation)
    }

    pub(super) fn note(&mut self, situation: Situation, reached: bool) {
        if reached {
            self.reached |= situation;
        }
    }

    /// Calls `tell`, which tells the referee of a change in a node's role or log. Compares the
    /// cluster before and after, and records the situations that the change brought about.
    #[inline(never)]
    pub(super) fn around(
        &mut self,
        referee: &mut Referee,
        in_force: &InForce,
        node: NodeId,
        tell: impl FnOnce(&mut Referee),
    ) {
        let before = &referee.cluster;
        let (roster, leaders) = (before.replica(node).roster(), before.leaders);
        let had_a_leader = before.moments.seen.contains(Moment::Elected);
        tell(referee);
        let after = &referee.cluster;
        self.note(Situation::ConfigRolledBack, roster != after.replica(node).roster());
        self.note(
            Situation::LeadershipChanged,
            had_a_leader && !(after.leaders - leaders).is_empty(),
        );
        self.survey_leaders(after, in_force);
    }

    /// Records the situations that concern leaders: two at once, a paused leader, or a leader that
    /// cannot reach a quorum.
    pub(super) fn survey_leaders(&mut self, cluster: &Cluster, in_force: &InForce) {
        self.note(Situation::TwoLeaders, cluster.leaders.len() > 1);
        self.note(Situation::LeaderPaused, !(cluster.leaders & in_force.paused).is_empty());
        for leader in cluster.leaders.iter() {
            let reached = cluster.nodes - in_force.blocked[leader];
            if !cluster.replica(leader).roster().is_quorum(reached) {
                self.note(Situation::LeaderInMinority, true);
                self.note(Situation::StaleLeaderInPartition, cluster.leader() != Some(leader));
            }
        }
    }

    /// Records the situations that follow directly from the kinds of cluster event (`Moment`) that
    /// the run has seen.
    pub(super) fn survey_moments(&mut self, seen: EnumSet<Moment>) {
        self.note(Situation::SnapshotTaken, seen.contains(Moment::Compacted));
        self.note(Situation::SnapshotInstalled, seen.contains(Moment::Installed));
        self.note(Situation::LogTruncated, seen.contains(Moment::Truncated));
        self.note(Situation::ConfigChanged, seen.contains(Moment::ConfigCommitted));
    }
}
