//! Shrinks a failing run by delta debugging: it removes faults and simplifies the world for as long
//! as the same check still fires with the same cause.
//!
//! Runs are chaotic: removing an early fault changes the timing of everything after it, so the
//! failure may vanish even though that fault was not essential. After the systematic passes, the
//! shrinker therefore retries removals with the remaining faults shifted in time. It also tries
//! other seeds, on which the cluster may reach the needed state without the removed fault.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use contract::subject::{NodeSet, Random, Time};
use driver::interruption;
use simulator::oracle::Violation;
use simulator::sim::{Chance, Fault, FaultKind, Straggle, World};

use super::cause::{Cause, diagnose};
use super::{Harness, Repro, Scenario};

/// How many random attempts to remove faults may fail in a row before the shrinker gives them up.
const PATIENCE: u32 = 1200;
/// How many seeds to try for each count of faults in `keep_only_the_last_faults`.
const TRIES_OF_THE_LAST: usize = 6;

/// The budget for shrinking one failure, in simulator events and in real time. Unless the Raft is
/// slow, the events run out first, which makes the result the same every time.
#[derive(Clone, Copy)]
pub struct Effort {
    pub events: u64,
    pub time: Duration,
}

impl Effort {
    pub const FULL: Self = Self { events: 20_000_000, time: Duration::from_secs(60) };
}

pub struct Shrunk {
    pub repro: Repro,
    pub replays: u32,
    /// Whether the Raft without the planted bug passes the shrunk scenario. It is `None` if the
    /// failing Raft had no planted bug.
    pub control_passes: Option<bool>,
}

struct Shrinker<'a> {
    harness: &'a Harness,
    variant: Option<&'a str>,
    best: Scenario,
    violation: Violation,
    /// The cause of the run's first violation, which shrinking must preserve. The `violation` being
    /// shrunk may be a later one.
    cause: Option<Cause>,
    replays: u32,
    events: u64,
    effort: Effort,
    began: Instant,
    tell: &'a dyn Fn(String),
}

/// Shrinks a `scenario` in which the Raft, with the planted bug `variant` if any, shows
/// `violation`. `tell` is called with progress messages.
pub fn shrink(
    harness: &Harness,
    variant: Option<&str>,
    scenario: Scenario,
    violation: Violation,
    effort: Effort,
    tell: &dyn Fn(String),
) -> Shrunk {
    let began = Instant::now();
    let cause = diagnose(harness, variant, &scenario, &scenario.run(harness, variant, None));
    let mut shrinker = Shrinker {
        harness,
        variant,
        best: scenario,
        violation,
        cause,
        replays: 0,
        events: 0,
        effort,
        began,
        tell,
    };
    shrinker.stop_early();
    shrinker.keep_only_the_last_faults();
    shrinker.remove_kinds_of_fault();
    shrinker.remove_faults();
    shrinker.remove_with_nudges(effort.events / 3);
    shrinker.simplify();
    // Try random removals again. In the simplified world fewer things can happen, so another seed
    // is more likely to reach the same failure.
    shrinker.remove_with_nudges(effort.events * 3 / 4);
    shrinker.simplify();
    let Shrinker { best, violation, cause, replays, .. } = shrinker;
    let outcome = best.run(harness, variant, None);
    let control_passes = variant.map(|_| best.run(harness, None, None).violations.is_empty());
    let violation = outcome.violation(violation.check).unwrap_or(&violation);
    let mut repro = Repro::new(harness, variant, best, violation, outcome.digest);
    repro.causes.extend(cause);
    Shrunk { repro, replays, control_passes }
}

impl Shrinker<'_> {
    fn simplify(&mut self) {
        loop {
            let before = self.best.clone();
            self.simplify_world();
            self.start_sooner();
            self.remove_faults();
            self.shorten_faults();
            if self.best == before {
                return;
            }
        }
    }

    fn fails(&mut self, scenario: &Scenario) -> Option<Violation> {
        let outcome = scenario.run(self.harness, self.variant, None);
        self.replays += 1;
        self.events += self.harness.cost_of(&outcome);
        let (faults, replays) = (self.best.faults.len(), self.replays);
        (self.tell)(format!(
            "shrinking {}: faults {faults}, replays {replays}",
            self.violation.check
        ));
        let violation = outcome.violation(self.violation.check)?;
        let has_the_cause = diagnose(self.harness, self.variant, scenario, &outcome) == self.cause;
        let is_the_bugs = || {
            self.variant.is_none() || scenario.run(self.harness, None, None).violations.is_empty()
        };
        (has_the_cause && is_the_bugs()).then(|| violation.clone())
    }

    fn is_over(&self) -> bool {
        self.events > self.effort.events
            || self.began.elapsed() > self.effort.time
            || interruption::is_requested()
    }

    /// Applies `change` to the best scenario so far, and keeps the result if the same failure still
    /// occurs. Returns whether the result was kept.
    fn attempt(&mut self, change: impl FnOnce(&mut Scenario)) -> bool {
        let mut candidate = self.best.clone();
        change(&mut candidate);
        if candidate == self.best || self.is_over() || candidate.validate().is_err() {
            return false;
        }
        // With fewer faults the failure may come a little later, so allow up to one more election
        // timeout.
        if candidate.faults.len() < self.best.faults.len() {
            candidate.stop = candidate.stop.map(|stop| {
                (stop + candidate.world.raft.election_ms[1])
                    .min(Time(candidate.world.duration_ms).max(stop))
            });
        }
        let Some(violation) = self.fails(&candidate) else { return false };
        (self.best, self.violation) = (candidate, violation);
        self.stop_early();
        true
    }

    /// Makes the scenario stop right after the violation, if it then still fails. This is skipped
    /// for liveness checks, which need the run to go on to its end.
    fn stop_early(&mut self) {
        let stop = self.violation.at + 1;
        if self.violation.check.awaits().is_some() || stop > self.best.duration() {
            return;
        }
        let mut candidate = Scenario { stop: Some(stop), ..self.best.clone() };
        candidate.faults.retain(|fault| fault.at < stop);
        if let Some(violation) = self.fails(&candidate) {
            (self.best, self.violation) = (candidate, violation);
        }
    }

    /// Tries keeping only the last 1, 2, 4, 8 or 16 faults, moved to the start of the run. Most
    /// failures do not depend on what happened long before them. These runs are short, and one
    /// success saves many separate removals.
    fn keep_only_the_last_faults(&mut self) {
        let mut random = Random::stream(self.best.seed, "last faults", 0);
        let timeout_ms = self.best.world.raft.election_ms[1];
        let counts = [1, 2, 4, 8, 16].into_iter().flat_map(|count| [count; TRIES_OF_THE_LAST]);
        for count in counts {
            let Some(first) =
                self.best.faults.len().checked_sub(count).filter(|&first| first > count / 2)
            else {
                return;
            };
            let start_ms = random.between([2 * timeout_ms, 5 * timeout_ms]);
            self.attempt(|scenario| {
                scenario.faults.drain(..first);
                scenario.seed = random.between([1, 1_000_000]).into();
                scenario.start_sooner_by(scenario.faults[0].at.0.saturating_sub(start_ms));
            });
        }
    }

    fn remove_kinds_of_fault(&mut self) {
        let mut tried = Vec::new();
        while let Some(kind) = self
            .best
            .faults
            .iter()
            .map(|it| discriminant(&it.kind))
            .find(|kind| !tried.contains(kind))
        {
            tried.push(kind);
            self.attempt(|scenario| scenario.faults.retain(|it| discriminant(&it.kind) != kind));
        }
    }

    fn remove_faults(&mut self) {
        let mut size = self.best.faults.len();
        while size > 0 {
            let mut start = 0;
            while start < self.best.faults.len() {
                let end = (start + size).min(self.best.faults.len());
                if !self.attempt(|scenario| drop(scenario.faults.drain(start..end))) {
                    start = end;
                }
            }
            size /= 2;
        }
    }

    fn remove_with_nudges(&mut self, budget: u64) {
        let mut random = Random::stream(self.best.seed, "shrink", budget);
        let reach = self.best.world.raft.election_ms[1];
        let mut failures = 0;
        while failures < PATIENCE
            && self.events < budget
            && !self.is_over()
            && !self.best.faults.is_empty()
        {
            let last = self.best.faults.len() as u32 - 1;
            let place = random.between([0, last]) as usize;
            let start = if random.percent(25) { 0 } else { place };
            let (from, nudge) = (
                random.between([0, place as u32]) as usize,
                random.between([0, reach]) as i32 - reach as i32 / 2,
            );
            let removed = self.attempt(|scenario| {
                scenario.faults.drain(start..=place);
                scenario.shift(from, nudge);
                if random.percent(50) {
                    scenario.seed = random.between([1, 1_000_000]).into();
                    let first = scenario.faults.first().map_or(0, |fault| fault.at.0);
                    scenario
                        .shift(0, -(random.between([0, first.saturating_sub(2 * reach)]) as i32));
                }
            });
            failures = if removed { 0 } else { failures + 1 };
        }
    }

    fn simplify_world(&mut self) {
        let simplifications: [fn(&mut World); 22] = [
            |world| world.network.loss = Chance::NEVER,
            |world| world.network.duplication = Chance::NEVER,
            |world| world.network.uneven_links = false,
            |world| world.clocks.drift = Chance::NEVER,
            |world| world.clocks.offset_ms = 0,
            |world| world.disk.sync_ms = [0, 0],
            |world| world.disk.uneven_snapshots = false,
            |world| world.raft.window = 0,
            |world| world.raft.apply_ms = 0,
            |world| world.raft.chunks = 0,
            |world| world.raft.max_bytes = 0,
            |world| world.raft.storage_errors = false,
            |world| world.raft.lost_disks = false,
            |world| world.healing.only_gets = false,
            |world| world.raft.follower_reads = false,
            |world| world.healing.poll_ms = 0,
            |world| world.healing.change = false,
            |world| world.healing.transfer = false,
            |world| world.healing.swift = false,
            |world| world.healing.calm = false,
            |world| world.clients.count /= 2,
            |world| world.clients.count = world.clients.count.saturating_sub(1),
        ];
        for simplify in simplifications {
            self.attempt(|scenario| simplify(&mut scenario.world));
        }
        for fewer in [2, 1] {
            if self.best.world.nodes >= fewer + u32::from(self.harness.about.least_members) {
                self.attempt(|scenario| remove_nodes(scenario, fewer));
            }
        }
    }

    /// Shortens the run by cutting idle time before the first fault. If the run has no stop time,
    /// idle time after the last fault is cut too.
    fn start_sooner(&mut self) {
        let Some(first) = self.best.faults.first().map(|fault| fault.at.0 as i32) else { return };
        (1..16).rev().any(|sixteenths| {
            first > 400 && self.attempt(|scenario| scenario.shift(0, -first * sixteenths / 16))
        });
        if self.best.stop.is_none() {
            let last = self
                .best
                .faults
                .iter()
                .map(|fault| if fault.until == Time::NEVER { fault.at } else { fault.until })
                .max()
                .unwrap_or_default();
            self.attempt(|scenario| {
                scenario.world.duration_ms =
                    scenario.world.duration_ms.min((last + scenario.world.window_ms()).0)
            });
        }
    }

    fn shorten_faults(&mut self) {
        for place in 0..self.best.faults.len() {
            let halve = |scenario: &mut Scenario| {
                let end = scenario.duration();
                if let Some(fault) = scenario.faults.get_mut(place) {
                    fault.until = fault.at + fault.until.min(end).since(fault.at) / 2;
                }
            };
            while self.attempt(halve) {}
            let thin = |scenario: &mut Scenario| {
                if let Some(Fault { kind: FaultKind::Flood { puts, .. }, .. }) =
                    scenario.faults.get_mut(place)
                {
                    *puts = puts.div_ceil(2);
                }
            };
            while self.attempt(thin) {}
        }
    }
}

/// Removes the `count` highest-numbered nodes from the scenario, and the faults that target them.
fn remove_nodes(scenario: &mut Scenario, count: u32) {
    let world = &mut scenario.world;
    world.nodes = world.nodes.saturating_sub(count);
    world.members = world.members.min(world.nodes);
    let left = NodeSet::first(world.nodes as u8);
    scenario.faults.retain(|fault| (fault.kind.targets() - left).is_empty());
    for fault in &mut scenario.faults {
        match &mut fault.kind {
            FaultKind::Partition { groups, .. } => {
                groups.iter_mut().for_each(|group| *group = *group & left)
            }
            FaultKind::OneWay { from, to, .. } | FaultKind::Straggle(Straggle { from, to, .. }) => {
                (*from, *to) = (*from & left, *to & left)
            }
            _ => {}
        }
    }
}
