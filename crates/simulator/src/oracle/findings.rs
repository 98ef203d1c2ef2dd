//! The results of the checks so far in a run: the violations, and which checks had anything to
//! judge.

use contract::subject::{NodeId, NodeSet, Term, Time};

use super::violation::Breach;
use super::{Check, CheckSet, Misreport, Violation};

/// A dangerous state, from which ordinary faults could lead to lost or wrong data. The nemesis,
/// which chooses the faults, is told so that it can try to cause that damage.
#[derive(Clone, Copy, Debug)]
pub enum Hazard {
    /// `voters` would elect `candidate`, although it lacks a committed entry.
    Deficient { candidate: NodeId, voters: NodeSet },
    /// Two disjoint sets of voters could each elect their own candidate.
    Split { candidates: [NodeId; 2], voters: [NodeSet; 2] },
    /// A committed entry is synced on too few disks. Only the nodes in `on_disk` have synced it.
    Volatile { on_disk: NodeSet },
    /// `voter` has forgotten its vote for `candidate` in `term`, and so could vote again.
    SpareVote { voter: NodeId, term: Term, candidate: NodeId },
    /// `leader` serves reads on the word of `heard` alone, who could not stop a successor.
    LoneReader { leader: NodeId, heard: NodeSet },
}

#[derive(Default)]
pub struct Findings {
    /// The checks whose violations are recorded.
    pub(crate) enabled: CheckSet,
    /// The checks that have found a violation, whether or not they are enabled.
    pub(crate) fired: CheckSet,
    /// The checks that judge nothing any more, because a fault has broken what their rules rest on.
    pub(crate) muted: CheckSet,
    /// The checks that have had something to judge.
    pub exercised: CheckSet,
    /// The first violation of each check, in the order found.
    pub violations: Vec<Violation>,
    /// The latest dangerous state that a check has seen. It is cleared when the nemesis, which
    /// chooses the faults, is told of it.
    pub(crate) hazard: Option<Hazard>,
    /// The checks that ran out of time or search steps before they reached a verdict.
    pub undecided: CheckSet,
    /// Evidence that the adapter, which reports the Raft's actions, is reporting them wrongly.
    pub misreport: Option<Misreport>,
    /// Whether the run must be stopped now: its traffic is out of control, or `halts` is set and a
    /// violation has been found.
    pub(crate) runaway: bool,
    /// Whether to stop the run at its first violation.
    pub(crate) halts: bool,
}

impl Findings {
    pub(super) fn new(enabled: CheckSet) -> Self {
        Self { enabled, ..Self::default() }
    }

    pub(crate) fn leave_undecided(&mut self, check: Check) {
        self.undecided |= self.enabled & check;
    }

    #[cold]
    pub(super) fn report(
        &mut self,
        check: Check,
        at: Time,
        node: NodeId,
        breach: impl FnOnce() -> Breach,
    ) {
        self.exercised |= check;
        if !self.muted.contains(check) && self.fired.insert(check) && self.enabled.contains(check) {
            self.violations.push(Violation { check, at, node, breach: breach() });
            self.runaway |= self.halts;
        }
    }
}
