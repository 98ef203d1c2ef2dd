//! The optional extensions of Raft, such as learners and leadership transfer: which of them a
//! world's settings switch on, and which a run has actually used.

use contract::subject::{About, Feature, ReadPath};

use super::{FaultKind, Milli, Simulation, Situation, World};

impl World {
    /// Whether a request for a membership change names the whole new configuration, instead of one
    /// server to add or remove.
    pub fn reshapes(&self) -> bool {
        self.membership.joint || self.membership.learners || self.membership.wipes
    }

    pub(super) fn reads_at_followers(&self) -> bool {
        self.raft.follower_reads && self.raft.reads != ReadPath::Log
    }

    /// The extensions of Raft that this world switches on, each with the key that does so.
    pub fn features(&self) -> impl Iterator<Item = (Feature, &'static str)> {
        let (membership, raft) = (self.membership, self.raft);
        let features = [
            (membership.joint, Feature::JointConsensus, "membership.joint"),
            (membership.learners, Feature::Learners, "membership.learners"),
            (membership.transfers, Feature::Transfer, "membership.transfers"),
            (membership.wipes, Feature::Wipes, "membership.wipes"),
            (raft.window > 0, Feature::Pipelining, "raft.window"),
            (raft.follower_reads, Feature::FollowerReads, "raft.follower_reads"),
            (raft.apply_ms > 0, Feature::SlowApply, "raft.apply_ms"),
            (raft.chunks > 0, Feature::ChunkedSnapshots, "raft.chunks"),
            (raft.corruption, Feature::Corruption, "raft.corruption"),
            (raft.storage_errors, Feature::StorageErrors, "raft.storage_errors"),
            (raft.lost_disks, Feature::LostDisks, "raft.lost_disks"),
            (raft.max_bytes > 0, Feature::Sizes, "raft.max_bytes"),
        ];
        features.into_iter().filter(|&(used, ..)| used).map(|(_, feature, key)| (feature, key))
    }

    pub(crate) fn uses(&self, feature: Feature) -> bool {
        self.features().any(|(used, _)| used == feature)
    }

    /// Switches off membership changes, and the operator's other requests. This is for a Raft that
    /// does not report its configuration: the simulator could not tell who the members are after a
    /// change, and so could not tell which nodes may stay down without costing a quorum.
    pub fn keep_membership_fixed(&mut self) {
        self.membership.changes_per_s = Milli(0);
        let operator = &mut self.membership;
        [operator.joint, operator.learners, operator.transfers, operator.wipes] = [false; 4];
    }

    /// Keeps the cluster to what the Raft has declared about its size and its membership.
    pub fn keep_size(&mut self, about: &About) {
        let least = u32::from(about.least_members);
        self.members = self.members.max(least);
        self.membership.size = self.membership.size.map(|size| size.max(least));
        self.nodes =
            if about.fixed_membership { self.members } else { self.nodes.max(self.members) };
        if about.fixed_membership {
            let transfers = self.membership.transfers;
            self.keep_membership_fixed();
            self.membership.transfers = transfers;
        }
    }

    /// Switches off every extension that is not in `kept`.
    pub fn keep_features(&mut self, kept: &[Feature]) {
        self.membership.joint &= kept.contains(&Feature::JointConsensus);
        self.membership.learners &= kept.contains(&Feature::Learners);
        self.membership.transfers &= kept.contains(&Feature::Transfer);
        self.membership.wipes &= kept.contains(&Feature::Wipes);
        self.raft.window *= u32::from(kept.contains(&Feature::Pipelining));
        self.raft.follower_reads &= kept.contains(&Feature::FollowerReads);
        self.raft.apply_ms *= u32::from(kept.contains(&Feature::SlowApply));
        self.raft.chunks *= u32::from(kept.contains(&Feature::ChunkedSnapshots));
        self.raft.corruption &= kept.contains(&Feature::Corruption);
        self.raft.storage_errors &= kept.contains(&Feature::StorageErrors);
        self.raft.lost_disks &= kept.contains(&Feature::LostDisks);
        self.raft.max_bytes *= u32::from(kept.contains(&Feature::Sizes));
    }
}

impl Simulation<'_> {
    pub(super) fn features_used(&self) -> Vec<Feature> {
        let reshaped =
            || self.faults.all.iter().any(|fault| matches!(fault.kind, FaultKind::Reshape { .. }));
        let is_used = |feature: &Feature| match feature {
            Feature::JointConsensus | Feature::Learners => reshaped(),
            Feature::Transfer => self.situations.recent.transfer.is_some(),
            Feature::Wipes => self.situations.recent.wipe.is_some(),
            Feature::FollowerReads => self.situations.recent.follower_read.is_some(),
            Feature::SlowApply => self.referee.cluster.has_lagged,
            Feature::ChunkedSnapshots => self.situations.contains(Situation::SnapshotInstalled),
            Feature::Corruption => self.situations.contains(Situation::RecordCorrupted),
            Feature::StorageErrors => self
                .faults
                .all
                .iter()
                .any(|fault| matches!(fault.kind, FaultKind::StorageErrors { .. })),
            Feature::LostDisks => !self.referee.findings.muted.is_empty(),
            _ => true,
        };
        self.world.features().map(|(feature, _)| feature).filter(is_used).collect()
    }
}
