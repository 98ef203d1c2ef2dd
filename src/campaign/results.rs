//! What a sweep found: counts that add up across shards. This is `campaign.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Seeds, Shard};
use crate::oracle::{Check, Level};
use crate::run::{CONTROL, Choices, Settings};
use crate::sim::{Outcome, Situation};
use crate::subject::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Campaign {
    pub(crate) format: u32,
    pub(crate) settings: Provenance,
    pub(crate) shard: Shard,
    /// The control first; then by variant, and within a variant by world.
    pub(crate) cells: Vec<Cell>,
}

/// Everything that parts must share to be merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub(crate) subject: String,
    pub(crate) version: String,
    pub(crate) seeds: Seeds,
    #[serde(flatten)]
    pub(crate) choices: Choices,
    pub(crate) world_names: Vec<String>,
    pub(crate) nemesis_name: String,
    /// The worlds and the strategies in full.
    pub(crate) definitions: serde_json::Value,
    /// A digest of the control's first run in each world, which tells builds of other code apart.
    pub(crate) engine: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub(crate) variant: String,
    pub(crate) world: String,
    #[serde(flatten)]
    pub(crate) tally: Tally,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) seeds: u64,
    pub(crate) caught: u64,
    pub(crate) damage: u64,
    pub(crate) client_visible: u64,
    pub(crate) diverged: u64,
    pub(crate) unknown: u64,
    pub(crate) ops: u64,
    pub(crate) ops_under_faults: u64,
    /// The lowest seed caught, and the check that fired first on it.
    pub(crate) first: Option<(u64, Check)>,
    pub(crate) first_damage: Option<u64>,
    pub(crate) checks: BTreeMap<Check, CheckCounts>,
    /// Runs in which nothing was committed.
    #[serde(default)]
    pub(crate) idle: u64,
    /// Runs without a fault once there was a leader.
    #[serde(default)]
    pub(crate) calm: u64,
    /// Runs in which the adapter seemed to be at fault, and the first such seed.
    #[serde(default)]
    pub(crate) misreported: u64,
    #[serde(default)]
    pub(crate) first_misreported: Option<u64>,
    /// For the control: each check that was on, and the runs in which it had something to judge.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) exercised: BTreeMap<Check, u64>,
    /// The runs that each check left undecided.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) undecided: BTreeMap<Check, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckCounts {
    pub(crate) fired: u64,
    pub(crate) first: u64,
    pub(crate) only: u64,
}

impl Tally {
    /// The tally of one run.
    pub(crate) fn of(outcome: &Outcome, seed: u64, heal: Time, diverged: bool) -> Self {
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
            ops: outcome.history.answer_times().count() as u64,
            ops_under_faults: outcome.history.answer_times().filter(|&at| at < heal).count() as u64,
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

    pub(crate) fn add(&mut self, other: &Self) {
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
    pub(crate) fn why_empty(&self) -> Option<String> {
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
    pub(crate) fn at(&self, level: Level) -> u64 {
        [self.caught, self.damage, self.client_visible][level as usize]
    }

    pub(crate) fn per_seed(&self, count: u64) -> f64 {
        count as f64 / self.seeds.max(1) as f64
    }

    pub(crate) fn counts(&self, check: Check) -> CheckCounts {
        self.checks.get(&check).copied().unwrap_or_default()
    }

    /// The check that most often fired first.
    pub(crate) fn top_check(&self) -> Option<Check> {
        self.checks.iter().rev().max_by_key(|(_, counts)| counts.first).map(|(&check, _)| check)
    }
}

impl Cell {
    pub(crate) fn is_control(&self) -> bool {
        self.variant == CONTROL
    }

    /// The bug never changed anything that a node did, so there was nothing to catch.
    pub(crate) fn not_reached(&self) -> bool {
        !self.is_control()
            && self.tally.seeds > 0
            && self.tally.diverged == 0
            && self.tally.caught == 0
    }
}

impl Campaign {
    pub(crate) const FORMAT: u32 = 1;

    /// A campaign in which nothing has run yet.
    pub(crate) fn new(
        settings: &Settings<'_>,
        variants: &[&str],
        seeds: Seeds,
        shard: Shard,
    ) -> Self {
        let world_names: Vec<_> =
            settings.worlds.iter().map(|spec| spec.world.name.clone()).collect();
        let cells = [CONTROL].iter().chain(variants).flat_map(|&variant| {
            world_names.iter().map(move |world| Cell {
                variant: variant.to_owned(),
                world: world.clone(),
                tally: Tally::default(),
            })
        });
        let engine = settings
            .worlds
            .iter()
            .fold(0, |sum, spec| sum ^ settings.trial(spec, seeds.first).run(None, None).digest);
        let cells = cells.collect();
        let provenance = Provenance {
            subject: settings.harness.about.name.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            seeds,
            choices: settings.choices.clone(),
            world_names,
            nemesis_name: settings.mix.name.clone(),
            definitions: serde_json::json!({ "worlds": settings.worlds, "nemesis": settings.mix }),
            engine: format!("{engine:016x}"),
        };
        Self { format: Self::FORMAT, settings: provenance, shard, cells }
    }

    /// The cells of each variant.
    pub(crate) fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.variant == b.variant)
    }

    pub(crate) fn control_failed(&self) -> bool {
        self.cells.iter().any(|cell| cell.is_control() && cell.tally.caught > 0)
    }

    /// A line on each assumption of Raft that is broken where the control first failed.
    pub(crate) fn excuses(&self, settings: &Settings<'_>) -> String {
        let controls = self.cells.iter().take(settings.worlds.len()).enumerate();
        let mut failures = controls.filter_map(|(world, cell)| Some((world, cell.tally.first?.0)));
        failures.next().map(|(world, seed)| settings.excuses(world, seed)).unwrap_or_default()
    }

    /// A cell and a seed in which a bug is no wrong Raft, but a wrong adapter.
    ///
    /// A Raft that is wrong enough may contradict itself now and then. An adapter's mistake shows in
    /// a good share of the runs in which anything does.
    fn misreporting(&self) -> Option<(&Cell, u64)> {
        let is_usual = |cell: &&Cell| cell.tally.misreported.saturating_mul(4) > cell.tally.caught;
        self.cells
            .iter()
            .filter(is_usual)
            .find_map(|cell| Some((cell, cell.tally.first_misreported?)))
    }

    /// Fails, with the evidence, if there is such a cell.
    pub(crate) fn ensure_reported_truly(&self, settings: &Settings<'_>) -> anyhow::Result<()> {
        let Some((cell, seed)) = self.misreporting() else { return Ok(()) };
        let specs = settings.worlds.iter().filter(|spec| spec.world.name == cell.world);
        specs.map(|spec| settings.trial(spec, seed)).try_for_each(|trial| {
            trial.ensure_fair(Some(&cell.variant), &trial.run(Some(&cell.variant), None))
        })
    }

    /// The control's runs in all worlds.
    pub(crate) fn control(&self) -> Tally {
        let mut sum = Tally::default();
        self.cells.iter().filter(|cell| cell.is_control()).for_each(|cell| sum.add(&cell.tally));
        sum
    }

    pub(crate) fn survivors(&self) -> Vec<&str> {
        let survived =
            |row: &&[Cell]| !row[0].is_control() && row.iter().all(|cell| cell.tally.caught == 0);
        self.rows().filter(survived).map(|row| row[0].variant.as_str()).collect()
    }

    /// The arguments that show one seed of a cell.
    pub(crate) fn arguments(&self, cell: &Cell, seed: u64) -> Vec<String> {
        let Provenance { choices, world_names, .. } = &self.settings;
        let world = world_names
            .iter()
            .zip(&choices.worlds)
            .find(|(name, _)| **name == cell.world)
            .map_or(&cell.world, |(_, argument)| argument);
        let bug = if cell.is_control() { "none" } else { &cell.variant };
        choices.arguments(bug, world, seed)
    }
}
