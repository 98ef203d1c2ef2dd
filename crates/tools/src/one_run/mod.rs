//! The commands that examine single runs. `run` simulates one seed, `shrink` reduces a failure to a
//! small repro file, `replay` runs such files, and `self-check` tests that runs are deterministic.

mod replay;

pub(crate) use replay::ReplayFlags;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use engine::input::{is_toml_path, resolve};
use engine::meter::Meter;
use engine::record::{Record, trace};
use engine::run::shrink::{Effort, shrink};
use engine::run::{Exit, Ran, Scenario, Settings, determinism};
use engine::sweep::flags::{BugFlag, Setting};
use engine::sweep::{Seeds, Shard};
use engine::warn;
use serde_json::json;
use simulator::oracle::{Check, Level};

use crate::cli::{Cli, harm_level, heed_interruptions, print, terminal_width};
use engine::files::{ensure_apart, write_file};
use reports::folder::ensure_no_result;
use reports::run_page::{self, Recipe};

#[derive(Args)]
struct OneRun {
    /// The seed, which is the number from which all chance in the run is drawn
    #[arg(long, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    bug: BugFlag,
    #[command(flatten)]
    setting: Setting,
}

#[derive(Args)]
struct Views {
    /// Print every event
    #[arg(long, conflicts_with = "json")]
    trace: bool,
    /// Draw the run as text, and explain what led to its failure
    #[arg(long, conflicts_with = "json")]
    timeline: bool,
    /// With --timeline or --html, explain this check if several fire [default: the first that is more than an early warning]
    #[arg(long, value_name = "CHECK", value_parser = named_check)]
    explain: Option<Check>,
    /// Write the run as an HTML page, in which you can step through it
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the clients' operations to a file that `check-history` reads
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct RunFlags {
    #[command(flatten)]
    one: OneRun,
    #[command(flatten)]
    views: Views,
}

#[derive(Args)]
pub(crate) struct ShrinkFlags {
    /// A repro file to shrink further, or to record again after the Raft has changed
    #[arg(conflicts_with_all = ["seed", "Setting", "BugFlag"])]
    repro: Option<PathBuf>,
    /// The seed, which is the number from which all chance in the run is drawn
    #[arg(long, value_name = "N", required_unless_present = "repro")]
    seed: Option<u64>,
    #[command(flatten)]
    bug: BugFlag,
    #[command(flatten)]
    setting: Setting,
    /// Where to write the repro
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Keep the first failure that is at least this serious
    #[arg(long, default_value = "early", ignore_case = true, value_parser = harm_level())]
    level: Level,
    /// Stop after this long, and save the smallest failure found so far
    #[arg(long = "for", value_name = "DURATION", default_value = "1m", value_parser = humantime::parse_duration)]
    time: Duration,
}

#[derive(Args)]
pub(crate) struct SelfCheckFlags {
    #[command(flatten)]
    bug: BugFlag,
    #[command(flatten)]
    setting: Setting,
    /// The seeds to run: N for the seeds 1 to N, or a range A..B or A..=B
    #[arg(long, default_value = "20")]
    seeds: Seeds,
}

fn named_check(name: &str) -> Result<Check> {
    let name = resolve("check", name, Check::ALL.iter().map(|check| check.name()))?;
    Check::ALL.iter().copied().find(|check| check.name() == name).context("no such check")
}

impl Views {
    fn files(&self) -> Vec<&Path> {
        self.html.iter().chain(&self.history).map(PathBuf::as_path).collect()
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
    /// Fails if writing `outputs` would overwrite something valuable: one of the input `files`, a
    /// file named in the `--subject` command, or a result of another command.
    fn ensure_harmless(
        &self,
        files: impl Iterator<Item = String>,
        outputs: &[&Path],
    ) -> Result<()> {
        let subject = self.harness.child_command().and_then(shlex::split).unwrap_or_default();
        outputs.iter().try_for_each(|output| ensure_no_result(output))?;
        ensure_apart(&files.chain(subject).map(PathBuf::from).collect::<Vec<_>>(), outputs)
    }

    /// Simulates one seed. Returns the run, and the command-line arguments that repeat it.
    ///
    /// `outputs` are the files that the caller will write. They are checked first, so that they
    /// cannot overwrite an input.
    fn simulate(&self, one: OneRun, outputs: &[&Path]) -> Result<(Ran<'h>, Vec<String>)> {
        let settings = Settings::new(self.harness, one.setting.choices(&["normal"], "mixed"))?;
        ensure!(
            settings.worlds.len() == 1,
            "one run needs one world: name it, as in `--world churn`"
        );
        let files = settings.choices.worlds.iter().chain([&settings.choices.nemesis]);
        self.ensure_harmless(files.filter(|it| is_toml_path(it)).cloned(), outputs)?;
        let (variant, trial) =
            (self.variant(&one.bug)?, settings.trial(&settings.worlds[0], one.seed));
        let outcome = trial.run(variant, None);
        self.harness.stop_echoing();
        trial.ensure_fair(&outcome)?;
        let origin = match &*trial.knobs {
            "" => format!("the fault strategy {}", trial.strategy.name),
            knobs => format!("the fault strategy {}, with the knobs {knobs}", trial.strategy.name),
        };
        let (bug, world) = (variant.unwrap_or("none"), &settings.worlds[0].argument);
        let arguments = settings.choices.arguments(bug, world, one.seed);
        let scenario = trial.scenario(outcome.faults.clone());
        Ok((Ran { harness: self.harness, variant, scenario, outcome, origin }, arguments))
    }

    /// Prints or writes each view that the user asked for: the trace, the timeline, the client
    /// history and the HTML page. The views focus on the violation of `check`, unless the user
    /// asked for another. The page shows
    /// `arguments` as the command that repeats the run.
    fn show(
        &self,
        arguments: &[String],
        ran: &Ran<'_>,
        check: Option<Check>,
        views: &Views,
    ) -> Result<()> {
        ensure!(
            views.explain.is_none() || views.timeline || views.html.is_some(),
            "--explain needs --timeline or --html"
        );
        let asked = views.explain.filter(|&check| ran.outcome.fired().contains(check));
        if let (Some(check), None) = (views.explain, asked) {
            warn(&format!("note: {check} did not fire in this run, so it cannot be explained"));
        }
        if !views.trace && !views.timeline && views.html.is_none() && views.history.is_none() {
            return Ok(());
        }
        let record = Record::new(self.harness, ran.variant, ran.scenario.clone(), asked.or(check));
        if views.trace {
            trace::lines(&record.log, &record.outcome)
                .try_for_each(|line| print(&(line + "\n")))?;
        }
        if views.timeline {
            print(&(record.timeline(self.harness, terminal_width()) + "\n"))?;
        }
        if let Some(path) = &views.history {
            write_file(path, &record.history_lines())?;
        }
        let Some(path) = &views.html else { return Ok(()) };
        let mut arguments = arguments.to_vec();
        arguments
            .extend(asked.iter().flat_map(|check| ["--explain".to_owned(), check.to_string()]));
        let recipe = Recipe { arguments: &arguments, origin: &ran.origin };
        write_file(path, &run_page::render(self.harness, record, &recipe))
    }

    pub(crate) fn run(&self, RunFlags { one, views }: RunFlags) -> Result<Exit> {
        let (ran, arguments) = self.simulate(one, &views.files())?;
        let check = ran.outcome.most_telling().map(|violation| violation.check);
        self.show(&arguments, &ran, check, &views)?;
        if ran.exit() == Exit::Success && ran.outcome.history.answers() == 0 {
            let text = ran.summary() + "But no client was answered, so that proves nothing.\n";
            return self.answer(&text, &ran.json(), Exit::Inconclusive);
        }
        if ran.exit() == Exit::Success && ran.outcome.judged.is_empty() {
            let text =
                ran.summary() + "But no check had anything to judge, so that proves nothing.\n";
            return self.answer(&text, &ran.json(), Exit::Inconclusive);
        }
        let verdict = ran.outcome.most_telling().map(|it| {
            format!(
                "The run FAILED the check {}{}.\n",
                it.check,
                match ran.outcome.violations.len() {
                    1 => String::new(),
                    2 => ", and 1 other check".to_owned(),
                    all => format!(", and {} other checks", all - 1),
                }
            )
        });
        self.answer(&(ran.summary() + &verdict.unwrap_or_default()), &ran.json(), ran.exit())
    }

    pub(crate) fn shrink(
        &self,
        ShrinkFlags { repro, seed, bug, setting, out, level, time }: ShrinkFlags,
    ) -> Result<Exit> {
        let (ran, recorded) = match seed {
            Some(seed) => (self.simulate(OneRun { seed, bug, setting }, &[&out])?.0, level),
            None => {
                let file = repro.expect("clap asks for one or the other");
                let replayed = self.run_repro(&file, &out)?;
                (replayed.ran, replayed.repro.violation.level)
            }
        };
        // When a repro is shrunk again, prefer a violation at least as grave as the one that it
        // recorded. Otherwise a repro of real damage could shrink to a mere early warning.
        let Some(violation) =
            ran.outcome.first_at(level.max(recorded)).or(ran.outcome.first_at(level))
        else {
            return self.answer(
                &format!(
                    "{}There is no failure of level `{level}` or worse to shrink.\n",
                    ran.summary()
                ),
                &ran.json(),
                Exit::Failure,
            );
        };
        heed_interruptions()?;
        let (meter, effort) = (Meter::open_ended(), Effort { time, ..Effort::FULL });
        let (scenario, tell) = (ran.scenario.clone(), |progress| meter.describe(progress));
        let shrunk = shrink(self.harness, ran.variant, scenario, violation.clone(), effort, &tell);
        drop(meter);
        write_file(&out, &shrunk.repro.to_json()?)?;
        let control = match shrunk.control_passes {
            Some(true) => "Without the bug, the Raft passes the shrunk run.",
            Some(false) => "THE SHRUNK RUN FAILS WITHOUT THE BUG TOO.",
            None => "The run has no planted bug.",
        };
        let (before, after) = (size(&ran.scenario), size(&shrunk.repro.scenario));
        let replay = self.command(&[
            "replay".to_owned(),
            out.display().to_string(),
            "--timeline".to_owned(),
        ]);
        let text = format!(
            "The run before shrinking: {before}\nThe run after shrinking:  {after}\n{control}\nTo see the shrunk run:\n  {replay}\nShrank the failure of {} in {} replays.\n",
            violation.check, shrunk.replays
        );
        self.answer(&text, &json!({ "before": before, "after": after, "replays": shrunk.replays, "control_passes": shrunk.control_passes, "repro": shrunk.repro }), Exit::Success)
    }

    pub(crate) fn self_check(
        &self,
        SelfCheckFlags { bug, setting, seeds }: SelfCheckFlags,
    ) -> Result<Exit> {
        let choices = setting.choices(self.harness.usual_worlds(), "mixed");
        let (settings, variant) = (Settings::new(self.harness, choices)?, self.variant(&bug)?);
        let meter =
            Meter::counting(seeds.count(Shard::WHOLE) * settings.worlds.len() as u64, "seeds");
        let mut trials = seeds
            .iter(Shard::WHOLE)
            .flat_map(|seed| settings.worlds.iter().map(move |spec| (spec, seed)));
        let difference = trials.find_map(|(spec, seed)| {
            meter.advance(1);
            determinism::first_difference(&settings.trial(spec, seed), variant)
        });
        drop(meter);
        match difference {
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
