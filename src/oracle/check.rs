//! What is said of a check: its name, its rule, and the level of harm that it shows.

use std::fmt;

use enumset::EnumSet;
use serde::{Deserialize, Serialize};

use super::Check;
use crate::subject::Guarantee;

/// How much harm a violation shows, least first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Level {
    /// A rule is broken or the cluster is doomed; no harm need have followed
    Early,
    /// A property of the Raft paper's Figure 3 is false, or stored data is wrong
    Safety,
    /// A client could tell
    Client,
}

impl Level {
    pub(crate) const ALL: [Self; 3] = [Self::Early, Self::Safety, Self::Client];
}

/// What a check says of itself.
pub(super) struct Property {
    pub(super) level: Level,
    pub(super) scope: Scope,
    pub(super) rule: &'static str,
}

/// Which Rafts owe a property.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// Every Raft, and `--oracles classic` includes it.
    Classic,
    Every,
    Declared(Guarantee),
}

pub(crate) type CheckSet = EnumSet<Check>;

impl Check {
    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn level(self) -> Level {
        self.property().level
    }

    pub(crate) fn is_classic(self) -> bool {
        self.property().scope == Scope::Classic
    }

    /// What a subject must declare for this check to be among `all`.
    pub(crate) fn guarantee(self) -> Option<Guarantee> {
        if let Scope::Declared(guarantee) = self.property().scope { Some(guarantee) } else { None }
    }

    pub(crate) fn rule(self) -> &'static str {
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
