//! Works out why a cluster stopped making progress, from the events at the end of its run.

use std::collections::BTreeSet;

use contract::harness::Effect;
use contract::subject::{NodeId, NodeSet, Observation, Role, Time};
use simulator::cluster::Cluster;
use simulator::oracle::{Check, Violation};
use simulator::sim::log::{Log, Logged, Prompt};

use super::Cause;

/// The word with which the cause of every stall begins.
pub(super) const NAME: &str = "stall";
/// What a cluster is stuck on if its leader has committed its whole log, and yet does not do as it is asked.
pub(super) const REFUSAL: &str = "a leader that refuses";

/// Returns the cause of a stall, judged from the last `window_ms` before the violation. `start` is
/// the state of the cluster before the run, onto which `log` is replayed.
pub(super) fn cause(violation: &Violation, log: &Log, start: Cluster, window_ms: u32) -> Cause {
    let from = Time(violation.at.0.saturating_sub(window_ms));
    let late = &log.events[log.events.partition_point(|(at, _)| *at < from)..];
    let mut cause = None;
    log.replay(start, &mut |place, observation, cluster| {
        if place + 1 == log.events.len() && observation.is_none() {
            cause = Some(Ending { log, late, cluster }.stuck_on(violation));
        }
    });
    let (what, input) = cause.unwrap_or(("nothing ever happens", None));
    Cause { what: format!("{NAME} ({what})"), input }
}

struct Ending<'a> {
    log: &'a Log,
    late: &'a [(Time, Logged)],
    cluster: &'a Cluster,
}

impl Ending<'_> {
    fn stuck_on(&self, violation: &Violation) -> (&'static str, Option<String>) {
        if self.waits_for_a_node_that_refuses(violation) {
            return ("a node refuses to start", None);
        } else if self.has_become(Role::Leader) {
            return ("leaders come and go", None);
        }
        let Some(leader) = self.cluster.leader() else {
            if self.is_best_log_a_non_voters() {
                return ("no leader, and the best log is a non-voter's", None);
            }
            return (
                "no leader",
                self.has_become(Role::Candidate).then(|| "lost elections".into()),
            );
        };
        let own = self.cluster.replica(leader);
        let is_stuck = |&node: &NodeId| {
            node != leader && self.cluster.replica(node).last_index() <= own.commit
        };
        let member = match violation.check {
            Check::CatchUp => Some(violation.node),
            _ if own.commit < own.last_index() => {
                (own.roster().voters() & self.cluster.running).iter().find(is_stuck)
            }
            _ => return (REFUSAL, Some(asked_for(violation.check).into())),
        };
        match member
            .map(|member| [self.telling_kind(leader, member), self.telling_kind(member, leader)])
        {
            None => ("a leader that cannot commit", None),
            Some([None, _]) => ("a member that is sent nothing", None),
            Some([_, None]) => ("a member that never replies", None),
            Some([Some(sent), _]) => {
                ("a member that repeats one exchange", Some(format!("a message {sent}")))
            }
        }
    }

    /// Whether the stall is explained by a node that refuses to start, as a node rightly may after
    /// its disk is corrupted. That is so only if it is the node that failed to catch up, or if the
    /// cluster needs it for a quorum.
    fn waits_for_a_node_that_refuses(&self, violation: &Violation) -> bool {
        let refusals = self.log.events.iter().filter_map(|(_, event)| match event {
            Logged::Prompted(node, Prompt::FailedStart(_)) => Some(*node),
            _ => None,
        });
        let (running, down) =
            (self.cluster.running, NodeSet::from_iter(refusals) - self.cluster.running);
        (violation.check == Check::CatchUp && down.contains(violation.node))
            || (!self.cluster.is_viable(running) && self.cluster.is_viable(running | down))
    }

    /// Whether the most up-to-date log among the running nodes belongs only to nodes that are not
    /// voters in their own configuration. Such a node may deny its vote to every candidate, yet
    /// never start an election itself.
    fn is_best_log_a_non_voters(&self) -> bool {
        let rank = |node| {
            let replica = self.cluster.replica(node);
            (replica.freshness(), replica.roster().voters().contains(node))
        };
        self.cluster.running.iter().map(rank).max().is_some_and(|(_, votes)| !votes)
    }

    fn has_become(&self, wanted: Role) -> bool {
        let mut observations = self.late.iter().flat_map(|(_, event)| {
            if let Logged::Observed(_, span) = event { self.log.observations(*span) } else { &[] }
        });
        observations.any(|seen| matches!(seen, Observation::State { role, .. } if *role == wanted))
    }

    /// Returns the type of message that best identifies what `from` still sends to `to` at the end
    /// of the run. It picks the type that is rarest in the whole run, because common messages such
    /// as heartbeats are sent whatever the nodes are stuck on.
    fn telling_kind(&self, from: NodeId, to: NodeId) -> Option<&str> {
        let kinds = self.late.iter().filter_map(|(_, event)| match event {
            Logged::Did(node, Effect::Send { to: peer, message: kind, .. })
                if (*node, *peer) == (from, to) =>
            {
                Some(&**kind)
            }
            _ => None,
        });
        let uses = |kind: &&str| {
            let events = self.log.events.iter();
            events.filter(|(_, event)| matches!(event, Logged::Did(_, Effect::Send { message: it, .. }) if **it == **kind)).count()
        };
        BTreeSet::from_iter(kinds).into_iter().min_by_key(uses)
    }
}

fn asked_for(check: Check) -> &'static str {
    match check {
        Check::ChangesTakeEffect => "a change of membership",
        Check::TransfersHappen => "a transfer",
        _ => "a request",
    }
}
