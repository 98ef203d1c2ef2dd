//! Generates random worlds (simulation settings) for `stress`. Each is a built-in world and a list
//! of `--set` overrides, whose values can come from anywhere in each key's legal range.

use contract::subject::Random;
use simulator::sim::{MAX_MS, World};

/// A generated world is rejected if one run of it is estimated to take more events than this.
const AFFORDABLE: f64 = 150_000.0;

/// The kind of value that a setting takes, with the limits or the typical value to draw around.
#[derive(Clone, Copy)]
enum Range {
    Switch,
    /// A whole number between these two bounds, inclusive.
    Count(u32, u32),
    /// A time in milliseconds. The fields are its minimum, and its typical value in the world
    /// `normal`.
    Time(u32, u32),
    /// A range of times in milliseconds. The fields are the minimum for both ends, and the typical
    /// upper end in the world `normal`.
    Times(u32, u32),
    /// A probability between 0 and this bound.
    Chance(f64),
    /// A number of events per second. The field is its typical value in the world `normal`.
    Rate(f64),
    Sizes,
    ReadPath,
}

const KEYS: [(&str, Range); 55] = [
    ("duration_ms", Range::Time(1, 8000)),
    ("nodes", Range::Count(1, 15)),
    ("members", Range::Count(1, 15)),
    ("network.latency_ms", Range::Times(1, 35)),
    ("network.loss", Range::Chance(1.0)),
    ("network.duplication", Range::Chance(1.0)),
    ("network.uneven_links", Range::Switch),
    ("clocks.drift", Range::Chance(0.5)),
    ("clocks.offset_ms", Range::Time(0, 60)),
    ("disk.sync_ms", Range::Times(0, 8)),
    ("disk.uneven_snapshots", Range::Switch),
    ("faults.partitions_per_s", Range::Rate(0.35)),
    ("faults.outages_per_s", Range::Rate(0.6)),
    ("faults.longest_outage_ms", Range::Time(1, 4000)),
    ("faults.pause_share", Range::Chance(1.0)),
    ("faults.freeze_share", Range::Chance(1.0)),
    ("membership.changes_per_s", Range::Rate(0.6)),
    ("membership.size", Range::Sizes),
    ("membership.burst", Range::Count(1, 15)),
    ("membership.joint", Range::Switch),
    ("membership.learners", Range::Switch),
    ("membership.transfers", Range::Switch),
    ("membership.wipes", Range::Switch),
    ("clients.count", Range::Count(0, 64)),
    ("clients.keys", Range::Count(1, 255)),
    ("clients.put", Range::Count(0, 1_000_000)),
    ("clients.get", Range::Count(0, 1_000_000)),
    ("clients.cas", Range::Count(0, 1_000_000)),
    ("clients.append", Range::Count(0, 1_000_000)),
    ("clients.think_ms", Range::Time(0, 5)),
    ("clients.timeout_ms", Range::Time(1, 500)),
    ("clients.latency_ms", Range::Times(1, 25)),
    ("clients.backoff_ms", Range::Times(0, 50)),
    ("healing.bare_majority", Range::Switch),
    ("healing.quiet", Range::Switch),
    ("healing.poll_ms", Range::Time(0, 10)),
    ("healing.calm", Range::Switch),
    ("healing.swift", Range::Switch),
    ("healing.partial", Range::Switch),
    ("healing.change", Range::Switch),
    ("healing.transfer", Range::Switch),
    ("raft.election_ms", Range::Times(1, 300)),
    ("raft.heartbeat_ms", Range::Time(1, 50)),
    ("raft.pre_vote", Range::Switch),
    ("raft.stickiness", Range::Switch),
    ("raft.check_quorum", Range::Switch),
    ("raft.noop", Range::Switch),
    ("raft.max_batch", Range::Count(1, 1 << 16)),
    ("raft.snapshot_every", Range::Count(0, 100_000)),
    ("raft.reads", Range::ReadPath),
    ("raft.window", Range::Count(0, 256)),
    ("raft.follower_reads", Range::Switch),
    ("raft.apply_ms", Range::Time(0, 30)),
    ("raft.chunks", Range::Count(0, 8)),
    ("raft.corruption", Range::Switch),
];

pub(super) struct Generator(Random);

impl Generator {
    /// Creates the generator for the world with this number. The same number gives the same draws.
    pub(super) fn new(number: u64) -> Self {
        Self(Random::stream(number, "stress", 0))
    }

    /// Draws the name of a built-in world, and a list of `key=value` overrides for it. The
    /// overrides may contradict each other, so the caller must validate them.
    pub(super) fn draw(&mut self) -> (&'static str, Vec<String>) {
        let base =
            self.0.pick(["normal", "hostile", "slow", "churn", "rolling", "rolling", "swarm"]);
        // In half of the worlds, scale all times and rates by one common factor.
        let pace = self.0.percent(50).then(|| self.across_magnitudes(0.02, 200.0));
        let share = self.0.between([3, 30]);
        let mut sets = Vec::new();
        for (key, range) in KEYS {
            let is_timed = matches!(range, Range::Time(..) | Range::Times(..) | Range::Rate(_));
            let is_chosen = self.0.percent(share) || (key == "duration_ms" && self.0.percent(10));
            if is_chosen || (is_timed && pace.is_some()) {
                let factor = if is_chosen { self.factor() } else { 1.0 };
                sets.push(format!("{key}={}", self.value(range, factor * pace.unwrap_or(1.0))));
            }
        }
        (base.unwrap_or("normal"), sets)
    }

    /// Draws a multiplier for a typical value. It is usually near 1, but is sometimes extreme
    /// enough to reach either end of a setting's legal range.
    fn factor(&mut self) -> f64 {
        let reach = self.0.pick([3.0, 3.0, 10.0, 100.0, 1e5]).unwrap_or(1.0);
        self.across_magnitudes(1.0 / reach, reach)
    }

    fn value(&mut self, range: Range, factor: f64) -> String {
        let time = |least, usual| ((f64::from(usual) * factor) as u32).clamp(least, MAX_MS);
        match range {
            Range::Switch => self.0.percent(50).to_string(),
            Range::Count(least, most) => self.count(least, most).to_string(),
            Range::Time(least, usual) => time(least, usual).to_string(),
            Range::Times(least, usual) => {
                let most = time(least, usual);
                let other = self.0.between([least, most]);
                let lower = self.0.pick([most / 2, most / 2, most / 2, other, other, least, most]);
                format!("{},{most}", lower.unwrap_or(least).max(least))
            }
            Range::Chance(most) => format!("{:.3}", most * f64::from(self.count(0, 1000)) / 1000.0),
            Range::Rate(usual) => format!("{:.3}", (usual / factor).min(1000.0)),
            Range::Sizes => {
                let least = self.count(1, 15);
                format!("{least},{}", self.count(least, 15))
            }
            Range::ReadPath => self.0.pick(["log", "read-index", "lease"]).unwrap_or("log").into(),
        }
    }

    /// Draws a number from `least` to `most`. Each bound is chosen outright one time in eight.
    /// Otherwise all orders of magnitude are equally likely.
    fn count(&mut self, least: u32, most: u32) -> u32 {
        let drawn = self.across_magnitudes(f64::from(least) + 1.0, f64::from(most) + 2.0) as u32;
        let drawn = drawn.saturating_sub(1).clamp(least, most);
        self.0.pick([least, most, drawn, drawn, drawn, drawn, drawn, drawn]).unwrap_or(drawn)
    }

    fn across_magnitudes(&mut self, least: f64, most: f64) -> f64 {
        least * libm::pow(most / least, f64::from(self.0.between([0, 999_999])) / 1e6)
    }
}

/// Estimates whether one run of `world` is quick to simulate, from its expected numbers of events
/// and faults. The estimate allows for the run being extended to see whether the cluster recovers.
pub(super) fn is_affordable(world: &World) -> bool {
    let (clients, nodes) = (world.clients, f64::from(world.nodes));
    let request_ms = clients.think_ms + clients.latency_ms.iter().sum::<u32>();
    let request_ms = request_ms.min(clients.timeout_ms).min(request_ms + clients.backoff_ms[1]);
    let requests = f64::from(clients.count) / f64::from(request_ms);
    let polls =
        if world.healing.poll_ms > 0 { 1.0 / f64::from(world.healing.poll_ms) } else { 0.0 };
    let per_ms = 2.0 * nodes * (requests + polls + 1.0 / f64::from(world.raft.heartbeat_ms));
    let rates =
        [world.faults.partitions_per_s, world.faults.outages_per_s, world.membership.changes_per_s];
    let faults: u32 = rates.iter().map(|rate| rate.of(world.duration_ms) / 1000).sum();
    per_ms * f64::from(world.duration_ms + 2 * world.window_ms()) <= AFFORDABLE && faults <= 1000
}

#[cfg(test)]
mod tests {
    use simulator::sim::built_in::NORMAL;

    use super::*;

    #[test]
    fn every_key_that_suits_any_raft_is_drawn() {
        // These ask for something that not every Raft offers, so only a seed's knobs choose them.
        let optional = ["delete", "only_gets", "storage_errors", "lost_disks", "max_bytes"];
        let documented = NORMAL.lines().filter_map(|line| Some(line.split_once(" = ")?.0));
        let documented = documented.filter(|key| !optional.contains(key));
        let drawn = KEYS.iter().filter_map(|(key, _)| key.rsplit('.').next());
        assert_eq!(Vec::from_iter(documented), Vec::from_iter(drawn));
    }
}
