//! The result of a single run as the commands report it: a summary, JSON and an exit code.

use serde_json::json;
use simulator::sim::Outcome;

use super::{Blame, CONTROL, Claim, Harness, Scenario};

/// The exit code of a command.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Success = 0,
    /// A check fired, results got worse, or a failure that was expected did not occur.
    Failure = 1,
    BadInput = 2,
    /// A planted bug was not caught in any world, or a check could not reach a verdict.
    Inconclusive = 3,
}

/// A finished run, with everything that is needed to report it or to repeat it.
pub struct Ran<'h> {
    pub harness: &'h Harness,
    pub variant: Option<&'h str>,
    pub scenario: Scenario,
    pub outcome: Outcome,
    /// Where the run came from: its fault strategy and randomly chosen settings, or its repro file.
    pub origin: String,
}

impl Ran<'_> {
    pub fn exit(&self) -> Exit {
        if !self.outcome.violations.is_empty() {
            Exit::Failure
        } else if self.outcome.misreport.is_some() {
            Exit::BadInput
        } else if self.outcome.is_undecided() {
            Exit::Inconclusive
        } else {
            Exit::Success
        }
    }

    fn blame(&self) -> Option<Blame> {
        Blame::of(self.harness, self.variant, &self.scenario, self.outcome.violations.first()?)
    }

    pub fn summary(&self) -> String {
        let Self { harness, variant, scenario, outcome, origin } = self;
        let mut text = format!(
            "{} in {}, seed {} ({origin})\nFaults: {}. Events: {}. Client operations completed: {}. The run has the digest {:016x}.\n",
            variant.unwrap_or(harness.control_label()),
            scenario.world.name,
            scenario.seed,
            outcome.faults.len(),
            outcome.events,
            outcome.history.answers(),
            outcome.digest
        );
        if outcome.ended > scenario.duration() {
            text += &format!(
                "The run was extended to {}, to see whether the cluster makes progress once the faults have ended.\n",
                outcome.ended
            );
        }
        if !outcome.violations.is_empty() {
            text += "These checks failed (early: a rule was broken, perhaps with no harm yet; safety: a safety property failed; client: a client saw it):\n";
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
            text += &scenario.world.excuses(outcome.fired());
        }
        text.extend(self.blame().map(|blame| blame.sentence(harness) + "\n"));
        if let Some(misreport) = &outcome.misreport {
            text += &format!("{}\n", harness.explain(misreport));
        }
        text
    }

    pub fn json(&self) -> serde_json::Value {
        json!({
            "variant": self.variant.unwrap_or(CONTROL),
            "world": self.scenario.world.name,
            "seed": self.scenario.seed,
            "faults": self.outcome.faults,
            "events": self.outcome.events,
            "ops": self.outcome.history.answers(),
            "digest": format!("{:016x}", self.outcome.digest),
            "unknown": self.outcome.is_undecided(),
            "follows": self.blame(),
            "adapter_mistake": self.outcome.misreport.as_ref().map(|it| self.harness.explain(it)),
            "violations": self.outcome.violations.iter().map(Claim::from).collect::<Vec<_>>(),
        })
    }
}
