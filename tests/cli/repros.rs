//! Tests of the path from a catch in a sweep's table to a repro (a small file that replays the
//! failure), and of replaying such files.

use serde_json::Value;

use crate::{Sandbox, repository};

#[test]
fn the_printed_command_reproduces_and_its_seed_shrinks() {
    let sandbox = Sandbox::new();
    let table =
        sandbox.run(0, "--bug figure8-commit --world churn --seeds 60 --set raft.max_batch=1");
    let (_, command) = table.lines().find_map(|line| line.split_once(" run ")).unwrap();
    sandbox.says(1, &format!("run {command}"), "Broken rule");
    sandbox.says(
        0,
        &format!("shrink {} --out repro.json", command.replace("--timeline", "")),
        "Without the bug, the Raft passes",
    );
    sandbox.says(0, "replay repro.json --html page.html", "with the recorded digest");
    assert!(sandbox.read("page.html").contains("Without the bug, under the same faults"));
    sandbox.says(1, "shrink --bug none --seed 1 --out none.json", "no failure");
}

#[test]
fn each_witness_fails_with_its_bug_and_passes_without() {
    let sandbox = Sandbox::new();
    let list: Value = serde_json::from_str(&sandbox.run(0, "list --json")).unwrap();
    for bug in list["bugs"].as_array().unwrap() {
        let path = repository(&format!("mutants/{}/witness.json", bug["name"].as_str().unwrap()));
        let witness: Value =
            serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        sandbox.says(0, &format!("replay '{}'", path.display()), "with the recorded digest");
        sandbox.says(1, &format!("replay '{}' --bug none", path.display()), "No check fired.");
        let damages_simply = witness["violation"]["level"] != "early"
            && witness["faults"].as_array().unwrap().len() <= 8;
        assert!(damages_simply || bug["suite"] != "core", "{}", path.display());
    }
}

#[test]
fn a_repro_of_damage_is_still_one_when_it_is_shrunk_again() {
    let witness = repository("mutants/figure8-commit/witness.json");
    let line = format!("shrink '{}' --for 1s --out again.json", witness.display());
    Sandbox::new().says(0, &line, "Shrank the failure of leader-completeness");
}

#[test]
fn a_damaged_repro_gets_an_error_or_an_honest_answer() {
    let sandbox = Sandbox::new();
    let text = std::fs::read_to_string(repository("mutants/figure8-commit/witness.json")).unwrap();
    sandbox.write("cut.json", &text[..text.len() / 2]);
    sandbox.says(2, "replay cut.json", "not whole JSON");
    let stranger =
        serde_json::json!([{ "at_ms": 1, "until_ms": 2, "kind": "drop-replies", "node": 14 }]);
    for (pointer, value, code, expected) in [
        ("/faults", Value::Array(Vec::new()), 1, "did not reproduce"),
        ("/faults", stranger, 2, "fault 1 names {n14}"),
        ("/world/nodes", 0.into(), 2, "at least 1"),
        ("/subject", "another".into(), 2, "a repro of another"),
        ("/digest", "0".into(), 0, "not the recorded run"),
        ("/format", 2.into(), 0, "Reproduced"),
    ] {
        let mut repro: Value = serde_json::from_str(&text).unwrap();
        *repro.pointer_mut(pointer).unwrap() = value;
        sandbox.write("edited.json", repro.to_string());
        sandbox.says(code, "replay edited.json --timeline", expected);
    }
}
