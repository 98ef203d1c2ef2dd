//! The description of a check: its name, its rule, how serious a violation is, and what the check
//! needs in order to judge a run.

use std::fmt;

use contract::subject::{self, Guarantee};
use enumset::EnumSet;
use serde::{Deserialize, Serialize};

use super::Check;
use super::duties::Duty;

/// How much harm a violation shows, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Early,
    Safety,
    Client,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Early, Self::Safety, Self::Client];

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Early => "An early warning: a rule is broken, but no harm need have followed",
            Self::Safety => {
                "A property of the Raft paper's Figure 3 is false, or stored data is wrong"
            }
            Self::Client => "A client got a wrong answer, or none",
        }
    }
}

/// The description of one check. Each file in `checks` defines one as its `PROPERTY`.
pub(super) struct Property {
    pub(super) level: Level,
    pub(super) scope: Scope,
    /// How much the Raft under test must report about itself for this check to work.
    pub(super) needs: subject::Level,
    pub(super) rule: &'static str,
    /// The reports that this check needs the adapter (the code that connects a Raft to the harness)
    /// to get right. A faulty report is ignored if no enabled check lists it here.
    pub(super) relies_on: &'static [Duty],
    /// Some or all of its rule depends on which configuration a node uses. The harness may not know
    /// that, and `Scene::knows_configuration` then switches that part of the check off.
    pub(super) needs_configuration: bool,
    /// The progress that this check waits for after the faults end, if any. The run is extended
    /// until that progress is made or stalls, so it cannot be cut short.
    pub(super) awaits: Option<Owed>,
    /// The assumptions that the simulated world must meet for a correct Raft to pass this check.
    pub(super) premises: &'static [Premise],
}

/// A kind of assumption that Raft makes about its environment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Premise {
    /// Messages, disks and clients are quick enough for the timeouts.
    Timing,
    /// Clocks run at about the true rate.
    Clocks,
    /// No new leader can be elected while the old leader's read lease is still valid.
    Leases,
}

impl Property {
    /// The values that a check has unless its file says otherwise: it applies to every Raft that
    /// reports what it stores, and a violation need not have done harm yet.
    pub(super) const USUAL: Self = Self {
        level: Level::Early,
        scope: Scope::Every,
        needs: subject::Level::Storage,
        rule: "",
        relies_on: &[],
        needs_configuration: false,
        awaits: None,
        premises: &[],
    };
}

/// A kind of progress that the cluster must make once the faults have ended. Exactly one check
/// waits for each kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Owed {
    Answers,
    /// Clients must get answers, even though some links between running nodes stay cut.
    AnswersUnderFaults,
    /// Every member must store and apply the committed log.
    Log,
    /// The membership change that the simulated operator asks for must commit.
    Change,
    /// The leadership transfer that the simulated operator asks for must happen.
    Handover,
}

impl Owed {
    pub fn check(self) -> Check {
        let awaiting = Check::ALL.iter().find(|check| check.awaits() == Some(self));
        *awaiting.expect("a check awaits each")
    }
}

/// Which Raft implementations a check applies to, which also decides its kind.
///
/// An *invariant* is a rule of safety or of eventual progress that every correct Raft keeps. A
/// *conformance check* asks whether a Raft keeps a promise of its own about timing, efficiency or an
/// option. A correct Raft may break such a rule, so the check applies only if it is declared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// An invariant that is also in the small set that `--oracles classic` runs.
    Classic,
    /// An invariant.
    Every,
    /// A conformance check, which applies to a Raft that declares this guarantee.
    Declared(Guarantee),
}

pub type CheckSet = EnumSet<Check>;

impl Check {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn level(self) -> Level {
        self.property().level
    }

    pub fn is_classic(self) -> bool {
        self.property().scope == Scope::Classic
    }

    /// The guarantee that a Raft must declare for `--oracles all` to include this check, or `None`
    /// if the check applies to every Raft.
    pub fn guarantee(self) -> Option<Guarantee> {
        if let Scope::Declared(guarantee) = self.property().scope { Some(guarantee) } else { None }
    }

    /// Whether every correct Raft keeps this check's rule. Otherwise it is a conformance check.
    pub fn is_invariant(self) -> bool {
        self.guarantee().is_none()
    }

    /// The kind of check, in words.
    pub fn kind(self) -> &'static str {
        if self.is_invariant() { "invariant" } else { "conformance" }
    }

    pub fn needs(self) -> subject::Level {
        self.property().needs
    }

    pub fn needs_configuration(self) -> bool {
        self.property().needs_configuration
    }

    pub fn awaits(self) -> Option<Owed> {
        self.property().awaits
    }

    pub(crate) fn rests_on(self, premise: Premise) -> bool {
        self.property().premises.contains(&premise)
    }

    pub fn rule(self) -> &'static str {
        self.property().rule
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
