//! The catalogue of checks, and the three levels of harm.

use std::fmt;

use serde::{Deserialize, Serialize};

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

macro_rules! checks {
    ($($check:ident $name:literal $level:ident $classic:literal $rule:literal)*) => {
        /// A property that every run of a correct Raft has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub(crate) enum Check { $(#[serde(rename = $name)] $check,)* }

        impl Check {
            pub(crate) const ALL: &[Self] = &[$(Self::$check,)*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$check => $name,)* }
            }

            pub(crate) fn level(self) -> Level {
                match self { $(Self::$check => Level::$level,)* }
            }

            /// Whether `--oracles classic` includes it.
            pub(crate) fn is_classic(self) -> bool {
                match self { $(Self::$check => $classic,)* }
            }

            pub(crate) fn rule(self) -> &'static str {
                match self { $(Self::$check => $rule,)* }
            }
        }
    };
}

checks! {
    TermRegression "term-regression" Early true "A node's term never falls, and a restart keeps any term that it has announced."
    VoteSafety "vote-safety" Early true "A node sends out at most one vote in a term."
    CommitBeyondLog "commit-beyond-log" Early true "A node's commit index stays within its log."
    SnapshotSanity "snapshot-sanity" Early true "A snapshot covers only committed entries, and a node's snapshot point never moves back."
    Electability "electability" Early false "No node that could win a quorum's votes lacks a committed entry."
    DurableCommit "durable-commit" Early false "At the moment of commit, an entry is on the synced disks of a quorum."
    ElectedByQuorum "elected-by-quorum" Early false "A quorum of distinct voters granted each leader its term."
    KeptPromises "kept-promises" Early false "A node keeps each term, vote and acknowledged entry that it sent out, restarts included, until a later term releases it."
    ReplicaDigest "replica-digest" Early false "Replicas at the same applied index have the same data, sessions and configuration."
    ConfigOverlap "config-overlap" Early false "The quorums of nodes that could be elected at once intersect."
    LeaseOverlap "lease-overlap" Early false "No node would serve a lease read once a later leader has committed."
    CatchUp "catch-up" Early false "After healing, every reachable member receives the committed log."
    MessageStorm "message-storm" Early false "Traffic stays within a budget for the time passed and the work done."
    NodePanic "node-panic" Early false "No node panics."
    ElectionSafety "election-safety" Safety true "A term has at most one leader."
    LeaderAppendOnly "leader-append-only" Safety true "A leader never removes or overwrites entries of its log."
    LogMatching "log-matching" Safety true "Logs that share an entry's index and term are the same up to that entry."
    LeaderCompleteness "leader-completeness" Safety true "A leader holds every entry committed in an earlier term."
    StateMachineSafety "state-machine-safety" Safety true "No two nodes apply different entries at one index."
    CommittedEntryChanged "committed-entry-changed" Safety true "A committed entry is never replaced, nor dropped by a node that should know better."
    ExactlyOnce "exactly-once" Safety false "No request takes effect twice on any replica."
    Linearizability "linearizability" Client true "Every operation appears to take effect at one instant between its call and its answer."
    Liveness "liveness" Client true "After faults end, every client is served again."
}

/// A set of checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CheckSet(u32);

impl CheckSet {
    pub(crate) fn all() -> Self {
        Self::matching(|_| true)
    }

    pub(crate) fn matching(keep: impl Fn(Check) -> bool) -> Self {
        Check::ALL.iter().copied().filter(|&check| keep(check)).fold(Self::default(), Self::with)
    }

    pub(crate) fn with(self, check: Check) -> Self {
        Self(self.0 | 1 << check as u32)
    }

    pub(crate) fn contains(self, check: Check) -> bool {
        self.0 >> check as u32 & 1 == 1
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Check> + Clone {
        Check::ALL.iter().copied().filter(move |&check| self.contains(check))
    }

    pub(crate) fn names(self, separator: &str) -> String {
        self.iter().map(Check::name).collect::<Vec<_>>().join(separator)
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
