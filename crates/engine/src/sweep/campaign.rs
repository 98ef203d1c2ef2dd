//! The result of a sweep, which is saved as `campaign.json`. It holds counts for each variant (a
//! planted bug, or the correct Raft) in each world. A sweep can be split by seed into shards, whose
//! counts add up to those of the whole.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Seeds, Shard, Tally};
use crate::known;
use crate::known::rises::{self, Rise};
use crate::meter::Meter;
use crate::run::{CONTROL, Choices, Settings};
use crate::stats::Proportion;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Campaign {
    pub format: u32,
    pub settings: Provenance,
    pub shard: Shard,
    /// Set only if this is a shard (a part of a split sweep). It is a hash of the correct Raft's
    /// runs on a fixed sample of seeds, so that shards made by different code are detected when
    /// merged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<String>,
    /// Like `sample`, with one hash for each planted bug.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bug_samples: BTreeMap<String, String>,
    /// One cell for each variant in each world, ordered by variant and then by world. The Raft with
    /// no planted bug comes first.
    pub cells: Vec<Cell>,
}

/// How a sweep was made. The parts of a split sweep can be merged only if they agree on this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub subject: String,
    pub version: String,
    pub seeds: Seeds,
    #[serde(flatten)]
    pub choices: Choices,
    pub world_names: Vec<String>,
    pub nemesis_name: String,
    /// The complete definitions of the worlds and of the fault strategies.
    pub definitions: serde_json::Value,
    /// A hash of the correct Raft's run on the first seed in each world. Results with different
    /// hashes were made by different code.
    pub engine: String,
    /// A hash of the known defects in the `--known` folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_defects: Option<String>,
}

/// The counts for one variant (a planted bug, or the correct Raft) in one world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub variant: String,
    pub world: String,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Cell {
    pub fn sum(cells: &[Self]) -> Tally {
        let mut sum = Tally::default();
        cells.iter().for_each(|cell| sum.add(&cell.tally));
        sum
    }

    /// Returns the known causes of failure that occur more often than recorded. `row` holds the
    /// cells of one variant, one for each world.
    pub fn rises(row: &[Self]) -> Vec<Rise> {
        rises::among(&Vec::from_iter(row.iter().map(|cell| &cell.tally)))
    }

    pub fn is_control(&self) -> bool {
        self.variant == CONTROL
    }

    /// Whether this cell is for a planted bug that never changed any node's behaviour, so that
    /// there was nothing for the checks to catch.
    pub fn not_reached(&self) -> bool {
        !self.is_control()
            && self.tally.seeds > 0
            && self.tally.diverged == 0
            && self.tally.failed() == 0
    }
}

/// The number of seeds hashed into `Campaign::sample`. Each entry of `bug_samples` uses only
/// `BUG_SAMPLE` seeds, because there may be many bugs.
const SAMPLE: u64 = 64;
const BUG_SAMPLE: u64 = 16;

/// Runs `variant` on `count` seeds from `first` in every world, and returns one hash of all the
/// runs.
fn digest_of_runs(
    settings: &Settings<'_>,
    variant: Option<&str>,
    first: u64,
    count: u64,
) -> String {
    let seeds = (0..count).map(|later| first.wrapping_add(later));
    let trials: Vec<_> =
        seeds.flat_map(|seed| settings.worlds.iter().map(move |spec| (spec, seed))).collect();
    let meter = Meter::counting(trials.len() as u64, "runs that identify the code");
    let digests = trials.par_iter().map(|&(spec, seed)| {
        let digest = settings.trial(spec, seed).run(variant, None).digest;
        meter.advance(1);
        digest
    });
    format!("{:016x}", digests.reduce(|| 0, |sum, digest| sum ^ digest))
}

impl Campaign {
    /// Format 2 counts the runs in which only conformance checks fired apart from those in which an
    /// invariant fired. Format 1 counts both as caught.
    pub const FORMAT: u32 = 2;

    /// Creates a result with all counts at zero. This makes a few runs, for the hashes that
    /// identify the code.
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

        let cells = cells.collect();
        let provenance = Provenance {
            subject: settings.harness.about.name.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            seeds,
            choices: settings.choices.clone(),
            world_names,
            nemesis_name: settings.mix.name.clone(),
            definitions: serde_json::json!({ "worlds": settings.worlds, "nemesis": settings.mix }),
            engine: digest_of_runs(settings, None, seeds.first, 1),
            known_defects: settings.known.digest.clone(),
        };
        let is_part = shard != Shard::WHOLE;
        let sample = is_part.then(|| digest_of_runs(settings, None, seeds.first, SAMPLE));
        let sample_of = |&bug: &&str| {
            (bug.to_owned(), digest_of_runs(settings, Some(bug), seeds.first, BUG_SAMPLE))
        };
        let bug_samples = variants.iter().filter(|_| is_part).map(sample_of).collect();
        Self { format: Self::FORMAT, settings: provenance, shard, sample, bug_samples, cells }
    }

    /// Returns one row for each variant, with a cell for each world. The correct Raft's row is
    /// first.
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.variant == b.variant)
    }

    /// Whether the Raft with no planted bug failed: either in a way that `--known` does not excuse,
    /// or from a known defect but more often than recorded.
    pub fn control_failed(&self) -> bool {
        self.rows().take(1).any(|row| Cell::sum(row).failed() > 0 || !Cell::rises(row).is_empty())
    }

    /// Explains the failures of the Raft with no planted bug that may be due to the world rather
    /// than the Raft. For the first failure in each world, it lists the assumptions of Raft that
    /// the world breaks and that the failed check relies on.
    pub fn excuses(&self, settings: &Settings<'_>) -> String {
        let excuses = self.cells.iter().zip(&settings.worlds).filter_map(|(cell, spec)| {
            let (seed, check) = cell.tally.first?;
            Some(settings.trial(spec, seed).world.excuses(check.into()))
        });
        BTreeSet::from_iter(excuses).into_iter().collect()
    }

    /// Returns an error if, for any variant, the nodes' reports contradict each other in most runs.
    /// That points to a mistake in the adapter, the code that connects the Raft to the harness.
    pub fn ensure_reported_truly(&self) -> anyhow::Result<()> {
        self.rows().try_for_each(|row| Cell::sum(row).ensure_reported_truly())
    }

    /// Returns the counts for the Raft with no planted bug (the control), summed over all worlds.
    pub fn control(&self) -> Tally {
        Cell::sum(self.rows().next().unwrap_or_default())
    }

    /// Returns the planted bugs that the sweep did not detect.
    ///
    /// A bug whose failures were all excused by `--known` still counts as detected if the correct
    /// Raft has no such failures, or significantly fewer.
    pub fn survivors(&self) -> Vec<&str> {
        let excused =
            |tally: &Tally| Proportion { hits: tally.known_failures(), trials: tally.seeds };
        let control = excused(&self.control());
        let survived = |row: &&[Cell]| {
            let tally = Cell::sum(row);
            let own = excused(&tally);
            let shows_as_known =
                own.hits > 0 && (control.hits == 0 || control.p_below(own) < 0.001);
            !row[0].is_control() && tally.failed() == 0 && !shows_as_known
        };
        self.rows().filter(survived).map(|row| row[0].variant.as_str()).collect()
    }

    /// Describes, for each variant, which runs `--known` excused and which known causes became more
    /// frequent. `command` turns a list of arguments into a command line that the user can paste.
    pub fn known_remarks(&self, command: &dyn Fn(&[String]) -> String) -> String {
        let remarks = |row: &[Cell]| {
            let name = if row[0].is_control() { &self.settings.subject } else { &row[0].variant };
            let show = |world: usize, seed| command(&self.arguments(&row[world], seed));
            let rises = Cell::rises(row);
            let rises =
                rises.iter().map(|it| known::text::rise(it, &self.settings.world_names, show));
            known::text::excused(name, &Cell::sum(row)) + &String::from_iter(rises)
        };
        self.rows().map(remarks).collect()
    }

    /// Returns the command-line arguments that show the run of `seed` with this cell's bug and
    /// world.
    pub fn arguments(&self, cell: &Cell, seed: u64) -> Vec<String> {
        let world = self.settings.world_argument(&cell.world).unwrap_or(&cell.world);
        let bug = if cell.is_control() { "none" } else { &cell.variant };
        self.settings.choices.arguments(bug, world, seed)
    }
}

impl Provenance {
    /// Returns the value of `--world`, such as a file's path, that loaded the world called `name`.
    pub fn world_argument(&self, name: &str) -> Option<&str> {
        let place = self.world_names.iter().position(|known| known == name)?;
        self.choices.worlds.get(place).map(String::as_str)
    }
}
