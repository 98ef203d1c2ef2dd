//! The settings that all variants of a sweep share, and what one seed makes of them.

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Harness, Scenario};
use crate::input::strategy::Mix;
use crate::input::world::WorldSpec;
use crate::input::{self, resolve};
use crate::nemesis::{self, Dealer, Nemesis, Strategy};
use crate::oracle::{Check, CheckSet, Level};
use crate::sim::{Fault, MAX_FAULTS, MAX_FAULTS_AT_ONCE, Outcome, Plan, Watcher, World};
use crate::subject::Random;

/// The settings as a user gives them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choices {
    pub(crate) worlds: Vec<String>,
    pub(crate) nemesis: String,
    /// By default, off under `classic` alone.
    pub(crate) knobs: Option<bool>,
    pub(crate) oracles: String,
    pub(crate) set: Vec<String>,
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            worlds: vec!["all".into()],
            nemesis: "mixed".into(),
            knobs: None,
            oracles: "all".into(),
            set: Vec::new(),
        }
    }
}

impl Choices {
    /// The arguments that draw one run made with these choices.
    pub(crate) fn arguments(&self, bug: &str, world: &str, seed: u64) -> Vec<String> {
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
        self.set.iter().for_each(|set| flag("--set", set));
        flags
    }
}

pub(crate) struct Settings<'h> {
    pub(crate) harness: &'h Harness,
    /// With defaults filled in, and one entry of `worlds` for each world.
    pub(crate) choices: Choices,
    pub(crate) worlds: Vec<WorldSpec>,
    pub(crate) mix: Mix,
    checks: CheckSet,
}

/// One seed in one world, ready to run with any variant.
pub(crate) struct Trial<'a> {
    pub(super) settings: &'a Settings<'a>,
    pub(crate) seed: u64,
    pub(crate) world: World,
    pub(crate) strategy: &'a Strategy,
    /// The knobs drawn, as text.
    pub(crate) knobs: String,
}

impl<'h> Settings<'h> {
    pub(crate) fn new(harness: &'h Harness, mut choices: Choices) -> Result<Self> {
        let worlds = input::world::load_all(&choices.worlds, &choices.set, &harness.about)?;
        for spec in &worlds {
            let mut undeclared = spec
                .world
                .features()
                .filter(|(feature, _)| !harness.about.features.contains(feature));
            if let Some((feature, key)) = undeclared.find(|(_, key)| spec.pinned.contains(*key)) {
                bail!(
                    "`{key}` needs `Feature::{feature:?}`, which {} does not declare",
                    harness.about.name
                );
            }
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
        choices.knobs.get_or_insert(choices.nemesis != "classic");
        choices.oracles =
            choices.oracles.split(',').map(input::plain).collect::<Vec<_>>().join(",");
        let checks = parse_checks(&choices.oracles, harness.owed_checks())?;
        Ok(Self { harness, choices, worlds, mix, checks })
    }

    /// A line on each assumption of Raft that the world of a failing seed breaks.
    pub(crate) fn excuses(&self, world: usize, seed: u64) -> String {
        self.trial(&self.worlds[world], seed).world.excuses()
    }

    pub(crate) fn checks(&self) -> CheckSet {
        self.checks
    }

    pub(crate) fn trial(&self, spec: &WorldSpec, seed: u64) -> Trial<'_> {
        let strategies = &self.mix.strategies;
        let (_, strategy) = &strategies[Random::stream(seed, "strategy", 0)
            .weighted(strategies.iter().map(|&(weight, _)| weight.into()))];
        let mut world = spec.world.clone();
        let mut dealer = Dealer { seed, pinned: &spec.pinned, dealt: Vec::new() };
        if spec.swarm {
            nemesis::draw_world(&mut world, &dealer);
        }
        world.keep_features(&self.harness.about.features);
        if self.choices.knobs == Some(true) {
            strategy.knobs.deal(
                &mut world,
                &self.harness.about,
                self.checks,
                spec.swarm,
                &mut dealer,
            );
        }
        Trial { settings: self, seed, world, strategy, knobs: dealer.summary() }
    }
}

impl Trial<'_> {
    pub(crate) fn plan<'a>(&'a self, variant: Option<&'a str>) -> Plan<'a> {
        Plan {
            world: &self.world,
            seed: self.seed,
            variant,
            config_rule: self.settings.harness.about.config_rule,
            checks: self.settings.checks,
            stop: None,
            hasty: false,
        }
    }

    /// Fails if the run says more about its settings or its adapter than about the Raft.
    pub(crate) fn ensure_fair(&self, variant: Option<&str>, outcome: &Outcome) -> Result<()> {
        let (seed, world) = (self.seed, &self.world.name);
        ensure!(
            !outcome.too_many_faults,
            "the nemesis `{}` is past the limit of {MAX_FAULTS} faults in a run, or of {MAX_FAULTS_AT_ONCE} at once, on seed {seed} in {world}: lower its `rate` or `copies`, or give a `rest` to a rule that sets itself off",
            self.strategy.name
        );
        match &outcome.misreport {
            Some(misreport) => bail!(
                "this is a mistake of the adapter, not of the Raft (seed {seed} in {world}, with --bug {}).\n{misreport}",
                variant.unwrap_or("none")
            ),
            None => Ok(()),
        }
    }

    /// This trial with the faults that it met, to replay without the nemesis.
    pub(crate) fn scenario(&self, faults: Vec<Fault>) -> Scenario {
        let forced = (self.settings.checks - self.settings.harness.owed_checks()).iter().collect();
        Scenario { seed: self.seed, world: self.world.clone(), stop: None, forced, faults }
    }

    pub(crate) fn run(&self, variant: Option<&str>, watcher: Option<&mut dyn Watcher>) -> Outcome {
        self.settings.harness.run(
            self.plan(variant),
            &mut Nemesis::new(self.strategy, &self.world, self.seed),
            watcher,
        )
    }
}

/// Each word adds a check or a group, and one with a leading `-` takes them out again.
fn parse_checks(list: &str, owed: CheckSet) -> Result<CheckSet> {
    let mut checks = if list.starts_with('-') { owed } else { CheckSet::empty() };
    for word in list.split(',').filter(|word| !word.is_empty()) {
        match word.strip_prefix('-') {
            Some(word) => checks -= named_checks(word.trim_start_matches('-'), CheckSet::all())?,
            None => checks |= named_checks(word, owed)?,
        }
    }
    ensure!(!checks.is_empty(), "--oracles names no check: try `--oracles all`");
    Ok(checks)
}

/// A group has only checks that are `owed`, unless it is `strict`.
fn named_checks(word: &str, owed: CheckSet) -> Result<CheckSet> {
    let levels = Level::ALL.map(|level| level.to_string());
    let groups = ["all", "strict", "classic"].into_iter().chain(levels.iter().map(String::as_str));
    let word = resolve("oracle", word, groups.chain(Check::ALL.iter().map(|check| check.name())))?;
    let is_named = |check: &Check| match word {
        "strict" => true,
        "all" => owed.contains(*check),
        "classic" => check.is_classic(),
        _ => word == check.name() || (word == check.level().to_string() && owed.contains(*check)),
    };
    Ok(CheckSet::all().iter().filter(is_named).collect())
}
