//! Turns the user's choices into runs.
//!
//! [`Choices`] are the flags as given. [`Settings`] are those choices loaded and validated, and all
//! runs of a command share them. A [`Trial`] is one seed in one world (a simulated cluster, network
//! and workload), with that seed's random choices made.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, ensure};
use contract::subject;
use driver::Lane;
use serde::{Deserialize, Serialize};
use simulator::nemesis::{self, Draws, Nemesis, Strategy};
use simulator::oracle::CheckSet;
use simulator::sim::log::Log;
use simulator::sim::{Fault, FaultGroups, MAX_FAULTS, MAX_FAULTS_AT_ONCE, Outcome, Plan, World};

use super::assumptions::Assumed;
use super::cause::{Cause, diagnose};
use super::selection::{parse_checks, parse_faults};
use super::{Harness, Scenario, support};
use crate::input;
use crate::input::strategy::Mix;
use crate::input::world::WorldSpec;
use crate::known::{Known, Recognised};

/// The settings as the user gives them on the command line, before they are loaded or validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub worlds: Vec<String>,
    pub nemesis: String,
    /// Whether each seed picks its own values for the knobs, the Raft settings that may legally
    /// vary. `None` means yes, unless the fault strategy is `classic`.
    pub knobs: Option<bool>,
    pub oracles: String,
    /// The groups of faults to use, if `--faults` leaves any out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub faults: Option<String>,
    pub set: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assume: Vec<String>,
    /// The folder given to `--known`, which holds saved failures of defects that are tolerated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<PathBuf>,
    /// The level given with `--contract`, if it makes the Raft report less of its state than it
    /// can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<subject::Level>,
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            worlds: vec!["all".into()],
            nemesis: "mixed".into(),
            knobs: None,
            oracles: "all".into(),
            faults: None,
            set: Vec::new(),
            assume: Vec::new(),
            known: None,
            contract: None,
        }
    }
}

impl Choices {
    /// Describes these choices on one line, except for the worlds, the fault strategy (`nemesis`)
    /// and the folder of known defects.
    pub fn summary(&self) -> String {
        let knobs = if self.knobs == Some(true) { "on" } else { "off" };
        let mut words = vec![format!("knobs={knobs}"), format!("oracles={}", self.oracles)];
        words.extend(self.faults.iter().map(|groups| format!("faults={groups}")));
        words.extend(self.set.iter().map(|set| set.replace(char::is_whitespace, "")));
        if !self.assume.is_empty() {
            words.push(format!("assume={}", self.assume.join(",").replace(' ', "_")));
        }
        words.extend(self.contract.map(|level| format!("contract={level}")));
        words.join(" ")
    }

    /// Returns the command-line arguments that repeat one run with these choices and show its
    /// timeline.
    pub fn arguments(&self, bug: &str, world: &str, seed: u64) -> Vec<String> {
        let mut flags =
            ["run", "--bug", bug, "--world", world, "--seed", &seed.to_string(), "--timeline"]
                .map(str::to_owned)
                .to_vec();
        let mut flag = |name: &str, value: &str| flags.extend([name.to_owned(), value.to_owned()]);
        if self.nemesis != "mixed" {
            flag("--nemesis", &self.nemesis);
        }
        if let Some(on) = self.knobs.filter(|&on| on == (self.nemesis == "classic")) {
            flag("--knobs", if on { "on" } else { "off" });
        }
        if self.oracles != "all" {
            flag("--oracles", &self.oracles);
        }
        self.faults.iter().for_each(|groups| flag("--faults", groups));
        if !self.assume.is_empty() {
            flag("--assume", &self.assume.join(","));
        }
        self.contract.iter().for_each(|level| flag("--contract", &level.to_string()));
        self.set.iter().for_each(|set| flag("--set", set));
        flags
    }
}

pub struct Settings<'h> {
    pub harness: &'h Harness,
    /// The user's choices, with defaults filled in and `all` expanded into the names of its worlds.
    pub choices: Choices,
    pub worlds: Vec<WorldSpec>,
    pub mix: Mix,
    pub known: Known<'h>,
    assumed: Assumed,
    checks: CheckSet,
    left_out: FaultGroups,
    /// The checks for optional guarantees that the Raft does not declare and `--oracles` does not
    /// switch on. If such a check fires, that is reported as advice and does not fail the run.
    pub(crate) advisers: CheckSet,
}

/// The setup of one run: a seed, a world and a fault strategy. It can be run with any planted bug,
/// or with none.
pub struct Trial<'a> {
    pub settings: &'a Settings<'a>,
    pub spec: &'a WorldSpec,
    pub seed: u64,
    pub world: World,
    pub strategy: &'a Strategy,
    /// The values that this seed chose for the settings that vary between runs, as text for
    /// reports.
    pub knobs: String,
}

impl<'h> Settings<'h> {
    pub fn new(harness: &'h Harness, mut choices: Choices) -> Result<Self> {
        let mut worlds = input::world::load_all(&choices.worlds, &choices.set, &harness.about)?;
        choices.assume = choices
            .assume
            .iter()
            .map(|word| word.trim().to_lowercase())
            .filter(|word| !word.is_empty())
            .collect();
        let assumed = Assumed::new(&harness.about, &choices.assume)?;
        for spec in &mut worlds {
            assumed.fit(spec)?;
            support::ensure_supported(harness, spec)?;
            support::fit_workload(&harness.about, spec)?;
            spec.world
                .validate_window()
                .map_err(Error::msg)
                .with_context(|| format!("in the world {}", spec.argument))?;
        }
        let mix = input::strategy::load(choices.nemesis.trim())?;
        if input::plain(&choices.nemesis) == mix.name {
            choices.nemesis.clone_from(&mix.name);
        }
        choices.worlds = worlds.iter().map(|spec| spec.argument.clone()).collect();
        choices.contract = harness.contract;
        choices.knobs.get_or_insert(choices.nemesis != "classic");
        choices.oracles =
            choices.oracles.split(',').map(input::plain).collect::<Vec<_>>().join(",");
        let checks = parse_checks(&choices.oracles, harness)?;
        let groups = choices.faults.as_deref().map_or(Ok(FaultGroups::all()), parse_faults)?;
        let left_out = !groups;
        let removals = left_out.iter().map(|group| format!(",-{}", <&str>::from(group)));
        choices.faults =
            (!left_out.is_empty()).then(|| format!("all{}", String::from_iter(removals)));
        let advisers = harness.possible_checks() - harness.owed_checks() - checks;
        let known = Known::read(harness, choices.known.as_deref())?.with_those_of_the_library()?;
        Ok(Self { harness, choices, worlds, mix, known, assumed, checks, left_out, advisers })
    }

    /// Describes on one line the settings that affect failure rates, other than the world and the
    /// Raft. Recorded rates are looked up by this text.
    pub fn summary(&self) -> String {
        format!("nemesis={} {}", self.mix.name, self.choices.summary())
    }

    pub fn checks(&self) -> CheckSet {
        self.checks
    }

    /// Sets up the run of `seed` in the world `spec`. It does not depend on which checks are chosen.
    pub fn trial<'a>(&'a self, spec: &'a WorldSpec, seed: u64) -> Trial<'a> {
        let mut world = spec.world.clone();
        let mut draws =
            Draws { seed, pinned: &spec.pinned, ranges: &self.assumed.ranges, drawn: Vec::new() };
        if spec.swarm {
            nemesis::draw_world(&mut world, &self.harness.about, &draws);
        }
        world.keep_features(&self.harness.about.features);
        world.keep_size(&self.harness.about);
        // At the level `storage`, the harness recovers the disk on the Raft's behalf, so corrupting
        // the disk would test nothing in the Raft.
        world.raft.corruption &= self.harness.about.level != subject::Level::Storage;
        if self.harness.about.level == subject::Level::Clients {
            world.keep_membership_fixed();
        }
        let strategy = self.mix.draw(&world, seed);
        if self.choices.knobs == Some(true) {
            strategy.knobs.draw(&mut world, &self.harness.about, spec.swarm, &mut draws);
        }
        world.leave_out(self.left_out);
        Trial { settings: self, spec, seed, world, strategy, knobs: draws.summary() }
    }
}

impl<'a> Trial<'a> {
    pub fn plan(&self) -> Plan<'_> {
        self.settings.harness.plan(&self.world, self.seed, self.settings.checks)
    }

    /// Returns an error if the run was cut short for having too many faults. Such a run shows a
    /// problem with the fault strategy, and says nothing about the Raft.
    pub fn ensure_fair(&self, outcome: &Outcome) -> Result<()> {
        ensure!(
            !outcome.too_many_faults,
            "the nemesis `{}` is past the limit of {MAX_FAULTS} faults in a run, or of {MAX_FAULTS_AT_ONCE} at once, on seed {} in {}: lower its `rate` or `copies`, or give a `rest` to a rule that sets itself off",
            self.strategy.name,
            self.seed,
            self.world.name
        );
        Ok(())
    }

    /// Returns a scenario that replays this trial with a fixed list of `faults`, normally those
    /// that were injected when it ran.
    pub fn scenario(&self, faults: Vec<Fault>) -> Scenario {
        let (owed, checks) = (self.settings.harness.owed_checks(), self.settings.checks);
        let [forced, left_out] = [checks - owed, owed - checks].map(Vec::from_iter);
        Scenario {
            seed: self.seed,
            world: self.world.clone(),
            stop: None,
            forced,
            left_out,
            faults,
        }
    }

    /// Looks for a known defect with the same cause as this run's failure. If the defect excuses
    /// the run, the violations are removed from `outcome`.
    pub fn judge_known(
        &self,
        variant: Option<&str>,
        outcome: &mut Outcome,
    ) -> Option<Recognised<'a>> {
        let scenario = |outcome: &Outcome| self.scenario(outcome.faults.clone());
        self.settings
            .known
            .recognise(variant, outcome, scenario)
            .inspect(|known| known.excuse(outcome))
    }

    /// Returns the cause of the first violation in `outcome`, which must be a run of this trial.
    pub fn diagnose(&self, variant: Option<&str>, outcome: &Outcome) -> Option<Cause> {
        diagnose(self.settings.harness, variant, &self.scenario(outcome.faults.clone()), outcome)
    }

    /// Makes the run in a lane of [`Harness::run_each`].
    pub fn run_in(&self, lane: Lane<'_>, variant: Option<&str>) -> Outcome {
        let mut nemesis = Nemesis::new(self.strategy, &self.world, self.seed);
        self.settings.harness.run_in(lane, variant, self.plan(), &mut nemesis, None)
    }

    pub fn run(&self, variant: Option<&str>, log: Option<&mut Log>) -> Outcome {
        self.settings.harness.run(
            variant,
            self.plan(),
            &mut Nemesis::new(self.strategy, &self.world, self.seed),
            log,
        )
    }
}
