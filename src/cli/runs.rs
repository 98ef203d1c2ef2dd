//! The commands about one run: `run`, `shrink` and `self-check`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::arguments::{BugFlag, OneRun, Setting, Views};
use super::{Cli, Exit, print};
use crate::campaign::folder::write_file;
use crate::campaign::{Seeds, Shard};
use crate::oracle::{Check, Level};
use crate::report::run_page::{self, Recipe};
use crate::run::shrink::shrink;
use crate::run::trace::Trace;
use crate::run::{CONTROL, Claim, Recording, Scenario, Settings, determinism};
use crate::sim::Outcome;

/// A run, and how it came about.
pub(super) struct Ran<'h> {
    pub(super) variant: Option<&'h str>,
    pub(super) scenario: Scenario,
    pub(super) outcome: Outcome,
    /// Its strategy and knobs, or its file.
    pub(super) origin: String,
}

impl Ran<'_> {
    pub(super) fn summary(&self) -> String {
        let Self { variant, scenario, outcome, origin } = self;
        let mut text = format!(
            "{} in {}, seed {} ({origin})\nfaults {}, events {}, operations {}, digest {:016x}\n",
            variant.unwrap_or(CONTROL),
            scenario.world.name,
            scenario.seed,
            outcome.faults.len(),
            outcome.events,
            outcome.history.answer_times().count(),
            outcome.digest
        );
        if outcome.ended > scenario.duration() {
            text += &format!(
                "Extended to {}, to see whether the healed cluster makes progress.\n",
                outcome.ended
            );
        }
        for violation in &outcome.violations {
            text += &format!(
                "{:>10}  {} ({}): {}\n",
                violation.at,
                violation.check,
                violation.check.level(),
                violation.breach
            );
        }
        if outcome.violations.is_empty() {
            text += if outcome.is_undecided() {
                "No check fired, but one was left undecided.\n"
            } else {
                "No check fired.\n"
            };
        } else if variant.is_none() {
            text += &scenario.world.excuses();
        }
        if let Some(misreport) = &outcome.misreport {
            text +=
                &format!("The adapter is at fault, so these verdicts prove nothing. {misreport}\n");
        }
        text
    }

    pub(super) fn json(&self) -> serde_json::Value {
        json!({
            "variant": self.variant.unwrap_or(CONTROL),
            "world": self.scenario.world.name,
            "seed": self.scenario.seed,
            "faults": self.outcome.faults,
            "events": self.outcome.events,
            "ops": self.outcome.history.answer_times().count(),
            "digest": format!("{:016x}", self.outcome.digest),
            "unknown": self.outcome.is_undecided(),
            "adapter_mistake": self.outcome.misreport.as_ref().map(ToString::to_string),
            "violations": self.outcome.violations.iter().map(Claim::from).collect::<Vec<_>>(),
        })
    }
}

fn size(scenario: &Scenario) -> String {
    let (world, network) = (&scenario.world, scenario.world.network);
    let [loss, duplication, drift] =
        [network.loss, network.duplication, world.clocks.drift].map(f64::from);
    format!(
        "faults {}, duration {}, nodes {}, clients {}, random loss {loss}, duplication {duplication}, drift {drift}, seed {}",
        scenario.faults.len(),
        scenario.duration(),
        world.nodes,
        world.clients.count,
        scenario.seed
    )
}

impl<'h> Cli<'h> {
    /// The run, and the arguments that make it again.
    fn simulate(&self, one: OneRun) -> Result<(Ran<'h>, Vec<String>)> {
        let settings = Settings::new(self.harness, one.setting.choices(&["normal"], "mixed"))?;
        ensure!(
            settings.worlds.len() == 1,
            "one run needs one world: name it, as in `--world churn`"
        );
        let (variant, trial) =
            (self.variant(&one.bug)?, settings.trial(&settings.worlds[0], one.seed));
        let outcome = trial.run(variant, None);
        if outcome.too_many_faults {
            trial.ensure_fair(variant, &outcome)?;
        }
        let origin = format!("{} {}", trial.strategy.name, trial.knobs).trim_end().to_owned();
        let (bug, world) = (variant.unwrap_or("none"), &settings.worlds[0].argument);
        let arguments = settings.choices.arguments(bug, world, one.seed);
        let scenario = trial.scenario(outcome.faults.clone());
        Ok((Ran { variant, scenario, outcome, origin }, arguments))
    }

    /// As `show_with`, for a run whose `origin` is the path of its repro.
    pub(super) fn show(&self, ran: &Ran<'_>, check: Option<Check>, views: &Views) -> Result<()> {
        let arguments =
            ["replay", &ran.origin, "--bug", ran.variant.unwrap_or("none"), "--timeline"];
        self.show_with(&arguments.map(str::to_owned), ran, check, views)
    }

    /// Prints and writes the views asked for, which explain the violation of `check`.
    /// A page gives `arguments` as the way to make the run again.
    fn show_with(
        &self,
        arguments: &[String],
        ran: &Ran<'_>,
        check: Option<Check>,
        views: &Views,
    ) -> Result<()> {
        if views.trace {
            let mut printed = Ok(());
            let mut trace = Trace(|line: String| {
                printed =
                    std::mem::replace(&mut printed, Ok(())).and_then(|()| print(&(line + "\n")))
            });
            ran.scenario.run(self.harness, ran.variant, Some(&mut trace));
            printed?;
        }
        if !views.timeline && views.html.is_none() && views.history.is_none() {
            return Ok(());
        }
        let recording = Recording::new(self.harness, ran.variant, ran.scenario.clone(), check);
        if views.timeline {
            let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
            let width = columns
                .or(terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0))
                .unwrap_or(80);
            print(&(recording.timeline(width.into()) + "\n"))?;
        }
        if let Some(path) = &views.history {
            write_file(path, &recording.history_lines())?;
        }
        let Some(path) = &views.html else { return Ok(()) };
        let recipe = Recipe { arguments, origin: &ran.origin, fired: ran.outcome.fired() };
        write_file(path, &run_page::render(self.harness, recording, &recipe))
    }

    pub(super) fn run(&self, one: OneRun, views: &Views) -> Result<Exit> {
        let (ran, arguments) = self.simulate(one)?;
        let check = ran.outcome.most_telling().map(|violation| violation.check);
        self.show_with(&arguments, &ran, check, views)?;
        let exit = if ran.outcome.misreport.is_some() {
            Exit::BadInput
        } else if !ran.outcome.violations.is_empty() {
            Exit::Failure
        } else if ran.outcome.is_undecided() {
            Exit::Inconclusive
        } else {
            Exit::Success
        };
        self.answer(&ran.summary(), &ran.json(), exit)
    }

    pub(super) fn shrink(&self, one: OneRun, out: &Path, level: Level) -> Result<Exit> {
        let (ran, _) = self.simulate(one)?;
        let Some(violation) = ran.outcome.first_at(level) else {
            return self.answer(
                &format!(
                    "{}There is no failure of level `{level}` or worse to shrink.\n",
                    ran.summary()
                ),
                &ran.json(),
                Exit::Failure,
            );
        };
        let shrunk = shrink(self.harness, ran.variant, ran.scenario.clone(), violation.clone());
        write_file(out, &shrunk.repro.to_json()?)?;
        let control = match shrunk.control_passes {
            Some(true) => "The correct variant passes the result.",
            Some(false) => "THE CORRECT VARIANT FAILS THE RESULT TOO.",
            None => "This is a failure of the correct variant.",
        };
        let (before, after) = (size(&ran.scenario), size(&shrunk.repro.scenario));
        let replay = self.command(&[
            "replay".to_owned(),
            out.display().to_string(),
            "--timeline".to_owned(),
        ]);
        let text = format!(
            "Shrank {} in {} replays.\nbefore: {before}\nafter:  {after}\n{control}\nTo see it:\n  {replay}\n",
            violation.check, shrunk.replays
        );
        self.answer(&text, &json!({ "before": before, "after": after, "replays": shrunk.replays, "control_passes": shrunk.control_passes, "repro": shrunk.repro }), Exit::Success)
    }

    pub(super) fn self_check(&self, bug: &BugFlag, setting: Setting, seeds: Seeds) -> Result<Exit> {
        let (settings, variant) =
            (Settings::new(self.harness, setting.choices(&["all"], "mixed"))?, self.variant(bug)?);
        let mut trials = seeds
            .iter(Shard::WHOLE)
            .flat_map(|seed| settings.worlds.iter().map(move |spec| (spec, seed)));
        match trials.find_map(|(spec, seed)| {
            determinism::first_difference(&settings.trial(spec, seed), variant)
        }) {
            Some(difference) => self.tell(&(difference + "\n"), Exit::Failure),
            None => self.tell(
                &format!(
                    "Deterministic: seeds {seeds} gave the same events twice in each world.\n"
                ),
                Exit::Success,
            ),
        }
    }
}
