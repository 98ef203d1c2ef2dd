//! The classic schedule: faults laid out before the run, with raftlab's published parameters.

use contract::subject::{Feature, Random, Time};

use super::Nemesis;
use super::orders::{Attack, Order, Target};
use crate::sim::Milli;

impl Nemesis<'_> {
    /// Rate × seconds starting times, rounded down, in the first 70% of the run.
    fn starts(&self, rate: Milli, random: &mut Random) -> Vec<Time> {
        let duration = self.world.duration_ms;
        (0..rate.of(duration) / 1000)
            .map(|_| Time(random.between([0, duration / 10 * 7])))
            .collect()
    }

    pub(super) fn plan_classic(&mut self, seed: u64) {
        let rates = self.world.faults;
        let random = &mut Random::stream(seed, "partitions", 0);
        for at in self.starts(rates.partitions_per_s, random) {
            let (action, target) = match random.between([0, 99]) {
                0..35 => (Attack::Isolate, Target::Leader),
                35..60 => (Attack::Minority, Target::Leader),
                _ => (Attack::Split, Target::Any),
            };
            self.schedule(at, Order::new(action, target, random.between([200, 3000])));
        }

        let random = &mut Random::stream(seed, "outages", 0);
        let outage = |random: &mut Random| {
            if rates.pause_share.happens(random) { Attack::Pause } else { Attack::Crash }
        };
        for at in self.starts(rates.outages_per_s, random) {
            let target = if random.percent(50) { Target::Leader } else { Target::Any };
            let lasts_ms =
                random.between([rates.longest_outage_ms.min(50), rates.longest_outage_ms]);
            self.schedule(at, Order::new(outage(random), target, lasts_ms));
        }

        // Two kinds of burst: outages of one leader after another, and quick crashes of anyone.
        for (target, count, length, gap) in [
            (Target::Leader, [3, 8], [80, 320], [120, 420]),
            (Target::Any, [4, 10], [40, 160], [60, 220]),
        ] {
            if rates.outages_per_s.0 > 0 && random.percent(35) {
                let mut at = Time(random.between([0, self.world.duration_ms / 2]));
                for _ in 0..random.between(count) {
                    let action =
                        if target == Target::Leader { outage(random) } else { Attack::Crash };
                    self.schedule(at, Order::new(action, target, random.between(length)));
                    at = at + random.between(gap);
                }
            }
        }
    }

    /// The operator works under every strategy.
    pub(super) fn plan_membership(&mut self, seed: u64) {
        let random = &mut Random::stream(seed, "operator", 0);
        for at in self.starts(self.world.membership.changes_per_s, random) {
            self.schedule(at, Order::new(Attack::Reconfigure, Target::Leader, 0));
        }
        for (feature, attack) in
            [(Feature::Transfer, Attack::Transfer), (Feature::Wipes, Attack::Wipe)]
        {
            let rate = if self.world.uses(feature) {
                self.world.membership.changes_per_s.0.max(500)
            } else {
                0
            };
            for at in self.starts(Milli(rate), random) {
                self.schedule(at, Order::new(attack, Target::Any, 0));
            }
        }
    }
}
