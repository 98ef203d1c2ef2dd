//! `own-rule`: no node reports that a rule of its own is broken.
//!
//! The harness cannot know the rules of an application, such as that a bank's balances have a constant
//! sum. So the application checks them itself, and reports a broken one by name.

use super::prelude::*;

pub(super) const PROPERTY: Property = Property {
    level: Level::Safety,
    needs: subject::Level::Clients,
    rule: "Every rule that the Raft or its application states for itself holds on every node.",
    ..Property::USUAL
};

#[derive(Default)]
pub(in crate::oracle) struct OwnRule;

impl Oracle for OwnRule {
    fn starting(&mut self, scene: &mut Scene<'_>) {
        scene.exercise(Check::OwnRule);
    }

    fn broke(&mut self, scene: &mut Scene<'_>, rule: &str, detail: &str) {
        let [rule, detail] = [rule, detail].map(|text| text.trim().replace(char::is_control, " "));
        let (node, name) = (scene.node, rule.clone());
        let detail =
            if detail.is_empty() { detail } else { format!(": {}", detail.trim_end_matches('.')) };
        scene.report(Check::OwnRule, || {
            breach!("{node} reports that the rule `{rule}` is broken{detail}.").by(name)
        });
    }
}
