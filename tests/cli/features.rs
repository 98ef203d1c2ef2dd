//! Tests of the faults that a subject must declare: `storage_errors`, `lost_disks` and `sizes`.

use serde_json::json;

use crate::Sandbox;
use crate::store::{RUNS, assert_has};

/// Each feature, the setting that forces it, a mistake that only it reveals, and the check that fires.
const FEATURES: [[&str; 4]; 3] = [
    ["storage_errors", "raft.storage_errors=true", "other-panic", "node-panic"],
    ["lost_disks", "raft.lost_disks=true", "never-rewinds", "catch-up"],
    ["sizes", "raft.max_bytes=64", "oversized", "node-panic"],
];
const ERRORS: &str = "--set raft.storage_errors=true --seeds 8";
const SMALL: &str = "--set nodes=3 --set clients.count=1";
const HUNT: &str = "--for 1h --search off --first --jobs 1 --out finds";

fn declaring(feature: &str) -> Sandbox {
    Sandbox::declaring(&json!({ "features": [feature] }))
}

#[test]
fn a_correct_store_recovers_from_each_feature() {
    for [feature, setting, ..] in FEATURES {
        let text = declaring(feature).sweep_store(0, "none", &format!("--set {setting} --seeds 8"));
        assert!(!text.contains("never used"), "{text}");
    }
}

#[test]
fn a_feature_is_drawn_only_if_it_is_declared_and_not_left_out() {
    for [feature, setting, mistake, check] in FEATURES {
        let (seeds, sandbox) = (&format!("{SMALL} --seeds 12"), declaring(feature));
        assert_has(&sandbox.sweep_store(1, mistake, seeds), &format!("failed {check}"));
        let group = if feature == "sizes" { "messages" } else { "disk" };
        sandbox.sweep_store(0, mistake, &format!("{seeds} --faults all,-{group}"));
        let sandbox = Sandbox::new();
        sandbox.sweep_store(0, mistake, seeds);
        assert_has(&sandbox.sweep_store(2, mistake, &format!("--set {setting}")), feature);
    }
}

#[test]
fn a_failure_is_shrunk_to_its_storage_error_and_replayed() {
    let sandbox = declaring("storage_errors");
    let (subject, runs) = (sandbox.store("other-panic"), format!("{RUNS} {ERRORS} --set nodes=1"));
    sandbox.run(1, &format!("{subject} hunt {runs} {HUNT}"));
    let faults = replayed_faults(&sandbox, &subject);
    assert!(faults.len() == 1 && faults[0].contains("write on n0"), "{faults:?}");
}

#[test]
fn a_lost_disk_is_shown_and_replayed() {
    let sandbox = declaring("lost_disks");
    let subject = sandbox.store("never-rewinds");
    let runs = format!("{RUNS} {SMALL} --set raft.lost_disks=true --seeds 8 --no-shrink");
    sandbox.run(1, &format!("{subject} hunt {runs} {HUNT}"));
    let faults = replayed_faults(&sandbox, &subject);
    assert!(faults.iter().any(|fault| fault.contains("has recovered, restart")), "{faults:?}");
}

/// Replays the first find of a hunt, and returns the lines of its trace that tell of a fault.
fn replayed_faults(sandbox: &Sandbox, subject: &str) -> Vec<String> {
    let file = &crate::read_csv(&sandbox.path("finds/finds.csv"))[0]["file"];
    let text = sandbox.run(0, &format!("{subject} replay finds/{file} --trace"));
    assert_has(&text, "with the recorded digest");
    text.lines().filter(|line| line.contains("FAULT")).map(str::to_owned).collect()
}

#[test]
fn a_stop_on_purpose_does_not_hide_a_broken_rule() {
    let text = declaring("storage_errors").sweep_store(1, "broken-then-stop", ERRORS);
    assert_has(&text, "failed own-rule");
}

#[test]
fn quoting_an_error_from_before_a_restart_is_a_panic() {
    let text = declaring("storage_errors").sweep_store(1, "stale-error", ERRORS);
    assert_has(&text, "failed node-panic");
}
