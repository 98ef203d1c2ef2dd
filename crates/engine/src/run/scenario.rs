//! A scenario describes a run by a world, a seed and a fixed list of faults. An ordinary run
//! chooses its faults as it goes, but a scenario's faults can be saved, edited and replayed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::{Error, Result, ensure};
use contract::subject::{NodeSet, Time};
use serde::{Deserialize, Serialize};
use simulator::oracle::{Check, CheckSet};
use simulator::sim::log::Log;
use simulator::sim::{
    Fault, FaultKind, MAX_FAULTS, MAX_FAULTS_AT_ONCE, MAX_MS, Outcome, Plan, Straggle, World,
};

use super::Harness;

/// Everything that determines a run, except for which planted bug the Raft has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub seed: u64,
    pub world: World,
    /// The time at which to stop the run. If it is `None`, the run goes on until the faults have
    /// ended, and the cluster is then checked for liveness.
    #[serde(rename = "stop_ms")]
    pub stop: Option<Time>,
    /// Checks to run although the Raft under test does not declare the guarantees that they test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forced: Vec<Check>,
    /// Checks to skip, although they would normally apply to the Raft under test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<Check>,
    /// The faults to inject, sorted by start time.
    pub faults: Vec<Fault>,
}

impl Scenario {
    pub fn run(&self, harness: &Harness, variant: Option<&str>, log: Option<&mut Log>) -> Outcome {
        harness.run(variant, self.plan(harness), &mut &self.faults[..], log)
    }

    pub fn plan(&self, harness: &Harness) -> Plan<'_> {
        let [forced, left_out] =
            [&self.forced, &self.left_out].map(|it| CheckSet::from_iter(it.iter().copied()));
        let checks = (harness.owed_checks() | forced) - left_out;
        Plan { stop: self.stop, ..harness.plan(&self.world, self.seed, checks) }
    }

    pub fn duration(&self) -> Time {
        self.stop.unwrap_or(Time(self.world.duration_ms))
    }

    /// Moves the fault at index `place` and all later faults by `ms` milliseconds, which may be
    /// negative. The list is then sorted by start time again.
    pub(super) fn shift(&mut self, place: usize, ms: i32) {
        let times =
            self.faults.iter_mut().skip(place).flat_map(|fault| [&mut fault.at, &mut fault.until]);
        for time in times.filter(|time| **time != Time::NEVER) {
            time.0 = time.0.saturating_add_signed(ms);
        }
        self.faults.sort_by_key(|fault| fault.at);
    }

    /// Moves every fault `ms` milliseconds earlier, and shortens the run to match.
    pub(super) fn start_sooner_by(&mut self, ms: u32) {
        self.shift(0, -(ms as i32));
        match &mut self.stop {
            Some(stop) => stop.0 = stop.0.saturating_sub(ms),
            None => {
                let least = 2 * self.world.window_ms();
                let duration = &mut self.world.duration_ms;
                *duration = duration.saturating_sub(ms).max(least.min(*duration));
            }
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.world.validate().map_err(Error::msg)?;
        ensure!(!self.world.name.contains(char::is_control), "the world's `name` must be one line");
        ensure!(
            self.duration() <= Time(MAX_MS),
            "`stop_ms` is past the limit of one simulated hour"
        );
        ensure!(
            self.faults.is_sorted_by_key(|fault| fault.at),
            "`faults` must be in order of `at_ms`"
        );
        ensure!(
            self.faults.len() <= MAX_FAULTS,
            "`faults` is past the limit of {MAX_FAULTS} in one run"
        );
        let mut ends = BinaryHeap::new();
        for (number, fault) in (1..).zip(&self.faults) {
            let named = match &fault.kind {
                FaultKind::OneWay { from, to, .. }
                | FaultKind::Straggle(Straggle { from, to, .. }) => *from | *to,
                FaultKind::Partition { groups, .. } => {
                    groups.iter().fold(NodeSet::EMPTY, |all, &group| all | group)
                }
                other => other.targets(),
            };
            let needs = match fault.kind {
                FaultKind::Reshape { .. } => self.world.reshapes(),
                FaultKind::Transfer { .. } => self.world.membership.transfers,
                FaultKind::Wipe { .. } => self.world.membership.wipes,
                FaultKind::Add { .. } | FaultKind::Remove { .. } => !self.world.reshapes(),
                _ => true,
            };
            ensure!(needs, "fault {number} does not fit the keys of the world's `membership`");
            if let FaultKind::Reshape { voters, learners, .. } = fault.kind {
                ensure!(
                    !voters.is_empty() && (voters & learners).is_empty(),
                    "fault {number} must name a voter, and no server as both voter and learner"
                );
            }
            let (key, is_on) = match fault.kind {
                FaultKind::StallTasks { .. } => ("stalls_tasks", self.world.stalls_tasks),
                FaultKind::Corrupt { .. } => ("raft.corruption", self.world.raft.corruption),
                FaultKind::StorageErrors { .. } => {
                    ("raft.storage_errors", self.world.raft.storage_errors)
                }
                FaultKind::LoseDisk { .. } => ("raft.lost_disks", self.world.raft.lost_disks),
                _ => ("", true),
            };
            ensure!(is_on, "fault {number} needs a world with `{key}`");
            let strangers = named - NodeSet::first(self.world.nodes as u8);
            ensure!(
                strangers.is_empty(),
                "fault {number} names {strangers}, but the world has {} nodes",
                self.world.nodes
            );
            ensure!(fault.at <= fault.until, "fault {number} ends before it starts");
            while ends.peek().is_some_and(|&Reverse(end)| end < fault.at) {
                ends.pop();
            }
            ends.push(Reverse(fault.until));
            ensure!(
                ends.len() <= MAX_FAULTS_AT_ONCE,
                "fault {number} is past the limit of {MAX_FAULTS_AT_ONCE} faults at once"
            );
        }
        Ok(())
    }
}
