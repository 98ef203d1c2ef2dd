//! Puts a strategy's rules to work for one seed.
//!
//! Each seed makes its own copies of a rule, and draws each copy's action, target and trigger. A
//! copy with a trigger waits for that event in the cluster. A copy without one is scheduled at
//! random times before the run starts.

use contract::subject::{NodeId, Random, Time};

use super::Nemesis;
use super::orders::{Attack, Order, Target};
use super::strategy::{Rule, Strategy};
use crate::cluster::Moment;
use crate::sim::{Chance, MAX_FAULTS, Milli};

/// The partitions and outages per second in the world `normal`. A triggered rule's chance of firing
/// is scaled by the ratio of the world's own rate to this rate.
const USUAL_RATE: Milli = Milli(950);

/// One copy of a rule that fires on an event in the cluster, with its trigger, action and target
/// already drawn.
pub(super) struct Reflex<'a> {
    pub(super) trigger: Moment,
    rule: &'a Rule,
    action: Attack,
    target: Target,
    chance: Chance,
    /// The unit of the rule's `after`, `lasts` and `rest`: the longest election timeout, times a
    /// random factor if the rule has a `spread`.
    timeout_ms: u32,
    ready_at: Time,
}

impl<'a> Nemesis<'a> {
    pub(super) fn plan_rules(&mut self, strategy: &'a Strategy, seed: u64) {
        let random = &mut Random::stream(seed, "rules", 0);
        let share = random.between(strategy.start.map(|share| share.0));
        let start = Time(Milli(share / 1000).of(self.heal_time.0));
        let world_rate = self.world.faults.partitions_per_s.0 + self.world.faults.outages_per_s.0;
        let world = self.world;
        for rule in
            strategy.rule.iter().filter(|rule| rule.needs.is_none_or(|needed| needed.is_in(world)))
        {
            for _ in 0..random.between(rule.copies.map(u32::from)) {
                if self.agenda.len() > MAX_FAULTS {
                    return;
                }
                let (Some(&action), Some(&target)) =
                    (random.pick(&rule.action), random.pick(&rule.target))
                else {
                    continue;
                };
                let world_rate = factor(rule.spread, random).of(world_rate);
                let timeout_ms = factor(rule.spread.root(), random).of(world.raft.election_ms[1]);
                if let Some(&trigger) = random.pick(&rule.on) {
                    let chance = random.between(rule.chance.map(|chance| chance.0));
                    let chance =
                        Chance(Milli(world_rate.saturating_mul(1000) / USUAL_RATE.0).of(chance));
                    if trigger == Moment::FaultsEnd {
                        let before_ms = 1 + self.timeouts(rule.after, timeout_ms);
                        let order = self.order(rule, action, target, None, timeout_ms);
                        if chance.happens(random) {
                            self.schedule(Time(self.heal_time.0.saturating_sub(before_ms)), order);
                        }
                        continue;
                    }
                    self.reflexes.push(Reflex {
                        trigger,
                        rule,
                        action,
                        target,
                        chance,
                        timeout_ms,
                        ready_at: start,
                    });
                    continue;
                }
                // The rule has no trigger, so schedule it at random times. The expected number of
                // firings is rounded up or down at random, and limited to one for each millisecond.
                let span = self.heal_time.since(start);
                let thousandths = Milli(rule.rate.of(world_rate)).of(span);
                for _ in 0..(thousandths.saturating_add(random.between([0, 999])) / 1000).min(span)
                {
                    let order = self.order(rule, action, target, None, timeout_ms);
                    self.schedule(Time(random.between([start.0, self.heal_time.0])), order);
                }
            }
        }
    }

    pub(super) fn react(&mut self, now: Time, moment: Moment, node: NodeId) {
        for place in 0..self.reflexes.len() {
            let Reflex { trigger, rule, action, target, chance, timeout_ms, ready_at } =
                self.reflexes[place];
            if trigger == moment && ready_at <= now && chance.happens(&mut self.random) {
                self.reflexes[place].ready_at = now + self.timeouts(rule.rest, timeout_ms);
                let order = self.order(rule, action, target, Some(node), timeout_ms);
                // Acting in the next millisecond is early enough: a message that is sent now cannot
                // arrive before then, and faults start before the other events of their
                // millisecond.
                let at = now + 1 + self.timeouts(rule.after, timeout_ms);
                self.schedule(at, order);
            }
        }
    }

    fn order(
        &mut self,
        rule: &Rule,
        action: Attack,
        target: Target,
        actor: Option<NodeId>,
        timeout_ms: u32,
    ) -> Order {
        Order {
            action,
            target,
            actor,
            lasts_ms: self.timeouts(rule.lasts, timeout_ms),
            hold: rule.hold.happens(&mut self.random),
            limits_overlap: true,
            lasting: rule.lasting,
        }
    }

    /// Draws a duration from `range`, which is in multiples of `timeout_ms`, and returns it in
    /// milliseconds.
    fn timeouts(&mut self, range: [Milli; 2], timeout_ms: u32) -> u32 {
        self.random.between(range.map(|timeouts| timeouts.of(timeout_ms)))
    }
}

/// Draws a factor between `1 / spread` and `spread`, roughly uniformly on a logarithmic scale.
fn factor(spread: Milli, random: &mut Random) -> Milli {
    if spread == Milli::ONE {
        return spread;
    }
    let least = 1_000_000 / spread.0;
    loop {
        let floor = least << random.between([0, (spread.0 / least).ilog2()]);
        let drawn = random.between([floor, 2 * floor - 1]);
        if drawn <= spread.0 {
            return Milli(drawn);
        }
    }
}
