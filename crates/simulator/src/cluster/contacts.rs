//! What each node has heard from each other node, and when.

use contract::subject::{NodeId, NodeSet, Time};

use super::{Cluster, PerNode};

/// The messages of one node to another.
#[derive(Clone, Copy, Default)]
pub struct Contact {
    /// When one last arrived.
    pub(crate) arrived: Time,
    /// When the newest of those that have arrived was sent.
    pub sent: Time,
}

/// What the simulator has done to the nodes, as far as the checks care.
pub struct Conditions {
    /// For each sender, whom it cannot reach.
    pub blocked: PerNode<NodeSet>,
    /// When each node last woke from a pause.
    pub(crate) resumed: PerNode<Time>,
    /// What each node was told when it last started.
    pub snapshot_every: PerNode<u32>,
    /// From then on every message is timely, and no fault starts or ends.
    pub(crate) steady_from: Time,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            blocked: PerNode::default(),
            resumed: PerNode::default(),
            snapshot_every: PerNode::default(),
            steady_from: Time::NEVER,
        }
    }
}

impl Cluster {
    pub(crate) fn delivered(&mut self, from: NodeId, to: NodeId, sent: Time) {
        let contact = &mut self.contacts[to][from];
        *contact = Contact { arrived: self.now, sent: contact.sent.max(sent) };
    }

    /// `node`, and those whose messages to it are `recent`.
    pub(crate) fn heard_by(&self, node: NodeId, recent: impl Fn(Contact) -> bool) -> NodeSet {
        self.nodes.filter(|other| recent(self.contacts[node][other])).with(node)
    }

    /// Whom a leader has heard in two election timeouts and a little more. `None` if it has not been
    /// awake for that long since `excused_at`, or if its quorums are not known.
    pub(crate) fn lately_heard_by(&self, node: NodeId, excused_at: Time) -> Option<NodeSet> {
        let limit_ms = 2 * (self.options.election_ms[1] + self.options.heartbeat_ms);
        let awake_ms = self.now.since(excused_at.max(self.conditions.resumed[node]));
        (awake_ms > limit_ms && self.knows_quorums)
            .then(|| self.heard_by(node, |contact| self.now.since(contact.arrived) <= limit_ms))
    }

    /// The nodes that reach `node` and that it reaches, itself included.
    pub(crate) fn linked_to(&self, node: NodeId) -> NodeSet {
        let blocked = &self.conditions.blocked;
        (self.nodes - blocked[node]).filter(|other| !blocked[other].contains(node))
    }

    /// Whether some of `nodes` all reach each other, and are viable on their own.
    pub(crate) fn has_viable_core(&self, nodes: NodeSet) -> bool {
        let lacks_a_link = |&node: &NodeId| !(nodes - self.linked_to(node)).is_empty();
        self.is_viable(nodes)
            && nodes.iter().find(lacks_a_link).is_none_or(|node| {
                self.has_viable_core(nodes.without(node))
                    || self.has_viable_core(nodes & self.linked_to(node))
            })
    }
}
