//! The groups into which faults fall, and how a run leaves a group out.
//!
//! A fault can come from two places. A world has some all the time, such as lost messages and
//! drifting clocks. The nemesis starts the others. Leaving a group out removes it from both.

use enumset::{EnumSet, EnumSetType};

use super::{Chance, FaultKind, Unsynced, World};

#[derive(Debug, EnumSetType, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum FaultGroup {
    /// Partitions, and messages that are lost, duplicated or overtaken.
    Network,
    /// Messages and requests that arrive far too late, twice or at the wrong node, lost replies,
    /// bursts of requests, and commands of very different sizes.
    Messages,
    /// Crashes and pauses.
    Process,
    Clock,
    /// Slow syncs, errors, corruption, lost disks, and the loss of unsynced writes in a crash.
    Disk,
    Tasks,
    /// Membership changes, leadership transfers and wiped servers.
    Operator,
}

pub type FaultGroups = EnumSet<FaultGroup>;

impl FaultKind {
    pub fn group(&self) -> FaultGroup {
        match self {
            Self::Partition { .. } | Self::OneWay { .. } => FaultGroup::Network,
            Self::Straggle(_)
            | Self::LateRequests { .. }
            | Self::DropReplies { .. }
            | Self::Flood { .. }
            | Self::Probe { .. }
            | Self::MisrouteReads { .. } => FaultGroup::Messages,
            Self::Crash { .. } | Self::CrashInStep { .. } | Self::Pause { .. } => {
                FaultGroup::Process
            }
            Self::SlowDisk { .. }
            | Self::StallDisk { .. }
            | Self::WriteError { .. }
            | Self::StorageErrors { .. }
            | Self::LoseDisk { .. }
            | Self::Corrupt { .. } => FaultGroup::Disk,
            Self::StallTasks { .. } => FaultGroup::Tasks,
            Self::Add { .. }
            | Self::Remove { .. }
            | Self::Reshape { .. }
            | Self::Transfer { .. }
            | Self::Wipe { .. } => FaultGroup::Operator,
        }
    }

    /// What remains of this fault when some groups are left out. A crash without faults of the disk
    /// keeps every write, and a pause without faults of the clock lets the clock run.
    pub(super) fn without(mut self, left_out: FaultGroups) -> Option<Self> {
        match &mut self {
            Self::Crash { unsynced, .. } | Self::CrashInStep { unsynced, .. }
                if left_out.contains(FaultGroup::Disk) =>
            {
                *unsynced = Unsynced::Kept
            }
            Self::Pause { freeze, .. } => *freeze &= !left_out.contains(FaultGroup::Clock),
            _ => {}
        }
        (!left_out.contains(self.group())).then_some(self)
    }
}

impl World {
    /// Removes these groups from the world's own settings, and from all faults that a run starts.
    pub fn leave_out(&mut self, groups: FaultGroups) {
        self.left_out = groups;
        if groups.contains(FaultGroup::Network) {
            let network = &mut self.network;
            (network.loss, network.duplication) = (Chance::NEVER, Chance::NEVER);
            // If every message takes the same time, none overtakes another.
            network.latency_ms = [network.latency_ms[0].midpoint(network.latency_ms[1]); 2];
            (network.uneven_links, self.healing.partial) = (false, false);
        }
        if groups.contains(FaultGroup::Disk) {
            self.disk.sync_ms = [0, 0];
            (self.raft.storage_errors, self.raft.lost_disks) = (false, false);
        }
        if groups.contains(FaultGroup::Messages) {
            self.raft.max_bytes = 0;
        }
        if groups.contains(FaultGroup::Clock) {
            (self.clocks.drift, self.clocks.offset_ms) = (Chance::NEVER, 0);
            self.faults.freeze_share = Chance::NEVER;
        }
        if groups.contains(FaultGroup::Operator) {
            (self.healing.change, self.healing.transfer) = (false, false);
        }
    }
}
