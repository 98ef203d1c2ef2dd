//! The command `stress`, which looks for false alarms in the checks. It runs the Raft with no
//! planted bug under randomly generated, extreme settings. A failure is acceptable only if those
//! settings break an assumption that Raft needs.

mod worlds;

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use engine::meter::Meter;
use engine::run::{Choices, Exit, Harness, Settings};
use engine::sweep::{Seeds, Shard};
use engine::table::Table;
use rayon::prelude::*;
use serde::Serialize;
use simulator::oracle::Check;

use self::worlds::{Generator, is_affordable};
use crate::cli::Cli;

#[derive(Args)]
pub(crate) struct StressFlags {
    /// Which generated worlds to try: N for the worlds 1 to N, or a range A..B or A..=B
    #[arg(long, default_value = "300")]
    worlds: Seeds,
    /// The seeds to run in each world
    #[arg(long, default_value = "40")]
    seeds: Seeds,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    #[strum(to_string = "clean")]
    Clean,
    #[strum(to_string = "clean, but no client was answered")]
    Idle,
    #[strum(to_string = "failed, and named an assumption that the world breaks")]
    Excused,
    #[strum(to_string = "cut off at the limit on faults")]
    Refused,
    #[strum(to_string = "undecided")]
    Undecided,
    #[strum(to_string = "failed with no such excuse")]
    Failed,
}

/// The runs that got the same verdict and, if they failed or were undecided, from the same check.
struct Group {
    runs: u64,
    /// The command-line arguments that repeat the first of these runs.
    first: Vec<String>,
}

type Groups = BTreeMap<(Verdict, Option<Check>), Group>;

fn joined(mut groups: Groups, later: Groups) -> Groups {
    for (kind, Group { runs, first }) in later {
        groups.entry(kind).or_insert(Group { runs: 0, first }).runs += runs;
    }
    groups
}

/// Generates the world (the simulation's settings) with this number. It keeps drawing until the
/// settings are valid, are supported by the Raft under test, and are quick to simulate.
fn world_of(harness: &Harness, number: u64) -> Settings<'_> {
    let mut generator = Generator::new(number);
    loop {
        let (base, set) = generator.draw();
        let choices = Choices { worlds: vec![base.to_owned()], set, ..Choices::default() };
        if let Ok(settings) = Settings::new(harness, choices)
            && (1..=4).all(|seed| is_affordable(&settings.trial(&settings.worlds[0], seed).world))
        {
            return settings;
        }
    }
}

fn try_world(settings: &Settings<'_>, seeds: Seeds) -> Groups {
    let spec = &settings.worlds[0];
    let run = |seed| {
        let trial = settings.trial(spec, seed);
        let outcome = trial.run(None, None);

        let unexcused =
            outcome.fired().iter().find(|&it| trial.world.excuses(it.into()).is_empty());
        let kind = match unexcused {
            _ if outcome.too_many_faults => (Verdict::Refused, None),
            Some(check) => (Verdict::Failed, Some(check)),
            None if !outcome.violations.is_empty() => (Verdict::Excused, None),
            None if outcome.is_undecided() => (Verdict::Undecided, outcome.undecided.iter().next()),
            None if outcome.history.answers() == 0 => (Verdict::Idle, None),
            None => (Verdict::Clean, None),
        };
        let first = settings.choices.arguments("none", &spec.argument, seed);
        Groups::from([(kind, Group { runs: 1, first })])
    };
    seeds.iter(Shard::WHOLE).map(run).fold(Groups::new(), joined)
}

impl Cli<'_> {
    pub(crate) fn stress(&self, &StressFlags { worlds, seeds }: &StressFlags) -> Result<Exit> {
        let meter = Meter::counting(worlds.count(Shard::WHOLE), "worlds");
        let places = (0..worlds.count(Shard::WHOLE) as usize).into_par_iter().with_max_len(1);
        let each = places.map(|place| {
            meter.advance(1);
            try_world(&world_of(self.harness, worlds.first + place as u64), seeds)
        });
        let groups = each.reduce(Groups::new, joined);
        drop(meter);

        let (mut table, mut pointers) =
            (Table::new(["runs", "verdict", "check"], 0..1), String::new());
        let mut totals = BTreeMap::new();
        for (&(verdict, check), Group { runs, first }) in &groups {
            *totals.entry(verdict).or_insert(0) += runs;
            let check = check.map_or("", Check::name);
            table.push([&runs.to_string(), &verdict.to_string(), check]);
            if verdict >= Verdict::Undecided {
                pointers +=
                    &format!("To see one, {verdict} ({check}):\n  {}\n", self.command(first));
            }
        }
        let undecided = totals.get(&Verdict::Undecided).copied().unwrap_or(0);
        let exit = if totals.contains_key(&Verdict::Failed) {
            Exit::Failure
        } else if undecided * 100 > totals.values().sum() || !totals.contains_key(&Verdict::Clean) {
            Exit::Inconclusive
        } else {
            Exit::Success
        };
        let text =
            format!("Worlds {worlds}, each on seeds {seeds}:\n\n{}\n{pointers}", table.plain());
        self.answer(&text, &totals, exit)
    }
}
