//! `stickiness`: with the option `stickiness` on, a node that has recently heard from its leader
//! ignores RequestVote, and stays in its term (dissertation §4.2.3). A leader that has long heard
//! from no quorum must stop ignoring candidates.
//!
//! A node that has learnt of the new term in some other way may vote in it, and any node may vote
//! for the successor in a leadership transfer. A node may also vote straight after a restart,
//! unless reads use leases, because a lease depends on its refusal.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::Stickiness),
    rule: "With stickiness on, a node that has just seen its leader at work lets no candidate move it to a new term. A leader that has long heard from no quorum does.",
    needs_configuration: true,
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct Stickiness {
    /// For each node, the term and the time of the latest evidence that its leader was working. For
    /// a follower, that is storing an entry or, if reads use leases, receiving a heartbeat. For a
    /// leader, it is appending an entry that a quorum then accepted.
    followed: PerNode<Option<(Term, Time)>>,
    /// A node that has just left the term in `followed` to be a follower in a later term, and when
    /// it did so. The hook `handled` then tells whether a RequestVote was the cause.
    moved: Option<(NodeId, Time)>,
}

impl Oracle for Stickiness {
    fn appended(&mut self, scene: &mut Scene<'_>, _: Index, _: &Entry, _: Term) {
        if scene.cluster.booting.is_none() && scene.replica().role == Role::Follower {
            self.followed[scene.node] = Some((scene.replica().term, scene.cluster.now));
        }
    }

    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, timed: bool) {
        let (cluster, term) = (scene.cluster, scene.replica().term);
        let moved = self.moved.take();
        if let Promise::Vote(asked_for, candidate) = promise
            && candidate == from
        {
            if moved == Some((scene.node, cluster.now)) {
                self.judge_move(scene, candidate);
            } else if term < asked_for && scene.replica().role == Role::Leader {
                judge_refusal(scene, candidate);
            }
        }
        // If reads use leases, a heartbeat must also make the follower ignore candidates, because
        // the leader renews its lease from the replies to heartbeats.
        if timed
            && cluster.options.reads == ReadPath::Lease
            && promise == Promise::Term(term)
            && scene.replica().role == Role::Follower
            && cluster.leaders.contains(from)
            && cluster.replica(from).term == term
        {
            self.followed[scene.node] = Some((term, cluster.now));
        }
    }

    fn starting(&mut self, scene: &mut Scene<'_>) {
        if scene.cluster.options.reads != ReadPath::Lease {
            self.followed[scene.node] = None;
        }
    }

    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (node, Standing { term, role, .. }) = (scene.node, scene.replica().standing());
        if before.role == Role::Leader
            && let Some([supported_at, _]) = scene.cluster.round_trips[node].last
        {
            self.followed[node] = Some((before.term, supported_at)).filter(|_| term > before.term);
        }
        if term > before.term
            && role == Role::Follower
            && scene.cluster.booting.is_none()
            && self.followed[node].is_some_and(|(followed_in, _)| followed_in == before.term)
        {
            self.moved = Some((node, scene.cluster.now));
        }
    }
}

impl Stickiness {
    /// Judges a node that a RequestVote has just moved to the candidate's term. The node must not
    /// have heard from its leader for most of an election timeout.
    fn judge_move(&self, scene: &mut Scene<'_>, candidate: NodeId) {
        let (cluster, node, term) = (scene.cluster, scene.node, scene.replica().term);
        if let Some((left, at)) = self.followed[node]
            && cluster.options.stickiness
            && left < term
            && !cluster.transfers.was_asked(candidate, term)
        {
            // Require only three quarters of the timeout, because the node's clock may run fast, or
            // count in coarse ticks.
            let (quiet_ms, least_ms) =
                (cluster.now.since(at), cluster.options.election_ms[0] * 3 / 4);
            scene.require(Check::Stickiness, quiet_ms >= least_ms, || breach!("{node} let {candidate} move it to term {term}, only {quiet_ms} ms after it saw the leader of term {left} at work."));
        }
    }
}

/// Judges a leader that has ignored a RequestVote with a later term. It must have heard from a
/// quorum recently. A leader that ignored candidates for ever could block every election.
fn judge_refusal(scene: &mut Scene<'_>, candidate: NodeId) {
    let (cluster, node, leader) = (scene.cluster, scene.node, scene.replica());
    if let Some(heard) = cluster.lately_heard_by(node, Time(0))
        && scene.knows_configuration(Check::Stickiness, node)
        && leader.term_at(leader.commit) == Some(leader.term)
        && leader.roster() == cluster.ledger.roster_at(leader.commit)
        && leader.roster().voters().contains(candidate)
    {
        scene.require(Check::Stickiness, leader.roster().is_quorum(heard), || breach!("{node} ignores the election of {candidate}, though it has long heard from only {heard}."));
    }
}
