//! `term-regression`: a node's current term never decreases (Figure 2 of the paper).
//!
//! A restart may lose a term that was not yet synced, but only if the node has sent no message with
//! that term.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    scope: Scope::Classic,
    rule: "A node's term never falls, and a restart keeps any term that it has announced.",
    relies_on: &[Duty::State, Duty::Term],
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct TermRegression;

impl Oracle for TermRegression {
    fn state_reported(&mut self, scene: &mut Scene<'_>, before: Standing) {
        require_term(scene, Check::TermRegression, before.term);
    }

    fn recovered(&mut self, scene: &mut Scene<'_>) {
        require_term(scene, Check::TermRegression, scene.cluster.promises[scene.node].term);
    }
}

pub(super) fn require_term(scene: &mut Scene<'_>, check: Check, least: Term) {
    let (node, term) = (scene.node, scene.replica().term);
    scene.require(check, term >= least, || {
        breach!("{node} went back from term {least} to term {term}.")
    });
}
