//! Tests of what a subject brings of its own: rules, replies, operations, and limits on its cluster.

use serde_json::json;

use crate::Sandbox;
use crate::store::{RUNS, assert_has};

fn trace(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.run(0, &format!("{} run {RUNS} --seed 1 --trace {flags}", sandbox.store("none")))
}

#[test]
fn the_checks_judge_the_replies_of_the_subject() {
    let sandbox = Sandbox::new();
    sandbox.sweep_store(0, "none", "--seeds 3");
    for (mistake, check) in [
        ("idle-delete", "linearizability"),
        ("wrong-kind", "linearizability"),
        ("mute-gets", "liveness"),
    ] {
        assert_has(
            &sandbox.sweep_store(1, mistake, "--set nodes=1 --seeds 1"),
            &format!("failed {check}"),
        );
    }
}

#[test]
fn a_rule_that_is_broken_at_a_start_is_shrunk_and_replayed() {
    let sandbox = Sandbox::new();
    let subject = sandbox.store("broken-at-boot");
    let hunt = format!(
        "{subject} hunt {RUNS} --set nodes=1 --set clients.count=1 --for 1h --seeds 4 --first --jobs 1 --out finds"
    );
    sandbox.says(1, &hunt, "own-rule (starts-once)");
    sandbox.says(0, &format!("{subject} replay finds"), "with the recorded digest");
}

#[test]
fn a_broken_rule_counts_at_the_level_clients_too() {
    let text = Sandbox::new().sweep_store(1, "broken-at-boot", "--seeds 4 --contract clients");
    assert_has(&text, "`starts-once` is broken");
}

#[test]
fn clients_ask_for_the_declared_operations_and_no_others() {
    let asked = |operations| {
        let text = trace(&Sandbox::declaring(&json!({ "operations": operations })), "");
        let all = ["get", "put", "delete", "cas", "append"].into_iter();
        Vec::from_iter(all.filter(|name| text.contains(&format!("{name} k"))))
    };
    for operations in [vec!["get", "put"], vec!["get", "put", "delete"]] {
        assert_eq!(asked(operations.clone()), operations);
    }
}

#[test]
fn a_cluster_has_the_least_size_and_no_spare_node() {
    let text = trace(&Sandbox::declaring(&json!({ "least_members": 7 })), "");
    assert!(text.contains("n0 -> n6") && !text.contains("n7"), "{text}");
}

#[test]
fn a_fixed_membership_is_not_changed_in_any_world() {
    let sandbox = Sandbox::new();
    let line = format!("{} {RUNS} --bug none --seeds 3", sandbox.store("none"));
    // The store ignores the operator, so a change that was asked for would never take effect.
    let line = line.replace("normal", "churn --oracles changes-take-effect,liveness");
    sandbox.run(0, &line);
}

#[test]
fn a_setting_that_contradicts_the_greeting_is_refused() {
    for (about, setting, complaint) in [
        (json!({}), "clients.cas=5", "does not declare that operation"),
        (json!({}), "membership.changes_per_s=1", "fixed membership"),
        (json!({ "least_members": 3 }), "nodes=1", "at least 3"),
        (json!({ "least_members": 16 }), "clients.keys=2", "past the limit"),
        (json!({ "operations": ["put"] }), "clients.keys=2", "must include `get` and `put`"),
    ] {
        let text = Sandbox::declaring(&about).sweep_store(2, "none", &format!("--set {setting}"));
        assert_has(&text, complaint);
    }
}
