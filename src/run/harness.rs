//! A subject with its types erased, so that everything above the simulator is compiled once.

use std::io::{BufRead, Write};
use std::path::Path;

use anyhow::{Result, bail};

use crate::driver::{self, ChildPool, Native};
use crate::input::{plain, resolve};
use crate::oracle::{Check, CheckSet, NEED_CONFIG_ON_APPEND};
use crate::sim::{self, FaultSource, Outcome, Plan, Watcher};
use crate::subject::{About, ConfigRule, Feature, Knob, Subject, Variant};

/// The name of the correct variant in every table and file.
pub(crate) const CONTROL: &str = "correct";

pub(crate) struct Harness {
    pub(crate) about: About,
    pub(crate) engine: Engine,
    /// Runs one real node with this bug and this folder. Only the built-in Raft has it.
    pub(crate) serve: Option<Serve>,
}

type Serve = fn(Option<&str>, Option<&Path>) -> Result<()>;

pub(crate) enum Engine {
    /// The subject is compiled into this program.
    Native {
        run: fn(Plan<'_>, &mut dyn FaultSource, Option<&mut dyn Watcher>) -> Outcome,
        answer_calls: fn(&mut dyn BufRead, &mut dyn Write) -> Result<()>,
    },
    /// `command` is the value of `--subject`.
    Child { command: String, pool: ChildPool },
}

impl Harness {
    pub(crate) fn of<S: Subject>() -> Self {
        let engine = Engine::Native {
            run: |plan, source, watcher| sim::run(Native::<S>::new(), plan, source, watcher),
            answer_calls: driver::answer_calls::<S>,
        };
        Self { about: S::about(), engine, serve: None }
    }

    pub(crate) fn of_child(command: &str) -> Result<Self> {
        let (pool, about) = ChildPool::open(command)?;
        let engine = Engine::Child { command: command.to_owned(), pool };
        Ok(Self { about, engine, serve: None })
    }

    pub(crate) fn run(
        &self,
        plan: Plan<'_>,
        source: &mut dyn FaultSource,
        watcher: Option<&mut dyn Watcher>,
    ) -> Outcome {
        match &self.engine {
            Engine::Native { run, .. } => run(plan, source, watcher),
            Engine::Child { pool, .. } => {
                let traced = watcher.is_some();
                pool.lend(&plan.occasion(), traced, |child| sim::run(child, plan, source, watcher))
            }
        }
    }

    pub(crate) fn child_command(&self) -> Option<&str> {
        if let Engine::Child { command, .. } = &self.engine { Some(command) } else { None }
    }

    /// How a command for this subject begins, quoted for a shell.
    pub(crate) fn program(&self) -> String {
        let quoted = |text| shlex::try_quote(text).unwrap_or_default();
        match self.child_command() {
            Some(command) => format!("raft-mutants --subject {}", quoted(command)),
            None => quoted(&self.about.name).into_owned(),
        }
    }

    pub(crate) fn describe(&self, name: &str) -> Option<&Variant> {
        self.about.variants.iter().find(|variant| variant.name == name)
    }

    /// The variant that a user means by `name`, or `None` for the correct one.
    pub(crate) fn variant(&self, name: &str) -> Result<Option<&str>> {
        if name.contains(',') {
            bail!("--bug takes one name: `matrix` sweeps several");
        }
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

    /// A build with exactly one bug feature runs that bug unless told otherwise.
    pub(crate) fn default_variant(&self) -> Option<&str> {
        let mut built =
            self.about.variants.iter().filter(|variant| variant.built && variant.feature.is_some());
        built.next().filter(|_| built.next().is_none()).map(|variant| variant.name.as_str())
    }

    pub(crate) fn suite(&self, name: &str) -> Result<Vec<&str>> {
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

    /// Where to run these variants unless told otherwise: the extended suite needs `rolling`.
    pub(crate) fn usual_worlds(&self, variants: &[&str]) -> &'static [&'static str] {
        let mut extended = self.about.variants.iter().filter(|variant| variant.suite == "extended");
        let needs_rolling = !self.about.features.is_empty()
            && extended.any(|variant| variants.contains(&variant.name.as_str()));
        if needs_rolling { &["all", "rolling"] } else { &["all"] }
    }

    /// Where to hunt unless told otherwise. Without extensions, `rolling` is only `churn` again.
    pub(crate) fn hunting_grounds(&self) -> &'static [&'static str] {
        if self.about.features.is_empty() {
            &["all", "swarm"]
        } else {
            &["all", "rolling", "swarm"]
        }
    }

    /// The checks that every Raft owes, and those that this subject has declared.
    pub(crate) fn owed_checks(&self) -> CheckSet {
        let is_owed = |check: &Check| {
            check.guarantee().is_none_or(|guarantee| self.about.guarantees.contains(&guarantee))
        };
        CheckSet::all().iter().filter(is_owed).collect()
    }

    /// A line on each check and knob that does not fit this subject, unless it is `forced`.
    pub(crate) fn skipped(&self, forced: CheckSet) -> Vec<String> {
        let mut skipped = Vec::new();
        if self.about.config_rule != ConfigRule::OnAppend {
            let checks = NEED_CONFIG_ON_APPEND.iter().map(Check::name);
            skipped.push(format!(
                "Skipped once membership changes, because configurations take effect on apply: {}. The checks of a leader's quorums go on if it reports `Configured`.\n",
                checks.collect::<Vec<_>>().join(", ")
            ));
        }
        let undeclared: Vec<_> = (!self.owed_checks() - forced).iter().map(Check::name).collect();
        if !undeclared.is_empty() {
            skipped.push(format!("Skipped, because it declares no guarantee for them: {}. `--oracles strict` runs them.\n", undeclared.join(", ")));
        }
        if !self.about.leases {
            skipped.push(format!(
                "Skipped, because it reports no leases: {} and the knob reads=lease.\n",
                Check::LeaseOverlap
            ));
        }
        let features = [
            Feature::JointConsensus,
            Feature::Learners,
            Feature::Transfer,
            Feature::Wipes,
            Feature::Pipelining,
            Feature::FollowerReads,
            Feature::SlowApply,
        ];
        let lacking: Vec<_> = features
            .iter()
            .filter(|feature| !self.about.features.contains(feature))
            .map(|feature| format!("{feature:?}"))
            .collect();
        if !lacking.is_empty() {
            skipped.push(format!(
                "Left out of `rolling` and `swarm`, because it does not declare them: {}.\n",
                lacking.join(", ")
            ));
        }
        let knobs = [
            (Knob::MaxBatch, "max_batch"),
            (Knob::SnapshotEvery, "snapshot_every"),
            (Knob::Reads, "reads"),
            (Knob::PreVote, "pre_vote"),
            (Knob::Stickiness, "stickiness"),
            (Knob::CheckQuorum, "check_quorum"),
        ];
        let missing: Vec<_> = knobs
            .iter()
            .filter(|(knob, _)| !self.about.knobs.contains(knob))
            .map(|(_, name)| *name)
            .collect();
        if !missing.is_empty() {
            skipped.push(format!(
                "Skipped knobs, which it does not declare: {}.\n",
                missing.join(", ")
            ));
        }
        skipped
    }
}
