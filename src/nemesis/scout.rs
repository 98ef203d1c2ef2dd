//! A nemesis for hunts. It notes the states that a run reaches, and can take over an earlier run.

use enumset::{EnumSet, enum_set};

use super::Nemesis;
use super::orders::{Attack, Order, Target};
use crate::cluster::{Cluster, Moment};
use crate::oracle::Doom;
use crate::sim::{Fault, FaultSource, Faults};
use crate::subject::{NodeId, Time};

/// These come with every request, and say little.
const ROUTINE: EnumSet<Moment> =
    enum_set!(Moment::Committed | Moment::Acknowledged | Moment::Syncing | Moment::Answered | Moment::Compacted);

/// A state of the cluster, just after a node has done something.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    /// Equal for states that differ only in which node is which, or in terms and indices.
    pub(crate) state: u64,
    pub(crate) at: Time,
    actor: NodeId,
}

pub(crate) struct Scout<'a> {
    /// The faults of the earlier run that are still to come.
    recorded: &'a [Fault],
    /// Until then the nemesis does nothing.
    takes_over: Time,
    nemesis: Nemesis<'a>,
    /// What has happened since the cluster was last looked at.
    news: Vec<(Time, Moment, NodeId)>,
    pub(crate) sightings: Vec<Sighting>,
}

impl<'a> Scout<'a> {
    pub(crate) fn new(nemesis: Nemesis<'a>) -> Self {
        Self { recorded: &[], takes_over: Time(0), nemesis, news: Vec::new(), sightings: Vec::new() }
    }

    /// Repeats the `faults` of an earlier run up to one of its sightings. There `nemesis` strikes
    /// at once, and goes on in its own way.
    pub(crate) fn branching(mut nemesis: Nemesis<'a>, faults: &'a [Fault], from: Sighting) -> Self {
        nemesis.agenda.retain(|&(at, _), _| at >= from.at);
        nemesis.strike(from.at, from.actor);
        let recorded = &faults[..faults.partition_point(|fault| fault.at < from.at)];
        Self { recorded, takes_over: from.at, ..Self::new(nemesis) }
    }
}

impl Nemesis<'_> {
    fn strike(&mut self, at: Time, actor: NodeId) {
        use Attack::*;
        let actions = [Isolate, Isolate, Minority, Mute, Deafen, Heal, Crash, Restart, Restart, Pause, StallDisk, Release, Reconfigure, Transfer];
        let targets = [Target::Actor, Target::Actor, Target::Leader, Target::Other];
        for _ in 0..self.random.between([1, 2]) {
            if let (Some(action), Some(target)) = (self.random.pick(actions), self.random.pick(targets)) {
                let lasts_ms = self.random.between([1, 4]) * self.world.raft.election_ms[1];
                let (actor, hold) = (Some(actor), self.random.percent(60));
                self.schedule(at, Order { actor, hold, sparing: true, ..Order::new(action, target, lasts_ms) });
            }
        }
    }
}

impl FaultSource for Scout<'_> {
    fn next_wake(&self) -> Time {
        let look = self.news.first().map_or(Time::NEVER, |&(at, ..)| at + 1);
        look.min(self.recorded.next_wake()).min(self.nemesis.next_wake())
    }

    fn wake(&mut self, now: Time, cluster: &Cluster, faults: &mut Faults) {
        self.sightings.extend(self.news.drain(..).map(|(_, moment, actor)| {
            Sighting { state: cluster.outline(moment, actor), at: now, actor }
        }));
        self.recorded.wake(now, cluster, faults);
        self.nemesis.wake(now, cluster, faults);
    }

    fn interests(&self) -> EnumSet<Moment> {
        self.nemesis.interests() | !ROUTINE
    }

    fn notice(&mut self, now: Time, moment: Moment, node: NodeId) {
        if now >= self.takes_over {
            self.nemesis.notice(now, moment, node);
            if !ROUTINE.contains(moment) && now < self.nemesis.heal {
                self.news.push((now, moment, node));
            }
        }
    }

    fn notice_doom(&mut self, now: Time, doom: Doom) {
        if now >= self.takes_over {
            self.nemesis.notice_doom(now, doom);
        }
    }
}
