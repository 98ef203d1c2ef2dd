//! The result of a run: the violations that were found, and statistics on what happened.

use contract::subject::{Feature, Time};

use super::{Fault, Situations};
use crate::oracle::history::History;
use crate::oracle::{Check, CheckSet, Level, Misreport, Violation};

pub struct Outcome {
    /// The first violation of each check, earliest first.
    pub violations: Vec<Violation>,
    /// The checks that ran out of time or steps before they could pass or fail.
    pub undecided: CheckSet,
    /// The checks that had something to check in this run, whether or not they were enabled.
    pub exercised: CheckSet,
    /// The checks in `exercised` that were enabled.
    pub judged: CheckSet,
    /// The checks that found a violation, but were not enabled.
    pub unreported: CheckSet,
    /// The checks that were wholly or partly switched off after a membership change, because the
    /// simulator could no longer tell which configuration each node uses.
    pub suspended: CheckSet,
    /// The extensions of Raft that the run actually used.
    pub features: Vec<Feature>,
    /// Evidence that the adapter, the code that connects the Raft to the simulator, reports
    /// wrongly. A badly broken Raft can cause the same evidence.
    pub misreport: Option<Misreport>,
    /// The run was cut short because it reached a limit on the number of faults.
    pub too_many_faults: bool,
    /// The run was cut short because the command ran out of wall-clock time. The point at which it
    /// stopped cannot be reproduced, so it counts as neither a pass nor a failure.
    pub is_abandoned: bool,
    pub digest: u64,
    pub events: u64,
    pub messages: u64,
    pub entries: u32,
    pub ended: Time,
    pub history: History,
    pub faults: Vec<Fault>,
    pub situations: Situations,
}

impl Outcome {
    pub fn is_undecided(&self) -> bool {
        !self.undecided.is_empty() || (self.misreport.is_some() && self.violations.is_empty())
    }

    pub fn fired(&self) -> CheckSet {
        self.violations.iter().map(|violation| violation.check).collect()
    }

    pub fn fired_names(&self, separator: &str) -> String {
        self.fired().iter().map(Check::name).collect::<Vec<_>>().join(separator)
    }

    /// The violations of invariants, earliest first. The other violations are of conformance checks.
    pub fn broken_invariants(&self) -> impl Iterator<Item = &Violation> {
        self.violations.iter().filter(|violation| violation.check.is_invariant())
    }

    /// The gravest level at which an invariant fired. The run counts as caught if there is one.
    pub fn worst_level(&self) -> Option<Level> {
        self.broken_invariants().map(|violation| violation.check.level()).max()
    }

    pub fn violation(&self, check: Check) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.check == check)
    }

    /// The earliest violation of an invariant whose severity is `level` or worse. If there is none,
    /// it is the earliest such violation of a conformance check.
    pub fn first_at(&self, level: Level) -> Option<&Violation> {
        self.broken_invariants()
            .chain(&self.violations)
            .find(|violation| violation.check.level() >= level)
    }

    /// The violation that is best to show to a user: the earliest at level `Safety` or worse, or
    /// else the earliest of any level.
    pub fn most_telling(&self) -> Option<&Violation> {
        self.first_at(Level::Safety).or(self.first_at(Level::Early))
    }
}
