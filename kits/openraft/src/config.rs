//! Builds openraft's configuration from the user's settings and those of the simulated cluster,
//! which is called the world.

use std::time::Duration;

use openraft::{Config, SnapshotPolicy};
use raft_mutants::storage::{
    About, Assumption, ClientOperation, ConfigRule, Feature, Guarantee, Knob, Setup,
};

use raft_mutants::subject::Library;

macro_rules! known_files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../known/", $name)))),*] };
}

/// The name of an option that sets openraft's `quorum_loss_probe_interval` to the smallest value
/// that the library allows.
const HASTY_PROBES: &str = "hasty_probes";

fn chosen(configure: fn(&mut Config)) -> Config {
    let mut config = Config::default();
    configure(&mut config);
    config
}

/// The settings that the harness may vary from run to run, which it calls knobs. They are the way
/// of serving reads, and each of the other three that the user has left at openraft's default.
fn free_knobs(config: &Config) -> impl Iterator<Item = Knob> + use<> {
    let usual = Config::default();
    let knobs = [
        (Knob::MaxBatch, config.max_payload_entries == usual.max_payload_entries),
        (Knob::SnapshotEvery, config.snapshot_policy == usual.snapshot_policy),
        (Knob::PreVote, config.enable_pre_vote == usual.enable_pre_vote),
        (Knob::Reads, true),
    ];
    knobs.into_iter().filter_map(|(knob, is_free)| is_free.then_some(knob))
}

/// The failures that the library is known to have with its default settings.
fn library() -> Library {
    let known = known_files!("liveness-ead33337.json", "rates.csv");
    Library {
        name: "openraft".to_owned(),
        known: known.map(|(name, text)| (name.to_owned(), text.to_owned())).into(),
    }
}

pub(crate) fn about(
    name: &str,
    configure: fn(&mut Config),
    has_machine: bool,
    operations: &[ClientOperation],
) -> About {
    use Feature::{
        JointConsensus, Learners, LostDisks, Pipelining, SlowApply, StorageErrors, Transfer,
    };
    let config = chosen(configure);
    let mut about = About::new(name, ConfigRule::OnAppend)
        .assumes(&[Assumption::OperatorFinishesChanges])
        .knobs(&Vec::from_iter(free_knobs(&config)))
        .features(&[JointConsensus, Learners, Transfer, SlowApply, Pipelining, StorageErrors])
        .guarantees(&[Guarantee::SyncedPromises])
        .option(HASTY_PROBES, false);
    // Without this setting, a leader stops on purpose when a follower has lost entries.
    if config.allow_log_reversion != Some(false) {
        about = about.features(&[LostDisks]);
    }
    if has_machine || format!("{config:?}") != format!("{:?}", Config::default()) {
        about = about.library(library());
    }
    // A store serves gets in its own way, so the binding promises nothing about them.
    if operations.is_empty() {
        about.guarantees(&[Guarantee::ConfirmedReads])
    } else {
        about.operations(operations)
    }
}

/// Builds the configuration of one node.
///
/// If the user has set any timeout, the node's clock is sped up to match the simulation, so that
/// the timeouts keep their ratios. Otherwise the simulation's timeouts are used. Defaults that a
/// short run would never reach, such as the snapshot interval, are replaced by smaller values.
pub(crate) fn fit(setup: &Setup<'_>, configure: fn(&mut Config)) -> Result<Config, String> {
    let (mut config, usual, world) = (chosen(configure), Config::default(), setup.raft);
    let timeouts =
        |it: &Config| [it.heartbeat_interval, it.election_timeout_min, it.election_timeout_max];
    let own_timeouts =
        timeouts(&config) != timeouts(&usual) || config.quorum_loss_probe_interval.is_some();
    if own_timeouts {
        tasks::hurry(Duration::from_millis(config.election_timeout_min), world.election_ms[0]);
    } else {
        config.heartbeat_interval = world.heartbeat_ms.into();
        [config.election_timeout_min, config.election_timeout_max] =
            world.election_ms.map(u64::from);
    }
    for knob in free_knobs(&config) {
        match (knob, u64::from(world.snapshot_every)) {
            (Knob::MaxBatch, _) => config.max_payload_entries = world.max_batch.into(),
            (Knob::PreVote, _) => config.enable_pre_vote = Some(world.pre_vote),
            (Knob::SnapshotEvery, 0) => config.snapshot_policy = SnapshotPolicy::Never,
            (Knob::SnapshotEvery, every) => {
                config.snapshot_policy = SnapshotPolicy::LogsSinceLast(every)
            }
            _ => {}
        }
    }
    if let SnapshotPolicy::LogsSinceLast(every) = config.snapshot_policy
        && config.max_in_snapshot_log_to_keep == usual.max_in_snapshot_log_to_keep
    {
        config.max_in_snapshot_log_to_keep = every / 5; // the same ratio as between openraft's defaults
    }
    if world.lost_disks {
        config.allow_log_reversion = Some(true);
    }
    if setup.option(HASTY_PROBES) {
        config.quorum_loss_probe_interval = Some(2 * config.election_timeout_max);
    }
    config.validate().map_err(|error| error.to_string())
}
