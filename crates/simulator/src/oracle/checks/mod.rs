//! The catalogue of checks. To add one, write its file and list it here.

mod acknowledged_commit;
mod apply_order;
mod backed_leases;
mod bounded_appends;
mod bounded_log;
mod catch_up;
mod changes_take_effect;
mod check_quorum;
mod chosen_read_path;
mod commit_beyond_log;
mod commit_regression;
mod committed_entry_changed;
mod config_overlap;
mod confirmed_reads;
mod durable_commit;
mod durable_replies;
mod electability;
mod elected_by_quorum;
mod election_safety;
mod exactly_once;
mod fresh_reads;
mod heeded_terms;
mod honest_acks;
mod kept_promises;
mod kept_timers;
mod leader_append_only;
mod leader_completeness;
mod lease_overlap;
mod linearizability;
mod liveness;
mod log_matching;
mod message_storm;
mod needless_work;
mod node_panic;
mod own_rule;
mod pipelining;
mod pre_vote;
mod progress_under_faults;
mod prompt_answers;
mod prompt_replication;
mod replica_digest;
mod runaway_traffic;
mod served_reads;
mod snapshot_sanity;
mod stable_leader;
mod state_machine_safety;
mod stickiness;
mod synced_promises;
mod term_regression;
mod transfers_happen;
mod validity;
mod vote_safety;
mod voters_stand;

use enumset::EnumSetType;
use serde::{Deserialize, Serialize};

use super::check::Property;

/// Turns a list of types into nested pairs: `(A, (B, ()))`. A pair of checks implements `Oracle` by
/// calling both, so one value runs all the checks without dynamic dispatch.
macro_rules! paired {
    () => { () };
    ($first:ty, $($rest:ty,)*) => { ($first, paired!($($rest,)*)) };
}

macro_rules! checks {
    ($($file:ident::$check:ident,)*) => {
        /// A property that every run of a correct Raft has.
        #[derive(Debug, EnumSetType, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Check { $($check,)* }

        pub(super) type Oracles = paired!($($file::$check,)*);

        impl Check {
            pub const ALL: &[Self] = &[$(Self::$check,)*];

            pub(super) fn property(self) -> &'static Property {
                match self { $(Self::$check => &$file::PROPERTY,)* }
            }
        }
    };
}

checks! {
    term_regression::TermRegression,
    vote_safety::VoteSafety,
    commit_beyond_log::CommitBeyondLog,
    snapshot_sanity::SnapshotSanity,
    electability::Electability,
    durable_commit::DurableCommit,
    elected_by_quorum::ElectedByQuorum,
    kept_promises::KeptPromises,
    replica_digest::ReplicaDigest,
    config_overlap::ConfigOverlap,
    lease_overlap::LeaseOverlap,
    catch_up::CatchUp,
    message_storm::MessageStorm,
    node_panic::NodePanic,
    commit_regression::CommitRegression,
    apply_order::ApplyOrder,
    honest_acks::HonestAcks,
    synced_promises::SyncedPromises,
    acknowledged_commit::AcknowledgedCommit,
    confirmed_reads::ConfirmedReads,
    backed_leases::BackedLeases,
    bounded_log::BoundedLog,
    pre_vote::PreVote,
    stickiness::Stickiness,
    check_quorum::CheckQuorum,
    stable_leader::StableLeader,
    changes_take_effect::ChangesTakeEffect,
    heeded_terms::HeededTerms,
    voters_stand::VotersStand,
    chosen_read_path::ChosenReadPath,
    bounded_appends::BoundedAppends,
    transfers_happen::TransfersHappen,
    served_reads::ServedReads,
    pipelining::Pipelining,
    runaway_traffic::RunawayTraffic,
    kept_timers::KeptTimers,
    prompt_replication::PromptReplication,
    prompt_answers::PromptAnswers,
    needless_work::NeedlessWork,
    durable_replies::DurableReplies,
    fresh_reads::FreshReads,
    election_safety::ElectionSafety,
    leader_append_only::LeaderAppendOnly,
    log_matching::LogMatching,
    leader_completeness::LeaderCompleteness,
    state_machine_safety::StateMachineSafety,
    committed_entry_changed::CommittedEntryChanged,
    exactly_once::ExactlyOnce,
    validity::Validity,
    linearizability::Linearizability,
    liveness::Liveness,
    progress_under_faults::ProgressUnderFaults,
    own_rule::OwnRule,
}

/// The imports that the files of the checks have in common.
mod prelude {
    pub(super) use contract::subject::{self, *};

    pub(super) use super::Check;
    pub(super) use crate::cluster::{
        Cluster, Moment, PerNode, Replica, Roster, Standing, Stimulus,
    };
    pub(super) use crate::oracle::Hazard;
    pub(super) use crate::oracle::check::{Level, Owed, Premise, Property, Scope};
    pub(super) use crate::oracle::duties::Duty;
    pub(super) use crate::oracle::hooks::{BeforeRemoval, Oracle, Scene};
    pub(super) use crate::oracle::obligations::Stall;
    pub(super) use crate::oracle::violation::{Breach, breach};
}
