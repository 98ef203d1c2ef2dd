//! The [`Harness`], which wraps the Raft under test (the subject), whether it is compiled into this
//! program or runs as a child process. It hides the Raft's own types, so that the code that uses it
//! is not generic and is compiled only once.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::marker::PhantomData;

use anyhow::{Result, bail, ensure};
use contract::storage::Raft;
use contract::subject::{About, Feature, Knob, Level, Subject, Variant};
use driver::{ChildPool, Compiled, Lane, Loan, Pace, at_level};
use serde::Serialize;
use serde_json::Value;
use simulator::driver::Driver;
use simulator::oracle::{Check, CheckSet, Misreport};
use simulator::sim::log::Log;
use simulator::sim::{self, FaultSource, Outcome, Plan, World};

use crate::input::{plain, resolve};

/// The name that tables and files use for the Raft with no planted bug.
pub const CONTROL: &str = "correct";

/// The environment variable in which the `grade` command tells someone else's test harness which
/// planted bug to run. `SEED_VARIABLE` tells it the seed of the current attempt.
pub const BUG_VARIABLE: &str = "RAFT_MUTANT";
pub const SEED_VARIABLE: &str = "RAFT_MUTANT_SEED";
/// A harness can print this text followed by a number, to tell the `grade` command how long it
/// searched, not counting its start-up.
pub const SEARCH_TIME: &str = "CPU seconds of search: ";

pub struct Harness {
    pub about: About,
    pub engine: Engine,
    /// The level given with `--contract`, if it is lower than the subject's own. The level says how
    /// much of its internal state the Raft reports to the harness.
    pub contract: Option<Level>,
    pub wording: Wording,
}

/// Optional wording that a program can supply for reports about its Raft.
#[derive(Default)]
pub struct Wording {
    /// What reports call the Raft when it has no planted bug. The default is the Raft's own name.
    pub control: Option<&'static str>,
    /// The name of each suite (group of planted bugs), and a sentence that describes it.
    pub suites: &'static [(&'static str, &'static str)],
}

pub enum Engine {
    /// The Raft under test is compiled into this program.
    Native(Compiled),
    /// The Raft under test runs in child processes, started by the `command` given to `--subject`.
    Child { command: String, pool: ChildPool },
}

/// What can be tested: a [`Subject`], or an [`AtStorage`].
pub trait Testable {
    #[doc(hidden)]
    fn harness() -> Harness;
}

/// Wraps an implementation `R` of [`Raft`], so that it can be passed wherever a [`Testable`] type
/// is expected.
pub struct AtStorage<R>(PhantomData<R>);

impl<S: Subject> Testable for S {
    fn harness() -> Harness {
        let about = S::about();
        assert!(
            about.level != Level::Storage,
            "for the level `storage`, implement `storage::Raft`"
        );
        Harness::new(about, Engine::Native(Compiled::of_subject::<S>()))
    }
}

impl<R: Raft> Testable for AtStorage<R> {
    fn harness() -> Harness {
        let about = R::about();
        let level = about.level.min(Level::Storage);
        Harness::new(about.level(level), Engine::Native(Compiled::of_raft::<R>()))
    }
}

impl Harness {
    fn new(about: About, engine: Engine) -> Self {
        Self { about, engine, contract: None, wording: Wording::default() }
    }

    pub fn of<S: Testable>() -> Self {
        S::harness()
    }

    /// Adds `R`, an adapter for the same Raft at the level `storage`, where the harness supplies
    /// the state machine. This allows [`Self::at_level`] to select that level.
    #[must_use]
    pub fn and_raft<R: Raft>(mut self) -> Self {
        if let Engine::Native(compiled) = &mut self.engine {
            *compiled = compiled.and_raft::<R>();
        }
        self
    }

    /// Makes the Raft report only as much of its state as `level` requires. Fails if the Raft does
    /// not support that level.
    pub fn at_level(mut self, level: Level) -> Result<Self> {
        let (name, own) = (&self.about.name, self.about.level);
        ensure!(level <= own, "{name} tells only as much as the level `{own}` does");
        let has_storage = matches!(self.engine, Engine::Native(it) if it.has_storage_level());
        ensure!(
            level != Level::Storage || level == own || has_storage,
            "{name} runs its own state machine, so it has the levels `full` and `clients` alone"
        );
        (self.about.level, self.contract) = (level, (level < own).then_some(level));
        Ok(self)
    }

    /// Returns the plan for a run of this Raft that goes on to its normal end, without stopping
    /// early.
    pub(super) fn plan<'a>(&self, world: &'a World, seed: u64, checks: CheckSet) -> Plan<'a> {
        let About { config_rule, level, hears_breaks, .. } = self.about;
        Plan {
            world,
            seed,
            config_rule,
            obeys_stickiness: self.about.varies(Knob::Stickiness),
            level,
            hears_breaks,
            checks,
            stop: None,
            hasty: false,
            halts: false,
        }
    }

    /// Starts `command` as a child process that runs the Raft under test. If `echoes` is set, the
    /// child's standard error is passed on until [`Self::stop_echoing`] is called.
    pub fn of_child(command: &str, echoes: bool) -> Result<Self> {
        let (pool, about) = ChildPool::open(command, echoes)?;
        Ok(Self::new(about, Engine::Child { command: command.to_owned(), pool }))
    }

    /// Stops passing on the standard error of child processes. Call this after the runs that the
    /// user asked for, so that internal replays do not print the same output again.
    pub fn stop_echoing(&self) {
        self.pool().into_iter().for_each(ChildPool::stop_echoing);
    }

    pub fn run(
        &self,
        variant: Option<&str>,
        plan: Plan<'_>,
        source: &mut dyn FaultSource,
        log: Option<&mut Log>,
    ) -> Outcome {
        self.run_in(Lane::ALONE, variant, plan, source, log)
    }

    /// Calls `work` for each job, and gives the results to `deliver` in order until it returns false.
    /// For a child process this is much faster than a loop, if `work` makes its runs in the lane that
    /// it is given. [`ChildPool::run_each`] says what `work` must allow for.
    pub fn run_each<J: Clone, T>(
        &self,
        jobs: impl Iterator<Item = J>,
        pace: Pace,
        work: impl Fn(J, Lane<'_>) -> T,
        deliver: impl FnMut(T) -> bool,
    ) {
        match &self.engine {
            Engine::Native(_) => _ = jobs.map(|job| work(job, Lane::ALONE)).all(deliver),
            Engine::Child { pool, .. } => pool.run_each(jobs, pace, work, deliver),
        }
    }

    pub(crate) fn run_in(
        &self,
        lane: Lane<'_>,
        variant: Option<&str>,
        plan: Plan<'_>,
        source: &mut dyn FaultSource,
        log: Option<&mut Log>,
    ) -> Outcome {
        let occasion = &occasion(variant, plan);
        let is_traced = log.as_ref().is_some_and(|log| !log.is_for_comparison);
        let run = |driver: &mut dyn Driver, progress: &_| {
            at_level(plan.level, driver, |driver| sim::run(driver, plan, source, progress, log))
        };
        match &self.engine {
            Engine::Native(compiled) => compiled.run(plan.level, variant, occasion, run),
            Engine::Child { pool, .. } => {
                let repeat = |first: &Outcome, driver: &mut dyn Driver, progress: &_| {
                    let faults = &mut &first.faults[..];
                    at_level(plan.level, driver, |it| sim::run(it, plan, faults, progress, None));
                };
                pool.lend(Loan { variant, occasion, is_traced, lane }, run, repeat)
            }
        }
    }

    /// Estimates the work that a run took, in simulator events. Each run has a fixed overhead, and
    /// a child process counts as ten times as costly. A budget in these units gives the same result
    /// every time, which a budget in seconds would not.
    pub(crate) fn cost_of(&self, outcome: &Outcome) -> u64 {
        (outcome.events + 200) * if self.child_command().is_some() { 10 } else { 1 }
    }

    /// The pool of child processes, unless the Raft is compiled into this program.
    pub fn pool(&self) -> Option<&ChildPool> {
        if let Engine::Child { pool, .. } = &self.engine { Some(pool) } else { None }
    }

    pub fn child_command(&self) -> Option<&str> {
        if let Engine::Child { command, .. } = &self.engine { Some(command) } else { None }
    }

    /// Returns the start of a command line that tests this Raft, quoted for a shell.
    pub fn program(&self) -> String {
        let quoted = |text| shlex::try_quote(text).unwrap_or_default();
        match self.child_command() {
            Some(command) => format!("raft-mutants --subject {}", quoted(command)),
            None => quoted(&self.about.name).into_owned(),
        }
    }

    pub fn describe(&self, name: &str) -> Option<&Variant> {
        self.about.variants.iter().find(|variant| variant.name == name)
    }

    /// Resolves the value of `--bug` to the name of a planted bug, or to `None` for the correct
    /// Raft. Several names joined by `+` mean that the Raft has all those bugs at once.
    pub fn variant(&self, name: &str) -> Result<Option<&str>> {
        ensure!(
            !name.contains(','),
            "--bug takes one name, or several joined by `+` for one node: `matrix` sweeps several"
        );
        let parts = name.split('+').filter_map(|part| self.single_variant(part).transpose());
        let parts = Vec::from_iter(parts.collect::<Result<BTreeSet<_>>>()?);
        if let [] | [_] = parts[..] {
            return Ok(parts.first().copied());
        }
        ensure!(
            self.about.combines_variants,
            "{} does not declare `combines_variants`, so a node can have only one",
            self.about.name
        );
        // Leaking the joined name is harmless: a command makes only one such name, or one for each
        // repro file that it reads.
        Ok(Some(parts.join("+").leak()))
    }

    fn single_variant(&self, name: &str) -> Result<Option<&str>> {
        let name = plain(name);
        let names = self.about.variants.iter().map(|variant| variant.name.as_str());
        let name = resolve(
            "bug",
            name.strip_prefix("bug-").unwrap_or(&name),
            names.chain(["none", CONTROL]),
        )?;
        match self.describe(name) {
            Some(Variant { built: false, feature: Some(feature), .. }) => {
                bail!("this build lacks {name}: build with `--features {feature}`")
            }
            variant => Ok(variant.map(|variant| variant.name.as_str())),
        }
    }

    /// Returns the bug to run when `--bug` is not given. If exactly one bug's Cargo feature is
    /// compiled in, it is that bug. Otherwise it is `None`, the correct Raft.
    pub fn default_variant(&self) -> Option<&str> {
        let mut built =
            self.about.variants.iter().filter(|variant| variant.built && variant.feature.is_some());
        built.next().filter(|_| built.next().is_none()).map(|variant| variant.name.as_str())
    }

    pub fn suite(&self, name: &str) -> Result<Vec<&str>> {
        let variants = &self.about.variants;
        if variants.is_empty() {
            bail!(
                "{} lists no variants, so it has no matrix: leave out `matrix` to sweep it",
                self.about.name
            );
        }
        let mut suites: Vec<_> =
            variants.iter().map(|variant| variant.suite.as_str()).chain(["all"]).collect();
        suites.dedup();
        let suite = resolve("suite", name, suites)?;
        let members = variants.iter().filter(|variant| suite == "all" || variant.suite == suite);
        if members.clone().any(|variant| !variant.built) {
            bail!(
                "this build lacks bugs of the suite `{suite}`: build with `--features {suite}-bugs`"
            );
        }
        Ok(members.map(|variant| variant.name.as_str()).collect())
    }

    /// Returns the worlds to use when `--world` is not given. The world `rolling` tests Raft's
    /// extensions, so it is left out for a Raft that declares none, where it would just repeat
    /// `churn`.
    pub fn usual_worlds(&self) -> &'static [&'static str] {
        // These features are drawn for each seed, in every world.
        let is_everywhere = |it: &Feature| {
            matches!(it, Feature::StorageErrors | Feature::LostDisks | Feature::Sizes)
        };
        if self.about.features.iter().all(is_everywhere) { &["all"] } else { &["all", "rolling"] }
    }

    /// Returns the default worlds for a matrix (a table of how often each bug is caught in each
    /// world). These are the four basic worlds, plus `rolling` if any of the bugs is in an
    /// extension of Raft.
    pub fn matrix_worlds(&self, variants: &[&str]) -> &'static [&'static str] {
        let mut extended =
            self.about.variants.iter().filter(|variant| variant.is_in_an_extension());
        let has_extended = extended.any(|variant| variants.contains(&variant.name.as_str()));
        if has_extended { self.usual_worlds() } else { &["all"] }
    }

    /// Returns every built-in world that is worth running for this Raft.
    pub fn widest_worlds(&self) -> Vec<&'static str> {
        [self.usual_worlds(), &["swarm"]].concat()
    }

    /// Returns what reports call the Raft under test when it has no planted bug.
    pub fn control_name(&self) -> &str {
        self.wording.control.unwrap_or(&self.about.name)
    }

    /// The short name of the Raft with no planted bug, for the title of a run.
    pub fn control_label(&self) -> &str {
        self.wording.control.map_or(&self.about.name, |_| CONTROL)
    }

    /// Like [`Self::control_name`], for the Raft named `subject` in a stored result. That may be a
    /// different Raft from the one that this program tests.
    pub fn control_name_of<'a>(&'a self, subject: &'a str) -> &'a str {
        if subject == self.about.name { self.control_name() } else { subject }
    }

    /// Spells a feature or a guarantee as the Raft's author would write it: by its JSON name for a
    /// child process, and by its Rust name otherwise.
    pub fn spell(&self, declaration: impl Debug + Serialize) -> String {
        match (&self.engine, serde_json::to_value(&declaration)) {
            (Engine::Child { .. }, Ok(Value::String(name))) => name,
            _ => format!("{declaration:?}"),
        }
    }

    pub fn explain(&self, misreport: &Misreport) -> String {
        misreport.explain(self.child_command().is_some())
    }

    /// Returns the checks that this Raft must pass: those that apply to every Raft, and those for
    /// the optional guarantees that it declares. Checks that cannot run at its level are left out.
    pub(crate) fn owed_checks(&self) -> CheckSet {
        let is_owed = |check: &Check| {
            check.guarantee().is_none_or(|guarantee| self.about.guarantees.contains(&guarantee))
        };
        self.possible_checks().iter().filter(is_owed).collect()
    }

    /// Returns the checks that can run, given how much of its state the Raft reports (its level).
    pub(crate) fn possible_checks(&self) -> CheckSet {
        CheckSet::all().iter().filter(|check| check.needs() <= self.about.level).collect()
    }
}

/// Returns a phrase that identifies a run by its seed, world and bug, for use in error messages.
pub fn occasion(variant: Option<&str>, plan: Plan<'_>) -> String {
    format!("on seed {} in {} with --bug {}", plan.seed, plan.world.name, variant.unwrap_or("none"))
}
