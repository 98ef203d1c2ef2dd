//! `make bench`, which measures the speed of the harness. Each figure is a ratio of two times that
//! are taken side by side.
//!
//! This file compares the simulator with a bare event loop, and several threads with one. `sharing`
//! measures the cost of running the Raft as a child process, and `races` how soon a hunt catches
//! the hardest bugs.

mod races;
mod sharing;

use std::time::Instant;

use anyhow::Result;
use clap::Args;
use cpu_time::ThreadTime;
use engine::run::{Choices, Harness, Settings};
use engine::sweep::{Seeds, Shard, sweep};
use engine::table::Table;
use simulator::sim;

use crate::program::Program;

#[derive(Args)]
pub(crate) struct Flags {
    /// N for 1..=N, A..B or A..=B
    #[arg(long, default_value = "3000")]
    seeds: Seeds,
}

pub(crate) fn measure(program: &Program, &Flags { seeds }: &Flags) -> Result<()> {
    let harness = raft_mutants::own_harness();
    let in_normal = |nemesis: &str| {
        let (worlds, nemesis) = (vec!["normal".into()], nemesis.into());
        Settings::new(&harness, Choices { worlds, nemesis, ..Choices::default() })
    };
    let (classic, mixed) = (in_normal("classic")?, in_normal("mixed")?);
    println!("Seeds {seeds}\n\n{}", layers(&classic, &mixed, seeds).plain());
    let jobs = rayon::current_num_threads();
    let speedup = seconds(&harness, seeds, 1)? / seconds(&harness, seeds, jobs)?;
    println!("{jobs} jobs give {speedup:.2} times the throughput of one.");
    sharing::measure(program, &mixed, seeds)?;
    races::measure(&harness, seeds)
}

/// Times a bare event loop, and whole runs under two strategies of faults.
fn layers(classic: &Settings<'_>, mixed: &Settings<'_>, seeds: Seeds) -> Table {
    let mut costs = [(0.0, 0.0); 3];
    // All three run one seed before any runs the next, so that a change in the machine's speed
    // affects them equally.
    for seed in seeds.iter(Shard::WHOLE) {
        let mut time = |layer: usize, run: &dyn Fn() -> u64| {
            let start = ThreadTime::now();
            let events = run();
            costs[layer].0 += start.elapsed().as_secs_f64();
            costs[layer].1 += events as f64;
            events
        };
        let trial = classic.trial(&classic.worlds[0], seed);
        let events = time(1, &|| trial.run(None, None).events);
        time(0, &|| {
            std::hint::black_box(sim::bare::run(&trial.world, seed, events));
            events
        });
        time(2, &|| mixed.trial(&mixed.worlds[0], seed).run(None, None).events);
    }
    let runs = seeds.count(Shard::WHOLE) as f64;
    let header = ["in normal", "runs / CPU s", "M events / CPU s", "events a run", "time / bare"];
    let mut table = Table::new(header, 1..5);
    for (name, (seconds, events)) in ["bare event loop", "classic", "mixed"].iter().zip(costs) {
        table.push([
            name.to_string(),
            format!("{:.0}", runs / seconds),
            format!("{:.1}", events / seconds / 1e6),
            format!("{:.0}", events / runs),
            format!("{:.1}", seconds / costs[0].0),
        ]);
    }
    table
}

/// The wall-clock time of a sweep of the correct Raft on this many threads.
fn seconds(harness: &Harness, seeds: Seeds, jobs: usize) -> Result<f64> {
    let (settings, start) = (Settings::new(harness, Choices::default())?, Instant::now());
    let threads = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
    threads.install(|| sweep(&settings, &[], (seeds, Shard::WHOLE), None, &|_, _, _| {}))?;
    Ok(start.elapsed().as_secs_f64())
}
