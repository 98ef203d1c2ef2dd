//! Tests of sweeps (runs over many seeds), of splitting them into shards and merging those, of
//! their result folders, and of the studies.

use std::process::Stdio;

use crate::{Sandbox, read_csv};

#[test]
fn shards_in_any_order_and_any_number_of_jobs_give_the_same_bytes() {
    let sandbox = Sandbox::new();
    let sweep = if cfg!(feature = "all-bugs") {
        "--bug no-session-dedup --seeds 30"
    } else {
        "--bug none --seeds 30"
    };
    sandbox.run(0, &format!("{sweep} --jobs 1 --out whole"));
    (0..7).for_each(|shard| {
        _ = sandbox.run(0, &format!("{sweep} --jobs 2 --shard {shard}/7 --out {shard}"))
    });
    sandbox.run(0, "merge 4 0 6 2 5 1 3 --out merged");
    assert!(sandbox.results("whole") == sandbox.results("merged"));

    sandbox.says(2, "merge 0 1 2 4 5 6 --out merged", "shard 3/7 of correct is missing");
    sandbox.says(2, "merge 0 1 2 3 3 4 5 6 --out merged", "overlap");
    let seeds = sandbox.read("5/seeds.csv");
    sandbox.write("5/seeds.csv", &seeds[..seeds.len() - 5]);
    sandbox.says(2, "merge 0 1 2 3 4 5 6 --out merged", "truncated");
    sandbox.run(0, &format!("{sweep} --set raft.noop=false --shard 3/7 --out 3"));
    sandbox.says(2, "merge 0 1 2 3 4 5 6 --out merged", "they differ in `set`");
    assert!(sandbox.results("whole") == sandbox.results("merged"));
}

#[test]
fn a_killed_sweep_leaves_the_last_results_and_a_running_one_keeps_others_out() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug none --seeds 5 --out out");
    let before = sandbox.results("out");
    let mut long =
        sandbox.command("--bug none --seeds 100000000 --jobs 1 --out out").spawn().unwrap();
    while !sandbox.path("out/.raft-mutants.staging/seeds.csv").exists()
        && long.try_wait().unwrap().is_none()
    {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let second = sandbox.command("--bug none --seeds 6 --out out").output().unwrap();
    long.kill().unwrap();
    long.wait().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another sweep is writing"));
    assert!(sandbox.results("out") == before);
    sandbox.run(0, "--bug none --seeds 6 --out out");
    assert!(sandbox.results("out") != before);
}

#[test]
fn a_failure_of_the_control_is_announced_and_exits_1() {
    // No election can finish on a network this slow.
    Sandbox::new().says(1, "--bug none --world normal --seeds 2 --set network.latency_ms=900,1000 --set raft.pre_vote=false", "The correct Raft failed liveness");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    let mut child =
        sandbox.command("run --bug none --seed 1 --trace").stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn every_situation_is_reached() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "coverage --nemesis mixed --world churn,rolling --seeds 500 --out out");
    let rows = read_csv(&sandbox.path("out/coverage.csv"));
    assert!(rows.len() > 15);
    for situation in rows.iter().map(|row| &row["situation"]) {
        let is_reached =
            rows.iter().any(|row| row["situation"] == *situation && row["reached"] != "0");
        assert!(is_reached, "{situation}");
    }
}

#[test]
fn pre_vote_shortens_recovery_and_every_run_recovers() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "recovery --world hostile --seeds 200 --out out");
    let rows = read_csv(&sandbox.path("out/recovery.csv"));
    let tail = |build: usize| rows[build]["p90_ms"].parse::<u32>().unwrap();
    assert!(tail(1) < tail(0) && rows.iter().all(|row| row["never"] == "0"), "{rows:?}");
}

#[cfg(feature = "all-bugs")]
#[test]
fn a_bug_that_never_diverges_is_not_reached_and_survives() {
    Sandbox::new().says(3, "--bug config-on-commit --world normal --seeds 5", "not reached");
}

#[cfg(not(feature = "bug-figure8-commit"))]
#[test]
fn a_build_without_a_bug_names_the_feature() {
    Sandbox::new().says(2, "matrix", "--features core-bugs");
    Sandbox::new().says(2, "--bug figure8-commit", "--features bug-figure8-commit");
}
