//! The harness does not accuse the correct Raft.

use crate::{Sandbox, repository};

#[test]
fn the_correct_raft_is_clean_and_deterministic() {
    let sandbox = Sandbox::new();
    for flags in [
        "--seeds 400",
        "--seeds 50 --set network.latency_ms=30,40",
        "--seeds 30 --set nodes=1",
        "--seeds 30 --set nodes=2",
        "--seeds 10 --set nodes=15 --set clients.count=8",
        "--seeds 100 --set raft.noop=false",
        "--seeds 100 --set raft.reads=lease",
    ] {
        sandbox.run(0, &format!("--bug none --world all,rolling,swarm {flags}"));
    }
    sandbox.run(0, "self-check --bug none --seeds 3");
}

#[test]
fn shrunk_failures_of_the_correct_raft_stay_fixed() {
    let folder = repository("tests/fixed");
    let count = folder.read_dir().unwrap().count();
    assert!(count >= 12);
    Sandbox::new().says(
        0,
        &format!("replay {folder:?} --expect clean"),
        &format!("{count} of {count} clean"),
    );
}

#[test]
fn votes_that_the_timing_splits_are_neither_a_failure_nor_a_pass() {
    let repro = repository("tests/undecided/votes-split-for-a-hundred-terms.json");
    Sandbox::new().says(
        1,
        &format!("replay {repro:?}"),
        "No check fired, but one was left undecided.",
    );
}
