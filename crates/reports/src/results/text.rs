//! Formats the results of a sweep as plain text and as Markdown: the table of how often each bug
//! was caught in each world, and the conclusions.

use std::collections::BTreeSet;

use engine::sweep::{Campaign, Cell, Shard};
use engine::table::{Table, escape_markdown};
use simulator::oracle::{Check, Level};

use super::csv_files;

pub const LEGEND: &str = "\
Under each world (a simulated setup): the % of runs in which an invariant was broken.
Damage: the % of runs with wrong data on a node, or a wrong or missing answer to a client, in the world where that is highest.
First invariant: the invariant that is most often broken first, and in what % of the failed runs.
Seed: one of the runs in which that invariant is broken first.";

const SETTINGS_LEGEND: &str = "\
Above the table: `nemesis` is the strategy that chose the faults, `knobs=on` means that each seed drew its own
settings for the Raft, and `oracles` names the checks that could fail a run.";

/// Returns what to call the row of `cell`. Only this project's own Raft is called "correct". Any
/// other Raft goes by its own name, which is `control_name`, because it may well fail.
pub fn label<'a>(cell: &'a Cell, campaign: &Campaign, control_name: &'a str) -> &'a str {
    let is_named = cell.is_control() && control_name == campaign.settings.subject;
    if is_named { control_name } else { &cell.variant }
}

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

pub fn table(campaign: &Campaign, control_name: &str) -> Table {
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
        table.push(
            [label(&row[0], campaign, control_name).to_owned()]
                .into_iter()
                .chain(rates)
                .chain([damage])
                .chain(shown),
        );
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

/// Returns the verdict of the sweep, followed by its details and by caveats on what it did not test.
/// `name` is what to call the Raft with no planted bug.
pub fn conclusions(campaign: &Campaign, name: &str) -> Vec<String> {
    [vec![verdict(campaign, name)], details(campaign), campaign.control().caveats()].concat()
}

/// Says in one sentence how the Raft fared with no planted bug, and whether the bugs were caught.
pub fn verdict(campaign: &Campaign, name: &str) -> String {
    let control = campaign.control();
    let (runs, failed) = (control.seeds, control.failed());
    let decided = runs.saturating_sub(control.unknown + control.known_failures());
    match (failed, control.why_empty()) {
        _ if runs == 0 => "This shard has no seeds, so nothing ran.".to_owned(),
        (0, _) if campaign.control_failed() => {
            format!("{name} FAILED: a known failure has become more frequent.")
        }
        (0, Some(reason)) => format!("THIS SWEEP PROVES NOTHING: {reason}."),
        (0, None) => format!("{name} is clean on {decided} of {runs} runs{}.", catches(campaign)),
        _ => format!("{name} FAILED on {failed} of {runs} runs."),
    }
}

/// Returns the end of the verdict, which is about the planted bugs.
fn catches(campaign: &Campaign) -> String {
    let (bugs, survivors) = (campaign.rows().count() - 1, campaign.survivors());
    let flagged = campaign.rows().skip(1).filter(|row| Cell::sum(row).caught == 0).count();
    let missed = match survivors[..] {
        [bug] => bug.to_owned(),
        _ => format!("{} of the {bugs} bugs", survivors.len()),
    };
    match (bugs, survivors.len(), flagged) {
        (0, ..) => String::new(),
        (_, 1.., _) if campaign.shard == Shard::WHOLE => format!(", but no run caught {missed}"),
        (_, 1.., _) => format!(", but this shard did not catch {missed}"),
        (1, _, 0) => ", and the bug was caught".to_owned(),
        (1, ..) => ", and the bug broke a guarantee that the Raft declares".to_owned(),
        (_, _, 0) => format!(", and all {bugs} bugs were caught"),
        _ => format!(
            ", and no bug survived: {} broke an invariant, and {flagged} only a guarantee that the Raft declares",
            bugs - flagged
        ),
    }
}

/// Returns the facts behind the verdict, such as which checks fired and which bugs were not caught.
pub fn details(campaign: &Campaign) -> Vec<String> {
    let (control, mut sentences) = (campaign.control(), Vec::new());
    if control.failed() > 0 {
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

    let survivors = campaign.survivors();
    if !survivors.is_empty() {
        let survivors = survivors.join(", ");
        sentences.push(if campaign.shard == Shard::WHOLE {
            format!("Caught in no world: {survivors}.")
        } else {
            format!(
                "Not caught in this shard: {survivors}. `merge` judges all the shards together."
            )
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

/// Returns the settings, the table and its legend, for the terminal.
pub fn plain(campaign: &Campaign, control_name: &str) -> String {
    format!(
        "{}\n\n{}\n{LEGEND}\n{SETTINGS_LEGEND}\n\n",
        heading(campaign),
        table(campaign, control_name).plain()
    )
}

pub fn markdown(campaign: &Campaign, control_name: &str) -> String {
    format!(
        "{}\n\n{}\n{LEGEND}\n\n{}\n",
        escape_markdown(&heading(campaign)),
        table(campaign, control_name).markdown(),
        conclusions(campaign, control_name).join(" ")
    )
}
