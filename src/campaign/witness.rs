//! Finds a small, damaging run for each bug: the proof that it is a bug.

use anyhow::Result;
use rayon::prelude::*;

use super::sweep::each_trial;
use super::{Seeds, Shard};
use crate::oracle::{Level, Violation};
use crate::run::shrink::shrink;
use crate::run::{Harness, Recording, Repro, Scenario, Settings};

/// Runs of each bug to shrink; the smallest result wins.
const CANDIDATES: usize = 4;

struct Contender {
    /// Lower is better: the worst level first, then the fewest faults before the violation.
    rank: (std::cmp::Reverse<Level>, usize),
    scenario: Scenario,
    violation: Violation,
}

/// For each variant, a shrunk failure at `level`, or else at the worst level that it reaches.
pub(crate) fn find(
    settings: &Settings<'_>,
    variants: &[&str],
    seeds: Seeds,
    level: Level,
) -> Result<Vec<Option<Repro>>> {
    let mut shortlists: Vec<Vec<Contender>> = variants.iter().map(|_| Vec::new()).collect();
    each_trial(
        settings,
        (seeds, Shard::WHOLE),
        variants.len(),
        |_, trial, _| {
            let candidate = |&variant| {
                let outcome = trial.run(Some(variant), None);
                let reached = outcome.worst_level()?.min(level);
                let violation = outcome.first_at(reached)?.clone();
                let rank = (
                    std::cmp::Reverse(reached),
                    outcome.faults.iter().filter(|fault| fault.at <= violation.at).count(),
                );
                Some(Contender { rank, scenario: trial.scenario(outcome.faults), violation })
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
    let smallest = |(shortlist, &variant): (Vec<Contender>, &&str)| {
        let best = shortlist.first()?.rank.0;
        let shrunk =
            shortlist.into_iter().filter(|candidate| candidate.rank.0 == best).map(|candidate| {
                shrink(settings.harness, Some(variant), candidate.scenario, candidate.violation)
            });
        shrunk
            .filter(|shrunk| shrunk.control_passes == Some(true))
            .map(|shrunk| shrunk.repro)
            .min_by_key(|repro| (repro.scenario.faults.len(), repro.scenario.duration()))
    };
    Ok(shortlists.into_par_iter().zip(variants).map(smallest).collect())
}

/// A replay of the witness that a variant comes with, if this build has the variant.
pub(crate) fn recording(harness: &Harness, name: &str) -> Option<Recording> {
    let variant = harness.describe(name).filter(|variant| variant.built)?;
    let repro = Repro::parse(harness, variant.witness.as_ref()?).ok()?;
    Some(Recording::new(harness, Some(name), repro.scenario, Some(repro.violation.invariant)))
}
