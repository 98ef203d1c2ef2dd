//! `confirmed-reads`: a read that bypasses the log must reflect every entry that was committed
//! before the read arrived. A leader that answers it must also hold a lease, or have heard from a
//! quorum since it arrived (§8).
//!
//! This is how the paper and the dissertation serve reads, but a correct Raft may do it another way.
//! The invariant `fresh-reads` asks only that the answer is not stale. If a client retries, the read
//! counts as having arrived when its first copy reached any node.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::ConfirmedReads),
    rule: "A read outside the log sees every commit before it, and is confirmed by a quorum or served under a lease.",
    needs_configuration: true,
    premises: &[Premise::Leases],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ConfirmedReads {
    /// Each client's latest get.
    reads: Vec<Option<Read>>,
}

#[derive(Clone, Copy)]
struct Read {
    sequence: u32,
    arrived: Time,
    /// The last committed index in the cluster when the read arrived.
    committed: Index,
    logged: bool,
    /// Whether the read reached a node that held a lease. That is enough, even if the lease expires
    /// while the read waits for the state machine to catch up.
    leased: bool,
}

impl Oracle for ConfirmedReads {
    fn requested(&mut self, scene: &mut Scene<'_>, command: &Command, clock: Time) {
        if command.operation != Operation::Get || scene.cluster.options.reads == ReadPath::Log {
            return;
        }
        let client = usize::from(command.client.0);
        self.reads.resize(self.reads.len().max(client + 1), None);
        if self.reads[client].is_none_or(|read| read.sequence < command.sequence) {
            let (arrived, committed) = (scene.cluster.now, scene.cluster.ledger.last_index());
            self.reads[client] = Some(Read {
                sequence: command.sequence,
                arrived,
                committed,
                logged: false,
                leased: false,
            });
        }
        if clock < scene.replica().lease_until
            && let Some(read) = self.find(command.client, command.sequence)
        {
            read.leased = true;
        }
    }

    /// Exempts a read that went through the log, which is as safe as any other entry.
    fn executed(&mut self, _: &mut Scene<'_>, _: Index, command: &Command, first: bool) {
        if first && let Some(read) = self.find(command.client, command.sequence) {
            read.logged = true;
        }
    }

    fn answered(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32, clock: Time) {
        let Some(&mut Read { arrived, committed, logged: false, leased, .. }) =
            self.find(client, sequence)
        else {
            return;
        };
        let (cluster, node, replica) = (scene.cluster, scene.node, scene.replica());
        let applied = replica.applied;
        scene.require(Check::ConfirmedReads, !cluster.ledger.has_command_between(applied, committed), || breach!("{node} answered a read from its state at index {applied}, though entry {committed} was committed before the read arrived.").by("a stale state").at_index(committed));
        if replica.role == Role::Leader
            && clock >= replica.lease_until
            && !leased
            && scene.knows_configuration(Check::ConfirmedReads, node)
            && cluster.configured_at(node) < arrived
            && replica.rosters_after(committed).next().is_none()
        {
            let (heard, roster) =
                (cluster.heard_by(node, |contact| contact.sent >= arrived), replica.roster());
            let counted_learners = 2 * (heard & roster.members()).len() > roster.voters().len()
                && !(heard & roster.0.learners).is_empty();
            let aspect = if counted_learners { "a quorum only with learners" } else { "no quorum" };
            scene.require(Check::ConfirmedReads, roster.is_quorum(heard), || breach!("{node} answered a read with no lease, having heard from only {heard} of {roster} since it arrived at {arrived}.").by(aspect));
            if !roster.is_quorum(heard) {
                scene.foresee(Hazard::LoneReader { leader: node, heard });
            }
        }
    }
}

impl ConfirmedReads {
    fn find(&mut self, client: ClientId, sequence: u32) -> Option<&mut Read> {
        self.reads.get_mut(usize::from(client.0))?.as_mut().filter(|read| read.sequence == sequence)
    }
}
