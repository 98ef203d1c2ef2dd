//! A *world* is the settings of a simulated run: the cluster, its network, disks and clocks, its
//! workload, and its rates of faults. This file defines and validates those settings.

use std::collections::{BTreeMap, BTreeSet};

use contract::harness::{MAX_NODES, OptionValue, is_zero};
use contract::subject::{Assumption, ConfigRule, NodeSet, RaftOptions, Time};
use serde::{Deserialize, Serialize};

use super::{Chance, FaultGroups, Milli};
use crate::cluster::Cluster;
use crate::oracle::obligations::SILENT_WINDOWS;

pub(super) const MAX_CLIENTS: u32 = 64;
const MAX_KEYS: u32 = 255;
/// One simulated hour. It is the limit on the length of a run, and on every other duration.
pub const MAX_MS: u32 = 3_600_000;

/// The settings of a run: the cluster, its network, its workload and its rates of faults.
/// `worlds/normal.toml` documents each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct World {
    pub name: String,
    pub duration_ms: u32,
    pub nodes: u32,
    pub members: u32,
    pub network: NetworkModel,
    pub clocks: ClockModel,
    pub disk: DiskModel,
    pub faults: FaultRates,
    pub membership: Operator,
    pub clients: Workload,
    pub healing: Healing,
    pub raft: RaftOptions,
    /// Options that the Raft under test declares for itself. The simulator only passes them on.
    #[serde(default)]
    pub options: BTreeMap<String, OptionValue>,
    /// What the Raft under test assumes of its environment, such as ordered links. These come from
    /// the Raft's own declaration and from `--assume`, never from a world file.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub assumes: BTreeSet<Assumption>,
    /// Whether the nodes have concurrent tasks that a fault may hold up. Like `assumes`, this
    /// depends on the Raft under test, and not on a world file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stalls_tasks: bool,
    /// The groups of faults that `--faults` leaves out. A saved run lists its faults, so it needs no
    /// record of these.
    #[serde(skip)]
    pub(crate) left_out: FaultGroups,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkModel {
    pub latency_ms: [u32; 2],
    pub loss: Chance,
    pub duplication: Chance,
    pub uneven_links: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockModel {
    pub drift: Chance,
    pub offset_ms: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiskModel {
    pub sync_ms: [u32; 2],
    #[serde(default)]
    pub uneven_snapshots: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultRates {
    pub partitions_per_s: Milli,
    pub outages_per_s: Milli,
    pub(crate) longest_outage_ms: u32,
    pub(crate) pause_share: Chance,
    pub freeze_share: Chance,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operator {
    pub changes_per_s: Milli,
    pub size: [u32; 2],
    pub(crate) burst: u32,
    #[serde(default)]
    pub joint: bool,
    #[serde(default)]
    pub learners: bool,
    #[serde(default)]
    pub transfers: bool,
    #[serde(default)]
    pub wipes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub count: u32,
    pub keys: u32,
    pub put: u32,
    pub get: u32,
    pub cas: u32,
    pub append: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub delete: u32,
    pub think_ms: u32,
    pub timeout_ms: u32,
    pub latency_ms: [u32; 2],
    pub backoff_ms: [u32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Healing {
    pub(crate) bare_majority: bool,
    pub quiet: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_gets: bool,
    pub poll_ms: u32,
    #[serde(default)]
    pub calm: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub swift: bool,
    #[serde(default)]
    pub(crate) partial: bool,
    #[serde(default)]
    pub change: bool,
    #[serde(default)]
    pub transfer: bool,
}

impl Healing {
    pub(super) fn is_calm(self) -> bool {
        self.calm || self.swift
    }
}

impl World {
    /// How long the cluster is given to recover and serve its clients once faults have ended. It
    /// scales with the world's timeouts.
    pub fn window_ms(&self) -> u32 {
        (6 * self.raft.election_ms[1] + 2 * self.clients.timeout_ms).max(1500)
    }

    /// The simulator's record of the cluster as it is before any node has started.
    pub fn cluster(&self, config_rule: ConfigRule) -> Cluster {
        let [nodes, members] = [self.nodes, self.members].map(|count| NodeSet::first(count as u8));
        let mut cluster = Cluster::new(nodes, members, self.raft, config_rule);
        cluster.assumes.clone_from(&self.assumes);
        let conditions = &mut cluster.conditions;
        conditions.round_trip_ms = 2 * self.calm_network().latency_ms[1] + self.disk.sync_ms[1];
        (conditions.is_swift, conditions.is_lossy) =
            (self.healing.swift, self.network.loss > Chance(100_000));
        cluster
    }

    pub fn assumes(&self, assumption: Assumption) -> bool {
        self.assumes.contains(&assumption)
    }

    /// The time at which faults end: `window_ms` before the end of the run, but no earlier than
    /// half way.
    pub fn heal_time(&self) -> Time {
        Time(self.duration_ms.saturating_sub(self.window_ms()).max(self.duration_ms / 2))
    }

    pub fn changes_membership(&self) -> bool {
        self.membership.changes_per_s.0 > 0
    }

    /// Rejects timeouts that are too long for the liveness check. That check waits several times
    /// `window_ms` before it reports a stuck cluster, and the wait must fit within `MAX_MS`.
    pub fn validate_window(&self) -> Result<(), String> {
        if self.window_ms() <= MAX_MS / (SILENT_WINDOWS + 1) {
            return Ok(());
        }
        Err(format!(
            "`raft.election_ms` and `clients.timeout_ms` are so long that waiting for a healed cluster would pass the limit of one simulated hour: six longest election timeouts and two client timeouts must be within {} ms",
            MAX_MS / (SILENT_WINDOWS + 1)
        ))
    }

    /// Rejects settings that are impossible or out of range, with a message that names the key.
    pub fn validate(&self) -> Result<(), String> {
        let (clients, raft) = (&self.clients, &self.raft);
        let hour = "one simulated hour";
        let numbers = [
            ("duration_ms", self.duration_ms, 1, MAX_MS, hour),
            ("nodes", self.nodes, 1, MAX_NODES as u32, "15 nodes"),
            ("members", self.members, 1, self.nodes, "the value of `nodes`"),
            ("clocks.offset_ms", self.clocks.offset_ms, 0, MAX_MS, hour),
            ("faults.longest_outage_ms", self.faults.longest_outage_ms, 1, MAX_MS, hour),
            ("membership.burst", self.membership.burst, 1, 15, "15 changes"),
            ("clients.count", clients.count, 0, MAX_CLIENTS, "64 clients"),
            ("clients.keys", clients.keys, 1, MAX_KEYS, "255 keys"),
            ("clients.think_ms", clients.think_ms, 0, MAX_MS, hour),
            ("clients.timeout_ms", clients.timeout_ms, 1, MAX_MS, hour),
            ("healing.poll_ms", self.healing.poll_ms, 0, MAX_MS, hour),
            ("raft.heartbeat_ms", raft.heartbeat_ms, 1, MAX_MS, hour),
            ("raft.window", raft.window, 0, 256, "256 appends"),
            ("raft.apply_ms", raft.apply_ms, 0, MAX_MS, hour),
            ("raft.chunks", raft.chunks, 0, 8, "8 chunks"),
            ("raft.max_bytes", raft.max_bytes, 0, 1 << 20, "a mebibyte"),
            ("raft.max_batch", raft.max_batch, 1, 1 << 16, "65,536 entries"),
        ];
        let weights = [
            ("clients.put", clients.put),
            ("clients.get", clients.get),
            ("clients.cas", clients.cas),
            ("clients.append", clients.append),
            ("clients.delete", clients.delete),
        ];
        let ranges = [
            ("network.latency_ms", self.network.latency_ms, 1, MAX_MS, hour),
            ("disk.sync_ms", self.disk.sync_ms, 0, MAX_MS, hour),
            ("membership.size", self.membership.size, 1, MAX_NODES as u32, "15 nodes"),
            ("clients.latency_ms", clients.latency_ms, 1, MAX_MS, hour),
            ("clients.backoff_ms", clients.backoff_ms, 0, MAX_MS, hour),
            ("raft.election_ms", raft.election_ms, 1, MAX_MS, hour),
        ];
        let numbers = numbers
            .into_iter()
            .chain(weights.map(|(key, weight)| (key, weight, 0, 1_000_000, "a million")));
        for (key, [low, high], least, most, limit) in numbers
            .map(|(key, value, least, most, limit)| (key, [value; 2], least, most, limit))
            .chain(ranges)
        {
            if low > high {
                return Err(format!("`{key}` has its minimum, {low}, above its maximum, {high}"));
            } else if low < least {
                return Err(format!("`{key}` is {low}, and must be at least {least}"));
            } else if high > most {
                return Err(format!("`{key}` is {high}, past the limit of {limit}"));
            }
        }
        if weights.iter().all(|&(_, weight)| weight == 0) {
            return Err(
                "`clients.put`, `get`, `cas`, `append` and `delete` are all 0: give one of them a weight"
                    .into(),
            );
        }
        if self.clocks.drift.0 > Chance::ALWAYS.0 / 2 {
            return Err("`clocks.drift` is past the limit of 0.5".into());
        }
        if raft.heartbeat_ms >= raft.election_ms[0] {
            return Err(format!(
                "`raft.heartbeat_ms` is {}, and must be below the shortest `raft.election_ms`, {}",
                raft.heartbeat_ms, raft.election_ms[0]
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
impl World {
    /// The built-in world `normal`, under the name `test`.
    pub(crate) fn for_tests() -> Self {
        toml::from_str(concat!("name = 'test'\n", include_str!("../../worlds/normal.toml")))
            .unwrap()
    }
}
