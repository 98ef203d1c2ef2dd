//! The message budget: `message-storm`.
//!
//! A cluster earns messages as time passes (heartbeats and elections) and as clients ask for work
//! (an append and its reply for each follower, with room for retransmission and catching up).

use super::{Breach, Check, Oracle};
use crate::subject::Time;

/// Messages earned for each node, by each heartbeat interval and by each request.
const PER_HEARTBEAT: u64 = 10;
const PER_REQUEST: u64 = 8;
/// A run that passes its budget by this factor is cut short, so that it ends.
const RUNAWAY: u64 = 3;

pub(crate) struct Traffic {
    nodes: u64,
    heartbeat_ms: u64,
    requests: u64,
    pub(crate) sent: u64,
    /// The budget as last computed. It only grows, so it is computed again only when reached.
    budget: u64,
}

impl Traffic {
    pub(super) fn new(nodes: usize, heartbeat_ms: u32) -> Self {
        Self {
            nodes: nodes as u64,
            heartbeat_ms: heartbeat_ms.into(),
            requests: 0,
            sent: 0,
            budget: 0,
        }
    }

    /// A client's or an operator's request has reached a node.
    pub(crate) fn count_request(&mut self) {
        self.requests += 1;
    }

    pub(crate) fn is_runaway(&self) -> bool {
        self.sent > RUNAWAY * self.budget
    }

    fn budget_at(&self, now: Time) -> u64 {
        // Everyone may be campaigning at once, which costs more per node in a larger cluster.
        let per_heartbeat = PER_HEARTBEAT.max(2 * self.nodes);
        self.nodes
            * (per_heartbeat * (20 + u64::from(now.0) / self.heartbeat_ms)
                + PER_REQUEST * self.requests)
    }
}

impl Oracle {
    #[inline]
    pub(super) fn count_message(&mut self) {
        let traffic = &mut self.traffic;
        traffic.sent += 1;
        if traffic.sent > traffic.budget {
            traffic.budget = traffic.budget_at(self.findings.now);
            if traffic.sent > traffic.budget {
                self.moments.urgent |= traffic.is_runaway();
                self.findings.report(
                    Check::MessageStorm,
                    Breach::Storm { sent: traffic.sent, budget: traffic.budget },
                );
            }
        }
    }

    /// Events follow each other without time passing, and would never end.
    pub(crate) fn report_livelock(&mut self, steps: u64) {
        self.findings.report(
            Check::MessageStorm,
            Breach::Storm { sent: self.traffic.sent + steps, budget: self.traffic.budget },
        );
    }
}
