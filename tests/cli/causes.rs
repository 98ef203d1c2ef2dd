//! Tests that a hunt saves one repro for each distinct cause of failure, and tests of `--contract`,
//! which limits how much a Raft tells the harness about its internal state.

use std::collections::BTreeSet;

use crate::{Sandbox, read_csv};

const HUNT: &str = "hunt --for 1h --jobs 1 --world hostile --no-shrink";
const A: &str = "no-session-dedup";
const B: &str = "no-log-up-to-date-check";

#[test]
fn two_bugs_in_one_node_each_get_a_repro_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox.run(1, &format!("{HUNT} --bug {A}+{B} --seeds 60 --out finds"));
    let finds = read_csv(&sandbox.path("finds/finds.csv"));
    for (bug, cause) in [(A, "exactly-once"), (B, "leader-completeness")] {
        let find = finds.iter().find(|find| find["cause"].starts_with(cause)).unwrap();
        sandbox.run(1, &format!("replay finds/{} --bug {bug} --expect clean", find["file"]));
    }
}

#[test]
fn finds_of_one_bug_are_shown_together_and_those_of_another_apart() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(1, &format!("{HUNT} --bug {A}+figure8-commit --seeds 200 --out finds"));
    assert!(
        text.contains("  + finds/exactly-once-") && text.contains("probably shows the same defect"),
        "{text}"
    );
    let finds = read_csv(&sandbox.path("finds/finds.csv"));
    let groups = |cause: &str| {
        let own = finds.iter().filter(|find| find["cause"].starts_with(cause));
        BTreeSet::from_iter(own.map(|find| find["group"].clone()))
    };
    let (first, second) = (groups("exactly-once"), groups("electability"));
    assert!(first.len() == 1 && second.len() == 1 && first != second, "{text}");
}

#[test]
fn a_node_that_rightly_stays_down_is_not_the_cause_of_a_stall() {
    let sandbox = Sandbox::new();
    let hunt = "hunt --for 1h --jobs 1 --no-shrink --search off --world rolling";
    sandbox.says(
        1,
        &format!("{hunt} --bug removed-leader-never-stands --seeds 650..=700 --out a"),
        "stall (no leader",
    );
    assert!(!sandbox.read("a/finds.csv").contains("refuses to start"));
    let text = sandbox.run(1, &format!("{hunt} --bug torn-tail-is-fatal --seeds 60 --out b"));
    assert!(text.contains("stall (a node refuses to start)"), "{text}");
}

#[test]
fn shrinking_keeps_the_cause() {
    let sandbox = Sandbox::new();
    let hunt = format!("hunt --for 1h --jobs 1 --world hostile --bug {A}+{B} --seeds 20");
    sandbox.run(1, &format!("{hunt} --out finds"));
    for find in read_csv(&sandbox.path("finds/finds.csv")) {
        let check = find["cause"].split([' ', ',']).next().unwrap();
        sandbox.says(0, &format!("replay finds/{}", find["file"]), &format!("Reproduced {check}"));
    }
}

#[test]
fn a_child_gives_the_same_results_at_each_level_as_the_raft_in_the_process() {
    let sandbox = Sandbox::new();
    let sweep = format!("--bug {B} --world hostile,rolling --seeds 8");
    for level in ["clients", "storage"] {
        let child = format!("{} as-subject --level {level}", env!("CARGO_BIN_EXE_raft-mutants"));
        sandbox.says(
            0,
            &format!("{sweep} --contract {level} --verbose --out inner"),
            &format!("level `{level}`"),
        );
        sandbox.run(0, &format!("{sweep} --subject {child:?} --out outer"));
        let seeds = |folder| {
            let rows = read_csv(&sandbox.path(&format!("{folder}/seeds.csv")));
            Vec::from_iter(
                rows.iter()
                    .map(|row| ["events", "fired", "first_time_ms"].map(|it| row[it].clone())),
            )
        };
        assert_eq!(seeds("inner"), seeds("outer"));
    }
}

#[test]
fn our_raft_is_clean_at_the_level_storage_and_under_every_assumption() {
    let sandbox = Sandbox::new();
    let sweep = "--bug none --contract storage --world all,rolling,swarm --seeds 20";
    sandbox.run(0, sweep);
    let all = "ordered_links,process_crashes,blocking_sync,fresh_ids,operator_finishes_changes";
    sandbox.says(0, &format!("{sweep} --assume {all}"), "5 assumptions");
    sandbox.says(2, &format!("{sweep} --assume ordered_link"), "ordered_links");
}

#[test]
fn a_repro_can_be_shrunk_further_but_not_over_itself() {
    let sandbox = Sandbox::new();
    sandbox.run(1, &format!("{HUNT} --bug {A} --seeds 9 --first --out finds"));
    let file = format!("finds/{}", read_csv(&sandbox.path("finds/finds.csv"))[0]["file"]);
    sandbox.says(
        0,
        &format!("shrink {file} --out small.json"),
        "Shrank the failure of exactly-once",
    );
    assert!(sandbox.read("small.json").len() < sandbox.read(&file).len());
    sandbox.says(0, "replay small.json", "with the recorded digest");
    sandbox.run(2, "shrink small.json --out small.json");
    sandbox.says(2, "shrink small.json --world slow --out other.json", "cannot be used with");
}
