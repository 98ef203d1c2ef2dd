//! Tests of runs that share a child process. Each run must go as it would have gone alone.

use serde_json::json;

use crate::Sandbox;
use crate::store::RUNS;

/// Makes a matrix of the store in a process that hosts this many runs, and returns the row of each run.
fn rows(code: i32, mistake: &str, runs_at_once: u8) -> String {
    let sandbox = Sandbox::declaring(&json!({ "runs_at_once": runs_at_once }));
    let subject = sandbox.store(mistake);
    sandbox
        .run(code, &format!("{subject} matrix {RUNS} --set nodes=1 --seeds 4 --jobs 1 --out out"));
    sandbox.read("out/seeds.csv")
}

#[test]
fn shared_runs_are_the_same_as_runs_alone() {
    assert_eq!(rows(0, "none", 16), rows(0, "none", 1));
}

#[test]
fn a_global_variable_does_not_leak_between_seeds() {
    assert_eq!(rows(0, "global-settings", 16), rows(0, "global-settings", 1));
}

#[test]
fn a_global_variable_does_not_leak_from_a_variant_into_the_control() {
    assert_eq!(rows(0, "global-variant", 16), rows(0, "global-variant", 1));
}

#[test]
fn the_death_of_a_shared_process_fails_only_the_run_that_caused_it() {
    assert_eq!(rows(1, "dies", 16), rows(1, "dies", 1));
}

/// Sweeps a store that hosts this many runs, and returns the calls that its processes got. Each call of
/// `begin` is answered with `ready`.
fn calls(runs_at_once: u8, ready: &str) -> String {
    let sandbox = Sandbox::declaring(&json!({ "runs_at_once": runs_at_once }));
    let store = shlex::split(&sandbox.store("none")).unwrap().remove(1);
    let edit = format!(
        "import sys\nfor line in sys.stdin: print(line.replace('\"ready\":{{}}', '\"ready\":{ready}'), end='', flush=True)"
    );
    sandbox.write("edit.py", edit);
    sandbox.write("spy.sh", format!("tee -a calls | {store} | python3 edit.py"));
    sandbox.run(
        0,
        &format!("--subject 'sh spy.sh' {RUNS} --bug none --set nodes=1 --seeds 4 --jobs 1"),
    );
    sandbox.read("calls")
}

#[test]
fn only_a_subject_that_hosts_several_runs_sees_the_key_run() {
    assert!(calls(16, "{}").contains(r#""run":1"#));
    assert!(!calls(1, "{}").contains(r#""run":"#));
}

#[test]
fn a_process_that_retires_is_replaced() {
    for runs_at_once in [1, 16] {
        let processes = |ready| calls(runs_at_once, ready).matches(r#"{"hello""#).count();
        assert!(processes(r#"{"retire":true}"#) >= processes("{}") + 3);
    }
}
