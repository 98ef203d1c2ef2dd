//! `stickiness`.
//!
//! A node that has learnt of the new term in some other way is free to vote in it, and any node
//! may vote for its leader's successor. A restart frees it too, unless a lease may rest on it.

use super::prelude::*;
use crate::cluster::{PerNode, Standing};
use crate::subject::{Entry, Index, NodeId, Promise, ReadPath, Role, Term, Time};

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::Stickiness),
    rule: "With stickiness on, a node that has just seen its leader at work lets no candidate move it to a new term.",
};

#[derive(Default)]
pub(in crate::oracle) struct Stickiness {
    /// The term and the time at which each node last stored an entry as a follower, or as a
    /// leader sent one that a quorum took.
    followed: PerNode<Option<(Term, Time)>>,
    term_before_step: Option<Term>,
}

impl Oracle for Stickiness {
    fn appended(&mut self, scene: &mut Scene<'_>, _: Index, _: &Entry, _: Term) {
        if scene.cluster.booting.is_none() && scene.replica().role == Role::Follower {
            self.followed[scene.node] = Some((scene.replica().term, scene.cluster.now));
        }
    }

    /// A lease rests on heartbeats as much as on entries.
    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, timed: bool) {
        let (cluster, term) = (scene.cluster, scene.replica().term);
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

    fn stood(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (node, Standing { term, vote, .. }) = (scene.node, scene.replica().standing());
        if before.role == Role::Leader
            && let Some([supported_at, _]) = scene.cluster.round_trips[node].last
        {
            self.followed[node] = Some((before.term, supported_at)).filter(|_| term > before.term);
        }
        let left = *self.term_before_step.get_or_insert(before.term);
        if let (Some(candidate), Some((followed_in, at))) = (vote, self.followed[node])
            && scene.cluster.options.stickiness
            && candidate != node
            && followed_in == left
            && left < term
            && !scene.cluster.transfers.was_asked(candidate, term)
        {
            // Its clock may run fast, and may count in ticks.
            let (quiet_ms, least_ms) =
                (scene.cluster.now.since(at), scene.cluster.options.election_ms[0] * 3 / 4);
            scene.require(Check::Stickiness, quiet_ms >= least_ms, || breach!("{node} voted for {candidate} in term {term}, only {quiet_ms} ms after it saw the leader of term {left} at work."));
        }
    }

    fn step_ended(&mut self, _: &mut Scene<'_>) {
        self.term_before_step = None;
    }
}
