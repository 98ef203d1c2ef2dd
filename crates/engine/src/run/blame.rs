//! Says whether a failure of an application comes from its own code or from the Raft library under it.
//!
//! The run is repeated with the same faults, first without the application's state machine, and then
//! without its settings too. The failure follows the part without which it goes away.
//!
//! Leaving out the state machine also changes the run's timing, and that alone makes most of a library's
//! stalls go away. So a stall is blamed on the application only with more evidence.

use contract::harness::OptionValue;
use contract::subject::{Library, Operation};
use enumset::enum_set;
use serde::Serialize;
use simulator::oracle::{Check, CheckSet, Violation};

use super::cause::diagnose;
use super::{Harness, Scenario};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    Application,
    Settings,
    Library,
    /// The failure needs the timing that the application gives the run, but is in a part of Raft that a
    /// state machine has no say in.
    LibraryByElimination,
    /// A stall that goes away without the state machine, but also with any other change of timing.
    Unclear,
}

/// How many other seeds a stall is tried on, and on how many of them it must recur to be the
/// application's.
const OTHER_SEEDS: u64 = 4;
const RECURRENCES: usize = 2;

/// The checks that a state machine can make fail, apart from those that wait for progress.
const WITHIN_REACH: CheckSet = enum_set!(
    Check::OwnRule
        | Check::ReplicaDigest
        | Check::Linearizability
        | Check::FreshReads
        | Check::NodePanic
);

impl Blame {
    /// Returns `None` unless the subject is an application of a library.
    pub fn of(
        harness: &Harness,
        variant: Option<&str>,
        scenario: &Scenario,
        first: &Violation,
    ) -> Option<Self> {
        harness.about.library.as_ref()?;
        let passes = |scenario: &Scenario| {
            let outcome = scenario.run(harness, variant, None);
            (!outcome.is_abandoned).then(|| !outcome.fired().contains(first.check))
        };
        let bare = without(Library::WITHOUT_MACHINE, scenario);
        Some(if !passes(&bare)? {
            let is_settings = passes(&without(Library::WITHOUT_SETTINGS, &bare))?;
            if is_settings { Self::Settings } else { Self::Library }
        } else if WITHIN_REACH.contains(first.check) {
            Self::Application
        } else if first.check.awaits().is_none() {
            Self::LibraryByElimination
        } else if first.check == Check::Liveness && only_own_gets_wait(harness, variant, scenario) {
            Self::Application
        } else {
            let stalls = |scenario: &Scenario| {
                let seeds = (1..=OTHER_SEEDS).map(|step| scenario.seed.wrapping_add(step));
                let others = seeds.map(|seed| passes(&Scenario { seed, ..scenario.clone() }));
                others.filter(|&passes| passes == Some(false)).count()
            };
            let is_own = stalls(scenario) >= RECURRENCES && stalls(&bare) == 0;
            if is_own { Self::Application } else { Self::Unclear }
        })
    }

    pub fn sentence(self, harness: &Harness) -> String {
        let library = harness.about.library.as_ref().map_or("the library", |library| &library.name);
        match self {
            Self::Application => format!(
                "The failure follows your application: with the same faults and without your state machine, {library} passes this check."
            ),
            Self::Settings => format!(
                "The failure follows your settings of {library}: it stays without your state machine, and goes away with the library's own settings."
            ),
            Self::LibraryByElimination => format!(
                "The failure is probably in the library, because this check judges elections and logs, in which your state machine has no part. Without your state machine the timing differs, and {library} passes."
            ),
            Self::Unclear => format!(
                "The failure may be in your application or in {library}. It goes away without your state machine, but it depends on timing, which your state machine changes."
            ),
            Self::Library => format!(
                "The failure follows the library: {library} fails in the same way without your state machine and your settings."
            ),
        }
    }
}

fn without(switch: &str, scenario: &Scenario) -> Scenario {
    let mut scenario = scenario.clone();
    scenario.world.options.insert(switch.to_owned(), OptionValue::Switch(true));
    scenario
}

/// Whether the application serves gets itself, and every client ends up waiting for one, under a leader
/// that works. A stall of the library would hold up writes too.
fn only_own_gets_wait(harness: &Harness, variant: Option<&str>, scenario: &Scenario) -> bool {
    harness.about.operations.is_some() && !scenario.world.healing.only_gets && {
        let outcome = scenario.run(harness, variant, None);
        let mut waiting = outcome.history.calls.iter().filter(|call| call.answered.is_none());
        waiting.all(|call| call.command.operation == Operation::Get)
            && diagnose(harness, variant, scenario, &outcome).is_some_and(|it| it.is_refusal())
    }
}
