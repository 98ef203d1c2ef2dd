//! Formats the results of a sweep as plain text and as Markdown: the table of how often each bug
//! was caught in each world, and the conclusions.

use std::collections::BTreeSet;

use engine::sweep::{Campaign, Cell, Shard};
use engine::table::{Table, escape_markdown};
use simulator::oracle::{Check, Level};

use super::csv_files;

pub const LEGEND: &str = "\
Under each world: the % of seeds on which an invariant caught the bug.
Damage: the % on which data was lost or a client failed, in the world where that is most common.
First invariant: the one that most often fires first, with its share of the catches.";

/// Formats a share as a percentage with one decimal. It gives `0` and `100` only when they are
/// exact, so that rounding never hides a rare catch or a rare miss.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0".to_owned(),
        100.0 => "100".to_owned(),
        ..0.05 => "<0.1".to_owned(),
        percent => format!("{:.1}", percent.min(99.9)),
    }
}

/// Returns the heading under which runs of this severity, or worse, are counted in tables.
pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::Early => "caught",
        Level::Safety => "damage",
        Level::Client => "client-visible",
    }
}

/// Given one variant's results in each world, returns those of the world that catches it most
/// often. A tie goes to the world with more damage, and then to the earlier world.
pub fn best(row: &[Cell]) -> &Cell {
    row.iter()
        .rev()
        .max_by_key(|cell| (cell.tally.caught, cell.tally.damage, cell.tally.flagged))
        .unwrap_or(&row[0])
}

/// A run that shows the first invariant of one variant, which is the invariant that most often fires
/// first. If only conformance checks ever fired, it shows the one of those that most often did.
pub struct Showing<'a> {
    pub check: Check,
    /// The share of the catches, over all worlds, in which `check` fires first.
    pub share: f64,
    pub cell: &'a Cell,
    pub seed: u64,
}

impl<'a> Showing<'a> {
    /// `row` has the variant's results in each world. The run is from the world in which the check
    /// most often fires first.
    pub fn of(row: &'a [Cell]) -> Option<Self> {
        let (check, share) = Cell::sum(row).top_check()?;
        let cell = row.iter().rev().max_by_key(|cell| cell.tally.counts(check).first)?;
        let counts = cell.tally.counts(check);
        let seed = counts.first_seed.or(counts.seed).or(cell.tally.first.map(|(seed, _)| seed))?;
        Some(Self { check, share, cell, seed })
    }
}

/// Formats a share as a whole percentage. A small share is shown as `<1`, and only a share of
/// exactly 1 is shown as `100`.
pub fn whole_percent(share: f64) -> String {
    match share * 100.0 {
        100.0 => "100".to_owned(),
        ..0.5 => "<1".to_owned(),
        percent => format!("{:.0}", percent.min(99.0)),
    }
}

/// The highest share of one world's runs that reach this level of severity.
pub fn highest_rate(row: &[Cell], level: Level) -> f64 {
    row.iter().map(|cell| cell.tally.per_seed(cell.tally.at(level))).fold(0.0, f64::max)
}

/// Says how often conformance checks fired for a variant that no invariant caught.
pub fn only_flagged(row: &[Cell]) -> Option<String> {
    let (Showing { check, .. }, tally) = (Showing::of(row)?, &best(row).tally);
    let share = percent(tally.per_seed(tally.flagged));
    (tally.caught == 0).then(|| format!("none; {check} flags {share}%"))
}

pub fn table(campaign: &Campaign) -> Table {
    let worlds = &campaign.settings.world_names;
    let header = ["variant"].into_iter().chain(worlds.iter().map(String::as_str));
    let mut table =
        Table::new(header.chain(["damage", "first invariant", "seed"]), 1..worlds.len() + 2);
    for row in campaign.rows() {
        let rates = row.iter().map(|cell| match cell.not_reached() {
            true => "not reached".to_owned(),
            false => percent(cell.tally.per_seed(cell.tally.caught)),
        });
        let shown = Showing::of(row).map_or(["-".to_owned(), "-".to_owned()], |it| {
            let first =
                only_flagged(row).unwrap_or(format!("{} ({}%)", it.check, whole_percent(it.share)));
            [first, format!("{} in {}", it.seed, it.cell.world)]
        });
        let damage = percent(highest_rate(row, Level::Safety));
        table.push([row[0].variant.clone()].into_iter().chain(rates).chain([damage]).chain(shown));
    }
    table
}

pub fn heading(campaign: &Campaign) -> String {
    let settings = &campaign.settings;
    format!(
        "{}: seeds {} in each world, nemesis={} {}",
        settings.subject,
        csv_files::seed_range(campaign),
        settings.nemesis_name,
        csv_files::settings(campaign)
    )
}

/// Returns sentences that sum up the sweep, followed by caveats on what it did not test. `name` is
/// what to call the Raft with no planted bug.
pub fn conclusions(campaign: &Campaign, name: &str) -> Vec<String> {
    [verdict(campaign, name), campaign.control().caveats()].concat()
}

pub fn verdict(campaign: &Campaign, name: &str) -> Vec<String> {
    let control = campaign.control();
    let (runs, failed) = (control.seeds, control.failed());
    let (ops, decided) = (
        control.ops / runs.max(1),
        runs.saturating_sub(control.unknown + control.known_failures()),
    );
    let mut sentences = vec![match (failed, control.why_empty()) {
        _ if runs == 0 => "This shard has no seeds, so nothing ran.".to_owned(),
        (0, _) if campaign.control_failed() => {
            format!("{name} FAILED: a known failure has become more frequent.")
        }
        (0, Some(reason)) => format!("THIS SWEEP PROVES NOTHING: {reason}."),
        (0, None) => {
            format!("{name} is clean on {decided} of {runs} runs, with {ops} operations a run.")
        }
        _ if name == campaign.settings.subject => {
            format!("{name} FAILED on {failed} of {runs} runs.")
        }
        _ => format!("{} FAILED on {failed} of {runs} runs.", name.to_uppercase()),
    }];
    if failed > 0 {
        let counts =
            control.checks.iter().map(|(check, counts)| format!("{check} {}", counts.fired));
        sentences.push(format!(
            "Runs in which each check fired: {}.",
            Vec::from_iter(counts).join(", ")
        ));
    }

    let excused: u64 = campaign.cells.iter().map(|cell| cell.tally.known_failures()).sum();
    if let Some(folder) = &campaign.settings.choices.known {
        sentences.push(format!(
            "Runs that the known defects in {} excused: {excused}.",
            folder.display()
        ));
    }

    let (bugs, survivors) = (campaign.rows().count() - 1, campaign.survivors());
    if !survivors.is_empty() {
        let survivors = survivors.join(", ");
        sentences.push(if campaign.shard == Shard::WHOLE {
            format!("Caught in no world: {survivors}.")
        } else {
            format!(
                "Not caught in this shard: {survivors}. `merge` judges all the shards together."
            )
        });
    } else if bugs > 1 {
        let is_only_flagged = |row: &&[Cell]| Cell::sum(row).caught == 0;
        sentences.push(match campaign.rows().skip(1).filter(is_only_flagged).count() {
            0 => format!("All {bugs} bugs were caught."),
            flagged => format!("No bug survived: invariants caught {}, and only conformance checks flagged the other {flagged}.", bugs - flagged),
        });
    }
    if campaign.format == 1 {
        sentences.push(
            "These results are of format 1, in which a conformance check also counts as a catch."
                .to_owned(),
        );
    }
    let unknown: u64 = campaign.cells.iter().map(|cell| cell.tally.unknown).sum();
    if unknown > 0 {
        let checks: BTreeSet<_> =
            campaign.cells.iter().flat_map(|cell| cell.tally.undecided.keys()).collect();
        let names: String = checks.iter().map(|check| format!(" ({check})")).collect();
        sentences.push(format!("Runs in which a check stayed undecided: {unknown}{names}."));
    }
    sentences
}

pub fn plain(campaign: &Campaign, control_name: &str) -> String {
    let verdict = verdict(campaign, control_name).join("\n");
    format!("{verdict}\n\n{}\n\n{}\n{LEGEND}\n\n", heading(campaign), table(campaign).plain())
}

pub fn markdown(campaign: &Campaign, control_name: &str) -> String {
    format!(
        "{}\n\n{}\n{LEGEND}\n\n{}\n",
        escape_markdown(&heading(campaign)),
        table(campaign).markdown(),
        conclusions(campaign, control_name).join(" ")
    )
}
