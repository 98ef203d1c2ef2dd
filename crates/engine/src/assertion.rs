//! Sweeps and replays that a `#[test]` can call. A sweep runs the Raft under test on many seeds,
//! and a replay runs saved failures again. A failure comes back as an error that explains it, where
//! the command line would give an exit code.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::Parser;

use crate::known::Known;
use crate::record::Record;
use crate::run::replay::{Expectation, Replayed, verdicts};
use crate::run::shrink::{Effort, shrink};
use crate::run::{Blame, Exit, Harness, Settings, determinism, remarks};
use crate::sweep::flags::{BugFlag, Runs};
use crate::sweep::{Cell, sweep};
use crate::{command, known, warn};

/// The flags of a sweep, without --out, --json, --subject or --jobs (set RAYON_NUM_THREADS).
#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    bug: BugFlag,
    #[command(flatten)]
    sweep: Runs,
}

pub fn sweep_is_clean(harness: &Harness, flags: &[&str]) -> Result<()> {
    let arguments = Arguments::try_parse_from(["assert_clean"].iter().chain(flags))?;

    let variant = arguments.bug.name.map_or(Ok(None), |name| harness.variant(&name))?;
    let (settings, seeds) = (
        Settings::new(harness, arguments.sweep.setting.choices(harness.usual_worlds(), "mixed"))?,
        arguments.sweep.seeds,
    );
    let first = settings.trial(&settings.worlds[0], seeds.first);
    if let Some(difference) = determinism::first_difference(&first, variant) {
        bail!(difference);
    }
    let campaign =
        sweep(&settings, variant.as_slice(), (seeds, arguments.sweep.shard), None, &|_, _, _| {})?;
    campaign.ensure_reported_truly()?;
    let row = campaign.rows().last().unwrap_or_default();
    let failures = row
        .iter()
        .zip(&settings.worlds)
        .filter_map(|(cell, spec)| Some((cell.tally.first?.0, cell, spec)));
    let Some((seed, cell, spec)) = failures.min_by_key(|&(seed, ..)| seed) else {
        let swept = Cell::sum(row);
        ensure!(swept.seeds > 0, "this shard has no seeds, so nothing ran");
        let paste = |arguments: &[String]| command(&harness.program(), arguments);
        ensure!(Cell::rises(row).is_empty(), campaign.known_remarks(&paste));
        if let Some(reason) = swept.why_empty() {
            bail!("the sweep proves nothing: {reason}\n{}", remarks::suspicion(&swept));
        }
        let known =
            campaign.known_remarks(&paste) + &known::text::unused(&settings, variant, &swept);
        let others = remarks::in_full(harness, &settings.choices, &campaign.control(), &paste);
        (known + &others).lines().for_each(warn);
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
    let shrunk = shrink(
        harness,
        variant,
        trial.scenario(outcome.faults.clone()),
        violation.clone(),
        Effort::FULL,
        &|_| {},
    )
    .repro;
    let blame = Blame::of(harness, variant, &shrunk.scenario, violation);
    let blame = String::from_iter(blame.map(|blame| blame.sentence(harness) + "\n"));
    let timeline = Record::new(harness, variant, shrunk.scenario, Some(violation.check))
        .timeline(harness, 100);
    let command = command(&harness.program(), &campaign.arguments(cell, seed));
    bail!(
        "seed {seed} in {} breaks {}. Shrunk:\n\n{timeline}\n{blame}{}{}The whole run: {command}",
        cell.world,
        violation.check,
        trial.world.excuses(outcome.fired()),
        remarks::suspicion(&Cell::sum(row))
    )
}

/// Replays the saved failures (repros) at `path`, and returns an error unless all of them now pass.
/// This is `replay PATH --expect clean` for use in a `#[test]`.
pub fn corpus_is_clean(harness: &Harness, path: &Path) -> Result<()> {
    let nothing = Known::read(harness, None)?;
    let all = Replayed::all(harness, &[path.to_owned()], None, Expectation::Clean, &nothing)?;
    let (exit, text) = verdicts(&all, Expectation::Clean);
    if let Some(failed @ Replayed { ran, .. }) =
        all.iter().find(|replayed| replayed.focus().is_some())
    {
        let record = Record::new(harness, ran.variant, ran.scenario.clone(), failed.focus());
        bail!("{text}\n{}:\n\n{}", ran.origin, record.timeline(harness, 100));
    }
    ensure!(exit == Exit::Success, text);
    Ok(())
}
