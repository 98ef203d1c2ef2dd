//! `chosen-read-path`: reads are served in the way that the options `reads` and `follower_reads`
//! ask for: through the log, by ReadIndex, under a lease, or by a follower.
//!
//! Without this check, a Raft could ignore those options, put every read in its log, and pass
//! everything else. There are two exceptions. A new leader may put reads in the log until it has
//! committed in its term, and a leader that has been asked to transfer leadership need hold no
//! lease.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::ConfirmedReads),
    rule: "Gets take the path that `reads` and `follower_reads` choose.",
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

/// The milliseconds by which a lease may be shortened because clocks count whole milliseconds.
const ROUNDING_MS: u32 = 4;

#[derive(Default)]
pub(in crate::oracle) struct ChosenReadPath {
    /// The latest request to any node, if it was a get: its client, its sequence number, and the
    /// last committed index when it arrived.
    get: Option<(ClientId, u32, Index)>,
    /// The leader that received that get while it held a lease, and so must answer at once. It is
    /// cleared by the answer.
    owes_answer: Option<NodeId>,
    /// The term and the time at which each node last stored an entry from its leader.
    followed: PerNode<Option<(Term, Time)>>,
    /// The last term that each node led.
    led: PerNode<Term>,
}

impl Oracle for ChosenReadPath {
    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry, _: Term) {
        if scene.cluster.options.reads == ReadPath::Log {
            return;
        }
        let (node, replica) = (scene.node, scene.replica());
        if replica.role == Role::Follower && scene.cluster.booting.is_none() {
            // A node may store an entry some time after it took it, when it no longer has a leader.
            if entry.term == replica.term && self.led[node] != replica.term {
                self.followed[node] = Some((replica.term, scene.cluster.now));
            }
        } else if replica.role == Role::Leader
            && replica.term_at(replica.commit) == Some(replica.term)
        {
            let is_get = matches!(entry.payload, Payload::Command(command) if command.operation == Operation::Get);
            scene.require(Check::ChosenReadPath, !is_get, || {
                breach!(
                    "{node} put a get in its log, at index {index}, though reads are to bypass it."
                )
                .at_index(index)
            });
        }
    }

    fn elected(&mut self, scene: &mut Scene<'_>) {
        self.led[scene.node] = scene.replica().term;
    }

    /// A node whose role, term or vote changes may have forgotten who the leader is, so it may
    /// redirect reads again.
    fn state_reported(&mut self, scene: &mut Scene<'_>, _: Standing) {
        self.followed[scene.node] = None;
    }

    /// A node that repeats its vote for a candidate may also forget who the leader is, although its
    /// role, term and vote do not change.
    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, _: bool) {
        if matches!(promise, Promise::Vote(..)) && scene.replica().vote == Some(from) {
            self.followed[scene.node] = None;
        }
    }

    /// A follower that asks another follower for a pre-vote has timed out, and has forgotten its leader,
    /// even if an entry from that leader has only just reached its disk.
    fn sent(&mut self, scene: &mut Scene<'_>, to: NodeId, promise: Promise) {
        if promise == Promise::None && !scene.cluster.leaders.contains(to) {
            self.followed[scene.node] = None;
        }
    }

    fn requested(&mut self, scene: &mut Scene<'_>, command: &Command, clock: Time) {
        let (cluster, replica) = (scene.cluster, scene.replica());
        if let Some(node) = self.owes_answer.take() {
            scene.report(Check::ChosenReadPath, || {
                breach!("{node} let a get wait, though it held a lease.")
            });
        }
        self.get = (command.operation == Operation::Get).then_some((
            command.client,
            command.sequence,
            cluster.ledger.last_index(),
        ));
        if self.get.is_some()
            && clock < replica.lease_until
            && replica.role == Role::Leader
            && cluster.options.apply_ms == 0
        {
            self.owes_answer = Some(scene.node);
        }
    }

    fn answered(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32, _: Time) {
        let Some((.., committed)) = self.get.filter(|get| (get.0, get.1) == (client, sequence))
        else {
            return;
        };
        self.owes_answer = None;
        let (node, cluster) = (scene.node, scene.cluster);
        if cluster.options.reads == ReadPath::Log {
            let is_it = |entry: &Entry| matches!(entry.payload, Payload::Command(command) if (command.client, command.sequence) == (client, sequence));
            let is_logged = cluster.ledger.last_index() > committed
                || cluster.ledger.entries().rev().any(is_it);
            scene.require(Check::ChosenReadPath, is_logged, || breach!("{node} answered a get that is not in the log, though reads are to go through it."));
        }
    }

    fn redirected(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32) {
        let (node, cluster, replica) = (scene.node, scene.cluster, scene.replica());
        let is_get = self.get.is_some_and(|get| (get.0, get.1) == (client, sequence));
        let follows = self.followed[node].is_some_and(|(term, at)| {
            term == replica.term && cluster.now.since(at) < cluster.options.heartbeat_ms
        });
        if is_get && follows && cluster.options.follower_reads && replica.role == Role::Follower {
            scene.report(Check::ChosenReadPath, || {
                breach!("{node} sent a get away, though it knows its leader and is to serve reads.")
            });
        }
    }

    /// Requires the leader to hold a lease if it has just committed an entry within half an
    /// election timeout of appending it. A quorum has then replied recently enough to grant one.
    fn leases_matter(&mut self, scene: &mut Scene<'_>, clock: &dyn Fn(NodeId) -> Time, _: bool) {
        let (node, cluster, replica) = (scene.node, scene.cluster, scene.replica());
        let loyalty_ms = cluster.options.election_ms[0];
        if cluster.options.reads == ReadPath::Lease
            && let Some([appended, committed]) = cluster.round_trips[node].last
            && (committed, replica.role) == (cluster.now, Role::Leader)
            && committed.since(appended) <= loyalty_ms / 2
            && committed.since(appended) + ROUNDING_MS <= loyalty_ms * 4 / 5
            && !replica.roster().is_quorum(NodeSet::only(node))
            && !cluster.transfers.was_asked_in(replica.term)
        {
            scene.require(Check::ChosenReadPath, clock(node) < replica.lease_until, || breach!("{node} holds no lease, though a quorum has just answered what it sent at {appended}."));
        }
    }
}
