//! The command `hunt`, which searches for failures for a set time, and saves one repro (a file that
//! replays the failure) for each distinct cause.
//!
//! This file has the flags and the exit code. `threads` does the runs, and `finds` keeps the output
//! folder.

mod finds;
mod groups;
mod sightings;
mod text;
mod threads;

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use driver::interruption;
use engine::meter::Meter;
use engine::run::{Exit, SEARCH_TIME, Settings, determinism, remarks};
use engine::sweep::flags::{BugFlag, SettingWithKnown, Switch};
use engine::sweep::{Seeds, Shard};
use engine::{known, warn};
use serde_json::json;

pub(crate) use self::finds::Find;
use self::threads::{GRACE, Hunt, HuntResult, Listener};
use crate::cli::{Cli, heed_interruptions};
use reports::folder::ensure_outside;

#[derive(Args)]
pub(crate) struct HuntFlags {
    /// How long to hunt, such as 30s, 10m or 8h
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
    budget: Duration,
    /// The folder in which to save a repro of each kind of failure. A later hunt adds to it
    #[arg(long, value_name = "DIR", required = true)]
    pub(crate) out: Option<PathBuf>,
    /// Stop at the first failure
    #[arg(long)]
    pub(crate) first: bool,
    /// Whether to shorten runs and steer their settings, which finds failures sooner. With `off`, each run is as in a sweep
    #[arg(long, default_value = "on", ignore_case = true)]
    search: Switch,
    /// Save each failure as it was found, without making it smaller
    #[arg(long)]
    no_shrink: bool,
    #[command(flatten)]
    bug: BugFlag,
    #[command(flatten)]
    pub(crate) setting: SettingWithKnown,
    /// The seeds to run: N for the seeds 1 to N, or a range A..B or A..=B [default: new seeds, until the time is up]
    #[arg(long)]
    seeds: Option<Seeds>,
    /// Split the seeds into N parts, and run only part K, counted from 0
    #[arg(long, value_name = "K/N", default_value = "0/1")]
    shard: Shard,
}

/// Prints a hunt's progress, and each new find, to standard error.
struct Ticker(Meter);

impl Listener for Ticker {
    fn progress(&self, progress: String) {
        self.0.describe(progress);
    }

    fn found(&self, find: &Find) {
        let headline = find.message.lines().next().unwrap_or_default();
        let saved = find.path.display();
        self.0
            .aside(|| warn(&format!("Saved {saved}. Before any shrinking, it shows: {headline}")));
    }
}

/// Picks a random first seed, so that two hunts are very unlikely to repeat each other's runs. It
/// has at most 52 bits, so that a JSON reader that uses floating point keeps it exact.
fn fresh_seeds() -> Seeds {
    let first = RandomState::new().hash_one(()) >> 12;
    Seeds { first, last: u64::MAX }
}

impl Cli<'_> {
    /// `explain` adds a text about each failure to the output.
    pub(crate) fn hunt(
        &self,
        flags: HuntFlags,
        explain: Option<fn(&Find) -> String>,
    ) -> Result<Exit> {
        let out = flags.out.context("--out is missing")?;
        ensure!(!flags.budget.is_zero(), "--for must be above 0, such as 30s");
        let began = Instant::now();
        driver::abandon_runs_after(flags.budget.saturating_add(GRACE));
        let choices = flags.setting.choices(&self.harness.widest_worlds(), "mixed");
        ensure_outside(choices.known.as_deref(), &out)?;
        let (settings, variant) =
            (Settings::new(self.harness, choices)?, self.variant(&flags.bug)?);
        let seeds = flags.seeds.unwrap_or_else(fresh_seeds);
        ensure!(seeds.iter(flags.shard).next().is_some(), "this shard has no seeds");
        determinism::vet_child(&settings, variant, seeds.first, flags.budget / 4)?;
        if flags.seeds.is_none() {
            warn(&format!("Hunting from seed {}.", seeds.first));
        }
        let hunt = Hunt {
            settings: &settings,
            variant,
            seeds: seeds.iter(flags.shard),
            began,
            budget: flags.budget,
            searches: flags.search == Switch::On,
            shrinks: !flags.no_shrink,
            stops_at_first: flags.first,
            folder: &out,
        };
        heed_interruptions()?;
        let result = hunt.run(&Ticker(Meter::open_ended()))?;

        let (exit, ending) = self.ending_of(&result, &settings, variant);
        let explanations =
            Vec::from_iter(result.finds.iter().filter_map(|find| Some(explain?(find))));
        let json = json!({ "explanations": explanations,
            "first_seed": seeds.first,
            "seconds": result.elapsed.as_secs_f64(),
            "runs": result.tally.seeds,
            "undecided": result.tally.unknown,
                        "finds": result.finds,
            "known": result.tally.known,
            "more_frequent": result.rises,
        });
        let searched = result.first_failure.filter(|_| flags.first);
        let searched: String = searched
            .iter()
            .map(|time| format!("{SEARCH_TIME}{:.6}\n", time.as_secs_f64()))
            .collect();
        // The remarks say what a pass does not prove, so they have no place beside a failure.
        let remarks = if exit == Exit::Failure && !self.verbose {
            remarks::suspicion(&result.tally)
        } else {
            self.remarks(&settings.choices, &result.tally)
        };
        let text = text::summary(&result, &settings, seeds.first)
            + &searched
            + &known::text::excused(variant.unwrap_or(&self.harness.about.name), &result.tally)
            + &known::text::unused(&settings, variant, &result.tally)
            + &remarks
            + &String::from_iter(explanations.iter().map(|text| format!("\n{text}\n")))
            + &ending;
        result.tally.ensure_reported_truly().and(self.answer(&text, &json, exit))
    }

    /// Chooses the exit code, and the lines that end the output: either how to see a failure, or
    /// why the hunt is inconclusive.
    fn ending_of(
        &self,
        result: &HuntResult,
        settings: &Settings<'_>,
        variant: Option<&str>,
    ) -> (Exit, String) {
        let names = Vec::from_iter(settings.worlds.iter().map(|spec| spec.world.name.clone()));
        let show = |world: usize, seed| {
            let (bug, world) = (variant.unwrap_or("none"), &settings.worlds[world].argument);
            self.command(&settings.choices.arguments(bug, world, seed))
        };
        let mut failures =
            String::from_iter(result.rises.iter().map(|it| known::text::rise(it, &names, show)));
        if let Some(find) = text::in_order(&result.finds).first() {
            let replay =
                ["replay".to_owned(), find.path.display().to_string(), "--timeline".to_owned()];
            failures +=
                &format!("To see the first of these failures:\n  {}\n", self.command(&replay));
        }
        let why_inconclusive = if !failures.is_empty() {
            return (Exit::Failure, failures + &text::failure(result));
        } else if let Some(occasion) =
            result.endless_run.as_ref().filter(|_| result.tally.seeds > 0)
        {
            format!(
                "The hunt proves nothing: the run {occasion} took far longer than any other, and had not ended when the time was up."
            )
        } else if result.tally.seeds == 0 {
            "There was no time for a run. Give the hunt longer. If that does not help, a run of this subject never ends, and `run --trace` may show why.".to_owned()
        } else if let Some(reason) = result.tally.why_empty() {
            format!("The hunt proves nothing: {reason}.")
        } else if interruption::is_requested() {
            "The hunt was interrupted before its time was up.".to_owned()
        } else {
            return (
                Exit::Success,
                format!("The hunt found no new failure in {} runs.\n", result.tally.seeds),
            );
        };
        (Exit::Inconclusive, why_inconclusive + "\n")
    }
}
