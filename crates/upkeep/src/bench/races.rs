//! The part of `bench` that measures how much CPU time a hunt needs to catch each of the hardest
//! bugs. Each bug is timed with plain seeds (`--search off`) and with the hunt's guided search.

use anyhow::Result;
use cpu_time::ThreadTime;
use engine::run::{Choices, Harness, Settings};
use engine::stats::{count_significant, geometric_mean, p_lower};
use engine::sweep::{Cell, Seeds, Shard, sweep};
use engine::table::Table;
use rayon::prelude::*;

use engine::search::Runner;

const BUGS: usize = 10;
const HEATS: u64 = 20;
/// A heat is one timed attempt to catch a bug. It is given up after this many runs.
const LONGEST_HEAT: u64 = 50_000;

/// Picks the bugs of this build that are caught least often on `seeds`, and times how soon each is
/// caught. The timing uses later seeds, so that the luck of the selection does not bias it.
pub(super) fn measure(harness: &Harness, seeds: Seeds) -> Result<()> {
    let worlds = harness.widest_worlds().iter().map(|&world| world.to_owned()).collect();
    let settings = Settings::new(harness, Choices { worlds, ..Choices::default() })?;
    let built = harness.about.variants.iter().filter(|variant| variant.built);
    let mut variants: Vec<_> = built.map(|variant| (0.0, variant.name.as_str())).collect();
    // Narrow the list in two rounds, to save time: first on a hundredth of the seeds, and then, for
    // the bugs that remain, on a tenth.
    for (shards, kept) in [(100, 2 * BUGS + 5), (10, BUGS)] {
        let names: Vec<_> = variants.iter().map(|&(_, name)| name).collect();
        let campaign = sweep(
            &settings,
            &names,
            (seeds, Shard { index: 0, count: shards }),
            None,
            &|_, _, _| {},
        )?;
        let rate = |cell: &Cell| cell.tally.per_seed(cell.tally.failed());
        let rates = campaign.rows().skip(1).map(|row| row.iter().map(rate).fold(0.0, f64::max));
        variants = rates.zip(names).collect();
        variants.sort_by(|a, b| a.0.total_cmp(&b.0));
        variants.truncate(kept);
    }
    let mut table = Table::new(["hardest bugs", "--search off", "on", "off / on"], 1..4);
    let mut push = |name: &str, [off, on]: [f64; 2]| {
        let figures = [off * 1e3, on * 1e3, off / on].map(|value| format!("{value:.1}"));
        table.push([name.to_owned()].into_iter().chain(figures));
    };
    let races = Vec::from_iter(variants.iter().map(|(_, name)| race(&settings, name, seeds.last)));
    let mean = |times: &Vec<f64>| geometric_mean(times.iter().copied());
    for ((_, name), times) in variants.iter().zip(&races) {
        push(name, times.each_ref().map(mean));
    }
    push(
        "geometric mean",
        [0, 1].map(|lane| geometric_mean(races.iter().map(|times| mean(&times[lane])))),
    );
    let slower = count_significant(races.iter().map(|[plain, searched]| p_lower(plain, searched)));
    println!(
        "\nCPU ms to a hunt's first catch, as geometric means of {HEATS} trials. \
         Bugs on which the search is significantly slower: {slower}.\n\n{}",
        table.plain()
    );
    Ok(())
}

/// The CPU seconds of each attempt to catch the bug: first with plain seeds, and then with the
/// guided search. The attempts use seeds above `after`.
fn race(settings: &Settings<'_>, variant: &str, after: u64) -> [Vec<f64>; 2] {
    let heat = |number: u64| {
        [false, true].map(|searches| {
            let (start, runner) =
                (ThreadTime::now(), Runner::new(settings, Some(variant), searches, true));
            let seeds =
                (1..=LONGEST_HEAT).map(|run| after.wrapping_add(number * LONGEST_HEAT + run));
            let mut runs = (number as usize..)
                .zip(seeds)
                .map(|(run, seed)| runner.run(run, seed, driver::Lane::ALONE).outcome);
            if !runs.any(|outcome| !outcome.violations.is_empty()) {
                eprintln!("An attempt to catch {variant} was given up.");
            }
            start.elapsed().as_secs_f64()
        })
    };
    let heats: Vec<_> = (0..HEATS).into_par_iter().map(heat).collect();
    [0, 1].map(|lane| Vec::from_iter(heats.iter().map(|heat| heat[lane])))
}
