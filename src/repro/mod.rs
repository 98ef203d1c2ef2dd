//! A failure as a file: a world, a seed and concrete faults, which replay with no nemesis.

pub(crate) mod determinism;
pub(crate) mod shrink;
pub(crate) mod witness;

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::campaign::{CONTROL, Harness};
use crate::oracle::{Check, CheckSet, Level, Violation};
use crate::sim::{Fault, FaultKind, MAX_MS, Outcome, Plan, Watcher, World};
use crate::subject::{NodeSet, Time};

/// Everything that decides a run, except the variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scenario {
    pub(crate) seed: u64,
    pub(crate) world: World,
    /// The run stops here. Without it, the run heals and is judged for liveness.
    #[serde(rename = "stop_ms")]
    pub(crate) stop: Option<Time>,
    /// In order of their starts.
    pub(crate) faults: Vec<Fault>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Repro {
    format: u32,
    subject: String,
    pub(crate) version: String,
    pub(crate) variant: String,
    pub(crate) violation: Claim,
    pub(crate) digest: String,
    #[serde(flatten)]
    pub(crate) scenario: Scenario,
}

/// The violation that a repro says it shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) invariant: Check,
    pub(crate) level: Level,
    at_ms: Time,
    message: String,
}

impl From<&Violation> for Claim {
    fn from(violation: &Violation) -> Self {
        Self {
            invariant: violation.check,
            level: violation.check.level(),
            at_ms: violation.at,
            message: violation.breach.to_string(),
        }
    }
}

impl Scenario {
    pub(crate) fn run(
        &self,
        harness: &Harness,
        variant: Option<&str>,
        watcher: Option<&mut dyn Watcher>,
    ) -> Outcome {
        let plan = Plan {
            world: &self.world,
            seed: self.seed,
            variant,
            config_rule: harness.about.config_rule,
            checks: CheckSet::all(),
            stop: self.stop,
        };
        (harness.run)(plan, &mut &self.faults[..], watcher)
    }

    pub(crate) fn duration(&self) -> Time {
        self.stop.unwrap_or(Time(self.world.duration_ms))
    }

    fn validate(&self) -> Result<()> {
        self.world.validate().map_err(Error::msg)?;
        ensure!(!self.world.name.contains(char::is_control), "the world's `name` must be one line");
        ensure!(
            self.duration() <= Time(MAX_MS),
            "`stop_ms` is past the limit of one simulated hour"
        );
        ensure!(
            self.faults.is_sorted_by_key(|fault| fault.at),
            "`faults` must be in order of `at_ms`"
        );
        for (number, fault) in (1..).zip(&self.faults) {
            let named = match &fault.kind {
                FaultKind::OneWay { from, to, .. } => *from | *to,
                FaultKind::Partition { groups, .. } => {
                    groups.iter().fold(NodeSet::EMPTY, |all, &group| all | group)
                }
                other => other.targets(),
            };
            let strangers = named - NodeSet::first(self.world.nodes as u8);
            ensure!(
                strangers.is_empty(),
                "fault {number} names {strangers}, but the world has {} nodes",
                self.world.nodes
            );
            ensure!(fault.at <= fault.until, "fault {number} ends before it starts");
        }
        Ok(())
    }
}

impl Repro {
    const FORMAT: u32 = 1;

    fn new(
        harness: &Harness,
        variant: Option<&str>,
        scenario: Scenario,
        violation: &Violation,
        digest: u64,
    ) -> Self {
        Self {
            format: Self::FORMAT,
            subject: harness.about.name.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            variant: variant.unwrap_or(CONTROL).to_owned(),
            violation: violation.into(),
            digest: format!("{digest:016x}"),
            scenario,
        }
    }

    pub(crate) fn parse(harness: &Harness, text: &str) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(text).context("it is not whole JSON")?;
        let format = value["format"]
            .as_u64()
            .filter(|_| value["faults"].is_array())
            .context("it is not a repro: `shrink --out FILE` makes one")?;
        let repro: Result<Self, _> = serde_path_to_error::deserialize(value);
        // A later format is tried all the same: it may only have gained fields.
        let repro = repro.with_context(|| {
            if format == u64::from(Self::FORMAT) {
                "it is damaged".to_owned()
            } else {
                format!("its format is {format}, and this version reads {}", Self::FORMAT)
            }
        })?;
        ensure!(
            repro.subject == harness.about.name,
            "it is a repro of {}, and this program tests {}",
            repro.subject,
            harness.about.name
        );
        repro.scenario.validate()?;
        Ok(repro)
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}
