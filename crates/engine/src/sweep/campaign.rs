//! What a sweep found: counts that add up across shards. This is `campaign.json`.

use serde::{Deserialize, Serialize};

use super::{Seeds, Shard, Tally};
use crate::run::{CONTROL, Choices, Settings};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Campaign {
    pub format: u32,
    pub settings: Provenance,
    pub shard: Shard,
    /// The control first; then by variant, and within a variant by world.
    pub cells: Vec<Cell>,
}

/// Everything that parts must share to be merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub subject: String,
    pub version: String,
    pub seeds: Seeds,
    #[serde(flatten)]
    pub choices: Choices,
    pub world_names: Vec<String>,
    pub nemesis_name: String,
    /// The worlds and the strategies in full.
    pub definitions: serde_json::Value,
    /// A digest of the control's first run in each world, which tells builds of other code apart.
    pub engine: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub variant: String,
    pub world: String,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Cell {
    pub fn is_control(&self) -> bool {
        self.variant == CONTROL
    }

    /// The bug never changed anything that a node did, so there was nothing to catch.
    pub fn not_reached(&self) -> bool {
        !self.is_control()
            && self.tally.seeds > 0
            && self.tally.diverged == 0
            && self.tally.caught == 0
    }
}

impl Campaign {
    pub const FORMAT: u32 = 1;

    /// A campaign in which nothing has run yet.
    pub fn new(settings: &Settings<'_>, variants: &[&str], seeds: Seeds, shard: Shard) -> Self {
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
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.variant == b.variant)
    }

    pub fn control_failed(&self) -> bool {
        self.cells.iter().any(|cell| cell.is_control() && cell.tally.caught > 0)
    }

    /// A line on each assumption of Raft that is broken where the control first failed.
    pub fn excuses(&self, settings: &Settings<'_>) -> String {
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
    pub fn ensure_reported_truly(&self, settings: &Settings<'_>) -> anyhow::Result<()> {
        let Some((cell, seed)) = self.misreporting() else { return Ok(()) };
        let specs = settings.worlds.iter().filter(|spec| spec.world.name == cell.world);
        specs.map(|spec| settings.trial(spec, seed)).try_for_each(|trial| {
            trial.ensure_fair(Some(&cell.variant), &trial.run(Some(&cell.variant), None))
        })
    }

    /// The control's runs in all worlds.
    pub fn control(&self) -> Tally {
        let mut sum = Tally::default();
        self.cells.iter().filter(|cell| cell.is_control()).for_each(|cell| sum.add(&cell.tally));
        sum
    }

    pub fn survivors(&self) -> Vec<&str> {
        let survived =
            |row: &&[Cell]| !row[0].is_control() && row.iter().all(|cell| cell.tally.caught == 0);
        self.rows().filter(survived).map(|row| row[0].variant.as_str()).collect()
    }

    /// The arguments that show one seed of a cell.
    pub fn arguments(&self, cell: &Cell, seed: u64) -> Vec<String> {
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

impl Provenance {
    /// What `--world` was given for the world of this name.
    pub fn world_argument(&self, name: &str) -> Option<&str> {
        let place = self.world_names.iter().position(|known| known == name)?;
        self.choices.worlds.get(place).map(String::as_str)
    }
}
