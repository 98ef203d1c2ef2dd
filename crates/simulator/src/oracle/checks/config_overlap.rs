//! `config-overlap`: if two nodes could each win an election now, under different configurations,
//! then every quorum of one configuration must overlap every quorum of the other. Otherwise one
//! term could have two leaders.
//!
//! Single-server changes and joint consensus both ensure this. A node with a long-outdated
//! configuration is harmless as long as its log is too old to win an election under it.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    rule: "The quorums of nodes that could be elected at once intersect.",
    needs_configuration: true,
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct ConfigOverlap;

impl Oracle for ConfigOverlap {
    /// A Raft that switches configuration on apply may be elected in an earlier configuration than the
    /// latest committed one. Its quorums must still overlap those of the committed configuration, in
    /// which a rival could win the same term.
    fn elected(&mut self, scene: &mut Scene<'_>) {
        let Scene { cluster, node, .. } = *scene;
        let is_current = Some(scene.replica().term) > cluster.ledger.latest_commit_term();
        let Some(used) =
            cluster.rosters_in_use(node).next().filter(|_| !cluster.knows_quorums && is_current)
        else {
            return;
        };
        let committed = cluster.ledger.roster();
        let overlaps = cluster
            .rosters_in_use(node)
            .any(|it| it == scene.replica().roster() || it.disjoint_quorums(committed).is_none());
        scene.require(Check::ConfigOverlap, overlaps, || {
            breach!("{node} was elected in the configuration {used}, though {committed} is committed, and their quorums need not overlap. A node must not start an election while it is more than one change behind.").by("an outdated configuration")
        });
    }

    fn prospects_changed(&mut self, scene: &mut Scene<'_>, _: bool) {
        let Scene { cluster, node, .. } = *scene;
        let is_known = |node| scene.knows_configuration(Check::ConfigOverlap, node);
        if !cluster.moments.seen.contains(Moment::ConfigAppended) || !is_known(node) {
            return;
        }
        let ours = scene.replica().roster();
        let others = cluster
            .nodes
            .filter(|other| cluster.replica(other).roster() != ours && is_known(other));
        if others.is_empty() {
            return;
        }
        scene.exercise(Check::ConfigOverlap);
        if cluster.electorate(node).is_none() {
            return;
        }
        for other in others.iter() {
            let theirs = cluster.replica(other).roster();
            if cluster.electorate(other).is_some()
                && let Some(voters) = ours.disjoint_quorums(theirs)
            {
                let [of_node, of_other] = voters;
                let is_a_leap = !ours.is_joint() && !theirs.is_joint();
                let clue = is_a_leap.then(|| breach!("These differ by more than one server, so one change began before another was committed."));
                scene.report(Check::ConfigOverlap, || breach!("{node} could be elected by {of_node} and {other} by {of_other}, with no voter in common. Their configurations are {ours} and {theirs}.").and(clue));
                scene.foresee(Hazard::Split { candidates: [node, other], voters });
            }
        }
    }
}
