//! Permanent faults, which start when all other faults end. They test that Raft makes progress with
//! a bare majority.

use contract::subject::{NodeSet, Time};

use super::Nemesis;
use crate::cluster::Cluster;
use crate::sim::{Fault, FaultKind, Faults, Unsynced};

impl Nemesis<'_> {
    /// Takes as many nodes out of service as Raft can tolerate, for the rest of the run. They are
    /// crashed or, with `healing.partial`, a random selection of their links is cut.
    pub(super) fn start_permanent_faults(
        &mut self,
        now: Time,
        cluster: &Cluster,
        faults: &mut Faults,
    ) {
        if self.world.raft.lost_disks && !self.world.healing.partial {
            return self.plan_loss(now, cluster, faults);
        }
        let spare = self.spare_nodes(cluster);
        if self.world.healing.partial {
            return self.tangle(
                cluster.nodes,
                cluster.nodes - spare,
                false,
                [now, Time::NEVER],
                faults,
            );
        }
        for node in spare.iter() {
            faults.start(Fault {
                at: now,
                until: Time::NEVER,
                kind: FaultKind::Crash { node, unsynced: Unsynced::Lost },
            });
        }
    }

    /// Chooses a follower that is to lose all or some of its disk. That takes the place of the crashes,
    /// because the other nodes must be able to go on without it.
    fn plan_loss(&mut self, now: Time, cluster: &Cluster, faults: &mut Faults) {
        let followers = (cluster.ledger.roster().members() & cluster.nodes) - cluster.leaders;
        let kept_percent =
            if self.random.percent(50) { 0 } else { self.random.between([10, 95]) as u8 };
        if let Some(node) = self.random.pick(followers.iter()) {
            faults.start(Fault {
                at: now,
                until: now,
                kind: FaultKind::LoseDisk { node, kept_percent },
            });
        }
    }

    /// Chooses as many nodes as the cluster can lose and still have a quorum. A node with a
    /// corrupted disk is always included. The leader is tried next, and then the other voters in
    /// random order.
    fn spare_nodes(&mut self, cluster: &Cluster) -> NodeSet {
        let mut candidates: Vec<_> = cluster.ledger.roster().voters().iter().collect();
        candidates.sort_by_cached_key(|&node| (Some(node) != cluster.leader(), self.random.word()));
        candidates.into_iter().fold(cluster.corrupted, |spare, node| {
            if cluster.is_viable(cluster.nodes - spare.with(node)) {
                spare.with(node)
            } else {
                spare
            }
        })
    }
}
