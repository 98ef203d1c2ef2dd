//! Tests with small Python programs as the Raft under test. `cheat.py` misbehaves in various ways
//! that must not pass, and `resumer.py` is correct and must pass.

use std::time::{Duration, Instant};

use crate::{Sandbox, read_csv};

const ALONE: &str = "--set nodes=1 --world normal";

#[test]
fn applying_what_was_never_committed_is_a_violation_at_the_level_storage() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "no-commit");
    sandbox.says(1, &format!("{subject} {ALONE} --seeds 2"), "apply-order");
}

#[test]
fn a_node_that_resumes_its_term_is_clean() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("resumer.py", "");
    sandbox.says(
        0,
        &format!("{subject} {ALONE} --set disk.sync_ms=5,20 --seeds 40"),
        "clean on 40 of 40",
    );
}

#[test]
fn runs_that_are_mostly_excused_prove_nothing() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "panic-request");
    sandbox.run(1, &format!("{subject} hunt {ALONE} --for 1h --seeds 9 --no-shrink --out known"));
    for command in ["", "hunt --for 1h --out finds"] {
        let line = format!("{subject} {command} {ALONE} --seeds 5 --known known");
        sandbox.says(3, &line, "5 of 5 runs were excused");
    }
}

#[test]
fn shards_whose_bug_is_other_code_are_not_merged() {
    let sandbox = Sandbox::new();
    for (shard, mistake) in ["hasty", "mended"].into_iter().enumerate() {
        let (subject, runs) =
            (sandbox.subject("cheat.py", mistake), "--set duration_ms=1500 --seeds 4");
        sandbox.run(0, &format!("{subject} matrix {ALONE} {runs} --shard {shard}/2 --out {shard}"));
    }
    sandbox.says(2, "merge 0 1 --out merged", "other code for hasty");
}

#[test]
fn a_subject_that_aborts_gives_a_repro_and_the_hunt_goes_on() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "abort");
    let script = sandbox.read("cheat.py");
    let assertion =
        r#"print("raft.c:12: Assertion `n < 100' failed.", file=sys.stderr); os.abort()"#;
    sandbox.write("cheat.py", script.replace("os.abort()", assertion));
    let hunt =
        format!("{subject} hunt {ALONE} --for 1h --seeds 12 --search off --no-shrink --out finds");
    sandbox.says(1, &hunt, "Runs: 12");
    let finds = read_csv(&sandbox.path("finds/finds.csv"));
    assert_eq!((finds.len(), &*finds[0]["cause"]), (1, "node-panic (raft.c:12)"));
    assert!(finds[0]["count"] != "1");
    let replay = format!("{subject} replay finds/{}", finds[0]["file"]);
    for words in ["SIGABRT", "Its standard error ends", "with the recorded digest"] {
        sandbox.says(0, &replay, words);
    }
}

#[test]
fn a_death_that_does_not_repeat_is_no_verdict() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "abort");
    let once = "os.path.exists('died') or (open('died', 'w'), os.abort())";
    sandbox.write("cheat.py", sandbox.read("cheat.py").replace("os.abort()", once));
    sandbox.says(2, &format!("{subject} {ALONE} --seeds 12"), "A new process got through");
}

#[test]
fn run_and_replay_pass_on_standard_error_once() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "hasty");
    let logging = r#"    if call == "begin": print("my log", file=sys.stderr)
    if call == "boot":"#;
    sandbox
        .write("cheat.py", sandbox.read("cheat.py").replace(r#"    if call == "boot":"#, logging));
    let run = format!("{ALONE} --bug hasty --seed 1");
    let logs = |code, line: &str| {
        sandbox.run(code, &format!("{subject} {line}")).matches("my log").count()
    };
    assert_eq!(logs(0, &format!("shrink {run} --for 100ms --out repro.json")), 0);
    assert_eq!(logs(1, &format!("run {run} --timeline")), 1);
    assert_eq!(logs(0, "replay repro.json --timeline"), 1);
}

/// The hunt is given one second, and its one run would take about an hour. The limit of five
/// minutes is far from both, so that a slow machine cannot change the result.
#[test]
fn a_hunt_ends_though_a_run_does_not() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "mended");
    let slow = "    __import__('time').sleep(5 * (call == 'step'))\n    print(json";
    sandbox.write("cheat.py", sandbox.read("cheat.py").replace("    print(json", slow));
    let (began, hunt) = (Instant::now(), format!("{subject} hunt {ALONE} --for 1s --out finds"));
    sandbox.says(3, &hunt, "There was no time for a run");
    assert!(began.elapsed() < Duration::from_secs(300));
}

#[test]
fn pinning_an_option_that_the_subject_lacks_is_refused() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "mended");
    for (set, lack) in
        [("raft.reads=lease", "the knob `reads`"), ("raft.max_batch=3", "the knob `max_batch`")]
    {
        sandbox.says(2, &format!("{subject} {ALONE} --set {set}"), lack);
    }
}

#[test]
fn a_hunt_is_no_pass_if_its_subject_hangs_after_some_runs() {
    let sandbox = Sandbox::new();
    let subject = sandbox.subject("cheat.py", "mended");
    let hang = "    runs += call == 'begin'\n    __import__('time').sleep(3600 * (runs > 3))\n    print(json";
    let script = sandbox
        .read("cheat.py")
        .replace("    print(json", hang)
        .replace("term = last", "runs = term = last");
    sandbox.write("cheat.py", script);
    let short = "--set duration_ms=1500 --jobs 1 --for 4s";
    sandbox.says(3, &format!("{subject} hunt {ALONE} {short} --out finds"), "had not ended");
}
