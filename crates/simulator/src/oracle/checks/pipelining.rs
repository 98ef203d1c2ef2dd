//! `pipelining`.
//!
//! Messages are opaque, and a leader may rightly stop streaming at a rejection or a silence. So this
//! counts clear chances: the follower has acknowledged everything but one entry, which has only just
//! been appended, and now comes another. A leader that takes none of many does not pipeline.

use contract::subject::{Entry, Index, NodeId, NodeSet, Promise, Role, Term, Time};

use super::prelude::*;
use crate::cluster::PerNode;

pub(super) const PROPERTY: Property = Property {
    level: Level::Early,
    scope: Scope::Declared(Guarantee::SendsAhead),
    rule: "With a `window` above 1, a leader does not always wait for one reply before it sends the next entry.",
    ..Property::USUAL
};

const ENOUGH_CHANCES: u32 = 24;

#[derive(Default)]
pub(in crate::oracle) struct Pipelining {
    /// The highest acknowledgement that has arrived from each follower.
    acknowledged: PerNode<(Term, Index)>,
    last_append: Time,
    /// The leader that has a chance now, and with which followers.
    open: Option<(NodeId, NodeSet)>,
    chances: u32,
    has_pipelined: bool,
}

impl Oracle for Pipelining {
    #[inline]
    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, _: bool) {
        if scene.cluster.options.window > 1
            && let Promise::Ack(term, index) = promise
        {
            self.acknowledged[from] = self.acknowledged[from].max((term, index));
        }
    }

    #[inline]
    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry, _: Term) {
        if scene.cluster.options.window > 1
            && !self.has_pipelined
            && scene.replica().role == Role::Leader
        {
            self.count_chance(scene, (entry.term, index.previous().previous()));
        }
    }

    #[inline]
    fn sent(&mut self, scene: &mut Scene<'_>, to: NodeId, _: Promise) {
        if let Some((leader, followers)) = self.open
            && (leader, self.last_append) == (scene.node, scene.cluster.now)
            && followers.contains(to)
        {
            (self.has_pipelined, self.open) = (true, None);
            scene.exercise(Check::Pipelining);
        }
    }
}

impl Pipelining {
    fn count_chance(&mut self, scene: &mut Scene<'_>, last_but_two: (Term, Index)) {
        let (cluster, leader, chances) = (scene.cluster, scene.node, self.chances);
        if chances >= ENOUGH_CHANCES {
            scene.report(Check::Pipelining, || {
                breach!("Leaders had {chances} chances to send an entry behind one in flight, and took none.")
            });
        }
        let gap_ms = cluster.now.since(std::mem::replace(&mut self.last_append, cluster.now));
        let members = scene.replica().roster().members().without(leader) & cluster.nodes;
        let ready = members.filter(|follower| self.acknowledged[follower] == last_but_two);
        let is_chance = !ready.is_empty() && gap_ms <= cluster.options.heartbeat_ms / 2;
        self.open = is_chance.then_some((leader, ready));
        self.chances += u32::from(is_chance);
    }
}
