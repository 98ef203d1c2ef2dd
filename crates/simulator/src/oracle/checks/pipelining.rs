//! `pipelining`: with a `window` above 1, a leader sends new entries without waiting for replies to
//! earlier ones.
//!
//! The harness cannot look inside messages, and a leader may rightly stop pipelining after a
//! rejection or a silence. So the check counts only clear chances to pipeline. In a clear chance, a
//! follower has acknowledged all but the last entry, that entry was appended very recently, and the
//! leader now appends another. The check fires if leaders have many such chances, and never send to
//! the follower at once.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Declared(Guarantee::SendsAhead),
    rule: "With a `window` above 1, a leader does not always wait for one reply before it sends the next entry.",
    ..Property::USUAL
};

const ENOUGH_CHANCES: u32 = 24;

#[derive(Default)]
pub(in crate::oracle) struct Pipelining {
    /// The highest term and index in any acknowledgement that has arrived from each follower.
    acknowledged: PerNode<(Term, Index)>,
    last_append: Time,
    /// If the latest append was a clear chance to pipeline: the leader, and the followers to which
    /// it could send the entry at once.
    open: Option<(NodeId, NodeSet)>,
    chances: u32,
    has_pipelined: bool,
}

impl Oracle for Pipelining {
    fn handled(&mut self, scene: &mut Scene<'_>, from: NodeId, promise: Promise, _: bool) {
        if scene.cluster.options.window > 1
            && let Promise::Ack(term, index) = promise
        {
            self.acknowledged[from] = self.acknowledged[from].max((term, index));
        }
    }

    fn appended(&mut self, scene: &mut Scene<'_>, index: Index, entry: &Entry, _: Term) {
        if scene.cluster.options.window > 1
            && !self.has_pipelined
            && scene.replica().role == Role::Leader
        {
            self.count_chance(scene, (entry.term, index.previous().previous()));
        }
    }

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
