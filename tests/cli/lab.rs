//! Tests of the command `lab`, on copies of the toy in `tests/inputs/lab`.

use std::process::Command;

use crate::store::assert_has;
use crate::{Sandbox, repository};

const FILES: [&str; 4] = ["go.mod", "labrpc/labrpc.go", "raft/persister.go", "raft/toy.go"];
const RUNS: &str =
    "--world normal --set duration_ms=3000 --set clients.count=1 --seeds 10 --jobs 1 --no-shrink";

/// Copies the toy to the folder `src`, with each `from` in its files replaced by `to`.
fn toy(from: &str, to: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for file in FILES {
        let (text, copy) = (repository("tests/inputs/lab").join(file), format!("src/{file}"));
        std::fs::create_dir_all(sandbox.path(&copy).parent().unwrap()).unwrap();
        sandbox.write(&copy, std::fs::read_to_string(text).unwrap().replace(from, to));
    }
    sandbox
}

/// Runs `lab` with its cache in the sandbox, checks its exit code, and returns all that it printed.
#[track_caller]
fn lab(sandbox: &Sandbox, code: i32, flags: &str) -> String {
    let mut command = sandbox.command(&format!("lab src {RUNS} {flags}"));
    command.env("XDG_CACHE_HOME", sandbox.path("cache"));
    // Go's own cache would move too, and the standard library would be built again.
    if let Ok(cache) = Command::new("go").args(["env", "GOCACHE"]).output() {
        command.env("GOCACHE", String::from_utf8(cache.stdout).unwrap().trim());
    }
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[test]
fn a_folder_that_is_not_the_lab_is_refused() {
    let sandbox = toy("", "");
    assert_has(&lab(&sandbox, 2, "--out src/finds"), "inside the solution");
    assert_has(&lab(&sandbox, 2, "--field leader=me"), "NAME=FIELD");
    assert_has(&lab(&toy("ClientEnd", "End"), 2, ""), "restore that file");
    std::fs::remove_dir_all(sandbox.path("src/raft")).unwrap();
    assert_has(&lab(&sandbox, 2, ""), "no folder `raft`");
    std::fs::remove_file(sandbox.path("src/go.mod")).unwrap();
    assert_has(&lab(&sandbox, 2, ""), "no go.mod");
}

#[test]
#[ignore = "needs Go"]
fn with_go_an_error_of_the_compiler_names_the_file_of_the_solution() {
    let text = lab(&toy("rand.Intn", "rand.Missing"), 2, "");
    assert_has(&text, "does not compile");
    assert_has(&text, "src/raft/toy.go:");
}

#[test]
#[ignore = "needs Go"]
fn with_go_a_field_that_is_not_found_must_be_named_rightly() {
    let sandbox = toy("votedFor", "choice");
    assert_has(&lab(&sandbox, 2, ""), "--field vote=FIELD");
    assert_has(&lab(&sandbox, 2, "--field vote=me"), "is not votedFor");
    assert_has(&lab(&sandbox, 1, "--field vote=choice"), "vote=choice");
}

#[test]
#[ignore = "needs Go"]
fn with_go_a_solution_that_never_commits_does_not_pass() {
    assert_has(&lab(&toy("t.commitIndex+1", "0"), 2, ""), "did not arrive");
}

#[test]
#[ignore = "needs Go"]
fn with_go_a_failure_is_explained_and_the_solution_is_left_alone() {
    let sandbox = toy("", "");
    let before = FILES.map(|file| sandbox.read(&format!("src/{file}")));
    let text = lab(&sandbox, 1, "--set raft.snapshot_every=0 --oracles election-safety");
    assert_has(&text, "at most one vote in a term");
    // The toy repeats its requests for votes every 50 ms, which must not be taken for elections.
    assert_has(&text, "to 600 ms");
    assert_eq!(FILES.map(|file| sandbox.read(&format!("src/{file}"))), before);
}

#[test]
#[ignore = "needs Go"]
fn with_go_a_solution_that_shortens_its_log_must_save_its_snapshot() {
    let text =
        lab(&toy("", ""), 1, "--set raft.snapshot_every=2 --faults clock --oracles own-rule");
    assert_has(&text, "saves-its-snapshot");
}
