//! Counts of runs, which add up.

use std::collections::BTreeMap;

use contract::subject::Time;
use serde::{Deserialize, Serialize};
use simulator::oracle::{Check, Level};
use simulator::sim::{Outcome, Situation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub seeds: u64,
    pub caught: u64,
    pub damage: u64,
    pub client_visible: u64,
    pub diverged: u64,
    pub unknown: u64,
    pub ops: u64,
    pub ops_under_faults: u64,
    /// The lowest seed caught, and the check that fired first on it.
    pub first: Option<(u64, Check)>,
    pub first_damage: Option<u64>,
    pub checks: BTreeMap<Check, CheckCounts>,
    /// Runs in which nothing was committed.
    #[serde(default)]
    pub idle: u64,
    /// Runs without a fault once there was a leader.
    #[serde(default)]
    pub calm: u64,
    /// Runs in which the adapter seemed to be at fault, and the first such seed.
    #[serde(default)]
    pub misreported: u64,
    #[serde(default)]
    pub first_misreported: Option<u64>,
    /// For the control: each check that was on, and the runs in which it had something to judge.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exercised: BTreeMap<Check, u64>,
    /// The runs that each check left undecided.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub undecided: BTreeMap<Check, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckCounts {
    pub fired: u64,
    pub first: u64,
    pub only: u64,
}

impl Tally {
    /// The tally of one run.
    pub fn of(outcome: &Outcome, seed: u64, heal: Time, diverged: bool) -> Self {
        let reached = |level| u64::from(outcome.worst_level() >= Some(level));
        let only = u64::from(outcome.violations.len() == 1);
        let checks = outcome.violations.iter().enumerate().map(|(place, violation)| {
            (violation.check, CheckCounts { fired: 1, first: u64::from(place == 0), only })
        });
        Self {
            seeds: 1,
            caught: reached(Level::Early),
            damage: reached(Level::Safety),
            client_visible: reached(Level::Client),
            diverged: diverged.into(),
            unknown: outcome.is_undecided().into(),
            ops: outcome.history.answers() as u64,
            ops_under_faults: outcome.history.answers_before(heal) as u64,
            first: outcome.violations.first().map(|violation| (seed, violation.check)),
            first_damage: (reached(Level::Safety) == 1).then_some(seed),
            checks: checks.collect(),
            idle: (outcome.entries == 0).into(),
            calm: (!outcome.situations.contains(Situation::FaultAfterFirstElection)).into(),
            misreported: outcome.misreport.is_some().into(),
            first_misreported: outcome.misreport.as_ref().map(|_| seed),
            exercised: BTreeMap::new(),
            undecided: outcome.undecided.iter().map(|check| (check, 1)).collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        macro_rules! add {
            ($to:ident, $from:ident: $($count:ident),*) => { $($to.$count = $to.$count.saturating_add($from.$count);)* };
        }
        add!(self, other: seeds, caught, damage, client_visible, diverged, unknown, ops, ops_under_faults, idle, calm, misreported);
        self.first_misreported =
            self.first_misreported.into_iter().chain(other.first_misreported).min();
        for (sums, counts) in
            [(&mut self.exercised, &other.exercised), (&mut self.undecided, &other.undecided)]
        {
            for (&check, &runs) in counts {
                let sum = sums.entry(check).or_default();
                *sum = sum.saturating_add(runs);
            }
        }
        self.first = self.first.into_iter().chain(other.first).min();
        self.first_damage = self.first_damage.into_iter().chain(other.first_damage).min();
        for (&check, counts) in &other.checks {
            let sum = self.checks.entry(check).or_default();
            add!(sum, counts: fired, first, only);
        }
    }

    /// Why these runs would prove nothing by being clean, if they would not.
    pub fn why_empty(&self) -> Option<String> {
        let Self { seeds, unknown, idle, .. } = *self;
        if unknown.saturating_mul(100) > seeds {
            Some(format!("{unknown} of {seeds} runs are undecided, which is over 1%"))
        } else if idle == seeds && seeds > 0 {
            Some("no run committed anything".to_owned())
        } else {
            None
        }
    }

    /// Seeds caught at this level or a worse one.
    pub fn at(&self, level: Level) -> u64 {
        [self.caught, self.damage, self.client_visible][level as usize]
    }

    pub fn per_seed(&self, count: u64) -> f64 {
        count as f64 / self.seeds.max(1) as f64
    }

    pub fn counts(&self, check: Check) -> CheckCounts {
        self.checks.get(&check).copied().unwrap_or_default()
    }

    /// The check that most often fired first.
    pub fn top_check(&self) -> Option<Check> {
        self.checks.iter().rev().max_by_key(|(_, counts)| counts.first).map(|(&check, _)| check)
    }

    /// What the control's runs did not put to the test.
    pub fn caveats(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.calm == self.seeds && self.seeds > 0 {
            sentences.push("No fault happened in any run once it had a leader: see `duration_ms`, which is in milliseconds, and the rates in `faults`.".to_owned());
        }
        let unexercised = self.exercised.iter().filter(|&(_, &runs)| runs == 0 && self.seeds > 0);
        let names: Vec<_> = unexercised.map(|(check, _)| check.name()).collect();
        if !names.is_empty() {
            sentences.push(format!(
                "Never exercised, for want of anything to judge: {}.",
                names.join(", ")
            ));
        }
        sentences
    }
}
