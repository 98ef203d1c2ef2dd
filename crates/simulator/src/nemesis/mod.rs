//! The *nemesis* chooses a run's faults, and the settings that vary from seed to seed.
//!
//! It follows a [`Strategy`], whose rules fire at random times or on events in the cluster. A rule
//! that fires schedules an *order*, such as "isolate the leader". When the order is due, it becomes
//! a concrete [`Fault`](crate::sim::Fault) on particular nodes. A replay needs only those faults,
//! and no nemesis.
//!
//! The nemesis sees no more of the cluster than the checks do, and never knows which bug is
//! planted.

mod classic;
mod finisher;
mod healing;
mod knobs;
mod links;
mod orders;
mod ranges;
mod reshaping;
mod rules;
mod strategy;
mod swarm;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use contract::subject::{NodeId, Random, Time};
use enumset::EnumSet;

use self::orders::{Attack, Order};
use crate::cluster::{Cluster, Moment};
use crate::oracle::Hazard;
use crate::sim::{FaultSource, Faults, MAX_FAULTS, World};

pub use knobs::Draws;
pub use ranges::Ranges;
pub use strategy::{BUILT_IN, Strategy};
pub use swarm::draw_world;

/// Chooses the faults of one run, by following a strategy.
pub struct Nemesis<'a> {
    world: &'a World,
    /// The time at which faults end. Only the permanent faults, which start then, last beyond it.
    heal_time: Time,
    random: Random,
    /// The planned faults, sorted by the time at which they are due, and then by the order in which
    /// they were planned.
    agenda: BTreeMap<(Time, u32), Order>,
    orders_given: u32,
    reflexes: Vec<rules::Reflex<'a>>,
    /// A dangerous state that the checks have reported, and the time at which to exploit it (see
    /// `finisher.rs`).
    hazard: Option<(Time, Hazard)>,
    attempts_left: u32,
    /// Until this time, planned faults that come due are dropped, so that they do not disturb the
    /// finisher's attempt to exploit a dangerous state.
    finishing_until: Time,
    /// When to start the faults that last for the rest of the run, or `Time::NEVER` if there are
    /// none to start.
    permanent_faults_at: Time,
}

impl<'a> Nemesis<'a> {
    pub fn new(strategy: &'a Strategy, world: &'a World, seed: u64) -> Self {
        let has_faults = world.faults.partitions_per_s.0 + world.faults.outages_per_s.0 > 0;
        let mut nemesis = Self {
            world,
            heal_time: world.heal_time(),
            random: Random::stream(seed, "nemesis", 0),
            agenda: BTreeMap::new(),
            orders_given: 0,
            reflexes: Vec::new(),
            hazard: None,
            attempts_left: if strategy.finisher == Some(true) && has_faults {
                finisher::ATTEMPTS
            } else {
                0
            },
            finishing_until: Time(0),
            permanent_faults_at: if (world.healing.bare_majority
                || world.healing.partial
                || world.raft.lost_disks)
                && has_faults
            {
                world.heal_time()
            } else {
                Time::NEVER
            },
        };
        if strategy.classic {
            nemesis.plan_classic(seed);
        }
        nemesis.plan_membership(seed);
        nemesis.plan_rules(strategy, seed);
        nemesis
    }

    fn schedule(&mut self, at: Time, order: Order) {
        let burst =
            if order.action == Attack::Reconfigure { self.world.membership.burst } else { 1 };
        for at in (0..burst).map(|later| at + later).filter(|&at| at < self.heal_time) {
            if self.agenda.len() <= MAX_FAULTS {
                self.orders_given += 1;
                self.agenda.insert((at, self.orders_given), order);
            }
        }
    }
}

impl FaultSource for Nemesis<'_> {
    fn next_wake(&self) -> Time {
        let order = self.agenda.first_key_value().map_or(Time::NEVER, |(&(at, _), _)| at);
        self.hazard.map_or(order, |(at, _)| at.min(order)).min(self.permanent_faults_at)
    }

    fn wake(&mut self, now: Time, cluster: &Cluster, faults: &mut Faults) {
        faults.overflowed |= self.agenda.len() > MAX_FAULTS;
        if self.permanent_faults_at <= now {
            self.permanent_faults_at = Time::NEVER;
            self.start_permanent_faults(now, cluster, faults);
        }
        if let Some((_, hazard)) = self.hazard.take() {
            self.finish(hazard, now, cluster, faults);
        }
        while let Some(due) = self.agenda.first_entry().filter(|due| due.key().0 <= now) {
            let order = due.remove();
            if now >= self.finishing_until {
                self.carry_out(order, now, cluster, faults);
            }
        }
    }

    fn interests(&self) -> EnumSet<Moment> {
        self.reflexes.iter().map(|reflex| reflex.trigger).collect()
    }

    fn notice(&mut self, now: Time, moment: Moment, node: NodeId) {
        if now < self.heal_time {
            self.react(now, moment, node);
        }
    }

    fn notice_hazard(&mut self, now: Time, hazard: Hazard) {
        if self.attempts_left > 0 && self.finishing_until <= now && now + 1 < self.heal_time {
            self.hazard = Some((now + 1, hazard));
        }
    }
}
