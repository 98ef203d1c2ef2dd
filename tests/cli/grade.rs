//! Tests of the command `grade`, with small shell commands in the role of the user's test harness.

use std::io::Read;
use std::process::Stdio;

use crate::{Sandbox, read_csv};

/// Two fake harnesses: one catches every bug, and the other misses `blind-truncate`. Each first
/// creates the marker file that a real node creates when the bug's line runs, because `grade`
/// counts a failure as a catch only if that marker exists.
const CATCHES_ALL: &str = r#"-- sh -c ': >$RAFT_MUTANT_CANARY/Ran; test "$RAFT_MUTANT" = none'"#;
const MISSES_ONE: &str = r#"-- sh -c ': >$RAFT_MUTANT_CANARY/Ran; test "$RAFT_MUTANT" = none || test "$RAFT_MUTANT" = blind-truncate'"#;

fn column(sandbox: &Sandbox, file: &str, name: &str) -> Vec<String> {
    read_csv(&sandbox.path(file)).iter().map(|row| row[name].clone()).collect()
}

#[test]
fn each_trial_gets_its_bug_and_its_seed() {
    let sandbox = Sandbox::new();
    let command = r#"sh -c ': >$RAFT_MUTANT_CANARY/Ran; test "$RAFT_MUTANT$RAFT_MUTANT_SEED" != blind-truncate2'"#;
    let line =
        format!("grade --bug Blind_Truncate,figure8-commit --trials 3 --out out -- {command}");
    sandbox.says(3, &line, "Bugs caught: 1 of 2. False alarms: 0 of 3 trials.");
    let matrix = |name| column(&sandbox, "out/matrix.csv", name);
    assert_eq!(matrix("variant"), ["correct", "figure8-commit", "blind-truncate"]);
    assert_eq!(
        (matrix("caught"), matrix("first_seed")),
        (["0", "0", "1"].map(String::from).into(), ["", "", "2"].map(String::from).into())
    );
    assert_eq!(matrix("world"), ["outside"; 3]);
    assert_eq!(column(&sandbox, "out/times.csv", "outcome")[6..], ["missed", "caught", "missed"]);
}

#[test]
fn a_false_alarm_fails_and_shows_what_was_printed() {
    let text = Sandbox::new().run(1, "grade --trials 1 -- sh -c 'echo two $0 >&2; exit 7' leaders");
    assert!(text.contains("RAFT_MUTANT=none RAFT_MUTANT_SEED=1 sh -c"), "{text}");
    assert!(text.contains("| two leaders"), "{text}");
}

#[test]
fn a_command_that_cannot_test_the_bugs_is_an_error_and_keeps_the_old_results() {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format!("grade --trials 1 --out out {CATCHES_ALL}"));
    let before = sandbox.read("out/matrix.csv");
    sandbox.says(2, "grade --out out -- ./missing", "cannot start `./missing`");
    let lacks = r#"test $RAFT_MUTANT = none || ! touch "$RAFT_MUTANT_CANARY/NotBuilt""#;
    sandbox.says(2, &format!("grade --out out -- sh -c '{lacks}'"), "feature `all-bugs`");
    sandbox.says(2, "grade --suite cor --out out -- true", "did you mean `core`");
    sandbox.says(2, "grade --timeout 0s --out out -- true", "longer than 0");
    let broken = "[ $RAFT_MUTANT = none ] || python3 -c \"import missing_module\"";
    let text = sandbox.run(2, &format!("grade --trials 2 --out out -- sh -c '{broken}'"));
    for words in [
        "Bugs caught: 0 of 13",
        "no node of this project's Raft was seen to start",
        "missing_module",
    ] {
        assert!(text.contains(words), "{text}");
    }
    sandbox.says(2, "grade --bug figure8-commit+no-persist-vote -- true", "give one at a time");
    assert_eq!(sandbox.read("out/matrix.csv"), before);
}

#[test]
fn a_command_that_cannot_run_or_is_killed_has_caught_nothing() {
    for (ending, code, outcome) in
        [("./missing", 2, "error"), ("kill -9 $$", 2, "error"), ("kill -ABRT $$", 0, "caught")]
    {
        let sandbox = Sandbox::new();
        let command = format!(
            "sh -c 'ulimit -c 0; : >$RAFT_MUTANT_CANARY/Ran; [ $RAFT_MUTANT = none ] || {ending}'"
        );
        sandbox.run(code, &format!("grade --bug blind-truncate --trials 1 --out out -- {command}"));
        assert_eq!(column(&sandbox, "out/times.csv", "outcome"), ["missed", outcome]);
    }
}

#[test]
fn a_command_that_is_stopped_meets_the_timeout() {
    let line = "grade --bug none --trials 1 --timeout 200ms -- sh -c 'kill -STOP 0'";
    Sandbox::new().says(0, line, "False alarms: 0 of 1 trials, and 1 timed out.");
}

#[test]
fn a_timeout_is_a_miss_and_no_child_outlives_its_trial() {
    for (script, timeout, outcome) in [
        ("wait", "500ms", "timeout"),
        ("exec timeout 999 sleep 999", "500ms", "timeout"),
        ("timeout 100 sleep 100; true", "500ms", "timeout"),
        ("exit 0", "1h", "missed"),
    ] {
        let sandbox = Sandbox::new();
        assert!(
            std::process::Command::new("mkfifo")
                .arg(sandbox.path("pipe"))
                .status()
                .unwrap()
                .success()
        );
        let command = format!("sh -c 'exec 3>pipe; sleep 1000 & {script}'");
        let line =
            format!("grade --bug none --trials 1 --timeout {timeout} --out out -- {command}");
        let mut grade = sandbox.command(&line).stdout(Stdio::null()).spawn().unwrap();
        // `sleep` holds the pipe open too, so this read returns only once `sleep` has been killed.
        std::fs::File::open(sandbox.path("pipe")).unwrap().read_to_end(&mut Vec::new()).unwrap();
        assert!(grade.wait().unwrap().success());
        assert_eq!(column(&sandbox, "out/times.csv", "outcome"), [outcome]);
    }
}

#[test]
fn the_gate_judges_a_graded_matrix_and_says_how_to_grade_again() {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format!("grade --out before {CATCHES_ALL}"));
    sandbox.run(3, &format!("grade --timeout 90s --out after {MISSES_ONE}"));
    sandbox.run(0, "gate --baseline before/matrix.csv before/matrix.csv");
    let text = sandbox.run(1, "gate --baseline before/matrix.csv after/matrix.csv");
    let again = text.lines().find_map(|line| line.split_once("raft-mutants grade ")).unwrap().1;
    assert!(
        again.starts_with("--bug blind-truncate --trials 10 --timeout 1m30s -- sh -c"),
        "{again}"
    );
    sandbox.says(3, &format!("grade {again}"), "Bugs caught: 0 of 1");
}

#[test]
fn a_leaderboard_counts_the_bugs_that_most_trials_catch_in_time() {
    let sandbox = Sandbox::new();
    let result = |name: &str, bugs: &[(&str, [&str; 3])]| {
        let mut text = "variant,trial,outcome,exit_code,cpu_seconds,wall_seconds\n".to_owned();
        for (bug, times) in [("correct", [""; 3])].iter().chain(bugs) {
            for (trial, time) in (1..).zip(times) {
                let outcome = if time.is_empty() { "timeout" } else { "caught" };
                text += &format!("{bug},{trial},{outcome},,{time},20\n");
            }
        }
        std::fs::create_dir(sandbox.path(name)).unwrap();
        sandbox.write(&format!("{name}/times.csv"), text);
    };
    result("quick", &[("a", ["0.01", "5", "0.05"]), ("b", ["0.5", "", "0.01"])]);
    result("s<low", &[("a", ["2", "2", "2"]), ("b", ["0.01", "", ""])]);
    result("other", &[("a", ["1"; 3])]);
    sandbox.run(0, "grade --rank quick s<low --out board");
    let standings = sandbox.read("board/leaderboard.md");
    assert!(
        standings.contains("| quick | 0 | 1 | 2 | 2 | 2 of 2 | 0 | 0 of 3, and 3 timed out |"),
        "{standings}"
    );
    assert!(
        standings.contains("| s&lt;low | 0 | 0 | 0 | 1 | 2 of 2 | 0 | 0 of 3, and 3 timed out |"),
        "{standings}"
    );
    let bugs = sandbox.read("board/leaderboard.bugs.md");
    assert!(
        bugs.ends_with(
            "| a | 0.0500 (0.0100 to 5.0000) | 2.0000 (2.0000 to 2.0000) | 40.0× |\n\
             | b | 0.5000 (0.0100 to a miss) | 1 of 3 trials | alone |\n"
        ),
        "{bugs}"
    );
    assert!(sandbox.read("board/leaderboard.svg").contains("s&lt;low: 1"));
    sandbox.says(2, "grade --rank quick other", "graded on different bugs");
    for (name, lead) in [("quick2", "| 40.0× |\n"), ("quick-tuned", "| alone |\n| b")] {
        result(name, &[("a", ["2"; 3]), ("b", [""; 3])]);
        sandbox.run(0, &format!("grade --rank quick {name} --out two"));
        assert!(sandbox.read("two/leaderboard.bugs.md").contains(lead), "{name}");
    }

    sandbox.write("other/out-of-reach.csv", "Variant;why\r\nB;It has no clock\r\n");
    sandbox.says(0, "grade --rank quick other", "out of reach          alone");

    let clean = sandbox.read("quick/times.csv");
    let (header, rows) = clean.split_once('\n').unwrap();
    for saved in [
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', "\t").to_uppercase(),
        format!("Times in May\n\n{}", clean.replace('\n', "\r\n,,,,,\r\n")),
        format!("{header}\n{}", Vec::from_iter(rows.lines().rev()).join("\n")),
    ] {
        sandbox.write("quick/times.csv", &saved);
        sandbox.run(0, "grade --rank quick s<low --out again");
        assert_eq!(sandbox.read("again/leaderboard.md"), standings, "{saved}");
    }
    sandbox.write("quick/times.csv", format!("{clean}a,1,caught,,1,20\n"));
    sandbox.says(2, "grade --rank quick s<low", "line 11: trial 1 of a appears twice");
}

#[cfg(feature = "all-bugs")]
#[test]
fn the_nodes_of_our_own_simulator_are_seen_to_start() {
    let run = format!("{} run --seed 1 --bug $RAFT_MUTANT", env!("CARGO_BIN_EXE_raft-mutants"));
    let line = format!("grade --bug apply-before-commit --trials 1 -- sh -c '{run}'");
    Sandbox::new().says(0, &line, "Bugs caught: 1 of 1");
}

#[test]
fn a_bug_that_only_changed_behaviour_is_not_put_down_to_a_missing_check() {
    let command = "sh -c ': >$RAFT_MUTANT_CANARY/Ran; test ! -e $RAFT_MUTANT_CANARY/WantsTwins || : >$RAFT_MUTANT_CANARY/Mattered'";
    let text =
        Sandbox::new().run(3, &format!("grade --bug figure8-commit --trials 1 -- {command}"));
    let (_, advice) = text.split_once("- not-noticed: ").unwrap_or_else(|| panic!("{text}"));
    assert!(advice.contains("does not show that any rule was broken"), "{text}");
    assert!(advice.contains("inject the faults listed"), "{text}");
}
