//! What a run leaves behind.

use super::{Fault, Situations};
use crate::oracle::history::History;
use crate::oracle::{Check, CheckSet, Level, Misreport, Violation};
use crate::subject::Time;

pub(crate) struct Outcome {
    /// The first violation of each check, earliest first.
    pub(crate) violations: Vec<Violation>,
    /// The checks whose budget ran out before they could decide.
    pub(crate) undecided: CheckSet,
    /// The checks that had something to judge.
    pub(crate) exercised: CheckSet,
    /// A mistake of the adapter. With one, the violations prove nothing.
    pub(crate) misreport: Option<Misreport>,
    /// The run was cut off at the limit on faults.
    pub(crate) too_many_faults: bool,
    pub(crate) digest: u64,
    pub(crate) events: u64,
    pub(crate) messages: u64,
    pub(crate) entries: u32,
    pub(crate) ended: Time,
    pub(crate) history: History,
    pub(crate) faults: Vec<Fault>,
    pub(crate) situations: Situations,
}

impl Outcome {
    pub(crate) fn is_undecided(&self) -> bool {
        !self.undecided.is_empty()
    }

    pub(crate) fn fired(&self) -> CheckSet {
        self.violations.iter().map(|violation| violation.check).collect()
    }

    pub(crate) fn fired_names(&self, separator: &str) -> String {
        self.fired().iter().map(Check::name).collect::<Vec<_>>().join(separator)
    }

    pub(crate) fn worst_level(&self) -> Option<Level> {
        self.violations.iter().map(|violation| violation.check.level()).max()
    }

    pub(crate) fn violation(&self, check: Check) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.check == check)
    }

    /// The earliest violation of this level or a worse one.
    pub(crate) fn first_at(&self, level: Level) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.check.level() >= level)
    }

    /// The first damage, or else the first violation.
    pub(crate) fn most_telling(&self) -> Option<&Violation> {
        self.first_at(Level::Safety).or(self.violations.first())
    }
}
