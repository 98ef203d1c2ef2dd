//! Interesting situations that a run may reach, for the coverage study.

macro_rules! situations {
    ($($situation:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Situation { $($situation,)* }

        impl Situation {
            pub(crate) const ALL: &[(Self, &str)] = &[$((Self::$situation, $name),)*];
        }
    };
}

situations! {
    ClientRetriedTwice "client-retried-twice"
    OperationOverASecond "operation-over-a-second"
    SnapshotTaken "snapshot-taken"
    LeadershipChanged "leadership-changed"
    LeaderCrashed "leader-crashed"
    RestartDuringElection "restart-during-election"
    LeaderInMinority "leader-in-minority"
    CrashDuringElection "crash-during-election"
    SnapshotInstalled "snapshot-installed"
    LeaderPaused "leader-paused"
    ClockFrozen "clock-frozen"
    LogTruncated "log-truncated"
    TwoLeaders "two-believe-they-lead"
    StaleLeaderInPartition "stale-leader-in-partition"
    ConfigChanged "configuration-changed"
    UnsyncedWriteLost "unsynced-write-lost"
    TornRecordRecovered "torn-record-recovered"
    HoleRecovered "hole-in-log-recovered"
    CrashInStep "crash-inside-a-step"
    WriteError "write-error"
    ReplyLost "client-reply-dropped"
    HeldMessageReleased "held-message-released"
    ReadOutsideLog "read-outside-log"
    ReadUnderLease "read-under-lease"
    ReadAtStaleLeader "read-at-stale-leader"
    LeaderRemoved "leader-asked-to-leave"
    ChangeWhilePending "change-asked-while-one-pending"
    ConfigRolledBack "configuration-rolled-back"
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Situations(u32);

impl Situations {
    #[inline]
    pub(super) fn note(&mut self, situation: Situation, reached: bool) {
        self.0 |= u32::from(reached) << situation as u32;
    }

    pub(crate) fn contains(self, situation: Situation) -> bool {
        self.0 >> situation as u32 & 1 == 1
    }
}
