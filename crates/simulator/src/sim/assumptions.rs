//! What Raft assumes of a world. Where one fails, a correct Raft may fail a check, and rightly so.

use contract::subject::ReadPath;

use super::{Chance, World};

impl World {
    /// A lease allows for this much drift, and no more.
    pub(crate) const LEASE_DRIFT: Chance = Chance(40_000);

    /// Whether, on a calm network, every heartbeat beats the election timeout, and every reply
    /// beats check-quorum, with room to spare.
    pub(super) fn is_timely(&self) -> bool {
        let [shortest, longest] = self.raft.election_ms.map(u64::from);
        let (latency, sync) =
            (u64::from(self.network.latency_ms[1]), u64::from(self.disk.sync_ms[1]));
        let gap = u64::from(self.raft.heartbeat_ms) * 5 / 4;
        self.clocks.drift <= Self::LEASE_DRIFT
            && gap + latency < shortest * 19 / 20
            && gap + 2 * (latency + sync) < longest * 19 / 20
    }

    /// Whether every node's election timer may fire while the first request for votes is on its way.
    pub(super) fn splits_votes(&self) -> bool {
        let [shortest, longest] = self.raft.election_ms;
        longest - shortest < self.network.latency_ms[1] + self.disk.sync_ms[1]
    }

    /// After a fault ends: the time for the slowest link to empty, and for a leader then to have
    /// its next heartbeat answered.
    pub(super) fn settling_ms(&self) -> u32 {
        let latency = self.network.latency_ms[1];
        let slowest = latency * if self.network.uneven_links { 14 } else { 1 };
        slowest + self.raft.heartbeat_ms * 5 / 4 + 2 * (latency + self.disk.sync_ms[1])
    }

    /// A line on each assumption that this world breaks.
    pub fn excuses(&self) -> String {
        let [shortest, longest] = self.raft.election_ms;
        let [least_latency, most_latency] = self.network.latency_ms;
        let round_trip = least_latency + most_latency + self.disk.sync_ms[1];
        let request = round_trip + self.clients.latency_ms.iter().sum::<u32>();
        let leases = self.raft.reads == ReadPath::Lease;
        let assumptions = [
            (
                2 * round_trip > shortest,
                format!("Raft needs a round trip to be well within the election timeout. Here `network.latency_ms` and `disk.sync_ms` make it about {round_trip} ms, and `raft.election_ms` starts at {shortest}."),
            ),
            (
                2 * (longest - shortest) < most_latency,
                format!("Raft needs randomised election timeouts, spread wider than the latency, to end split votes. Here `raft.election_ms` spans {} ms.", longest - shortest),
            ),
            (
                request > self.clients.timeout_ms,
                format!("A client must wait longer than a request takes. Here that is about {request} ms, and `clients.timeout_ms` is {}.", self.clients.timeout_ms),
            ),
            (
                leases && !self.raft.stickiness,
                "A lease needs `raft.stickiness`: without it, followers elect a new leader while the lease runs.".to_owned(),
            ),
            (
                leases && self.faults.freeze_share > Chance::NEVER,
                "A lease needs clocks that never stop. Here `faults.freeze_share` of the pauses stop one.".to_owned(),
            ),
            (
                leases && self.clocks.drift > Self::LEASE_DRIFT,
                "A lease needs clocks that run at nearly one rate. Here `clocks.drift` is above 0.04.".to_owned(),
            ),
            (
                self.changes_membership() && !self.raft.stickiness && !self.raft.pre_vote,
                "Membership changes need `raft.stickiness`, or removed servers depose leaders (dissertation 4.2.3).".to_owned(),
            ),
        ];
        let broken = assumptions.into_iter().filter(|&(broken, _)| broken);
        broken
            .map(|(_, sentence)| format!("The world breaks an assumption. {sentence}\n"))
            .collect()
    }
}
