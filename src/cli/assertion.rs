//! A sweep for a `#[test]`: the same flags, and an explanation instead of an exit code.

use anyhow::{Result, bail, ensure};
use clap::Parser;

use super::arguments::Arguments;
use super::warn;
use crate::campaign::Tally;
use crate::campaign::sweep::sweep;
use crate::report;
use crate::run::shrink::shrink;
use crate::run::{Harness, Recording, Settings, determinism};

pub(crate) fn sweep_is_clean(harness: &Harness, flags: &[&str]) -> Result<()> {
    let arguments = Arguments::try_parse_from(["assert_clean"].iter().chain(flags))?;
    ensure!(
        arguments.command.is_none()
            && arguments.sweep.out.is_none()
            && arguments.jobs.is_none()
            && arguments.subject.is_none()
            && !arguments.json,
        "give only the flags of a sweep, without --out, --json, --subject or --jobs (set RAYON_NUM_THREADS)"
    );
    let variant = arguments.bug.name.map_or(Ok(None), |name| harness.variant(&name))?;
    let (settings, seeds) = (
        Settings::new(harness, arguments.sweep.setting.choices(&["all"], "mixed"))?,
        arguments.sweep.seeds,
    );
    let first = settings.trial(&settings.worlds[0], seeds.first);
    if let Some(difference) = determinism::first_difference(&first, variant) {
        bail!(difference);
    }
    let campaign =
        sweep(&settings, variant.as_slice(), (seeds, arguments.sweep.shard), None, &|_, _| {})?;
    campaign.ensure_reported_truly(&settings)?;
    let row = campaign.rows().last().unwrap_or_default();
    let failures = row
        .iter()
        .zip(&settings.worlds)
        .filter_map(|(cell, spec)| Some((cell.tally.first?.0, cell, spec)));
    let Some((seed, cell, spec)) = failures.min_by_key(|&(seed, ..)| seed) else {
        let mut swept = Tally::default();
        row.iter().for_each(|cell| swept.add(&cell.tally));
        ensure!(swept.seeds > 0, "this shard has no seeds, so nothing ran");
        if let Some(reason) = swept.why_empty() {
            bail!("the sweep proves nothing: {reason}");
        }
        // Past the test's capture of output, which would hide it whenever the test passes.
        harness.skipped(settings.checks()).iter().for_each(|line| warn(line.trim_end()));
        report::matrix::caveats(&campaign.control()).iter().for_each(|line| warn(line));
        return Ok(());
    };

    let trial = settings.trial(spec, seed);
    let outcome = trial.run(variant, None);
    let Some(violation) = outcome.most_telling() else {
        bail!(
            "seed {seed} in {} failed once and then passed: the subject is not deterministic",
            cell.world
        )
    };
    let shrunk =
        shrink(harness, variant, trial.scenario(outcome.faults.clone()), violation.clone()).repro;
    let timeline =
        Recording::new(harness, variant, shrunk.scenario, Some(violation.check)).timeline(100);
    let command = report::command(&harness.about.name, &campaign.arguments(cell, seed));
    bail!(
        "seed {seed} in {} breaks {}. Shrunk:\n\n{timeline}\n{}The whole run: {command}",
        cell.world,
        violation.check,
        trial.world.excuses()
    )
}
