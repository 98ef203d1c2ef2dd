//! Three studies of the correct variant: recovery time, read paths and coverage.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::sweep::each_trial;
use super::{Seeds, Shard};
use crate::input::plain;
use crate::oracle::Check;
use crate::run::{Choices, Harness, Settings};
use crate::sim::{Outcome, Situation};
use crate::subject::{Operation, ReadPath, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Study {
    Recovery,
    Reads,
    Coverage,
}

/// A run in which a check fired.
pub(crate) struct Failure {
    /// The arguments that show it.
    pub(crate) arguments: Vec<String>,
    /// It is a stale lease read under a frozen clock: the finding, and no fault of the subject.
    pub(crate) expected: bool,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) rows: Vec<Vec<String>>,
    /// The first failure of each kind.
    pub(crate) failures: Vec<Failure>,
}

/// How often each whole number of milliseconds occurred.
#[derive(Clone, Default)]
struct Histogram(BTreeMap<u32, u64>);

impl Histogram {
    fn add(&mut self, ms: u32) {
        *self.0.entry(ms).or_default() += 1;
    }

    /// The nearest-rank percentile; empty if there are no samples.
    fn percentile(&self, percent: u64) -> String {
        let (rank, mut seen) = ((self.0.values().sum::<u64>() * percent).div_ceil(100), 0);
        self.0
            .iter()
            .find(|&(_, count)| {
                seen += count;
                seen >= rank
            })
            .map_or(String::new(), |(ms, _)| ms.to_string())
    }
}

/// What the runs of one world add up to.
#[derive(Clone, Default)]
struct Sums {
    recovery: Histogram,
    never: u64,
    latency: Histogram,
    stale: u64,
    entries: u64,
    messages: u64,
    ops: u64,
    reached: BTreeMap<&'static str, u64>,
}

impl Sums {
    fn add(&mut self, outcome: &Outcome) {
        let ends = outcome
            .faults
            .iter()
            .map(|fault| if fault.until == Time::NEVER { fault.at } else { fault.until });
        let healed = ends.max().unwrap_or_default();
        match outcome.history.answer_times().filter(|&at| at >= healed).min() {
            Some(at) => self.recovery.add(at.since(healed)),
            None => self.never += 1,
        }
        for call in
            outcome.history.calls.iter().filter(|call| call.command.operation == Operation::Get)
        {
            call.answered
                .into_iter()
                .for_each(|answered| self.latency.add(answered.at.since(call.at)));
        }
        self.stale += u64::from(outcome.fired().contains(Check::Linearizability));
        self.entries += u64::from(outcome.entries);
        self.messages += outcome.messages;
        self.ops += outcome.history.answer_times().count() as u64;
        for (situation, name) in Situation::all() {
            *self.reached.entry(name).or_default() +=
                u64::from(outcome.situations.contains(situation));
        }
    }
}

impl Study {
    pub(crate) const ALL: [Self; 3] = [Self::Recovery, Self::Reads, Self::Coverage];

    pub(crate) fn name(self) -> &'static str {
        ["recovery", "reads", "coverage"][self as usize]
    }

    pub(crate) fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Recovery => &[
                "world",
                "build",
                "seeds",
                "median_ms",
                "p90_ms",
                "p99_ms",
                "worst_ms",
                "over_1s",
                "never",
            ],
            Self::Reads => &[
                "world",
                "path",
                "seeds",
                "stale",
                "p50_ms",
                "p99_ms",
                "log_entries_per_run",
                "messages_per_op",
            ],
            Self::Coverage => &["world", "situation", "seeds", "reached"],
        }
    }

    /// Its default worlds and number of seeds.
    pub(crate) fn defaults(self) -> (&'static [&'static str], u64) {
        match self {
            Self::Recovery => (&["hostile", "slow"], 1000),
            Self::Reads => (&["hostile"], 3000),
            Self::Coverage => (&["all"], 1000),
        }
    }

    /// The builds that it compares, each with the keys that it sets.
    fn arms(self) -> &'static [(&'static str, &'static [&'static str])] {
        match self {
            Self::Recovery => &[
                ("plain", &["raft.pre_vote=false", "raft.stickiness=false"]),
                ("pre-vote", &["raft.pre_vote=true", "raft.stickiness=false"]),
                ("pre-vote+sticky", &["raft.pre_vote=true", "raft.stickiness=true"]),
            ],
            Self::Reads => &[
                ("log", &["raft.reads=log"]),
                ("read-index", &["raft.reads=read-index"]),
                ("lease", &["raft.reads=lease"]),
            ],
            Self::Coverage => &[("", &[])],
        }
    }

    pub(crate) fn run(
        self,
        harness: &Harness,
        choices: &Choices,
        seeds: Seeds,
    ) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut rows = BTreeMap::<usize, Vec<_>>::new();
        for &(arm, sets) in self.arms() {
            let key = |set: &str| plain(set.split('=').next().unwrap_or(set));
            if let Some(clash) =
                choices.set.iter().find(|set| sets.iter().any(|own| key(own) == key(set)))
            {
                bail!("`{}` varies that key itself: leave out --set {clash}", self.name());
            }
            let mut choices = choices.clone();
            choices.set.extend(sets.iter().map(|&set| set.to_owned()));
            let settings = Settings::new(harness, choices)?;
            let mut sums = vec![Sums::default(); settings.worlds.len()];
            let run = |_, trial: &crate::run::Trial<'_>, _: &_| {
                (trial.seed, trial.world.raft.reads, trial.run(None, None))
            };
            each_trial(
                &settings,
                (seeds, Shard::WHOLE),
                1,
                run,
                |world, (seed, reads, outcome)| {
                    sums[world].add(&outcome);
                    let frozen_lease = self == Self::Reads
                        && reads == ReadPath::Lease
                        && outcome.situations.contains(Situation::ClockFrozen);
                    let expected = frozen_lease
                        && outcome.fired().iter().all(|check| {
                            matches!(check, Check::Linearizability | Check::LeaseOverlap)
                        });
                    let matters = if expected {
                        outcome.fired().contains(Check::Linearizability)
                    } else {
                        !outcome.violations.is_empty()
                    };
                    if matters
                        && findings.failures.iter().all(|failure| failure.expected != expected)
                    {
                        findings.failures.push(Failure {
                            arguments: settings.choices.arguments(
                                "none",
                                &settings.worlds[world].argument,
                                seed,
                            ),
                            expected,
                        });
                    }
                    Ok(())
                },
            )?;
            for (world, sums) in sums.iter().enumerate() {
                let name = &settings.worlds[world].world.name;
                let count = seeds.count(Shard::WHOLE);
                let row = |(label, figures): (&str, Vec<String>)| {
                    [name.clone(), label.to_owned(), count.to_string()]
                        .into_iter()
                        .chain(figures)
                        .collect()
                };
                rows.entry(world)
                    .or_default()
                    .extend(self.figures(arm, sums, count).into_iter().map(row));
            }
        }
        findings.rows = rows.into_values().flatten().collect();
        Ok(findings)
    }

    fn figures(
        self,
        arm: &'static str,
        sums: &Sums,
        seeds: u64,
    ) -> Vec<(&'static str, Vec<String>)> {
        let ratio = |count: u64, of: u64| format!("{:.1}", count as f64 / of.max(1) as f64);
        match self {
            Self::Recovery => {
                let slow =
                    sums.recovery.0.range(1001..).map(|(_, count)| count).sum::<u64>() + sums.never;
                let percentiles =
                    [50, 90, 99, 100].map(|percent| sums.recovery.percentile(percent));
                vec![(
                    arm,
                    percentiles
                        .into_iter()
                        .chain([slow.to_string(), sums.never.to_string()])
                        .collect(),
                )]
            }
            Self::Reads => vec![(
                arm,
                vec![
                    sums.stale.to_string(),
                    sums.latency.percentile(50),
                    sums.latency.percentile(99),
                    ratio(sums.entries, seeds),
                    ratio(sums.messages, sums.ops),
                ],
            )],
            Self::Coverage => Situation::all()
                .map(|(_, name)| (name, vec![sums.reached[name].to_string()]))
                .collect(),
        }
    }
}
