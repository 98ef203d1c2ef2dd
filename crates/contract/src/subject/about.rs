//! What a Raft implementation declares about itself. The harness uses this to choose which faults,
//! settings and checks apply to it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::Assumption;
use crate::harness::OptionValue;
use crate::wire::{Version, WireVariant};

/// The description of a Raft implementation: its name, its design choices, and any deliberately
/// buggy variants.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct About {
    protocol: Version,
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub config_rule: ConfigRule,
    #[doc(hidden)]
    #[serde(default)]
    pub level: Level,
    #[doc(hidden)]
    #[serde(default)]
    pub assumes: Vec<Assumption>,
    #[doc(hidden)]
    #[serde(default)]
    pub hears_breaks: bool,
    #[doc(hidden)]
    #[serde(default)]
    pub has_tasks: bool,
    #[serde(default)]
    pub(crate) knobs: Vec<Knob>,
    #[doc(hidden)]
    #[serde(default)]
    pub ranges: BTreeMap<Knob, [u32; 2]>,
    #[doc(hidden)]
    #[serde(default)]
    pub leases: bool,
    #[doc(hidden)]
    #[serde(default)]
    pub features: Vec<Feature>,
    #[doc(hidden)]
    #[serde(default)]
    pub guarantees: Vec<Guarantee>,
    #[doc(hidden)]
    #[serde(default)]
    pub options: BTreeMap<String, OptionValue>,
    #[doc(hidden)]
    #[serde(default)]
    pub variants: Vec<Variant>,
    #[doc(hidden)]
    #[serde(default)]
    pub combines_variants: bool,
    /// How many runs a child process can host at the same time. 0 means the same as 1.
    #[doc(hidden)]
    #[serde(default)]
    pub runs_at_once: u8,
    #[doc(hidden)]
    #[serde(default)]
    pub least_members: u8,
    #[doc(hidden)]
    #[serde(default)]
    pub fixed_membership: bool,
    #[doc(hidden)]
    #[serde(default)]
    pub operations: Option<Vec<ClientOperation>>,
    #[doc(hidden)]
    #[serde(default)]
    pub library: Option<Library>,
}

/// The Raft library under an application, as the binding between them describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    /// The name under which the library is tested when it is alone.
    pub name: String,
    /// The library's known defects, as the files of a hunt's folder: each name, with its text.
    #[serde(default)]
    pub known: BTreeMap<String, String>,
}

impl Library {
    /// The switch that makes a binding leave out the application's state machine.
    pub const WITHOUT_MACHINE: &str = "without_machine";
    /// The switch that makes a binding leave out the application's settings of the library.
    pub const WITHOUT_SETTINGS: &str = "without_settings";
}

/// Something that clients can ask of a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClientOperation {
    /// Read a key.
    Get,
    /// Store a value.
    Put,
    /// Store a value if the key holds the expected one.
    Cas,
    /// Append to a value.
    Append,
    /// Remove a key. It arrives as a put of [`Value::ABSENT`](super::Value::ABSENT).
    Delete,
}

/// How much the Raft under test reports to the harness, least first. More reporting lets more
/// checks run.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The harness sees only the answers to clients. It cannot interpret messages or disk records.
    Clients,
    /// The Raft also reports what it stores, its role and its commit index. See
    /// [`storage`](crate::storage).
    Storage,
    /// The Raft reports every change of its state, and what each message and disk record means.
    #[default]
    Full,
}

/// When a membership change takes effect on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConfigRule {
    /// When the change's entry is appended to the node's log, as in Ongaro's dissertation.
    OnAppend,
    /// When the change's entry is applied. The log then does not show which configuration a node
    /// uses. So checks that count quorums stop at the first membership change, unless the node
    /// reports [`Observation::Configured`](super::Observation::Configured).
    OnApply,
}

/// A field of [`RaftOptions`](super::RaftOptions) that the harness may set to a different random
/// value for each seed.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::VariantArray,
    strum::Display,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Knob {
    /// The option `max_batch`: the most entries in one AppendEntries.
    MaxBatch,
    /// The option `snapshot_every`: the number of applied entries between snapshots.
    SnapshotEvery,
    /// The option `reads`: how gets are served. Lease reads are chosen only if the Raft declares
    /// [`About::leases`].
    Reads,
    /// The option `pre_vote`: whether a node asks for pre-votes before an election.
    PreVote,
    /// The option `stickiness`: whether a node ignores candidates while it hears from a leader.
    Stickiness,
    /// The option `check_quorum`: whether a leader steps down when it cannot reach a quorum.
    CheckQuorum,
    /// The option `noop`: whether a new leader appends an empty entry. Only the world `swarm`
    /// switches it off.
    Noop,
}

/// An optional extension of Raft. The harness uses an extension's inputs and options only on a Raft
/// that declares it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// [`Change::To`](super::Change::To) may change several voters at once.
    JointConsensus,
    /// [`Change::To`](super::Change::To) may add, promote, demote and remove learners.
    Learners,
    /// The Raft supports leadership transfer, which [`Input::Transfer`](super::Input::Transfer)
    /// requests.
    Transfer,
    /// A removed server may have its disk erased, and be added again with the same id. Membership
    /// changes are then requested as [`Change::To`](super::Change::To).
    Wipes,
    /// The Raft obeys the option `window`, the number of AppendEntries that may be in flight to one
    /// follower.
    Pipelining,
    /// The Raft obeys the option `follower_reads`, which lets followers serve gets.
    FollowerReads,
    /// The Raft obeys the option `apply_ms`, so its state machine sometimes lags its commit index.
    SlowApply,
    /// The Raft obeys the option `chunks`, and sends a snapshot in several messages.
    ChunkedSnapshots,
    /// The Raft detects disk corruption. With the option `corruption` on, a synced record may come
    /// back as [`Slot::Torn`](super::Slot::Torn), and the node must then refuse to start.
    ///
    /// A record is damaged only if it was known to be synced before a later synced record was
    /// written, so the damage can be told from an interrupted write. This feature needs a
    /// [`Subject`](super::Subject), because only that trait recovers from raw records.
    Corruption,
    /// The node's storage may return errors, as [`StorageErrors`](super::StorageErrors) describes. The
    /// node must stay safe, and must work again once the errors have ended.
    StorageErrors,
    /// A follower may restart with less on its disk than it had synced, or with nothing. No Raft
    /// survives every such loss, so it happens only at the end of a run, under a leader that stays.
    /// The follower must then catch up.
    LostDisks,
    /// Commands have sizes in bytes, and the Raft obeys the option `max_bytes`. Store each command in
    /// as many bytes as [`Command::size`](super::Command::size) says.
    Sizes,
}

/// A property that a correct Raft need not have, but may declare. The checks of a guarantee apply
/// to a Raft that declares it, and to every Raft under `--oracles strict`. For other Rafts, those
/// checks only give advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Guarantee {
    /// Every term, vote and acknowledgement in a message is reported as a promise, and is synced
    /// before the message is sent. `Subject::contents` lists each stored term and vote as a
    /// [`Held::Ballot`](super::Held::Ballot).
    SyncedPromises,
    /// A node moves to any later term that it sees in a message, and reports that in the same step.
    /// It may ignore the term of a RequestVote.
    HeedsTerms,
    /// Gets are served in the way that the options choose. A get that bypasses the log sees every
    /// earlier commit, and is confirmed by a quorum's replies or by a lease based on such replies.
    /// A follower that accepts a get answers it.
    ConfirmedReads,
    /// A node takes a snapshot about every `snapshot_every` applied entries, and writes the
    /// snapshot to disk before any entry that it appends later.
    BoundedLog,
    /// No AppendEntries carries more than `max_batch` entries, and a follower reports the entries
    /// in the step in which it receives them.
    BoundedAppends,
    /// After the faults end, the cluster makes a requested membership change, but never removes its
    /// last voter. It finishes a joint change by itself, a removed leader steps down, and only
    /// voters start elections.
    MembershipChanges,
    /// The Raft obeys the option `pre_vote`. The harness then varies that option from seed to seed,
    /// as if it were a declared [`Knob`].
    PreVote,
    /// The Raft obeys the option `stickiness`. The harness then varies that option from seed to
    /// seed, as if it were a declared [`Knob`].
    Stickiness,
    /// The Raft obeys the option `check_quorum`. The harness then varies that option from seed to
    /// seed, as if it were a declared [`Knob`].
    CheckQuorum,
    /// On a fast, reliable network, a leader that its followers can hear stays leader.
    StableLeader,
    /// With `pre_vote`, `stickiness` and `check_quorum` on, a connected quorum serves clients,
    /// whatever other links stay cut.
    ProgressUnderFaults,
    /// After the faults end, a leader that is repeatedly asked to transfer leadership to a voter
    /// does so.
    CompletesTransfers,
    /// With a `window` above 1, a leader sends a new entry without waiting for replies to earlier
    /// AppendEntries.
    SendsAhead,
    /// The nodes send no more than a few messages for each heartbeat and each request.
    FewMessages,
    /// A leader sends every member a message within each election timeout. A voter starts an
    /// election when its election timeout has passed, and neither much sooner nor much later.
    KeepsTimers,
    /// On a fast, reliable network, entries are replicated and committed, and requests are
    /// answered, within a few round trips. A follower that its leader can reach keeps catching up.
    Prompt,
    /// On a fast, reliable network, a leader sends a follower about one message for each entry, get
    /// and heartbeat. No node makes a snapshot, no-op or membership entry that is not called for.
    Frugal,
}

/// A deliberately wrong version of an implementation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "WireVariant")]
pub struct Variant {
    #[doc(hidden)]
    pub name: String,
    #[doc(hidden)]
    pub mistake: String,
    #[doc(hidden)]
    pub suite: String,
    #[doc(hidden)]
    pub facts: Vec<(String, String)>,
    #[doc(hidden)]
    pub feature: Option<String>,
    #[doc(hidden)]
    pub built: bool,
    #[doc(hidden)]
    pub witness: Option<String>,
    #[doc(hidden)]
    pub diff: Option<String>,
}

impl About {
    /// Describes an implementation that declares nothing else yet. The other methods add
    /// declarations.
    pub fn new(name: &str, config_rule: ConfigRule) -> Self {
        Self {
            protocol: Version::CURRENT,
            name: name.to_owned(),
            config_rule,
            level: Level::Full,
            assumes: Vec::new(),
            hears_breaks: false,
            has_tasks: false,
            knobs: Vec::new(),
            ranges: BTreeMap::new(),
            leases: false,
            features: Vec::new(),
            guarantees: Vec::new(),
            options: BTreeMap::new(),
            variants: Vec::new(),
            combines_variants: false,
            runs_at_once: 0,
            least_members: 0,
            fixed_membership: false,
            operations: None,
            library: None,
        }
    }

    /// Sets how much a [`Subject`](super::Subject) reports, if that is less than [`Level::Full`].
    #[must_use]
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// Declares what the Raft assumes about its environment. The simulator then keeps to that.
    #[must_use]
    pub fn assumes(mut self, assumptions: &[Assumption]) -> Self {
        self.assumes.extend(assumptions);
        self
    }

    /// Asks to be told, by [`Input::Disconnected`](super::Input::Disconnected), when a connection
    /// to a peer breaks.
    #[must_use]
    pub fn hears_breaks(mut self) -> Self {
        self.hears_breaks = true;
        self
    }

    /// Declares that a node is made of tasks or threads, and accepts
    /// [`Input::Stall`](super::Input::Stall). The adapter kits (the helper libraries in `kits/`)
    /// declare this for you.
    #[must_use]
    pub fn has_tasks(mut self) -> Self {
        self.has_tasks = true;
        self
    }

    /// Limits `max_batch` or `snapshot_every` to the values that the Raft accepts. If the range for
    /// `snapshot_every` excludes 0 (no snapshots), the Raft gets the largest value instead of 0.
    #[must_use]
    pub fn range(mut self, knob: Knob, values: RangeInclusive<u32>) -> Self {
        self.ranges.insert(knob, values.into_inner().into());
        self
    }

    /// Declares that a node can run several buggy variants at once, and tests for each with
    /// [`Setup::has_variant`](super::Setup::has_variant). `--bug A+B` requires this.
    #[must_use]
    pub fn combines_variants(mut self) -> Self {
        self.combines_variants = true;
        self
    }

    /// Lets the harness choose random values for these options for each seed.
    #[must_use]
    pub fn knobs(mut self, knobs: &[Knob]) -> Self {
        self.knobs.extend(knobs);
        self
    }

    /// Declares the fewest voters with which the Raft works. No cluster starts with fewer, and the
    /// operator never asks for fewer.
    #[must_use]
    pub fn least_members(mut self, voters: u8) -> Self {
        self.least_members = voters;
        self
    }

    /// Declares that the Raft has no membership changes. Every node is then a voter from the start.
    #[must_use]
    pub fn fixed_membership(mut self) -> Self {
        self.fixed_membership = true;
        self
    }

    /// Declares what clients may ask for, which must include gets and puts. Without this, they ask
    /// for everything but deletes.
    #[must_use]
    pub fn operations(mut self, operations: &[ClientOperation]) -> Self {
        self.operations = Some(operations.to_vec());
        self
    }

    /// Declares that this is an application of a library, and the two switches that leave its parts out.
    #[doc(hidden)]
    #[must_use]
    pub fn library(mut self, library: Library) -> Self {
        self.library = Some(library);
        self.option(Library::WITHOUT_MACHINE, false).option(Library::WITHOUT_SETTINGS, false)
    }

    /// Declares that the Raft serves lease reads, and reports each lease as an observation.
    #[must_use]
    pub fn leases(mut self) -> Self {
        self.leases = true;
        self
    }

    /// Declares properties that the Raft has beyond those required of every Raft, which turns on
    /// the checks for them.
    #[must_use]
    pub fn guarantees(mut self, guarantees: &[Guarantee]) -> Self {
        self.guarantees.extend(guarantees);
        self
    }

    /// Declares a boolean option of this implementation, which users set with `--set
    /// options.NAME=true`.
    #[must_use]
    pub fn option(mut self, name: &str, default: bool) -> Self {
        self.options.insert(name.to_owned(), OptionValue::Switch(default));
        self
    }

    /// Declares a numeric option of this implementation, which users set with `--set
    /// options.NAME=4`.
    #[must_use]
    pub fn number(mut self, name: &str, default: u32) -> Self {
        self.options.insert(name.to_owned(), OptionValue::Number(default));
        self
    }

    /// Declares the extensions of Raft that the implementation supports. Simulations use no others.
    #[must_use]
    pub fn features(mut self, features: &[Feature]) -> Self {
        self.features.extend(features);
        self
    }

    /// Whether the harness may vary this option from seed to seed. It may if the Raft declares the
    /// option as a knob, or declares the guarantee that it obeys the option.
    #[doc(hidden)]
    pub fn varies(&self, knob: Knob) -> bool {
        let guarantee = match knob {
            Knob::PreVote => Some(Guarantee::PreVote),
            Knob::Stickiness => Some(Guarantee::Stickiness),
            Knob::CheckQuorum => Some(Guarantee::CheckQuorum),
            Knob::MaxBatch | Knob::SnapshotEvery | Knob::Reads | Knob::Noop => None,
        };
        self.knobs.contains(&knob) || guarantee.is_some_and(|it| self.guarantees.contains(&it))
    }

    /// Adds a deliberately buggy variant. It becomes a row of the matrix, the table that shows
    /// which bugs the checks catch.
    #[must_use]
    pub fn variant(mut self, variant: Variant) -> Self {
        self.variants.push(variant);
        self
    }
}

impl Variant {
    /// Makes a variant in the suite (the group of bugs) called `core`. `name` is in lower case with
    /// dashes, and `mistake` describes the bug in a sentence.
    pub fn new(name: &str, mistake: &str) -> Self {
        Self {
            name: name.to_owned(),
            mistake: mistake.to_owned(),
            suite: "core".to_owned(),
            facts: Vec::new(),
            feature: None,
            built: true,
            witness: None,
            diff: None,
        }
    }

    /// Whether the bug is in an extension of Raft, and so needs the world `rolling`, which uses the
    /// extensions.
    #[doc(hidden)]
    pub fn is_in_an_extension(&self) -> bool {
        self.suite == "extended"
    }

    /// Puts the variant in another suite (group of bugs). The bugs of the suite `extended` are also
    /// run in the world `rolling`, which uses Raft's extensions.
    #[must_use]
    pub fn suite(mut self, suite: &str) -> Self {
        suite.clone_into(&mut self.suite);
        self
    }

    /// Adds a labelled line to the variant's description, which the `explain` command and reports
    /// show.
    #[must_use]
    pub fn fact(mut self, label: &str, text: &str) -> Self {
        self.facts.push((label.to_owned(), text.to_owned()));
        self
    }

    /// Names the Cargo feature that compiles the variant in, and says whether that feature is on in
    /// this build.
    #[must_use]
    pub fn feature(mut self, feature: &str, built: bool) -> Self {
        self.feature = Some(feature.to_owned());
        self.built = built;
        self
    }

    /// Attaches the lines that the variant changes, as a unified diff, for the `explain` command
    /// and for reports.
    #[must_use]
    pub fn diff(mut self, diff: &str) -> Self {
        self.diff = Some(diff.to_owned());
        self
    }

    /// Attaches the text of a repro file, which replays a failure that this bug causes. Reports
    /// draw it as a timeline.
    #[must_use]
    pub fn witness(mut self, repro: &str) -> Self {
        self.witness = Some(repro.to_owned());
        self
    }
}
