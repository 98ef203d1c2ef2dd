//! The benchmark: each layer's cost beside the bare event loop, measured in one run.

use std::time::Instant;

use anyhow::Result;
use cpu_time::ThreadTime;

use super::sweep::sweep;
use super::{Seeds, Shard};
use crate::nemesis::Nemesis;
use crate::oracle::CheckSet;
use crate::report::table::Table;
use crate::run::{Choices, Harness, Settings};
use crate::sim::{self, Plan};

/// Seeds tried for a first catch.
const HUNT: u64 = 20_000;

pub(crate) fn run(harness: &Harness, seeds: Seeds) -> Result<String> {
    let in_normal = |nemesis: &str| {
        Settings::new(
            harness,
            Choices {
                worlds: vec!["normal".into()],
                nemesis: nemesis.into(),
                ..Choices::default()
            },
        )
    };
    let (classic, mixed) = (in_normal("classic")?, in_normal("mixed")?);
    let everywhere = Settings::new(harness, Choices::default())?;
    Ok(format!(
        "{}, seeds {seeds}\n\n{}\n{}\n{}",
        harness.about.name,
        layers(&classic, &mixed, seeds).plain(),
        scaling(&everywhere, seeds)?,
        first_catches(&everywhere).plain()
    ))
}

fn layers(classic: &Settings<'_>, mixed: &Settings<'_>, seeds: Seeds) -> Table {
    let names = ["bare event loop", "no oracles, classic", "checked, classic", "checked, mixed"];
    let mut costs = [(0.0, 0); 4];
    // The layers take turns on each seed, so that a change in the machine's speed hits all alike.
    for seed in seeds.iter(Shard::WHOLE) {
        let mut time = |layer: usize, run: &dyn Fn() -> u64| {
            let start = ThreadTime::now();
            let events = run();
            costs[layer] =
                (costs[layer].0 + start.elapsed().as_secs_f64(), costs[layer].1 + events);
            events
        };
        let trial = classic.trial(&classic.worlds[0], seed);
        let events = time(2, &|| trial.run(None, None).events);
        time(0, &|| {
            std::hint::black_box(sim::bare::run(&trial.world, seed, events));
            events
        });
        let unchecked = Plan { checks: CheckSet::default(), ..trial.plan(None) };
        time(1, &|| {
            (classic.harness.run)(
                unchecked,
                &mut Nemesis::new(trial.strategy, &trial.world, seed),
                None,
            )
            .events
        });
        time(3, &|| mixed.trial(&mixed.worlds[0], seed).run(None, None).events);
    }
    let runs = seeds.count(Shard::WHOLE) as f64;
    let mut table = Table::new(
        ["in normal", "runs / CPU s", "M events / CPU s", "events a run", "time / bare"],
        1..5,
    );
    for (name, (seconds, events)) in names.into_iter().zip(costs) {
        let events = events as f64;
        table.push([
            name.to_owned(),
            format!("{:.0}", runs / seconds),
            format!("{:.1}", events / seconds / 1e6),
            format!("{:.0}", events / runs),
            format!("{:.1}", seconds / costs[0].0),
        ]);
    }
    table
}

fn scaling(settings: &Settings<'_>, seeds: Seeds) -> Result<String> {
    let seconds = |jobs| -> Result<f64> {
        let start = Instant::now();
        rayon::ThreadPoolBuilder::new()
            .num_threads(jobs)
            .build()?
            .install(|| sweep(settings, &[], (seeds, Shard::WHOLE), None, &|_, _| {}))?;
        Ok(start.elapsed().as_secs_f64())
    };
    let jobs = rayon::current_num_threads();
    Ok(format!(
        "{jobs} jobs give {:.2} times the throughput of one.\n",
        seconds(1)? / seconds(jobs)?
    ))
}

fn first_catches(settings: &Settings<'_>) -> Table {
    let mut table = Table::new(["first catch of", "runs", "CPU ms"], 1..3);
    for variant in settings.harness.about.variants.iter().filter(|variant| variant.built) {
        let start = ThreadTime::now();
        let mut trials = (1..=HUNT)
            .flat_map(|seed| settings.worlds.iter().map(move |spec| settings.trial(spec, seed)));
        let runs =
            trials.position(|trial| !trial.run(Some(&variant.name), None).violations.is_empty());
        table.push([
            variant.name.clone(),
            runs.map_or("never".to_owned(), |runs| (runs + 1).to_string()),
            format!("{:.1}", start.elapsed().as_secs_f64() * 1e3),
        ]);
    }
    table
}
