//! `make witnesses`. For each planted bug it finds and saves a witness: a small run
//! that fails with the bug and passes without it, which proves that the bug is real.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use engine::files::write_file;
use engine::run::shrink::{Effort, shrink};
use engine::run::{Choices, Harness, Repro, Scenario, Settings};
use engine::sweep::{Seeds, Shard, each_trial};
use rayon::prelude::*;
use simulator::oracle::{Level, Violation};

/// The number of failing runs to shrink for each bug. The smallest result becomes the witness.
const CANDIDATES: usize = 4;

struct Candidate {
    /// The sort key, where lower is better. It prefers the gravest violation, and then the fewest
    /// faults before the violation.
    rank: (std::cmp::Reverse<Level>, usize),
    scenario: Scenario,
    violation: Violation,
}

#[derive(Args)]
pub(crate) struct Flags {
    /// core, field, extended or all
    #[arg(long, default_value = "core")]
    suite: String,
    /// Aim for a failure that a client can see. A witness that still holds is replaced only by a graver one
    #[arg(long)]
    visible: bool,
    /// N for 1..=N, A..B or A..=B
    #[arg(long, default_value = "1000")]
    seeds: Seeds,
    /// The folder that holds a folder for each bug
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(crate) fn write(&Flags { ref suite, visible, seeds, ref out }: &Flags) -> Result<()> {
    let (harness, level) =
        (raft_mutants::own_harness(), if visible { Level::Client } else { Level::Safety });
    let variants = harness.suite(suite)?;
    let worlds = harness.matrix_worlds(&variants).iter().map(|&world| world.into()).collect();
    let settings = Settings::new(&harness, Choices { worlds, ..Choices::default() })?;
    let file = |variant: &str| out.join(variant).join("witness.json");
    let kept = |variant: &str| still_valid(&harness, variant, &file(variant));
    let levels =
        variants.iter().map(|&variant| (variant, kept(variant).map(|repro| repro.violation.level)));
    let wanting: Vec<_> = levels.filter(|&(_, reached)| reached < Some(level)).collect();
    for (&(variant, _), repro) in wanting.iter().zip(find(&settings, &wanting, seeds, level)?) {
        repro.map_or(Ok(()), |repro| write_file(&file(variant), &repro.to_json()?))?;
    }
    for variant in variants {
        let Repro { violation, scenario, .. } =
            kept(variant).with_context(|| format!("{variant} is not caught on seeds {seeds}"))?;
        println!(
            "{variant}: {} ({}), faults: {}",
            violation.invariant,
            violation.level,
            scenario.faults.len()
        );
    }
    Ok(())
}

/// Returns the witness saved in `file` if it is still valid: with the bug it replays exactly as
/// recorded and fails the same check, and without the bug it passes.
fn still_valid(harness: &Harness, variant: &str, file: &Path) -> Option<Repro> {
    let repro = Repro::read(harness, file).ok()?;
    let [bug, control] =
        [Some(variant), None].map(|variant| repro.scenario.run(harness, variant, None));
    (repro.is_recorded_in(&bug)
        && bug.fired().contains(repro.violation.invariant)
        && control.violations.is_empty())
    .then_some(repro)
}

/// Searches `seeds` for a new witness of each bug, and shrinks it. It aims for a violation of
/// severity `level`, and otherwise takes the gravest that it finds.
///
/// Each bug comes with the severity of its existing witness, if it has one. The result for that bug
/// is `None` unless a graver violation is found.
fn find(
    settings: &Settings<'_>,
    variants: &[(&str, Option<Level>)],
    seeds: Seeds,
    level: Level,
) -> Result<Vec<Option<Repro>>> {
    let mut shortlists: Vec<Vec<Candidate>> = variants.iter().map(|_| Vec::new()).collect();
    each_trial(
        settings,
        (seeds, Shard::WHOLE),
        variants.len().max(1),
        |_, trial, _, _| {
            let candidate = |&(variant, known)| {
                let outcome = trial.run(Some(variant), None);
                let reached =
                    outcome.worst_level().filter(|&worst| Some(worst) > known)?.min(level);
                let violation = outcome.first_at(reached)?.clone();
                let rank = (
                    std::cmp::Reverse(reached),
                    outcome.faults.iter().filter(|fault| fault.at <= violation.at).count(),
                );
                Some(Candidate { rank, scenario: trial.scenario(outcome.faults), violation })
            };
            variants.iter().map(candidate).collect::<Vec<_>>()
        },
        |_, candidates| {
            for (shortlist, candidate) in shortlists.iter_mut().zip(candidates) {
                shortlist.extend(candidate);
                shortlist.sort_by_key(|candidate| candidate.rank);
                shortlist.truncate(CANDIDATES);
            }
            Ok(())
        },
    )?;
    let smallest = |(shortlist, &(variant, _)): (Vec<Candidate>, &(&str, _))| {
        let best = shortlist.first()?.rank.0;
        let shrunk =
            shortlist.into_iter().filter(|candidate| candidate.rank.0 == best).map(|candidate| {
                shrink(
                    settings.harness,
                    Some(variant),
                    candidate.scenario,
                    candidate.violation,
                    Effort::FULL,
                    &|_| {},
                )
            });
        shrunk
            .filter(|shrunk| shrunk.control_passes == Some(true))
            .map(|shrunk| shrunk.repro)
            .min_by_key(|repro| (repro.scenario.faults.len(), repro.scenario.duration()))
    };
    Ok(shortlists.into_par_iter().zip(variants).map(smallest).collect())
}
