//! The experiment behind `make causes`, which plants randomly chosen bugs together and measures two
//! things. With pairs of bugs: does `--known` excuse the first bug without hiding the second? With
//! sets of three: does a hunt (a search for failures) report each bug separately?

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::Args;
use contract::subject::Random;
use engine::csv_file;
use engine::sweep::{Campaign, Cell};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::program::Program;

/// The number of runs in the hunt that builds the folder of known defects. It is also the most runs
/// that are spent looking for the second bug of a pair.
const HUNTED_RUNS: u64 = 20_000;
/// The numbers of runs, on new seeds, that the known bug alone is to pass under `--known`.
const FRESH_RUNS: [u64; 2] = [2000, 5000];

#[derive(Args)]
pub(crate) struct Flags {
    /// Draws the bugs, and the seeds of their runs
    #[arg(long, default_value = "3")]
    seed: u64,
    #[arg(long, default_value = "40")]
    pairs: u32,
    #[arg(long, default_value = "20")]
    triples: u32,
}

#[derive(Default, Serialize)]
struct Row {
    measure: String,
    result: usize,
}

#[derive(Deserialize)]
struct Hunt {
    runs: u64,
    finds: Vec<Find>,
}

#[derive(Deserialize)]
struct Find {
    /// The path of the repro file that represents this failure's group of similar failures.
    group: String,
}

/// The result of a hunt on a Raft with three planted bugs at once.
struct Triple {
    finds: usize,
    groups: usize,
    /// How many of the three bugs can, alone, make one of the saved failures fail again. `leading`
    /// is the same count for only the saved failures that represent a group.
    found: usize,
    leading: usize,
}

pub(crate) fn measure(program: &Program, flags: &Flags) -> Result<()> {
    let matrix: Campaign =
        program.result("matrix --suite all --world all,rolling,swarm --seeds 50")?;
    let rows = Vec::from_iter(matrix.rows().skip(1));
    let all = Vec::from_iter(rows.iter().map(|row| &*row[0].variant));
    let seldom_fails = |row: &&&[Cell]| 3 * Cell::sum(row).failed() < Cell::sum(row).seeds;
    let rare = Vec::from_iter(rows.iter().filter(seldom_fails).map(|row| &*row[0].variant));
    let first_seed = |number: u32| (flags.seed * 1000 + u64::from(number)) * 1_000_000;

    let pairs = (0..flags.pairs).into_par_iter().with_max_len(1).map(|number| {
        let bugs = draw(&mut Random::stream(flags.seed, "pair", number.into()), [&rare, &all]);
        try_pair(program, bugs, first_seed(number))
    });
    let pairs = pairs.collect::<Result<Vec<_>>>()?;
    let triples = (0..flags.triples).into_par_iter().with_max_len(1).map(|number| {
        let bugs = draw(&mut Random::stream(flags.seed, "triple", number.into()), [&all; 3]);
        try_triple(program, bugs, first_seed(flags.pairs + number))
    });
    let triples = triples.collect::<Result<Vec<_>>>()?;

    let count = |which: usize| pairs.iter().filter(|pair| pair[which]).count();
    let sum = |of: fn(&Triple) -> usize| triples.iter().map(of).sum();
    let most = |of: fn(&Triple) -> usize| triples.iter().map(of).max().unwrap_or(0);
    let (of_pairs, of_bugs) = (
        format!("Of {} pairs", pairs.len()),
        format!("Of {} bugs in sets of three", 3 * triples.len()),
    );
    let alone =
        |runs| format!("{of_pairs}, those in which the first bug alone passes {runs} fresh runs");
    let rows = [
        (alone(FRESH_RUNS[0]), count(0)),
        (alone(FRESH_RUNS[1]), count(1)),
        (format!("{of_pairs}, those in which the second bug is reported"), count(2)),
        (
            format!("{of_bugs}, those with a repro that fails with that bug alone"),
            sum(|it| it.found),
        ),
        (
            format!("{of_bugs}, those with such a repro at the head of a group"),
            sum(|it| it.leading),
        ),
        ("The most finds for one set of three".to_owned(), most(|it| it.finds)),
        ("The most groups for one set of three".to_owned(), most(|it| it.groups)),
    ];
    print!(
        "{}",
        csv_file::file(&csv_file::records(&rows.map(|(measure, result)| Row { measure, result })))
    );
    Ok(())
}

/// Picks one bug at random from each list, never the same bug twice.
fn draw<'a, const N: usize>(random: &mut Random, lists: [&[&'a str]; N]) -> [&'a str; N] {
    let mut drawn = BTreeSet::new();
    lists.map(|list| {
        let bug =
            random.pick(list.iter().copied().filter(|bug| !drawn.contains(bug))).unwrap_or("none");
        drawn.insert(bug);
        bug
    })
}

/// Hunts for the bug `known`, and uses the failures found as the `--known` folder. Returns whether
/// that bug alone then passes each number of [`FRESH_RUNS`], and whether a failure is reported once
/// `other` is added.
fn try_pair(program: &Program, [known, other]: [&str; 2], first_seed: u64) -> Result<[bool; 3]> {
    let hunt = |bug: &str, part: u64, runs: u64, flags: &str| {
        let from = first_seed + part * HUNTED_RUNS;
        program.run(&format!("hunt --for 1h --jobs 1 --no-shrink --bug {bug} --seeds {from}..{} --out {from} {flags}", from + runs))
    };
    ensure!(hunt(known, 0, HUNTED_RUNS, "")?.code == 1, "the hunt did not find {known}");
    let flags = format!("--first --known {first_seed}");
    let alone = hunt(known, 1, FRESH_RUNS[1], &format!("{flags} --json"))?;
    let Hunt { runs, .. } = serde_json::from_str(&alone.output)?;
    let both = hunt(&format!("{known}+{other}"), 2, HUNTED_RUNS, &flags)?;
    if alone.code != 0 {
        eprintln!("{known} alone did not pass, after {runs} runs.");
    }
    if both.code != 1 {
        eprintln!("{known} hides {other}:\n{}", both.output);
    }
    // The hunt stops at its first failure, so one that went on for longer passed the shorter test.
    Ok([
        alone.code == 0 || (alone.code == 1 && runs > FRESH_RUNS[0]),
        alone.code == 0,
        both.code == 1,
    ])
}

fn try_triple(program: &Program, bugs: [&str; 3], first_seed: u64) -> Result<Triple> {
    let seeds = format!("{first_seed}..{}", first_seed + 1_000_000);
    let Hunt { finds, .. } = program.result(&format!(
        "hunt --for 20s --jobs 1 --bug {} --seeds {seeds} --out {first_seed}",
        bugs.join("+")
    ))?;
    let leads = Vec::from_iter(BTreeSet::from_iter(finds.iter().map(|find| &*find.group)));
    let mut triple = Triple { finds: finds.len(), groups: leads.len(), found: 0, leading: 0 };
    for bug in bugs.into_iter().filter(|_| !finds.is_empty()) {
        let fails = |paths: &str| {
            anyhow::Ok(
                program.run(&format!("replay {paths} --bug {bug} --expect clean --jobs 1"))?.code
                    == 1,
            )
        };
        let leads_a_group = fails(&leads.join(" "))?;
        triple.leading += usize::from(leads_a_group);
        triple.found += usize::from(leads_a_group || fails(&first_seed.to_string())?);
    }
    Ok(triple)
}
