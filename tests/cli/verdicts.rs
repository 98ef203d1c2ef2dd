//! Tests that verdicts are honest. A command may pass only if its checks had something to judge,
//! and a failure must be attributed to its true cause.

use serde_json::{Value, json};

use crate::{Sandbox, repository};

const CONTROL: &str = "--bug none --world normal --seeds 5";

#[test]
fn runs_that_answer_no_client_in_time_prove_nothing() {
    let commands =
        [CONTROL, "hunt --bug none --seeds 5 --for 1h --out finds", "recovery --seeds 5"];
    for (command, set) in
        commands.iter().flat_map(|it| [(it, "clients.count=0"), (it, "duration_ms=8")])
    {
        Sandbox::new().says(3, &format!("{command} --set {set}"), "no client was answered");
    }
    Sandbox::new().says(
        3,
        "run --bug none --seed 1 --set clients.count=0",
        "no client was answered",
    );
}

#[test]
fn a_sweep_with_too_many_undecided_runs_proves_nothing_even_when_merged() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug none --world normal --seeds 100 --out out");
    let mut campaign: Value = serde_json::from_str(&sandbox.read("out/campaign.json")).unwrap();
    for (undecided, code) in [(1, 0), (2, 3)] {
        campaign["cells"][0]["unknown"] = undecided.into();
        sandbox.write("out/campaign.json", campaign.to_string());
        sandbox.says(code, "merge out --out again", "undecided");
    }
}

#[test]
fn a_sweep_says_what_it_did_not_put_to_the_test() {
    let sandbox = Sandbox::new();
    let calm = "--set faults.partitions_per_s=0 --set faults.outages_per_s=0";
    for command in [CONTROL, "hunt --bug none --world normal --seeds 5 --for 1h --out finds"] {
        sandbox.says(0, &format!("{command} {calm}"), "No fault happened");
    }
    let text = sandbox
        .run(0, "--bug none --world normal --seeds 40 --set raft.snapshot_every=0 --verbose");
    let unexercised =
        text.lines().find(|line| line.starts_with("These checks were not used")).unwrap();
    assert!(unexercised.contains("snapshot-sanity") && unexercised.contains("config-overlap"));
    assert!(!unexercised.contains("log-matching") && !text.contains("No fault happened"));
}

#[test]
fn busy_runs_are_decided() {
    let text = Sandbox::new().run(0, "--bug none --seeds 10 --set clients.count=64");
    assert!(text.contains("clean on 50 of 50 runs"), "{text}");
}

#[test]
fn an_overloaded_cluster_is_not_a_stalled_one() {
    let sandbox = Sandbox::new();
    let load = "--set nodes=3 --set clients.count=64 --set raft.max_batch=1 --nemesis classic";
    let calm = "--set faults.partitions_per_s=0 --set faults.outages_per_s=0";
    sandbox.says(0, &format!("{CONTROL} {load} {calm}"), "clean on 5 of 5 runs");
}

#[test]
fn a_world_that_breaks_an_assumption_of_raft_is_told_which() {
    let sandbox = Sandbox::new();
    let leases = "--set raft.reads=lease --set clients.get=300 --world hostile";
    for (flags, assumption) in [
        ("--seeds 5 --set network.latency_ms=200,400", "a round trip"),
        ("--world normal --seeds 50 --set clients.backoff_ms=10000,20000", "`clients.backoff_ms`"),
        ("--world rolling --seeds 120 --set raft.apply_ms=30000", "`raft.apply_ms`"),
        ("--seeds 100 --set raft.election_ms=150,150", "randomised election timeouts"),
        (&format!("--seeds 500 {leases} --set raft.stickiness=false"), "needs `raft.stickiness`"),
        (&format!("--seeds 500 {leases} --nemesis classic"), "clocks that never stop"),
    ] {
        sandbox.says(1, &format!("--bug none {flags}"), assumption);
    }
}

#[test]
fn one_check_can_be_left_out() {
    let sandbox = Sandbox::new();
    let hopeless = format!("{CONTROL} --set network.latency_ms=900,1000 --set raft.pre_vote=false");
    sandbox.says(1, &hopeless, "failed liveness");
    for oracles in ["all,-liveness", "'All, -Liveness'", "-client"] {
        let text = sandbox.run(3, &format!("{hopeless} --oracles {oracles}"));
        assert!(
            text.contains("no client was answered") && !text.contains("failed liveness"),
            "{text}"
        );
    }
    sandbox.says(2, "--oracles all,-all", "names no check");
    sandbox.says(2, "--oracles all,-livenes", "did you mean `liveness`");
}

#[test]
fn too_many_faults_or_too_much_time_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("dense.toml", "[[rule]]\nrate = 1000\ndo = 'split'\ncopies = [255, 255]\n");
    sandbox.write(
        "loop.toml",
        "[[rule]]\non = 'restarted'\ndo = 'power-cut'\n[[rule]]\nrate = 1\ndo = 'restart'\n",
    );
    for command in ["run --seed 1", "--seeds 100000"] {
        for nemesis in ["dense.toml", "loop.toml --set nodes=15"] {
            sandbox.says(2, &format!("{command} --bug none --nemesis {nemesis}"), "past the limit");
        }
    }
    for key in ["raft.election_ms=3000000,3600000", "clients.timeout_ms=3600000"] {
        sandbox.says(2, &format!("--set {key}"), "one simulated hour");
    }

    let text = std::fs::read_to_string(repository("tests/fixed/overloaded-leader.json")).unwrap();
    let mut repro: Value = serde_json::from_str(&text).unwrap();
    let fault = |ms| json!({ "at_ms": ms, "until_ms": 9999, "kind": "drop-replies", "node": 0 });
    repro["faults"] = (0..2000).map(fault).collect();
    sandbox.write("pile.json", repro.to_string());
    sandbox.says(2, "replay pile.json", "1000 faults at once");
}

#[cfg(feature = "all-bugs")]
#[test]
fn disjoint_quorums_are_shown_disjoint() {
    let sandbox = Sandbox::new();
    let flags = "--bug config-concurrent --world churn --oracles config-overlap";
    let runs = (1..=20).map(|seed| sandbox.command(&format!("run {flags} --seed {seed}")).output());
    let texts: Vec<_> = runs.map(|run| String::from_utf8(run.unwrap().stdout).unwrap()).collect();
    let sentences: Vec<_> = texts.iter().filter_map(|text| text.split_once("elected by")).collect();
    assert!(!sentences.is_empty());
    for (_, sentence) in sentences {
        let sets: Vec<_> = sentence.split(['{', '}']).skip(1).step_by(2).collect();
        assert!(sets[0].split(' ').all(|node| !sets[1].contains(node)), "{sentence}");
    }
}

#[test]
fn checks_that_had_nothing_to_judge_prove_nothing() {
    let flags = "--bug none --oracles lease-overlap --set raft.reads=log";
    for command in ["--seeds 5", "hunt --seeds 5 --for 1h --out finds", "run --seed 1"] {
        Sandbox::new().says(3, &format!("{command} {flags}"), "had anything to judge");
    }
}
