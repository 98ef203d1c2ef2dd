//! What the simulated operator does once the faults have ended.
//!
//! It asks the leader for one membership change, or one transfer of leadership, and repeats the
//! request until it is carried out. The checks require that this eventually happens.

use contract::subject::{Assumption, Change, NodeSet, Random};

use super::{Event, Outside, World};
use crate::cluster::{Cluster, Roster};
use crate::oracle::obligations::{Handover, Healed};

/// A membership change that the operator wants, and the configuration from which it starts.
#[derive(Clone, Copy)]
struct PendingChange {
    from: Roster,
    change: Change,
}

impl PendingChange {
    fn is_committed(self, cluster: &Cluster) -> bool {
        cluster.ledger.roster() == self.from.after(self.change)
    }

    /// Returns the change, and whether it is complete. It is complete when it is committed, and the
    /// leader is not a voter that the change removed.
    fn progress(self, cluster: &Cluster) -> (Change, bool) {
        let removed_leads = cluster.leader().is_some_and(|leader| {
            !self.change.applied_to(self.from.voters()).contains(leader)
                && self.from.voters().contains(leader)
        });
        (self.change, self.is_committed(cluster) && !removed_leads)
    }
}

pub(super) struct Operator {
    seed: u64,
    pending: Option<PendingChange>,
    handover: Option<Handover>,
}

impl Operator {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, pending: None, handover: None }
    }

    /// Says how far the operator's requests have got. `free` are the nodes that are able to work.
    pub(super) fn progress(&self, cluster: &Cluster, free: NodeSet) -> Healed {
        let change = self.pending.map(|pending| pending.progress(cluster));
        Healed { free, change, handover: self.handover_now(cluster) }
    }

    /// Asks the leader for a membership change, and repeats the request until it is committed.
    pub(super) fn ask_for_change(
        &mut self,
        Outside { world, cluster, queue, .. }: Outside<'_>,
        working: NodeSet,
    ) {
        if self.pending.is_some_and(|pending| pending.is_committed(cluster)) {
            return;
        }
        // An earlier change may have committed since this change was chosen, and could make it
        // pointless or cost the quorum. So choose again if the committed configuration is
        // different.
        let from = cluster.ledger.roster();
        self.pending = self
            .pending
            .filter(|pending| pending.from == from)
            .or_else(|| self.choose_change(world, cluster, working));
        if let (Some(pending), Some(leader)) = (self.pending, cluster.leader())
            && cluster.replica(leader).roster() == from
        {
            // If the leader is the only voter, first ask it to remove itself. Any Raft must refuse,
            // because a cluster with no voters could never commit again.
            if from.voters() == NodeSet::only(leader) && !world.reshapes() {
                queue.push(1, LANE, Event::Reconfigure(leader, Change::Remove(leader)));
            }
            queue.push(2, LANE, Event::Reconfigure(leader, pending.change));
        }
        queue.push(world.raft.election_ms[0], LANE, Event::OperatorTimer);
    }

    /// Asks the leader to transfer leadership, always to the same randomly chosen voter, and
    /// repeats the request until that voter leads. `Handover::chances` counts the requests made
    /// while the successor was nearly up to date.
    pub(super) fn ask_for_transfer(
        &mut self,
        Outside { world, cluster, queue, .. }: Outside<'_>,
        working: NodeSet,
    ) {
        self.handover = self.handover_now(cluster);
        if self.handover.is_some_and(|handover| handover.is_done) {
            return;
        }
        let roster = cluster.ledger.roster();
        if let Some(leader) = cluster.leader()
            && cluster.replica(leader).roster() == roster
            && !roster.is_joint()
        {
            let fit = roster.voters().without(leader) & working;
            let drawn = Random::stream(self.seed, "successor", 0).pick(fit.iter());
            self.handover = self.handover.or(drawn.map(|successor| Handover {
                successor,
                is_done: false,
                chances: 0,
            }));
            if let Some(Handover { successor, chances, .. }) = &mut self.handover {
                let [ahead, behind] =
                    [leader, *successor].map(|node| cluster.replica(node).last_index().0);
                let needs_chunks =
                    world.raft.chunks > 0 && behind < cluster.replica(leader).snapshot.0;
                *chances += u32::from(
                    ahead.saturating_sub(behind) <= world.raft.max_batch && !needs_chunks,
                );
                queue.push(1, LANE, Event::Transfer(leader, *successor));
            }
        }
        // A transfer may block writes for an election timeout. Wait for three timeouts before
        // asking again, so that clients are served in between.
        queue.push(3 * world.raft.election_ms[1], LANE, Event::HandoverTimer);
    }

    /// The leadership transfer that the operator asked for, with `is_done` brought up to date.
    /// Returns `None` if there is none, or if the chosen successor is no longer a voter.
    fn handover_now(&self, cluster: &Cluster) -> Option<Handover> {
        let handover = self.handover?;
        let is_done = handover.is_done || cluster.leader() == Some(handover.successor);
        let has_vote = cluster.ledger.roster().voters().contains(handover.successor);
        has_vote.then_some(Handover { is_done, ..handover })
    }

    /// Chooses a membership change at random: to add a server, to remove any voter, or to remove
    /// the leader. The new configuration must have an allowed size, and a quorum of working nodes.
    ///
    /// If the committed configuration is a joint one, the only choice is to finish that change, and only for a
    /// Raft that expects its operator to do so.
    fn choose_change(
        &self,
        world: &World,
        cluster: &Cluster,
        working: NodeSet,
    ) -> Option<PendingChange> {
        let from = cluster.ledger.roster();
        if from.is_joint() {
            let change = Change::To { voters: from.0.voters, learners: from.0.learners };
            return world
                .assumes(Assumption::OperatorFinishesChanges)
                .then_some(PendingChange { from, change });
        } else if !world.healing.change {
            return None;
        }
        let mut random = Random::stream(self.seed, "errand", from.voters().bits());
        let changes = [
            random.pick((cluster.eligible_after(from) - from.voters()).iter()).map(Change::Add),
            random.pick(from.voters().iter()).map(Change::Remove),
            cluster.leader().filter(|&leader| from.voters().contains(leader)).map(Change::Remove),
        ];
        let [least, most] = world.membership.size.map(|size| size as usize);
        let is_safe = |change: &Change| {
            let voters = change.applied_to(from.voters());
            (least..=most).contains(&voters.len()) && Roster::of(voters).is_quorum(working)
        };
        let change = random.pick(changes.into_iter().flatten().filter(is_safe))?;
        let voters = change.applied_to(from.voters());
        let demotes = world.healing.swift && world.membership.learners && random.percent(50);
        let demoted = if demotes { from.voters() } else { NodeSet::EMPTY };
        let whole = Change::To { voters, learners: (from.0.learners | demoted) - voters };
        Some(PendingChange { from, change: if world.reshapes() { whole } else { change } })
    }
}

/// The operator's lane: the number by which the event queue orders the operator's events among
/// other events of the same millisecond.
pub(super) const LANE: u32 = 768;
