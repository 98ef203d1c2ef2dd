//! `node-panic`: a node's code never panics. Every fault that the simulator injects is one that a
//! correct Raft must handle.

use super::prelude::*;

pub(super) const PROPERTY: Property =
    Property { needs: subject::Level::Clients, rule: "No node panics.", ..Property::USUAL };

#[derive(Default)]
pub(in crate::oracle) struct NodePanic;

impl Oracle for NodePanic {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        scene.exercise(Check::NodePanic);
    }

    fn panicked(&mut self, scene: &mut Scene<'_>, message: &str) {
        let (node, message) = (scene.node, message.to_owned());
        scene.report(Check::NodePanic, || breach!("{node} panicked: {message}"));
    }
}
