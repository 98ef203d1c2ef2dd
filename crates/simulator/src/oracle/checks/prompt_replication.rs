//! `prompt-replication`: a follower that its leader can reach keeps making progress. It
//! acknowledges entries, learns of commits and applies them, each within a time limit.
//!
//! The check `catch-up` looks only at the end of a run, when a new leader may have repaired what
//! the previous leader could not. This check judges each leader during its term. A follower may be
//! any distance behind, so the limits apply to its next step of progress, not to catching up
//! completely.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::Prompt),
    rule: "A follower that its leader keeps reaching catches up. On a timely network it acknowledges more within a few round trips, and learns of a commit within two heartbeats. A node applies a commit within about twice `apply_ms`.",
    needs_configuration: true,
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

/// The round trips allowed before a follower acknowledges a new entry. One is for a batch already
/// in flight, one for a batch that is rejected because it overtook another, one for sending that
/// batch again, and one is spare.
const ROUND_TRIPS: u32 = 4;

/// The heartbeat rounds allowed without progress by a follower that is behind. It is too many for
/// all of them to be explained by lost messages or by snapshot chunks.
const FRUITLESS_ROUNDS: u32 = 20;

#[derive(Default)]
pub(in crate::oracle) struct PromptReplication(PerNode<Follower>);

#[derive(Default)]
struct Follower {
    acknowledged: (Term, Index),
    /// When the follower's wait for its next entry began: the time at which `acknowledged` last
    /// rose, or at which the leader's log last grew beyond it.
    owed_since: Time,
    /// An index that the follower holds and the leader has committed, and when that was first seen.
    /// The follower must soon learn of this commit.
    untold: Option<(Index, Time)>,
    /// The index of a command that the node has committed but not applied, and when it committed
    /// it.
    unapplied: Option<(Index, Time)>,
    /// The number of heartbeat rounds since the follower last made progress. A round counts only if
    /// messages have got through in both directions.
    rounds: u32,
    next_round: Time,
}

impl Oracle for PromptReplication {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        self.0[scene.node] = Follower::default();
    }

    fn elected(&mut self, scene: &mut Scene<'_>) {
        scene.cluster.nodes.iter().for_each(|node| self.0[node].rounds = 0);
    }

    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, _: &Entry, _: Term) {
        self.0[scene.node].rounds = 0;
        if let Some(ease) = scene.cluster.ease
            && ease.leader == scene.node
        {
            for node in ease.in_step.iter() {
                if self.0[node].acknowledged.1 == index.previous() {
                    self.0[node].owed_since = scene.cluster.now;
                }
            }
        }
    }

    fn restored(&mut self, scene: &mut Scene<'_>, _: Index) {
        (self.0[scene.node].rounds, self.0[scene.node].unapplied) = (0, None);
    }

    fn acknowledged(&mut self, scene: &mut Scene<'_>, _: NodeId, term: Term, index: Index) {
        let follower = &mut self.0[scene.node];
        if let Some(ease) = scene.cluster.ease {
            follower.review(scene, ease.leader, (term, index));
        }
        if (term, index) > follower.acknowledged {
            (follower.acknowledged, follower.owed_since, follower.rounds) =
                ((term, index), scene.cluster.now, 0);
        }
    }

    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, timed: bool) {
        if timed && promise == Promise::Term(scene.replica().term) {
            self.0[scene.node].count_round(scene, from);
        }
    }

    fn committing(&mut self, scene: &mut Scene<'_>, commit: Index) {
        let (unapplied, replica) = (&mut self.0[scene.node].unapplied, scene.replica());
        if scene.cluster.options.apply_ms > 0 && unapplied.is_none() && commit > replica.applied {
            let is_command = |entry: &Entry| matches!(entry.payload, Payload::Command(_));
            *unapplied = replica
                .entry(commit)
                .is_some_and(is_command)
                .then_some((commit, scene.cluster.now));
        }
    }

    fn applying(&mut self, scene: &mut Scene<'_>, index: Index, _: &Entry) {
        if let Some((_, since)) = self.0[scene.node].unapplied.take_if(|(due, _)| *due <= index) {
            let (node, waited_ms) = (scene.node, scene.cluster.awake_ms(scene.node, since));
            let limit_ms = longest_apply_ms(scene.cluster);
            scene.require(Check::PromptReplication, waited_ms <= limit_ms, || {
                breach!("{node} applied entry {index} only {waited_ms} ms after it learnt of its commit.").by("a late apply").at_index(index)
            });
        }
    }
}

/// The milliseconds that a committed entry may wait to be applied. The state machine may have to
/// finish one batch before it starts the batch with this entry, and each takes up to `apply_ms`.
pub(super) fn longest_apply_ms(cluster: &Cluster) -> u32 {
    cluster.options.apply_ms * 5 / 2 + 5
}

impl Follower {
    #[inline(never)]
    fn review(&mut self, scene: &mut Scene<'_>, leader: NodeId, (term, index): (Term, Index)) {
        let (cluster, node, office) = (scene.cluster, scene.node, scene.cluster.replica(leader));
        let (before, round_trip_ms) = (self.acknowledged.1, cluster.conditions.round_trip_ms);
        if term != office.term || !cluster.ease.is_some_and(|ease| ease.in_step.contains(node)) {
            return;
        }
        let chunks = if office.snapshot > before { 2 * cluster.options.chunks } else { 0 };
        let limit_ms = (ROUND_TRIPS + chunks) * round_trip_ms + 2;
        if index > before && cluster.is_at_ease_since(self.owed_since) {
            let (waited_ms, index) = (cluster.now.since(self.owed_since), before.next());
            scene.require(Check::PromptReplication, waited_ms <= limit_ms, || {
                breach!("{node} took {waited_ms} ms to acknowledge entry {index}, though a round trip to {leader} takes at most {round_trip_ms} ms.").by("a late entry").at_index(index)
            });
        }
        self.untold.take_if(|&mut (index, at)| {
            scene.replica().commit >= index || !cluster.is_at_ease_since(at)
        });
        let (index, at) = *self.untold.get_or_insert((index.min(office.commit), cluster.now));
        let waited_ms = cluster.now.since(at);
        scene.require(Check::PromptReplication, waited_ms <= 2 * cluster.options.heartbeat_ms + limit_ms, || {
            breach!("{node} has not learnt in {waited_ms} ms that {leader} has committed entry {index}, which it holds.").by("a late commit").at_index(index)
        });
    }

    fn count_round(&mut self, scene: &mut Scene<'_>, leader: NodeId) {
        let (cluster, node, replica, office) =
            (scene.cluster, scene.node, scene.replica(), scene.cluster.replica(leader));
        let (last_term, last) = office.freshness();
        if replica.term_at(last) == Some(last_term)
            || last < replica.base()
            || (office.role, office.term) != (Role::Leader, replica.term)
            || cluster.conditions.is_lossy
        {
            self.rounds = 0;
        } else if cluster.last_word(node, leader).min(cluster.last_word(leader, node))
            >= self.next_round
        {
            // Heartbeats may be sent far more often than replies can return, so give each round a
            // minimum length.
            let round_ms =
                cluster.options.heartbeat_ms.div_ceil(2).max(cluster.options.election_ms[0] / 6);
            (self.rounds, self.next_round) = (self.rounds + 1, cluster.now + round_ms);
            // Allow one more round for each entry of the follower that may conflict. The leader may
            // lower `next_index` by only one entry in each round.
            let stray = replica.last_index().0.saturating_sub(replica.agreed.0);
            let (rounds, index) = (self.rounds, replica.last_index());
            scene.require(Check::PromptReplication, rounds <= FRUITLESS_ROUNDS + stray + 2 * cluster.options.chunks, || {
                breach!("{node} stays behind {leader}, at entry {index}, though it has answered {rounds} heartbeats.").by("no progress").at_index(index)
            });
        }
    }
}
