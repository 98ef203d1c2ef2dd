//! Explains a stall, in which the cluster stops making progress although the faults have ended.
//!
//! A check reports a stall only after a long wait, so the time of the violation says little. What
//! matters is the moment at which progress stopped, and whether any missing node is to blame.

use contract::subject::{NodeId, NodeSet, Time};
use simulator::oracle::{Owed, Violation};
use simulator::sim::log::{Logged, Prompt};

use super::Record;
use super::lanes::Activity;
use super::story::{Line, Relevance};

impl Record {
    /// If the violation is a stall, returns the line of the story at which progress stopped.
    pub fn stall_start(&self) -> Option<Line> {
        let focus = self.focus.as_ref()?;
        let (at, place, what) = match focus.check.awaits()? {
            Owed::Answers | Owed::AnswersUnderFaults => self.unanswered_call(focus)?,
            Owed::Log => self.last_advance(focus.node),
            Owed::Change | Owed::Handover => self.unmet_order(focus.check.awaits()?),
        };
        // Other clients may still be served.
        let whom =
            String::from_iter(focus.breach.unanswered().map(|(it, _)| format!(" for c{}", it.0)));
        Some(Line {
            at,
            place,
            relevance: Relevance::Cause,
            text: format!("progress stops{whom}: {what}"),
        })
    }

    fn unanswered_call(&self, focus: &Violation) -> Option<(Time, Option<usize>, String)> {
        let (client, since) = focus.breach.unanswered()?;
        let mut calls = self.outcome.history.calls.iter();
        let call = calls.rfind(|call| (call.command.client, call.at) == (client, since))?;
        let request = format!("the request “{}”", self.exchange(call).0);
        let arrival = self.place_of_request(call).map(|place| (place, &self.log.events[place]));
        Some(match arrival {
            Some((place, &(at, Logged::Prompted(node, _)))) => {
                (at, Some(place), format!("{node} receives {request}, which is never answered"))
            }
            _ => (since, None, format!("{request} is sent, and never reaches a running node")),
        })
    }

    /// Finds the last step in which `node` stored or applied more of the committed log.
    fn last_advance(&self, node: NodeId) -> (Time, Option<usize>, String) {
        let (mut reached, mut last) = (Default::default(), None);
        self.replay(|place, event, observation, cluster| {
            if observation.is_none() && matches!(event, Logged::Observed(of, _) if *of == node) {
                let now = (cluster.replica(node).agreed, cluster.replica(node).applied);
                if std::mem::replace(&mut reached, now) != now {
                    last = Some((cluster.now, place));
                }
            }
        });
        let (stored, applied) = reached;
        match last {
            Some((at, place)) => (
                at,
                Some(place),
                format!(
                    "{node} has the committed log up to entry {stored} and has applied up to entry {applied}, and gets no further"
                ),
            ),
            None => (Time(0), None, format!("{node} never gets any of the committed log")),
        }
    }

    /// Finds the operator's first request since the faults ended. Without one, the cluster is stuck
    /// on the last request before that.
    fn unmet_order(&self, owed: Owed) -> (Time, Option<usize>, String) {
        let healed = self.scenario.world.heal_time();
        let orders = self.log.events.iter().enumerate().filter_map(|(place, (at, event))| {
            let (node, order) = match event {
                Logged::Prompted(node, Prompt::Change(change)) if owed == Owed::Change => {
                    (node, change.to_string())
                }
                Logged::Prompted(node, Prompt::Transfer(to)) if owed == Owed::Handover => {
                    (node, format!("transfer leadership to {to}"))
                }
                _ => return None,
            };
            Some((*at, Some(place), format!("the operator asks {node} to {order}")))
        });
        let order =
            orders.clone().find(|order| healed <= order.0).or_else(|| orders.clone().next_back());
        order.unwrap_or((healed, None, "the faults end".to_owned()))
    }

    /// Returns the nodes that are down at the end of a stall, and that the cluster needs. A node
    /// whose absence still leaves a quorum is not to blame.
    pub(super) fn missed_nodes(&self) -> NodeSet {
        let (mut missed, Some(focus)) = (NodeSet::EMPTY, &self.focus) else {
            return NodeSet::EMPTY;
        };
        self.replay(|_, event, _, cluster| {
            if *event == Logged::Violated(focus.check) {
                let down = cluster.nodes - cluster.running;
                let is_behind = focus.check.awaits() == Some(Owed::Log);
                missed = match cluster.is_viable(cluster.running) {
                    true => down.filter(|node| is_behind && node == focus.node),
                    false => down,
                };
            }
        });
        missed
    }

    /// Describes a cluster that has stopped making progress: when it last committed an entry, and
    /// which of the nodes that it needs are down.
    pub(super) fn standstill(&self) -> Vec<String> {
        let mut sentences = vec![match self.commits.last() {
            Some((at, index)) => format!("The last commit was of entry {index}, at {at}."),
            None => "Nothing was ever committed.".to_owned(),
        }];
        let missed = self.missed_nodes();
        for (node, bands) in (0..).map(NodeId).zip(self.lanes()) {
            let down = bands.iter().rev().take_while(|it| it.activity == Activity::Crashed);
            if let Some(band) = down.last().filter(|_| missed.contains(node)) {
                sentences.push(format!(
                    "{node} has been down since {}, and the running nodes are not enough.",
                    band.at
                ));
            }
        }
        sentences
    }
}
