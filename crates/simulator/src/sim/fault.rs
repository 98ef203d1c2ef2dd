//! Concrete faults, each with its nodes, its start and its end.
//!
//! The nemesis, which chooses a run's faults, can act only through these. So a run's settings, its
//! seed and its list of faults are enough to replay it.

use std::fmt;

use contract::subject::{NodeId, NodeSet, StorageCall, Time};
use enumset::EnumSet;
use serde::{Deserialize, Serialize};

use super::{Chance, FaultGroups};
use crate::cluster::{Cluster, Moment};
use crate::oracle::Hazard;

/// The most faults that one run may have. `MAX_FAULTS_AT_ONCE` limits how many may be in force at
/// the same time.
pub const MAX_FAULTS: usize = 100_000;
pub const MAX_FAULTS_AT_ONCE: usize = 1000;

/// A fault that is in force from `at` to `until`. It starts and ends before any other event of the
/// same millisecond.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    #[serde(rename = "at_ms")]
    pub at: Time,
    #[serde(rename = "until_ms")]
    pub until: Time,
    #[serde(flatten)]
    pub kind: FaultKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FaultKind {
    /// Two nodes can exchange messages only if some group contains both. With `hold`, blocked
    /// messages are delivered when the partition ends; otherwise they are lost.
    Partition {
        groups: Vec<NodeSet>,
        hold: bool,
    },
    /// Messages from the nodes `from` to the nodes `to` are blocked. With `hold`, they are
    /// delivered when the fault ends; otherwise they are lost.
    OneWay {
        from: NodeSet,
        to: NodeSet,
        hold: bool,
    },
    Crash {
        node: NodeId,
        unsynced: Unsynced,
    },
    /// The node crashes during its next step that writes to disk, once `after_effects` of that
    /// step's effects (sends, writes, syncs and replies) are done. A count beyond the step's
    /// effects wraps around. The node restarts after `down_ms`.
    CrashInStep {
        node: NodeId,
        after_effects: u8,
        unsynced: Unsynced,
        down_ms: u32,
    },
    /// The node's next disk write is left half done, and the node stops. It restarts after
    /// `down_ms`.
    WriteError {
        node: NodeId,
        down_ms: u32,
    },
    /// The node handles nothing until the fault ends, and its inputs wait. With `freeze`, its clock
    /// stops too.
    Pause {
        node: NodeId,
        freeze: bool,
    },
    SlowDisk {
        node: NodeId,
        sync_ms: u32,
    },
    DropReplies {
        node: NodeId,
    },
    /// Clients send each new get to this node first, as they would through a proxy whose routes are
    /// out of date.
    MisrouteReads {
        node: NodeId,
    },
    /// Some messages on the given links arrive late, or arrive a second time.
    Straggle(Straggle),
    /// The fraction `share` of clients' requests arrive a second time, up to `longest_ms` later.
    LateRequests {
        share: Chance,
        longest_ms: u32,
    },
    /// No sync that the node begins during the fault completes before the fault ends.
    StallDisk {
        node: NodeId,
    },
    /// In a node made of several concurrent tasks, about one step of a task in `one_in` is held up
    /// for at most `longest_ms`, while the other tasks keep running.
    StallTasks {
        node: NodeId,
        one_in: u32,
        longest_ms: u32,
    },
    /// The node restarts, and finds one of its synced records damaged. Nothing happens unless the
    /// rest of the cluster can form a quorum without the node.
    Corrupt {
        node: NodeId,
        /// Which record is damaged, counted from the oldest, modulo the number that may be damaged.
        record: u32,
    },
    /// The simulated operator asks `node` to add `server` to the configuration.
    Add {
        node: NodeId,
        server: NodeId,
    },
    Remove {
        node: NodeId,
        server: NodeId,
    },
    /// The simulated operator asks `node` to change to the configuration with exactly these voters
    /// and learners.
    Reshape {
        node: NodeId,
        voters: NodeSet,
        learners: NodeSet,
    },
    /// The simulated operator asks `node` to transfer leadership to `server`.
    Transfer {
        node: NodeId,
        server: NodeId,
    },
    /// The node's disk is erased, and the node restarts. Nothing happens if a quorum could still
    /// depend on what the disk holds.
    Wipe {
        node: NodeId,
    },
    /// Calls of this kind on the node's storage return an error: only the next one if `once` is set.
    StorageErrors {
        node: NodeId,
        call: StorageCall,
        once: bool,
    },
    /// When the cluster has recovered from all other faults, the node restarts with only this much of
    /// its disk, counted from its oldest record. Nothing happens unless it follows a steady leader.
    LoseDisk {
        node: NodeId,
        kept_percent: u8,
    },
    /// An extra client, which waits for no answer, sends the node this many puts at once.
    Flood {
        node: NodeId,
        puts: u16,
    },
    /// Extra clients, which do not retry, send the node a get of each of the first few keys.
    Probe {
        node: NodeId,
    },
}

/// A fault that makes the fraction `share` of the messages from the nodes `from` to the nodes `to`
/// arrive late. Such a message is called a straggler.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Straggle {
    pub from: NodeSet,
    pub to: NodeSet,
    pub share: Chance,
    /// If true, the message arrives on time and a copy of it arrives late. If false, the message
    /// itself is delayed.
    pub copy: bool,
    pub(crate) lag: Lag,
}

/// How long a delayed message is kept back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lag {
    UpToMs(u32),
    /// All the delayed messages are released together, when the fault ends.
    UntilEnd,
}

/// What a crash does to unsynced records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unsynced {
    Kept,
    Lost,
    /// The last unsynced record is left half written, and the others survive.
    Torn,
    /// Each unsynced record survives or is lost at random, independently of the others.
    Scattered,
}

impl FaultKind {
    pub(crate) fn is_cut(&self) -> bool {
        matches!(self, Self::Partition { .. } | Self::OneWay { .. })
    }

    /// The nodes of `all` that this fault keeps `sender` from reaching.
    pub fn blocks(&self, sender: NodeId, all: NodeSet) -> NodeSet {
        match self {
            Self::Partition { groups, .. } => groups
                .iter()
                .filter(|group| group.contains(sender))
                .fold(all, |rest, &group| rest - group)
                .without(sender),
            Self::OneWay { from, to, .. } if from.contains(sender) => *to,
            _ => NodeSet::EMPTY,
        }
    }

    /// The nodes that the fault names individually, and without which it has no meaning. Faults of
    /// the network have none.
    pub fn targets(&self) -> NodeSet {
        match *self {
            Self::Partition { .. }
            | Self::OneWay { .. }
            | Self::Straggle(_)
            | Self::LateRequests { .. } => NodeSet::EMPTY,
            Self::Reshape { node, voters, learners } => (voters | learners).with(node),
            Self::Add { node, server }
            | Self::Remove { node, server }
            | Self::Transfer { node, server } => NodeSet::only(node).with(server),
            Self::Crash { node, .. }
            | Self::CrashInStep { node, .. }
            | Self::WriteError { node, .. }
            | Self::Pause { node, .. }
            | Self::SlowDisk { node, .. }
            | Self::Corrupt { node, .. }
            | Self::Wipe { node }
            | Self::StorageErrors { node, .. }
            | Self::LoseDisk { node, .. }
            | Self::Flood { node, .. }
            | Self::Probe { node }
            | Self::StallDisk { node }
            | Self::StallTasks { node, .. }
            | Self::MisrouteReads { node }
            | Self::DropReplies { node } => NodeSet::only(node),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = |hold: &bool| {
            if *hold { " (blocked messages wait until no fault cuts their link)" } else { "" }
        };
        match &self.kind {
            FaultKind::Partition { groups, hold } => {
                write!(f, "{}{}", partition_in_words(groups), held(hold))
            }
            FaultKind::OneWay { from, to, hold } => {
                write!(f, "{from} cannot reach {to}{}", held(hold))
            }
            FaultKind::Crash { node, .. } if self.until == self.at => {
                return write!(f, "restart {node}");
            }
            FaultKind::Crash { node, .. } => write!(f, "crash {node}"),
            FaultKind::CrashInStep { node, .. } => {
                return write!(f, "crash {node} in the middle of its next write step");
            }
            FaultKind::WriteError { node, .. } => {
                return write!(f, "fail the next write of {node}");
            }
            FaultKind::Pause { node, freeze } => {
                write!(f, "pause {node}{}", if *freeze { " and stop its clock" } else { "" })
            }
            FaultKind::SlowDisk { node, sync_ms } => {
                write!(f, "slow the syncs of {node} to {sync_ms} ms")
            }
            FaultKind::Straggle(Straggle { from, to, share, copy, lag }) => {
                let (verb, percent) = (if *copy { "repeat" } else { "delay" }, share.0 / 10_000);
                write!(f, "{verb} {percent}% of the messages from {from} to {to}")?;
                match lag {
                    Lag::UpToMs(ms) => write!(f, ", up to {ms} ms late"),
                    Lag::UntilEnd => write!(f, ", all at the end"),
                }
            }
            FaultKind::LateRequests { share, longest_ms } => write!(
                f,
                "repeat {}% of the requests, up to {longest_ms} ms late",
                share.0 / 10_000
            ),
            FaultKind::StallDisk { node } => write!(f, "stall the syncs of {node}"),
            FaultKind::StallTasks { node, one_in, longest_ms } => {
                write!(
                    f,
                    "stall the tasks of {node} at 1 in {one_in} of their steps, for up to {longest_ms} ms"
                )
            }
            FaultKind::MisrouteReads { node } => write!(f, "send the clients' gets to {node}"),
            FaultKind::DropReplies { node } => write!(f, "lose the replies of {node} to clients"),
            FaultKind::Reshape { node, voters, learners } => {
                return write!(f, "ask {node} for the voters {voters} and the learners {learners}");
            }
            FaultKind::Transfer { node, server } => {
                return write!(f, "ask {node} to hand over to {server}");
            }
            FaultKind::Corrupt { node, .. } => {
                return write!(
                    f,
                    "corrupt a synced record of {node}, if the rest can do without it"
                );
            }
            FaultKind::StorageErrors { node, call, once } => {
                write!(f, "fail {} {call} on {node}", if *once { "the next" } else { "every" })
            }
            FaultKind::LoseDisk { node, kept_percent: 0 } => {
                return write!(
                    f,
                    "once the cluster has recovered, restart {node} with an empty disk"
                );
            }
            FaultKind::LoseDisk { node, kept_percent } => {
                return write!(
                    f,
                    "once the cluster has recovered, restart {node} with only the oldest {kept_percent}% of its disk"
                );
            }
            FaultKind::Flood { node, puts } => return write!(f, "send {node} {puts} puts at once"),
            FaultKind::Probe { node } => return write!(f, "send {node} a get of each key"),
            FaultKind::Wipe { node } => return write!(f, "wipe {node}, if that is safe"),
            FaultKind::Add { node, server } => return write!(f, "ask {node} to add {server}"),
            FaultKind::Remove { node, server } => {
                return write!(f, "ask {node} to remove {server}");
            }
        }?;
        if self.until == Time::NEVER {
            write!(f, ", for good")
        } else {
            write!(f, ", until {}", self.until)
        }
    }
}

/// Describes a partition. If a node is in two groups, the groups alone would puzzle the reader, so the
/// text says whom the other nodes can reach.
fn partition_in_words(groups: &[NodeSet]) -> String {
    let count = |node| groups.iter().filter(|group| group.contains(node)).count();
    let all = groups.iter().fold(NodeSet::EMPTY, |all, &group| all | group);
    let bridges = all.filter(|node| count(node) > 1);
    let sides = Vec::from_iter(groups.iter().map(|&group| (group - bridges).to_string()));
    if let [only] = groups {
        format!("cut every link, except those among {only}")
    } else if bridges.is_empty() {
        format!("partition into {}", sides.join(" "))
    } else if groups.iter().all(|&group| (bridges - group).is_empty()) {
        format!("{} cannot reach each other, but each can reach {bridges}", sides.join(" and "))
    } else {
        let groups = Vec::from_iter(groups.iter().map(NodeSet::to_string));
        format!("two nodes can talk only if they are together in one of {}", groups.join(" "))
    }
}

/// All the faults that a run has had so far, and which of them are still in force.
#[derive(Default)]
pub struct Faults {
    pub(super) all: Vec<Fault>,
    /// The positions in `all` of the faults that have not ended.
    pub(super) active: Vec<usize>,
    /// The positions in `all` of the faults that `end` must not end early.
    pub(super) lasting: Vec<usize>,
    /// The earliest time at which one of the `active` faults ends, if there are any.
    pub(super) earliest_end: Option<Time>,
    /// The groups of faults that the run must not have.
    pub(super) left_out: FaultGroups,
    /// The run has passed `MAX_FAULTS` or `MAX_FAULTS_AT_ONCE`, and must end.
    pub overflowed: bool,
}

impl Faults {
    pub(super) fn next_end(&self) -> Time {
        self.earliest_end.unwrap_or(Time::NEVER)
    }

    /// Starts a fault, unless its group is left out.
    pub(crate) fn start(&mut self, fault: Fault) {
        let Some(kind) = fault.kind.without(self.left_out) else { return };
        let fault = Fault { kind, ..fault };
        debug_assert!(fault.at <= fault.until, "{fault} ends before it starts");
        debug_assert!(self.all.last().is_none_or(|last| last.at <= fault.at));
        self.overflowed |= self.all.len() >= MAX_FAULTS || self.active.len() >= MAX_FAULTS_AT_ONCE;
        if self.overflowed {
            return;
        }
        self.active.push(self.all.len());
        self.all.push(fault);
    }

    /// Starts a fault that `end` will not end early.
    pub(crate) fn start_lasting(&mut self, fault: Fault) {
        let place = self.all.len();
        self.start(fault);
        self.lasting.extend(place..self.all.len());
    }

    /// Ends, at `now`, the active faults that `which` selects, except those from `start_lasting`.
    ///
    /// `CrashInStep`, `WriteError` and `StallDisk` are never ended early. The simulator copies
    /// their end time when they start, so changing it later would affect a replay but not this run.
    pub(crate) fn end(&mut self, now: Time, which: impl Fn(&FaultKind) -> bool) {
        for &place in &self.active {
            let fault = &mut self.all[place];
            let has_fixed_end = matches!(
                fault.kind,
                FaultKind::CrashInStep { .. }
                    | FaultKind::WriteError { .. }
                    | FaultKind::StallDisk { .. }
            );
            if which(&fault.kind) && !has_fixed_end && self.lasting.binary_search(&place).is_err() {
                fault.until = fault.until.min(now);
            }
        }
    }

    /// Allows `end` to end even the faults that were started with `start_lasting`.
    pub(crate) fn drop_protection(&mut self) {
        self.lasting.clear();
    }

    pub(crate) fn active(&self) -> impl Iterator<Item = &Fault> {
        self.active.iter().map(|&place| &self.all[place])
    }
}

/// Where a run's faults come from: a nemesis, which chooses them as the run goes, or a recorded
/// list that is being replayed.
pub trait FaultSource {
    /// The time at which the simulator should next call `wake`.
    fn next_wake(&self) -> Time;

    /// Lets the source start new faults at `now`, and end faults that are in force.
    fn wake(&mut self, now: Time, cluster: &Cluster, faults: &mut Faults);

    /// The kinds of cluster event, such as an election, for which the simulator should call
    /// `notice`.
    fn interests(&self) -> EnumSet<Moment> {
        EnumSet::empty()
    }

    fn notice(&mut self, _now: Time, _moment: Moment, _node: NodeId) {}

    fn notice_hazard(&mut self, _now: Time, _hazard: Hazard) {}
}

/// Replays recorded faults. The slice holds those that have yet to start, in order of start time.
impl FaultSource for &[Fault] {
    fn next_wake(&self) -> Time {
        self.first().map_or(Time::NEVER, |fault| fault.at)
    }

    fn wake(&mut self, now: Time, _: &Cluster, faults: &mut Faults) {
        while self.next_wake() <= now
            && let Some(fault) = self.split_off_first()
        {
            faults.start(fault.clone());
        }
    }
}
