//! `runaway-traffic`: the rate of messages does not grow without bound. Unlike `message-storm`,
//! this check allows a Raft to send many messages at a steady rate.
//!
//! It notes the time whenever the total number of messages doubles. At any steady rate, each
//! doubling takes twice as long as the one before. If doublings repeatedly come sooner than that,
//! the rate itself is rising.

use super::message_storm::earned;
use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    needs: subject::Level::Clients,
    rule: "The rate of messages does not grow without bound, and time passes between steps.",
    ..Property::USUAL
};

/// Traffic may grow freely up to this many times the budget of `message-storm`.
const SUSPECT: u64 = 10;
/// At this many times the budget of `message-storm`, a run is stopped even if its rate is steady.
const UNAFFORDABLE: u64 = 100;

#[derive(Default)]
pub(in crate::oracle) struct RunawayTraffic {
    /// The last five times at which the total number of messages was a power of two, oldest first.
    doubled_at: [Time; 5],
}

impl Oracle for RunawayTraffic {
    fn sent(&mut self, scene: &mut Scene<'_>, _: NodeId, _: Promise) {
        if scene.cluster.messages.is_power_of_two() {
            self.review(scene);
        }
    }

    fn livelocked(&mut self, scene: &mut Scene<'_>, steps: u64) {
        let node = scene.node;
        scene.report(Check::RunawayTraffic, || {
            breach!("{node} began {steps} syncs, one after another, without time passing.")
        });
    }
}

impl RunawayTraffic {
    #[cold]
    fn review(&mut self, scene: &mut Scene<'_>) {
        self.doubled_at.rotate_left(1);
        self.doubled_at[4] = scene.cluster.now;
        let (sent, budget) = (scene.cluster.messages, earned(scene.cluster));
        let is_hastening = self.doubled_at.windows(3).all(|times| {
            5 * u64::from(times[2].since(times[1])) <= 8 * u64::from(times[1].since(times[0]) + 1)
        });
        let runs_away = is_hastening && sent > SUSPECT * budget;
        scene.findings.runaway |= runs_away || sent > UNAFFORDABLE * budget;
        scene.require(Check::RunawayTraffic, !runs_away, || {
            breach!("The nodes have sent {sent} messages, at a rate that keeps rising.")
        });
    }
}
