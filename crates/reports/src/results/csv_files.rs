//! Produces the CSV summaries of a sweep: `matrix.csv`, with a row for each variant in each world,
//! and `invariants.csv`, with a row for each check that fired there. They hold no timings, so the
//! same settings always give the same bytes.

use engine::csv_file;
use engine::input::is_toml_path;
use engine::known::digest_of;
use engine::stats::Proportion;
use engine::sweep::{Campaign, Cell, Shard};
use serde::Serialize;
use simulator::oracle::Check;

/// The key, in the column `settings`, of a hash of the user's own world and strategy files.
pub const FILES: &str = "files";
/// The key, in the column `settings`, of a hash of the known defects that `--known` names.
pub const KNOWN: &str = "known";

/// A row of `matrix.csv`.
#[derive(Default, Serialize)]
struct CellRow<'a> {
    variant: &'a str,
    world: &'a str,
    nemesis: &'a str,
    seeds: u64,
    caught: u64,
    damage: u64,
    client_visible: u64,
    diverged: u64,
    unknown: u64,
    panicked: u64,
    rate: String,
    ci_low: String,
    ci_high: String,
    first_seed: Option<u64>,
    first_invariant: Option<Check>,
    top_invariant: Option<Check>,
    ops_per_run: String,
    ops_under_faults: String,
    seed_range: String,
    settings: String,
    /// On how many seeds each check fired, as in `exactly-once=186 linearizability=73`.
    fired: String,
    world_argument: &'a str,
    nemesis_argument: &'a str,
    /// The number of failed runs that `--known` excused, because they showed a defect already
    /// known.
    known: u64,
    /// The causes of known failures that now occur more often than recorded, separated by
    /// semicolons.
    more_frequent: String,
    known_argument: String,
    /// The number of runs in which only conformance checks fired. It is empty in results of format 1,
    /// which count those runs as caught.
    flagged: Option<u64>,
    seeds_for_99: Option<u64>,
    /// The share of the caught runs in which `top_invariant` fires first, and the lowest such seed.
    top_share: Option<String>,
    top_seed: Option<u64>,
}

/// A row of `invariants.csv`.
#[derive(Default, Serialize)]
struct CheckRow<'a> {
    variant: &'a str,
    world: &'a str,
    invariant: &'a str,
    fired: u64,
    first: u64,
    only: u64,
    /// `invariant` or `conformance`.
    kind: &'a str,
}

/// Describes the seeds of a sweep, as in `1..=100`. If the sweep is one shard (one part of a sweep
/// that was split up), that is added, as in `1..=100 shard 0/4`.
pub fn seed_range(campaign: &Campaign) -> String {
    let seeds = campaign.settings.seeds;
    if campaign.shard == Shard::WHOLE {
        seeds.to_string()
    } else {
        format!("{seeds} shard {}", campaign.shard)
    }
}

/// Describes a sweep's settings on one line. The nemesis, which chooses the faults, is left out
/// because it has its own column.
pub fn settings(campaign: &Campaign) -> String {
    let files = digest_of_files(campaign).map(|digest| format!("{FILES}={digest:08x}"));
    let known = campaign.settings.known_defects.as_ref().map(|digest| format!("{KNOWN}={digest}"));
    Vec::from_iter([campaign.settings.choices.summary()].into_iter().chain(known).chain(files))
        .join(" ")
}

/// Hashes the definitions in the user's own world and strategy files, so that results made before
/// and after an edit can be told apart. Returns `None` if the sweep used only built-in ones.
fn digest_of_files(campaign: &Campaign) -> Option<u32> {
    let (choices, definitions) = (&campaign.settings.choices, &campaign.settings.definitions);
    let worlds = choices.worlds.iter().zip(definitions["worlds"].as_array()?);
    let all = worlds.chain([(&choices.nemesis, &definitions["nemesis"])]);
    let files = all.filter(|(argument, _)| is_toml_path(argument));
    let text: String = files.map(|(_, definition)| definition.to_string()).collect();
    (!text.is_empty()).then(|| digest_of(&text))
}

impl<'a> CellRow<'a> {
    fn new(campaign: &'a Campaign, cell: &'a Cell, risen: Vec<&str>) -> Self {
        let tally = &cell.tally;
        let fired: Vec<_> = tally
            .checks
            .iter()
            .map(|(check, counts)| format!("{check}={}", counts.fired))
            .collect();
        let caught = Proportion { hits: tally.caught, trials: tally.seeds };
        let [low, high] = caught.interval();
        let (first, top) = (tally.first_catch(), tally.top_check().filter(|_| tally.caught > 0));
        Self {
            variant: &cell.variant,
            world: &cell.world,
            nemesis: &campaign.settings.nemesis_name,
            seeds: tally.seeds,
            caught: tally.caught,
            damage: tally.damage,
            client_visible: tally.client_visible,
            diverged: tally.diverged,
            unknown: tally.unknown,
            panicked: tally.counts(Check::NodePanic).fired,
            rate: format!("{:.6}", tally.per_seed(tally.caught)),
            ci_low: format!("{low:.6}"),
            ci_high: format!("{high:.6}"),
            first_seed: first.map(|(seed, _)| seed),
            first_invariant: first.map(|(_, check)| check).filter(|_| tally.caught > 0),
            top_invariant: top.map(|(check, _)| check),
            ops_per_run: format!("{:.1}", tally.per_seed(tally.ops)),
            ops_under_faults: format!("{:.1}", tally.per_seed(tally.ops_under_faults)),
            seed_range: seed_range(campaign),
            settings: settings(campaign),
            fired: fired.join(" "),
            world_argument: campaign.settings.world_argument(&cell.world).unwrap_or(&cell.world),
            nemesis_argument: &campaign.settings.choices.nemesis,
            known: tally.known_failures(),
            more_frequent: risen.join("; "),
            known_argument: (campaign.settings.choices.known.iter())
                .map(|it| it.display().to_string())
                .collect(),
            flagged: (campaign.format > 1).then_some(tally.flagged),
            seeds_for_99: caught.trials_for_99(),
            top_share: top.map(|(_, share)| format!("{share:.3}")),
            top_seed: top.and_then(|(check, _)| tally.counts(check).first_seed),
        }
    }
}

pub fn matrix(campaign: &Campaign) -> String {
    let mut rows = Vec::new();
    for row in campaign.rows() {
        let rises = Cell::rises(row);
        for (world, cell) in row.iter().enumerate() {
            let risen = rises.iter().filter(|rise| rise.worlds.contains(&world));
            rows.push(CellRow::new(campaign, cell, risen.map(|rise| &*rise.cause).collect()));
        }
    }
    csv_file::file(&csv_file::records(&rows))
}

pub fn invariants(campaign: &Campaign) -> String {
    let mut rows = Vec::new();
    for cell in &campaign.cells {
        rows.extend(cell.tally.checks.iter().map(|(check, counts)| CheckRow {
            variant: &cell.variant,
            world: &cell.world,
            invariant: check.name(),
            fired: counts.fired,
            first: counts.first,
            only: counts.only,
            kind: check.kind(),
        }));
    }
    csv_file::file(&csv_file::records(&rows))
}
