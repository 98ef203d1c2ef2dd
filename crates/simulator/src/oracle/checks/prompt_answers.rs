//! `prompt-answers`: on a fast, reliable network with a stable leader, a node answers or redirects
//! a request within a few round trips. A leader redirects clients only during a leadership
//! transfer.
//!
//! A client that gets no reply retries, so checks that look only at clients would not notice a
//! dropped request. This check follows a single copy of a request, as if its client never retried.

use super::prelude::*;
use super::prompt_replication::longest_apply_ms;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::Prompt),
    rule: "On a timely network, a node answers or redirects a request within a few round trips, and two more for each entry ahead of it. A leader turns clients away only for an election timeout after it is asked to hand over to a voter.",
    needs_configuration: true,
    premises: &[Premise::Clocks],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct PromptAnswers {
    /// The request that is being timed. Only one is timed at once.
    taken: Option<Taken>,
    /// The highest sequence number received from each client. A client no longer waits for a
    /// request with a lower number, so such a request needs no reply.
    latest: Vec<u32>,
    /// The term and the time at which each node was last asked to transfer leadership to a server
    /// that may be a valid successor.
    handing_over: PerNode<Option<(Term, Time)>>,
}

#[derive(Clone, Copy)]
struct Taken {
    node: NodeId,
    command: Command,
    at: Time,
    limit_ms: u32,
}

impl Oracle for PromptAnswers {
    fn requested(&mut self, scene: &mut Scene<'_>, command: &Command, _: Time) {
        let client = usize::from(command.client.0);
        if self.latest.len() <= client {
            self.latest.resize(client + 1, 0);
        }
        self.latest[client] = self.latest[client].max(command.sequence);
        self.taken.take_if(|taken| {
            taken.command.client == command.client && taken.command.sequence < command.sequence
        });
        if scene.cluster.ease.is_some()
            && self.taken.is_none()
            && self.latest[client] == command.sequence
        {
            let (node, at) = (scene.node, scene.cluster.now);
            self.taken = limit_ms(scene.cluster, node, command).map(|limit_ms| Taken {
                node,
                command: *command,
                at,
                limit_ms,
            });
        }
    }

    fn handled(&mut self, scene: &mut Scene<'_>, _: NodeId, _: Promise, _: bool) {
        if self.taken.is_some_and(|taken| scene.cluster.now > taken.at + taken.limit_ms) {
            self.judge(scene);
        }
    }

    fn answered(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32, _: Time) {
        let reply = (scene.node, client, sequence);
        if self.taken.is_some_and(|taken| {
            (taken.node, taken.command.client, taken.command.sequence) == reply
        }) {
            self.judge(scene);
        }
    }

    fn redirected(&mut self, scene: &mut Scene<'_>, client: ClientId, sequence: u32) {
        self.answered(scene, client, sequence, Time(0));
        let (cluster, node, replica, options) =
            (scene.cluster, scene.node, scene.replica(), &scene.cluster.options);
        if replica.role == Role::Leader {
            let limit_ms = options.election_ms[1] * 5 / 4 + 2 * options.heartbeat_ms + 3;
            let is_handing_over = self.handing_over[node].is_some_and(|(term, at)| {
                term == replica.term && cluster.awake_ms(node, at) <= limit_ms
            });
            scene.require(Check::PromptAnswers, is_handing_over, || {
                breach!("{node} leads, and turned a client away with no transfer under way.")
                    .by("a refusal")
            });
        }
    }

    fn asked_to_hand_over(&mut self, scene: &mut Scene<'_>, successor: NodeId) {
        let (node, replica) = (scene.node, scene.replica());
        if successor != node
            && (replica.roster().voters().contains(successor)
                || !scene.knows_configuration(Check::PromptAnswers, node))
        {
            self.handing_over[node] = Some((replica.term, scene.cluster.now));
        }
    }
}

impl PromptAnswers {
    fn judge(&mut self, scene: &mut Scene<'_>) {
        if let Some(Taken { node, command, at, limit_ms }) = self.taken.take()
            && scene.cluster.is_at_ease_since(at)
        {
            scene.require(Check::PromptAnswers, scene.cluster.now <= at + limit_ms, || {
                breach!("{node} took {command} at {at}, and did not reply in the {limit_ms} ms that a timely network needs.").by("a late reply")
            });
        }
    }
}

/// The milliseconds that `node` may take to reply to `command`, or `None` if the cluster's state
/// allows no reliable limit.
fn limit_ms(cluster: &Cluster, node: NodeId, command: &Command) -> Option<u32> {
    let (ease, replica, options) = (cluster.ease?, cluster.replica(node), &cluster.options);
    let office = cluster.replica(ease.leader);
    let ready = ease.in_step.filter(|node| cluster.replica(node).last_index() >= office.commit);
    let backlog = office
        .roster()
        .is_quorum(ready)
        .then(|| office.last_index().0.saturating_sub(replica.commit.0));
    let (ahead, heartbeats) = if node == ease.leader {
        (backlog?, 0)
    } else if command.operation == Operation::Get && options.follower_reads {
        // A follower that serves a read must also get the read index from the leader, and receive
        // the log or a snapshot up to that index.
        let is_ready = ready.contains(node) && cluster.conditions.is_swift;
        (backlog.filter(|_| is_ready)? + 2 + 2 * options.chunks, 2)
    } else {
        (replica.role != Role::Leader).then_some((0, 0))?
    };
    let round_trips_ms =
        ahead.saturating_add(2).saturating_mul(2 * cluster.conditions.round_trip_ms);
    Some(
        round_trips_ms
            .saturating_add(heartbeats * options.heartbeat_ms + longest_apply_ms(cluster)),
    )
}
