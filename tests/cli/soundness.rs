//! The harness is blind, and does not accuse the correct Raft.

use std::path::Path;

use crate::{Sandbox, repository};

fn assert_blind(path: &Path) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|entry| assert_blind(&entry.unwrap().path()));
    }
    let source = std::fs::read_to_string(path).unwrap();
    for word in ["raft::", "kv::", "bug::", "feature ="] {
        assert!(!source.contains(word), "{} mentions `{word}`", path.display());
    }
    let passes_it_on = path.ends_with("sim/mod.rs") || path.ends_with("sim/host.rs");
    assert!(
        passes_it_on || !source.contains(".variant"),
        "{} looks at the variant",
        path.display()
    );
}

#[test]
fn the_harness_cannot_see_the_raft_or_its_bugs() {
    ["src/subject/mod.rs", "src/sim", "src/nemesis", "src/oracle"]
        .into_iter()
        .for_each(|path| assert_blind(&repository(path)));
}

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
        sandbox.run(0, &format!("--bug none --world all,swarm {flags}"));
    }
    sandbox.run(0, "self-check --bug none --seeds 3");
}

#[test]
fn shrunk_failures_of_the_correct_raft_stay_fixed() {
    for repro in repository("tests/fixed").read_dir().unwrap() {
        Sandbox::new().says(
            1,
            &format!("replay '{}'", repro.unwrap().path().display()),
            "No check fired.",
        );
    }
}
