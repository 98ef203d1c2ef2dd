//! `kept-timers`: a leader sends each member a message within every election timeout. A voter
//! starts an election when its election timer expires, and neither much sooner nor much later.
//!
//! The check judges what a node sends, so it holds whatever the network does. It leaves out time
//! for which a node was paused, and allows a clock to be off by a fifth.
//!
//! The harness cannot look inside messages, so it does not always know whether one reset the
//! election timer. It measures a late election from the last moment at which the timer *may* have
//! been reset, and an early election from the last moment at which it *must* have been.
//!
//! If the Raft does not report the terms in its messages, a heartbeat cannot be recognised, so no
//! election is called late. If its syncs block, a node's actions appear later than it took them, so
//! nothing is judged at all.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::KeepsTimers),
    rule: "A leader writes to each member within an election timeout. A voter starts an election once it has neither heard a leader nor voted for an election timeout, and no sooner.",
    needs_configuration: true,
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

/// The milliseconds of error to allow because clocks count whole milliseconds.
const ROUNDING_MS: u32 = 3;

#[derive(Default)]
pub(in crate::oracle) struct KeptTimers(PerNode<Timers>);

#[derive(Default)]
struct Timers {
    may_have_restarted: Time,
    restarted: Time,
    /// For a leader: when it last sent a message to each node. The times start again when the
    /// leader is elected or appends a configuration.
    wrote: PerNode<Time>,
    next_review: Time,
}

fn require(scene: &mut Scene<'_>, is_on_time: bool, breach: impl FnOnce() -> Breach) {
    if !scene.cluster.assumes.contains(&Assumption::BlockingSync) {
        scene.require(Check::KeptTimers, is_on_time, breach);
    }
}

impl Timers {
    fn restart(&mut self, now: Time) {
        (self.may_have_restarted, self.restarted) = (now, now);
    }

    fn time_out(&mut self, scene: &mut Scene<'_>) {
        let (node, now) = (scene.node, scene.cluster.now);
        let (waited_ms, least_ms) =
            (now.since(self.restarted), scene.cluster.options.election_ms[0]);
        if waited_ms > 0 {
            require(scene, waited_ms + ROUNDING_MS >= least_ms * 3 / 4, || {
                breach!("{node} timed out only {waited_ms} ms after its election timer should have restarted.").by("an early election")
            });
        }
        self.restart(now);
    }

    #[inline(never)]
    fn review_contacts(&mut self, scene: &mut Scene<'_>) {
        let (cluster, node, options) = (scene.cluster, scene.node, &scene.cluster.options);
        self.next_review = cluster.now + options.election_ms[0] / 2;
        let limit_ms = options.election_ms[0].max(2 * options.heartbeat_ms) + ROUNDING_MS;
        if !scene.knows_configuration(Check::KeptTimers, node) {
            return;
        }
        let members = (scene.replica().roster().members() & cluster.nodes).without(node);
        for member in members.iter() {
            let silent_ms =
                cluster.awake_ms(node, self.wrote[member].max(cluster.configured_at(node)));
            require(scene, silent_ms <= limit_ms, || {
                breach!("{node} leads, and has sent {member} nothing for {silent_ms} ms.")
                    .by("a silent leader")
            });
        }
    }
}

impl Oracle for KeptTimers {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        (self.0[scene.node].may_have_restarted, self.0[scene.node].restarted) =
            (scene.cluster.now, Time(0));
    }

    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        let (timers, now, after) =
            (&mut self.0[scene.node], scene.cluster.now, scene.replica().standing());
        let has_voted =
            after.vote.is_some() && (after.term, after.vote) != (before.term, before.vote);
        if scene.cluster.booting.is_some() {
            timers.restart(now);
        } else if has_voted && scene.cluster.stimulus == Stimulus::Timer {
            timers.time_out(scene);
        } else if has_voted || before.role == Role::Leader {
            timers.restart(now);
        }
    }

    fn elected(&mut self, scene: &mut Scene<'_>) {
        self.0[scene.node].wrote = PerNode::new(|_| scene.cluster.now);
    }

    /// A change to the log may make the node a voter or a non-voter, and so may reset its timer.
    fn log_changed(&mut self, scene: &mut Scene<'_>) {
        self.0[scene.node].may_have_restarted = scene.cluster.now;
    }

    fn appended(&mut self, scene: &mut Scene<'_>, _: Index, entry: &Entry, _: Term) {
        if Roster::set_by(entry.payload).is_some() {
            self.elected(scene);
        }
    }

    fn sent(&mut self, scene: &mut Scene<'_>, to: NodeId, _: Promise) {
        let (timers, cluster) = (&mut self.0[scene.node], scene.cluster);
        if cluster.leaders.contains(scene.node) {
            if cluster.now >= timers.next_review {
                timers.review_contacts(scene);
            }
            timers.wrote[to] = cluster.now;
        } else if cluster.stimulus == Stimulus::Timer {
            timers.time_out(scene);
        }
    }

    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, timed: bool) {
        let (timers, cluster, node, replica) =
            (&mut self.0[scene.node], scene.cluster, scene.node, scene.replica());
        if replica.role == Role::Leader {
            return;
        }
        let most_ms = cluster.options.election_ms[1];
        if cluster.now.since(timers.may_have_restarted) > most_ms
            && scene.knows_configuration(Check::KeptTimers, node)
            && replica.roster().voters().contains(node)
            && cluster.nodes.iter().any(|node| cluster.promises[node].term > Term(0))
        {
            let since = timers.may_have_restarted.max(cluster.configured_at(node));
            let waited_ms = cluster.awake_ms(node, since);
            require(scene, waited_ms <= most_ms * 5 / 4 + ROUNDING_MS, || {
                breach!("{node} has not started an election, though it has neither heard a leader nor voted for {waited_ms} ms.").by("a late election")
            });
        }
        match promise {
            Promise::Term(term) if term == replica.term && timed => timers.restart(cluster.now),
            Promise::Term(term) if term == replica.term => timers.may_have_restarted = cluster.now,
            Promise::Vote(term, _) if (term, Some(from)) == (replica.term, replica.vote) => {
                timers.may_have_restarted = cluster.now
            }
            _ => {}
        }
    }
}
