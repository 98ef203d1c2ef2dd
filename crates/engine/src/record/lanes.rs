//! Works out what each node was doing over time (leading, crashed, cut off and so on), from its
//! Raft state and the faults that affect it. A timeline draws this as one lane for each node.

use std::ops::Range;

use contract::subject::{NodeId, NodeSet, Role, Term, Time};
use simulator::cluster::{Cluster, Roster};
use simulator::sim::log::{Logged, Prompt};
use simulator::sim::{Fault, FaultKind};

use super::Record;

/// What a node is doing, as a timeline shows it. The order of the variants matters: if one column
/// of the terminal covers several activities, it shows the one that is declared last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Activity {
    #[strum(serialize = "not a member")]
    Outside,
    Learner,
    Follower,
    #[strum(serialize = "cut off")]
    CutOff,
    Candidate,
    #[strum(serialize = "leader, cut off")]
    CutOffLeader,
    Leader,
    Paused,
    Crashed,
}

impl Activity {
    /// Every activity, in the order in which the timeline's legend lists them.
    pub const ALL: [Self; 9] = [
        Self::Leader,
        Self::CutOffLeader,
        Self::Candidate,
        Self::Follower,
        Self::CutOff,
        Self::Crashed,
        Self::Paused,
        Self::Learner,
        Self::Outside,
    ];

    pub fn symbol(self) -> char {
        match self {
            Self::Outside => '_',
            Self::Learner => 'o',
            Self::Follower => '.',
            Self::CutOff => '~',
            Self::Candidate => 'c',
            Self::CutOffLeader => 'l',
            Self::Leader => 'L',
            Self::Paused => 'z',
            Self::Crashed => 'x',
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns the CSS class with which `run.css` styles this activity.
    pub fn class(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A period in which a node's activity and term stay the same. It lasts from `at` until the node's
/// next band starts, which may be in the same millisecond.
#[derive(Clone, Copy)]
pub struct Band {
    pub at: Time,
    pub activity: Activity,
    pub term: Term,
}

/// The state of a node that, together with the active faults, decides its `Activity`.
#[derive(Clone, Copy, PartialEq)]
struct Status {
    up: bool,
    role: Role,
    term: Term,
    member: bool,
    learner: bool,
    /// The latest cluster configuration in the node's log.
    roster: Roster,
}

impl Status {
    fn of(node: NodeId, cluster: &Cluster) -> Self {
        let (replica, committed) = (cluster.replica(node), cluster.ledger.roster());
        let (role, term, roster) = (replica.role, replica.term, replica.roster());
        let member = (role == Role::Leader && roster.voters().contains(node))
            || committed.voters().contains(node);
        let learner = !member && committed.members().contains(node);
        Self { up: cluster.running.contains(node), role, term, member, learner, roster }
    }
}

impl Record {
    /// Returns one list for each node, holding the node's activities in order of time.
    pub fn lanes(&self) -> Vec<Vec<Band>> {
        let all = NodeSet::first(self.scenario.world.nodes as u8);
        let mut changes = vec![Vec::new(); all.len()];
        self.replay(|_, event, observation, cluster| {
            let comes_or_goes =
                matches!(event, Logged::Prompted(_, Prompt::Start | Prompt::Stop | Prompt::Wipe));
            if observation.is_some() || !(comes_or_goes || matches!(event, Logged::Observed(..))) {
                return;
            }
            for (node, changes) in all.iter().zip(&mut changes) {
                let status = Some(Status::of(node, cluster));
                if changes.last().is_none_or(|&(_, last)| last != status) {
                    changes.push((cluster.now, status));
                }
            }
        });
        all.iter().zip(changes).map(|(node, changes)| lane(self, node, all, changes)).collect()
    }
}

fn lane(
    record: &Record,
    node: NodeId,
    all: NodeSet,
    mut changes: Vec<(Time, Option<Status>)>,
) -> Vec<Band> {
    let faults = &record.outcome.faults;
    let edges = faults.iter().flat_map(|fault| [(fault.at, None), (fault.until, None)]);

    changes.extend(edges.filter(|&(at, _)| at < record.outcome.ended));
    changes.sort_by_key(|&(at, _)| at);

    let (mut coming, mut active) = (faults.iter().peekable(), Vec::new());
    let (mut bands, mut status) = (Vec::<Band>::new(), None);
    for (at, change) in changes {
        active.extend(std::iter::from_fn(|| coming.next_if(|fault| fault.at <= at)));
        active.retain(|fault| at < fault.until);
        status = change.or(status);
        let (activity, term) = status.map_or((Activity::Crashed, Term(0)), |status| {
            (activity(status, node, all, &active), status.term)
        });
        // Drop a band that lasted no time, unless it is a crash: a node that crashes and restarts
        // within one millisecond should still be shown as having crashed.
        bands.pop_if(|last| last.at == at && (last.activity != Activity::Crashed || at == Time(0)));
        if bands.last().is_none_or(|last| (last.activity, last.term) != (activity, term)) {
            bands.push(Band { at, activity, term });
        }
    }
    bands
}

/// Returns what to show for a node, given its state and the active faults. The node counts as cut
/// off if the nodes that it can both send to and hear from are not a quorum of its latest
/// configuration.
fn activity(status: Status, node: NodeId, all: NodeSet, faults: &[&Fault]) -> Activity {
    let pauses = |fault: &&Fault| matches!(fault.kind, FaultKind::Pause { node: paused, .. } if paused == node);
    let cuts = |fault: &&Fault, other| {
        fault.kind.blocks(node, all).contains(other) || fault.kind.blocks(other, all).contains(node)
    };
    let reached = all.filter(|other| !faults.iter().any(|fault| cuts(fault, other)));
    let is_cut_off = reached != all && !status.roster.is_quorum(reached);
    match status.role {
        _ if !status.up => Activity::Crashed,
        _ if faults.iter().any(pauses) => Activity::Paused,
        Role::Leader if is_cut_off => Activity::CutOffLeader,
        Role::Leader => Activity::Leader,
        Role::Candidate => Activity::Candidate,
        _ if status.learner => Activity::Learner,
        _ if !status.member => Activity::Outside,
        _ if is_cut_off => Activity::CutOff,
        _ => Activity::Follower,
    }
}

/// Given `changes` in order of time, returns those that are in effect at some point in `span`: the
/// last change at or before its start, and all changes within it.
pub fn during<T>(changes: &[T], time: impl Fn(&T) -> Time, span: Range<Time>) -> &[T] {
    let first = changes.partition_point(|change| time(change) <= span.start).saturating_sub(1);
    &changes[first..changes.partition_point(|change| time(change) < span.end).max(first)]
}

/// Thins out a list of changes, which must be in order of time, so that there are fewer to draw.
/// Keeps the first change, the last change in each interval of `grain_ms`, and every change within
/// one of the `spared` periods.
pub fn thinned<T: Copy>(
    changes: &[T],
    time: impl Fn(&T) -> Time,
    grain_ms: u32,
    spared: &[Range<Time>],
) -> Vec<T> {
    let is_spared = |change: &T| spared.iter().any(|stretch| stretch.contains(&time(change)));
    let merges = |a: &T, b: &T| {
        time(a).0 / grain_ms == time(b).0 / grain_ms && !is_spared(a) && !is_spared(b)
    };
    let (first, rest) = changes.split_at(changes.len().min(1));
    first.iter().chain(rest.chunk_by(merges).filter_map(<[T]>::last)).copied().collect()
}
