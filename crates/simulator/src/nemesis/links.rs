//! Attacks on single links and single messages.

use contract::subject::{NodeId, NodeSet, Time};

use super::Nemesis;
use super::orders::{Attack, Order, Target};
use crate::sim::{Chance, Fault, FaultKind, Faults, Lag, Straggle};

impl Nemesis<'_> {
    /// Cuts directed links at random, but none within `spared`.
    pub(super) fn tangle(
        &mut self,
        all: NodeSet,
        spared: NodeSet,
        hold: bool,
        [at, until]: [Time; 2],
        faults: &mut Faults,
    ) {
        let percent = self.random.between([20, 70]);
        for sender in all.iter() {
            let exposed = if spared.contains(sender) { all - spared } else { all.without(sender) };
            let to = exposed.filter(|_| self.random.percent(percent));
            if !to.is_empty() {
                faults.start(Fault {
                    at,
                    until,
                    kind: FaultKind::OneWay { from: NodeSet::only(sender), to, hold },
                });
            }
        }
    }

    /// Isolates a node for a moment, again and again, for as long as the order lasts.
    pub(super) fn flap(&mut self, node: NodeId, order: Order, now: Time) {
        let period_ms = self
            .random
            .between([self.world.raft.heartbeat_ms, self.world.raft.election_ms[1]])
            .max(order.lasts_ms / 32);
        let blink = Order {
            action: Attack::Isolate,
            target: Target::Actor,
            actor: Some(node),
            lasts_ms: period_ms,
            ..order
        };
        for start_ms in (1..order.lasts_ms).step_by(2 * period_ms as usize) {
            self.schedule(now + start_ms, blink);
        }
    }

    /// Makes stragglers of some messages: those to the target, those from it, or any.
    pub(super) fn straggle(&mut self, attack: Attack, target: NodeSet, all: NodeSet) -> FaultKind {
        let (from, to) = self
            .random
            .pick([(target, all), (all, target), (all, all), (all, all)])
            .unwrap_or((all, all));
        let copy = attack == Attack::Repeat || (attack == Attack::Stash && self.random.percent(70));
        // Taking many originals away would only be a partition.
        let share = if copy { self.share() } else { Chance(self.share().0 / 5) };
        let lag = if attack == Attack::Stash {
            Lag::UntilEnd
        } else {
            Lag::UpToMs(self.longest_lag_ms())
        };
        FaultKind::Straggle(Straggle { from, to, share, copy, lag })
    }

    pub(super) fn share(&mut self) -> Chance {
        Chance(self.random.pick([10, 30, 100]).unwrap_or(100) * 10_000)
    }

    /// From about a round trip to several elections.
    pub(super) fn longest_lag_ms(&mut self) -> u32 {
        self.world.raft.election_ms[1] * self.random.pick([1, 3, 8, 16]).unwrap_or(1) / 2
    }
}
