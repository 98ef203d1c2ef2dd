//! Says whether a failure of an application comes from its own code or from the Raft library under it.
//!
//! The run is repeated with the same faults, first without the application's state machine, and then
//! without its settings too. The failure follows the part without which it goes away.

use contract::harness::OptionValue;
use contract::subject::Library;
use enumset::enum_set;
use serde::Serialize;
use simulator::oracle::{Check, CheckSet, Violation};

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
}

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
        let mut scenario = scenario.clone();
        for (switch, part) in [
            (Library::WITHOUT_MACHINE, Self::Application),
            (Library::WITHOUT_SETTINGS, Self::Settings),
        ] {
            scenario.world.options.insert(switch.to_owned(), OptionValue::Switch(true));
            let outcome = scenario.run(harness, variant, None);
            if outcome.is_abandoned {
                return None;
            } else if !outcome.fired().contains(first.check) {
                let is_within_reach =
                    WITHIN_REACH.contains(first.check) || first.check.awaits().is_some();
                let is_possible = part == Self::Settings || is_within_reach;
                return Some(if is_possible { part } else { Self::LibraryByElimination });
            }
        }
        Some(Self::Library)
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
            Self::Library => format!(
                "The failure follows the library: {library} fails in the same way without your state machine and your settings."
            ),
        }
    }
}
