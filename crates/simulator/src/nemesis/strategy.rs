//! A *strategy* is a set of rules that say which faults to cause, and when. This file defines and
//! validates the TOML format of strategies, and lists those that are built in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::knobs::Knobs;
use super::orders::{Attack, Target};
use crate::cluster::Moment;
use crate::sim::{Chance, Milli, World};

macro_rules! built_in {
    ($($name:literal),*) => {
        /// The name and the TOML text of each built-in strategy.
        pub const BUILT_IN: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../strategies/", $name, ".toml")))),*];
    };
}

built_in!(
    "mixed",
    "general",
    "classic",
    "turnover",
    "restarts",
    "operator",
    "upheaval",
    "relapse",
    "bulk",
    "dense",
    "reactive",
    "tangle",
    "readers",
    "usurp",
    "echo",
    "amnesia",
    "reshuffle",
    "ambush"
);

/// The contents of a strategy file: the rules by which a run's faults are chosen. `docs/worlds.md`
/// documents each key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Strategy {
    pub name: String,
    pub about: String,
    /// Names of built-in strategies, with weights. If any are given, each seed draws one of them,
    /// and follows its rules as well as the rules here.
    pub mix: BTreeMap<String, u16>,
    /// If set, a `mix` draws this strategy only for worlds that have this feature.
    pub(super) needs: Option<Extension>,
    /// Whether to add the fixed schedule of partitions and outages from `classic.rs`.
    pub(super) classic: bool,
    /// Whether to use the finisher, which adds faults that turn a dangerous state into visible
    /// damage. If a strategy with a `mix` sets this, it overrides the value in the strategy that is
    /// drawn.
    pub(super) finisher: Option<bool>,
    /// The range from which the rules' starting time is drawn, as a fraction of the time until
    /// faults end.
    pub(super) start: [Chance; 2],
    pub(super) rule: Vec<Rule>,
    pub knobs: Knobs,
}

/// One `[[rule]]` of a strategy, which says what fault to cause and when.
///
/// Each seed makes its own copies of the rule, and each copy draws one item from each list.
/// Durations are in multiples of the longest election timeout, so that a rule suits any world.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rule {
    /// If set, the rule applies only in worlds that have this feature.
    pub(super) needs: Option<Extension>,
    pub(super) copies: [u8; 2],
    /// The events that may trigger the rule. If there are none, it fires at random times, at
    /// `rate`.
    pub(super) on: Vec<Moment>,
    /// How often a rule without a trigger fires, as a multiple of the world's rate of partitions
    /// and outages.
    pub(super) rate: Milli,
    pub(super) chance: [Chance; 2],
    /// How long the rule ignores its trigger after firing.
    pub(super) rest: [Milli; 2],
    #[serde(rename = "do")]
    pub(super) action: Vec<Attack>,
    pub(super) target: Vec<Target>,
    pub(super) after: [Milli; 2],
    pub(super) lasts: [Milli; 2],
    /// The chance that a cut link holds its messages until the fault ends, instead of losing them.
    pub(super) hold: Chance,
    /// Whether the rule's faults run for their full length, without ending other faults or being
    /// ended by other rules.
    pub(super) lasting: bool,
    /// How much the copies of the rule differ. Each copy multiplies its rate by a random factor
    /// between `1 / spread` and `spread`, and its durations by another between the square roots of
    /// those limits. The factors are roughly uniform on a logarithmic scale.
    pub(super) spread: Milli,
}

/// A feature that only some worlds have, and that a rule or a strategy may require with `needs`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Extension {
    Joint,
    Learners,
    Transfers,
    Wipes,
    Tasks,
    Changes,
    Corruption,
    StorageErrors,
}

impl Extension {
    pub(super) fn is_in(self, world: &World) -> bool {
        match self {
            Self::Joint => world.membership.joint,
            Self::Learners => world.membership.learners,
            Self::Transfers => world.membership.transfers,
            Self::Wipes => world.membership.wipes,
            Self::Tasks => world.stalls_tasks,
            Self::Changes => world.changes_membership(),
            Self::Corruption => world.raft.corruption,
            Self::StorageErrors => world.raft.storage_errors,
        }
    }
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            needs: None,
            copies: [1, 1],
            on: Vec::new(),
            rate: Milli(0),
            chance: [Chance::ALWAYS; 2],
            rest: [Milli(0); 2],
            action: Vec::new(),
            target: vec![Target::Actor],
            after: [Milli(0); 2],
            lasts: [Milli::ONE, Milli(3000)],
            hold: Chance::NEVER,
            lasting: false,
            spread: Milli::ONE,
        }
    }
}

impl Strategy {
    pub fn suits(&self, world: &World) -> bool {
        self.needs.is_none_or(|needed| needed.is_in(world))
    }

    /// Adds the settings of `mix`, the strategy that drew this one. The rules of `mix` are added,
    /// its knobs fill the lists that are empty here, and its `finisher`, if set, overrides the
    /// value here.
    pub fn join(&mut self, mix: &Self) {
        self.knobs.inherit(&mix.knobs);
        self.rule.extend(mix.rule.iter().cloned());
        self.finisher = mix.finisher.or(self.finisher);
    }

    pub fn validate(&self) -> Result<(), String> {
        let acts = self.classic || !self.rule.is_empty();
        let mixes = self.mix.values().any(|&weight| weight > 0);
        if !(acts || mixes) || (self.classic && mixes) {
            return Err("give `[[rule]]`s, `classic = true` or a `[mix]` with a weight above 0; rules may go with either of the others".into());
        }
        if self.start[0] > self.start[1] {
            return Err("`start` has its minimum above its maximum".into());
        }
        for (number, rule) in (1..).zip(&self.rule) {
            rule.validate().map_err(|problem| format!("rule {number}: {problem}"))?;
        }
        self.knobs.validate()
    }
}

impl Rule {
    fn validate(&self) -> Result<(), String> {
        let times = [("rest", self.rest), ("after", self.after), ("lasts", self.lasts)]
            .map(|(key, range)| (key, range.map(|milli| milli.0)));
        let counts = [
            ("copies", self.copies.map(u32::from)),
            ("chance", self.chance.map(|chance| chance.0)),
        ];
        if let Some((key, _)) = times.into_iter().chain(counts).find(|(_, [low, high])| low > high)
        {
            return Err(format!("`{key}` has its minimum above its maximum"));
        }
        if self.spread < Milli::ONE {
            return Err("`spread` must be at least 1".into());
        }
        if self.action.is_empty() || self.target.is_empty() {
            return Err("`do` and `target` each need at least one item".into());
        }
        if self.on.is_empty() == (self.rate.0 == 0) {
            return Err("give either triggers in `on`, or a `rate` above 0".into());
        }
        Ok(())
    }
}
