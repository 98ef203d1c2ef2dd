//! The last part of a run, called healing, in which the cluster must show that it is live.
//!
//! Faults end, and the cluster must then meet its *obligations*: for example, to answer the
//! clients, and to bring every member up to date. The run is extended past its planned end while
//! the cluster may still meet them.

use contract::subject::{Assumption, NodeSet, Time};

use super::event::Event;
use super::{MAX_MS, Simulation, Situation, operator};
use crate::oracle::Check;
use crate::oracle::obligations::{Healed, Obligations, Review};

impl Simulation<'_> {
    /// Runs through the faults and on to the planned end, and then for as long as the cluster may
    /// still meet an open obligation, such as answering a client. With `is_hasty`, the run ends as
    /// soon as the cluster has recovered from the faults.
    pub(super) fn run_and_heal(&mut self, is_hasty: bool) {
        let (world, end) = (self.world, Time(self.world.duration_ms));
        self.run_until(world.heal_time());
        let overdue = Time(end.0.saturating_sub(2 * world.clients.timeout_ms));
        let mut obligations = Obligations::new(&self.referee.cluster, overdue);
        self.heal();
        // A disk is lost at the end of the run, so ending early would change what that loss does.
        if is_hasty && !world.raft.lost_disks && self.recovers_before(end) {
            return;
        }
        self.run_until(end);
        self.situations.note(
            Situation::FaultsNeverHealed,
            self.faults.active().any(|fault| fault.kind.is_cut()),
        );
        if world.healing.quiet {
            // Clients have made no new request since the faults ended, so every member has had time
            // to learn of even the latest commit.
            obligations.committed = self.referee.cluster.ledger.last_index();
        }
        while !self.referee.findings.runaway {
            let healed = self.healed();
            if obligations
                .review(&mut self.referee, &self.clients.history, healed, || world.splits_votes())
                == Review::Finished
            {
                break;
            }
            if self.queue.now() + world.window_ms() > end + MAX_MS {
                return self.referee.findings.leave_undecided(Check::Liveness);
            }
            self.extend(&obligations);
        }
    }

    /// Runs until each client has been served, each member has caught up, and any membership change
    /// or leadership transfer that was asked for is done. Returns whether that happened before
    /// `end`.
    fn recovers_before(&mut self, end: Time) -> bool {
        let obligations = Obligations::new(&self.referee.cluster, self.queue.now());
        let (healing, timeout_ms) = (self.world.healing, self.world.raft.election_ms[1]);
        let orders_ms = timeout_ms * u32::from(healing.change || healing.transfer);
        let at_ease_ms = if healing.swift { self.world.settling_ms() + 2 * timeout_ms } else { 0 };
        self.run_until(end.min(self.queue.now() + orders_ms + at_ease_ms + 3));
        while self.queue.now() < end && !self.referee.findings.runaway {
            if !obligations.is_open(&self.referee.cluster, &self.clients.history, self.healed()) {
                return true;
            }
            self.run_until(end.min(self.queue.now() + self.world.raft.heartbeat_ms));
        }
        false
    }

    /// Extends the run, on a calm network, by up to `World::window_ms`. It returns sooner if the
    /// cluster meets all its obligations.
    fn extend(&mut self, obligations: &Obligations) {
        self.calm_network();
        let is_quiet = obligations.needs_quiet(&self.referee.cluster);
        self.clients.each.iter_mut().for_each(|client| client.be_patient(is_quiet));
        let end = self.queue.now() + self.world.window_ms();
        while self.queue.now() < end
            && !self.referee.findings.runaway
            && obligations.is_open(&self.referee.cluster, &self.clients.history, self.healed())
        {
            self.run_until(end.min(self.queue.now() + self.world.window_ms() / 16));
        }
    }

    /// The nodes that are able to work: not crashed by a fault, paused, kept down by a corrupted
    /// disk, or losing their replies to clients. Cut links are not considered.
    pub(super) fn working_nodes(&self) -> NodeSet {
        let (cluster, in_force) = (&self.referee.cluster, &self.in_force);
        cluster.nodes
            - (cluster.corrupted - cluster.running)
            - in_force.crashed
            - in_force.paused
            - in_force.mute
    }

    fn healed(&self) -> Healed {
        self.operator.progress(&self.referee.cluster, self.working_nodes())
    }

    /// Stops the loss of messages, and gives slow links the usual latency. Raft promises progress
    /// only when round trips are well within its timeouts.
    pub(super) fn calm_network(&mut self) {
        self.network.calm(&self.world.calm_network());
        self.clients.each.iter_mut().for_each(|client| client.calm(self.world));
    }

    /// Begins the part of the run that follows the faults. Depending on the world's settings, it
    /// calms the network, and schedules the operator's request for a membership change or a
    /// leadership transfer.
    pub(super) fn heal(&mut self) {
        if self.world.healing.is_calm() {
            self.calm_network();
            self.report_conditions(NodeSet::EMPTY);
        }
        // With `healing.swift`, let the cluster settle before the operator asks. The checks can
        // demand more of a settled cluster than of one that is still recovering.
        let settling_ms = if self.world.healing.swift { self.world.settling_ms() } else { 0 };
        let delay_ms = settling_ms + self.world.raft.election_ms[1];
        if self.world.healing.change || self.world.assumes(Assumption::OperatorFinishesChanges) {
            self.queue.push(delay_ms, operator::LANE, Event::OperatorTimer);
        }
        if self.world.healing.transfer && self.world.membership.transfers {
            self.queue.push(delay_ms, operator::LANE, Event::HandoverTimer);
        }
    }
}
