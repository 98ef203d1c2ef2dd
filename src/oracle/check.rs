//! What is said of a check: its name, its rule, and the level of harm that it shows.

use std::fmt;

use enumset::EnumSet;
use serde::{Deserialize, Serialize};

use super::Check;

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
    /// Whether `--oracles classic` includes it.
    pub(super) classic: bool,
    pub(super) rule: &'static str,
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
        self.property().classic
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
