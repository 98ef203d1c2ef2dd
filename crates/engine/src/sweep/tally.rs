//! A [`Tally`] counts how a set of runs turned out. Tallies can be added together, so one type
//! serves for a single run, for one world and for a whole sweep.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use contract::subject::{Feature, Time};
use serde::{Deserialize, Serialize};
use simulator::oracle::{Check, Level};
use simulator::sim::{Outcome, Situation};

use crate::known::Recognised;
use crate::known::rises::Occurrences;
use crate::run::{Settings, Trial};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The number of runs counted.
    pub seeds: u64,
    /// The number of runs in which an invariant fired. In results of format 1, it is the number in
    /// which any check fired.
    pub caught: u64,
    /// The number of runs in which only conformance checks fired.
    #[serde(default)]
    pub flagged: u64,
    /// The number of runs in which an invariant of the level `Safety` or worse fired.
    pub damage: u64,
    /// The number of runs in which a client got a wrong answer, or none.
    pub client_visible: u64,
    /// The number of runs that differed from the run of the same seed without the planted bug.
    pub diverged: u64,
    /// The number of runs in which a check could not reach a verdict.
    pub unknown: u64,
    /// The number of client operations that were answered, over all runs.
    pub ops: u64,
    pub ops_under_faults: u64,
    /// The lowest seed whose run failed, and the check that leads in that run (see [`CheckCounts`]).
    pub first: Option<(u64, Check)>,
    pub first_damage: Option<u64>,
    pub checks: BTreeMap<Check, CheckCounts>,
    /// The number of runs in which no client got an answer within the world's `duration_ms`.
    #[serde(default)]
    pub idle: u64,
    /// The number of runs in which no fault was injected after the first leader was elected.
    #[serde(default)]
    pub calm: u64,
    /// The number of runs in which the nodes' reports contradicted each other, which suggests a
    /// mistake in the adapter that connects the Raft to the harness.
    #[serde(default)]
    pub misreported: u64,
    #[serde(default)]
    pub first_misreported: Option<u64>,
    /// A description of the contradiction in the run of the seed `first_misreported`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspicion: Option<String>,
    /// For each feature that the Raft declares, the number of runs that used it. This is counted
    /// only for the Raft with no planted bug.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub features: BTreeMap<Feature, u64>,
    /// The results of the checks for optional guarantees that the Raft does not declare. This is
    /// counted only for the Raft with no planted bug.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub advice: BTreeMap<Check, Advice>,

    /// For each enabled check, the number of runs that gave it something to examine. This is
    /// counted only for the Raft with no planted bug.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exercised: BTreeMap<Check, u64>,
    /// For each check, the number of runs in which it could not reach a verdict.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub undecided: BTreeMap<Check, u64>,
    /// For each check, the number of runs in which it was switched off after a membership change,
    /// because the harness could no longer tell which configuration each node uses.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub suspended: BTreeMap<Check, u64>,
    /// The number of runs in which none of the enabled checks had anything to examine.
    #[serde(default)]
    pub unjudged: u64,
    /// For each file in the `--known` folder, the number of failed runs that it excused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub known: BTreeMap<String, u64>,
    /// The runs excused by `--known`, counted by the cause of their failure.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub known_causes: BTreeMap<String, Occurrences>,
    /// For each file in the `--known` folder, the number of runs that failed with its cause but
    /// were not excused, because they did more harm than that defect is known to do.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub beyond_known: BTreeMap<String, u64>,
}

/// For one check, the number of runs in which it fired at all, fired first, and fired alone.
///
/// An invariant is compared only with other invariants, so that its counts do not depend on which
/// guarantees a Raft declares. A conformance check counts as first or alone only in a run in which no
/// invariant fired. So in each failed run exactly one check is first, and is said to *lead*.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckCounts {
    pub fired: u64,
    pub first: u64,
    pub only: u64,
    /// The lowest seed on which the check fired. Results saved by older versions lack this.
    #[serde(default)]
    pub seed: Option<u64>,
    /// The lowest seed on which the check fired first. Results of format 1 lack this.
    #[serde(default)]
    pub first_seed: Option<u64>,
}

/// The results of a check that only gives advice, because the Raft does not declare its guarantee.
/// `judged` counts the runs that gave the check something to examine, and `fired` those that broke
/// it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub judged: u64,
    pub fired: u64,
    /// The lowest seed on which the check fired, and the value of `--world` for that run.
    pub first: Option<(u64, String)>,
}

/// The number of runs needed before a sweep may stop early because the nodes' reports contradict
/// each other in most runs.
const ENOUGH_TO_BLAME: u64 = 40;

impl Tally {
    /// Returns an empty tally that is set up to count which checks and features its runs exercise.
    pub fn with_coverage(settings: &Settings<'_>) -> Self {
        Self {
            exercised: settings.checks().iter().map(|check| (check, 0)).collect(),
            features: settings.harness.about.features.iter().map(|&feature| (feature, 0)).collect(),
            advice: settings.advisers.iter().map(|check| (check, Advice::default())).collect(),
            ..Self::default()
        }
    }

    /// Adds, to the tally of a single run, the checks and features that the run exercised.
    ///
    /// With `wants_advice`, it also notes the checks that fired without being switched on. A failed
    /// run gives no advice, because anything else that goes wrong in it may follow from the failure.
    pub fn cover(&mut self, trial: &Trial<'_>, outcome: &Outcome, wants_advice: bool) {
        let settings = trial.settings;
        self.exercised = (outcome.exercised & settings.checks()).iter().map(|it| (it, 1)).collect();
        self.features = outcome.features.iter().map(|&feature| (feature, 1)).collect();
        for check in outcome.exercised & settings.advisers {
            let fired =
                wants_advice && outcome.violations.is_empty() && outcome.unreported.contains(check);
            let first = fired.then(|| (trial.seed, trial.spec.argument.clone()));
            self.advice.insert(check, Advice { judged: 1, fired: fired.into(), first });
        }
    }

    /// Returns the tally of a single run. `diverged` says whether the run differed from the run of
    /// the same seed without the planted bug.
    pub fn of(trial: &Trial<'_>, outcome: &Outcome, diverged: bool) -> Self {
        let (seed, world) = (trial.seed, &trial.world);
        let evidence = |misreport| {
            format!(
                "On seed {seed} in {}: {}",
                world.name,
                trial.settings.harness.explain(misreport)
            )
        };
        let reached = |level| u64::from(outcome.worst_level() >= Some(level));
        let leader = outcome.first_at(Level::Early).map(|violation| violation.check);
        let is_alone = outcome.broken_invariants().count() == 1 || outcome.violations.len() == 1;
        let checks = outcome.fired().iter().map(|check| {
            let leads = Some(check) == leader;
            let (first, only) = (leads.into(), (leads && is_alone).into());
            (
                check,
                CheckCounts {
                    fired: 1,
                    first,
                    only,
                    seed: Some(seed),
                    first_seed: leads.then_some(seed),
                },
            )
        });
        Self {
            seeds: 1,
            caught: reached(Level::Early),
            flagged: u64::from(leader.is_some_and(|check| !check.is_invariant())),
            damage: reached(Level::Safety),
            client_visible: reached(Level::Client),
            diverged: diverged.into(),
            unknown: outcome.is_undecided().into(),
            ops: outcome.history.answers() as u64,
            ops_under_faults: outcome.history.answers_before(world.heal_time()) as u64,
            first: leader.map(|check| (seed, check)),
            first_damage: (reached(Level::Safety) == 1).then_some(seed),
            checks: checks.collect(),
            idle: outcome.history.is_idle_before(Time(world.duration_ms)).into(),
            calm: (!outcome.situations.contains(Situation::FaultAfterFirstElection)).into(),
            misreported: outcome.misreport.is_some().into(),
            first_misreported: outcome.misreport.as_ref().map(|_| seed),
            suspicion: outcome.misreport.as_ref().map(evidence),
            undecided: outcome.undecided.iter().map(|check| (check, 1)).collect(),
            suspended: outcome.suspended.iter().map(|check| (check, 1)).collect(),
            unjudged: outcome.judged.is_empty().into(),
            ..Self::default()
        }
    }

    /// Adds to the tally of a single run the known defect that its failure matched, if any. The run
    /// is counted either as excused or as having done more harm than that defect is known to do.
    #[must_use]
    pub fn known_as(mut self, trial: &Trial<'_>, known: Option<&Recognised<'_>>) -> Self {
        let Some(known) = known else { return self };
        if !known.is_excused() {
            self.beyond_known.insert(known.file.to_owned(), 1);
            return self;
        }
        let gravest = known.fired.iter().map(Check::level).max();
        let met = Occurrences {
            runs: Level::ALL.map(|level| u64::from(gravest >= Some(level))),
            first_seed: trial.seed,
            usual: known.usual_rates(&trial.settings.summary(), &trial.world.name),
            is_measured: known.is_measured(),
        };
        self.known.insert(known.file.to_owned(), 1);
        self.known_causes.insert(known.cause.to_string(), met);
        self
    }

    /// The number of runs in which any check fired.
    pub fn failed(&self) -> u64 {
        self.caught.saturating_add(self.flagged)
    }

    pub fn known_failures(&self) -> u64 {
        self.known.values().sum()
    }

    pub fn is_mostly_excused(&self) -> bool {
        self.known_failures().saturating_mul(2) > self.seeds
    }

    pub fn add(&mut self, other: &Self) {
        macro_rules! add {
            ($to:ident, $from:ident: $($count:ident),*) => { $($to.$count = $to.$count.saturating_add($from.$count);)* };
        }
        add!(self, other: seeds, caught, flagged, damage, client_visible, diverged, unknown, ops, ops_under_faults, idle, calm, misreported, unjudged);
        if let Some(seed) = other.first_misreported
            && self.first_misreported.is_none_or(|first| seed < first)
        {
            (self.first_misreported, self.suspicion) = (Some(seed), other.suspicion.clone());
        }
        add_counts(&mut self.exercised, &other.exercised);
        add_counts(&mut self.undecided, &other.undecided);
        add_counts(&mut self.features, &other.features);
        add_counts(&mut self.suspended, &other.suspended);
        add_counts(&mut self.known, &other.known);
        add_counts(&mut self.beyond_known, &other.beyond_known);
        for (cause, met) in &other.known_causes {
            let sum = self.known_causes.entry(cause.clone());
            sum.and_modify(|sum| sum.add(met)).or_insert_with(|| met.clone());
        }
        for (&check, advice) in &other.advice {
            self.advice.entry(check).or_default().add(advice);
        }
        self.first = self.first.into_iter().chain(other.first).min();
        self.first_damage = self.first_damage.into_iter().chain(other.first_damage).min();
        for (&check, counts) in &other.checks {
            let sum = self.checks.entry(check).or_default();
            add!(sum, counts: fired, first, only);
            sum.seed = sum.seed.into_iter().chain(counts.seed).min();
            sum.first_seed = sum.first_seed.into_iter().chain(counts.first_seed).min();
        }
    }

    /// Returns a reason why these runs prove nothing even though none failed, such as that no
    /// client was ever answered. Returns `None` if the pass is meaningful.
    pub fn why_empty(&self) -> Option<String> {
        let Self { seeds, unknown, idle, unjudged, .. } = *self;
        let known = self.known_failures();
        if self.is_mostly_excused() {
            Some(format!(
                "{known} of {seeds} runs were excused as known failures, which is over half"
            ))
        } else if self
            .known_causes
            .get(Check::Linearizability.name())
            .is_some_and(|met| !met.is_measured)
        {
            Some("wrong answers were excused as known, but only its rate tells one such defect from another, and the folder records none. Hunt into it once, without `--first`".to_owned())
        } else if unknown.saturating_mul(100) > seeds {
            Some(format!("{unknown} of {seeds} runs are undecided, which is over 1%"))
        } else if idle == seeds && seeds > 0 {
            Some("no client was answered within `duration_ms`, in any run".to_owned())
        } else if unjudged == seeds && seeds > 0 {
            Some(
                "none of the checks that `--oracles` chose had anything to judge, in any run"
                    .to_owned(),
            )
        } else {
            None
        }
    }

    /// Returns an error if the nodes' reports contradict each other in most runs. A badly broken
    /// Raft can cause that now and then, but when it is the rule, the likely culprit is the adapter
    /// that connects the Raft to the harness.
    pub fn ensure_reported_truly(&self) -> Result<()> {
        let Self { misreported, seeds, .. } = *self;
        let fired: String = self.checks.keys().map(|check| format!(" {check}")).collect();
        ensure!(
            misreported.saturating_mul(2) <= seeds,
            "{misreported} of {seeds} runs have reports that do not fit together.\n{}{}{fired}",
            self.suspicion.as_deref().unwrap_or_default(),
            if fired.is_empty() { "" } else { "\nThese checks fired too, perhaps because of it:" }
        );
        Ok(())
    }

    /// Like [`Self::ensure_reported_truly`], for a sweep that is still going. It returns no error
    /// until there are enough runs to judge by.
    pub fn ensure_worth_continuing(&self) -> Result<()> {
        if self.seeds < ENOUGH_TO_BLAME { Ok(()) } else { self.ensure_reported_truly() }
    }

    /// Returns the number of runs with a violation at this level of severity or a worse one.
    pub fn at(&self, level: Level) -> u64 {
        [self.caught, self.damage, self.client_visible][level as usize]
    }

    pub fn per_seed(&self, count: u64) -> f64 {
        count as f64 / self.seeds.max(1) as f64
    }

    pub fn counts(&self, check: Check) -> CheckCounts {
        self.checks.get(&check).copied().unwrap_or_default()
    }

    /// Returns the *first invariant*, which is the invariant that most often fires before any other,
    /// and its share of the caught runs. If no invariant ever fired, it returns the same for the
    /// conformance checks and the flagged runs.
    pub fn top_check(&self) -> Option<(Check, f64)> {
        let is_eligible =
            |check: Check| check.is_invariant() || self.caught == 0 || self.flagged == 0;
        let eligible = self.checks.iter().rev().filter(|&(&check, _)| is_eligible(check));
        let (&check, counts) = eligible.max_by_key(|(_, counts)| counts.first)?;
        let runs = if self.caught > 0 { self.caught } else { self.flagged };
        Some((check, counts.first as f64 / runs.max(1) as f64))
    }

    /// The lowest seed on which an invariant fired, and the first invariant to fire in that run. If
    /// there is none, it is the lowest seed that failed at all.
    pub fn first_catch(&self) -> Option<(u64, Check)> {
        let invariants = self.checks.iter().filter(|(check, _)| check.is_invariant());
        invariants
            .filter_map(|(&check, counts)| Some((counts.first_seed?, check)))
            .min()
            .or(self.first)
    }

    /// The checks that were switched on, but had nothing to judge in any run.
    pub fn unused_checks(&self) -> Vec<&'static str> {
        let unused = self.exercised.iter().filter(|&(_, &runs)| runs == 0 && self.seeds > 0);
        unused.map(|(check, _)| check.name()).collect()
    }

    /// Returns sentences on what these runs did not test: the warnings, and the unused checks.
    pub fn caveats(&self) -> Vec<String> {
        let names = self.unused_checks().join(", ");
        let unused =
            format!("These checks were not used, because they had nothing to judge: {names}.");
        self.warnings().into_iter().chain((!names.is_empty()).then_some(unused)).collect()
    }

    /// Returns a sentence on each weakness of these runs that the user can and should mend.
    pub fn warnings(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if self.calm == self.seeds && self.seeds > 0 {
            sentences.push("No fault happened in any run once it had a leader: see `duration_ms`, which is in milliseconds, and the rates in `faults`.".to_owned());
        }
        if let Some(runs) = self.suspended.values().max() {
            let names = Vec::from_iter(self.suspended.keys().map(|check| check.name())).join(", ");
            sentences.push(format!(
                "In {runs} runs these checks stopped counting quorums at the first membership change: {names}. Configurations take effect on apply, and no node reports the one that it uses. Report it with `configured` to keep them."
            ));
        }
        sentences
    }
}

impl Advice {
    fn add(&mut self, other: &Self) {
        self.judged = self.judged.saturating_add(other.judged);
        self.fired = self.fired.saturating_add(other.fired);
        self.first = self.first.take().into_iter().chain(other.first.clone()).min();
    }
}

fn add_counts<K: Clone + Ord>(sums: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    for (key, &runs) in counts {
        let sum = sums.entry(key.clone()).or_default();
        *sum = sum.saturating_add(runs);
    }
}
