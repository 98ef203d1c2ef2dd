//! Tests of `mutate --test` and `mutate --bugs`, on a small Go module and on a Python program. The
//! tests that need Go are ignored by default, and `.ci/run` runs them.

use std::process::{Command, Stdio};

use crate::{Row, Sandbox, read_csv, repository};

const AUDIT: &str =
    "mutate --dir solo --bin solo --files ../rules/rules.go --world hostile --set nodes=1";

fn go_modules() -> Sandbox {
    let sandbox = Sandbox::new();
    shell(&sandbox, 0, &format!("cp -R '{}'/* .", repository("examples/audit").display()));
    sandbox
}

#[track_caller]
fn shell(sandbox: &Sandbox, code: i32, line: &str) -> String {
    let output =
        Command::new("sh").args(["-c", line]).current_dir(sandbox.path("")).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "`{line}` printed:\n{text}");
    text
}

/// Returns each mutant's change, with the values of the columns `tests` and `gap`.
fn verdicts(sandbox: &Sandbox, out: &str) -> Vec<String> {
    let verdict = |row: Row| {
        format!("{} {}: {} {}", row["original"], row["operator"], row["tests"], row["gap"])
    };
    read_csv(&sandbox.path(out).join("mutants.csv")).into_iter().map(verdict).collect()
}

#[test]
#[ignore = "needs Go"]
fn with_go_an_audit_confirms_only_the_harmful_survivors() {
    let sandbox = go_modules();
    let text = sandbox.run(3, &format!("{AUDIT} --seeds 40 --test 'go test ./...' --out out"));
    assert!(
        text.starts_with("Gaps in the tests") && text.contains("no mutant is blamed for that"),
        "{text}"
    );
    let original = repository("examples/audit");
    shell(
        &sandbox,
        0,
        &format!("diff -r '{0}/rules' rules && diff -r '{0}/solo' solo", original.display()),
    );

    let all = verdicts(&sandbox, "out");
    let gaps: Vec<_> = all.iter().filter(|it| it.ends_with("confirmed")).collect();
    assert_eq!(gaps, ["entries > 0 false: passed confirmed", "term < 0 true: unreached confirmed"]);
    for expected in [
        "last + 1 drop: failed ",
        "n-- delete: timeout ",
        "false true: unreached ",
        "n zero: passed ",
    ] {
        assert!(all.iter().any(|it| it == expected), "{expected} is not in {all:?}");
    }

    let repro = text.lines().find(|line| line.contains("replay")).unwrap();
    assert!(
        shell(&sandbox, 1, &repro.replace("RAFT_MUTANTS_ON", "OFF")).contains("No check fired")
    );
    assert!(shell(&sandbox, 0, repro).contains("Reproduced"));
    shell(
        &sandbox,
        0,
        "cd rules && patch -p1 -i ../out/gaps/mustsync-*.diff && go test && grep -c 'return false' rules.go | grep 2",
    );
    std::fs::copy(
        sandbox.path("out/mutation-report.html"),
        concat!(env!("CARGO_TARGET_TMPDIR"), "/audit-report.html"),
    )
    .unwrap();
}

#[test]
#[ignore = "needs Go"]
fn with_go_any_test_command_gives_the_same_verdicts_even_if_it_is_flaky() {
    let sandbox = go_modules();
    let audit = "mutate --dir rules --files '*.go' --only 'mustsync*,nextterm*'";
    sandbox.says(3, &format!("{audit} --test 'go test' --out plain"), "Only the tests have judged");
    // Go would answer the second command from its cache of test results, if it were allowed to.
    sandbox.run(3, &format!("{audit} --test 'true && go test ./...' --out shell"));
    let flaky = sandbox
        .command(&format!("{audit} --test 'go test' --out flaky"))
        .env("FLAKY", "1")
        .output();
    assert_eq!(flaky.unwrap().status.code(), Some(3));
    assert!(verdicts(&sandbox, "plain").contains(&"entries > 0 false: passed ".to_owned()));
    assert_eq!(verdicts(&sandbox, "shell"), verdicts(&sandbox, "plain"));
    assert_eq!(verdicts(&sandbox, "flaky"), verdicts(&sandbox, "plain"));
}

#[test]
#[ignore = "needs Go"]
fn with_go_each_mutant_compiles_as_a_plain_edit() {
    let sandbox = go_modules();
    let json = sandbox
        .command("mutate --dir rules --files rules.go --only 'nevercalled*' --test true --out out")
        .output();
    assert_eq!(json.unwrap().status.code(), Some(3));
    let report: serde_json::Value =
        serde_json::from_str(&sandbox.read("out/mutation-report.json")).unwrap();
    let source = sandbox.read("rules/rules.go");
    let offset = |place: &serde_json::Value| {
        let [line, column] =
            ["line", "column"].map(|key| place[key].as_u64().unwrap() as usize - 1);
        source.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
    };
    let mutants = report["files"]["rules.go"]["mutants"].as_array().unwrap();
    assert_eq!(mutants.len(), 10);
    for mutant in mutants {
        let mut edited = source.clone();
        let bytes = offset(&mutant["location"]["start"])..offset(&mutant["location"]["end"]);
        edited.replace_range(bytes, mutant["replacement"].as_str().unwrap());
        sandbox.write("rules/rules.go", edited);
        shell(&sandbox, 0, "go -C rules build");
    }
}

#[test]
#[ignore = "needs Go"]
fn with_go_an_audit_goes_on_after_it_is_killed() {
    let sandbox = go_modules();
    let audit =
        |out| format!("{AUDIT} --seeds 20 --test 'go test' --jobs 1 --build-dir build --out {out}");
    sandbox.run(3, &audit("whole"));
    let mut child = sandbox.command(&audit("out")).stderr(Stdio::null()).spawn().unwrap();
    let journal = sandbox.path("out/mutate-progress.jsonl");
    while std::fs::read_to_string(&journal).unwrap_or_default().matches("Mutant").count() < 5 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    shell(&sandbox, 0, "printf '{\"Mutant\":[\"torn' >>out/mutate-progress.jsonl");
    sandbox.says(3, &audit("out"), "Going on from");
    // The detail is that of the shrunk run, and shrinking stops at a time limit.
    let verdicts = |out| {
        let mut rows = read_csv(&sandbox.path(&format!("{out}/mutants.csv")));
        rows.iter_mut().for_each(|row| _ = row.remove("detail"));
        rows
    };
    assert_eq!(verdicts("out"), verdicts("whole"));
    assert!(!journal.exists());
}

const BUGS: &str = r#"
[[bug]]
name = "never-syncs"
file = "solo.py"
replace = '[] if body["variant"] == "hasty" else [{"sync": {}}]'
with = "[]"

[[bug]]
name = "No Sessions"
absent = "The harness keeps them."

[[bug]]
name = "renamed"
file = "solo.py"
replace = "A cluster of one"
with = "A lonely cluster"
"#;

fn python_project() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("raft")).unwrap();
    std::fs::copy(repository("examples/python/solo.py"), sandbox.path("raft/solo.py")).unwrap();
    sandbox.write("bugs.toml", BUGS);
    sandbox
}

const NAMED: &str = "mutate --dir raft --bugs bugs.toml --out out";

#[test]
fn named_bugs_work_in_any_language() {
    let sandbox = python_project();
    let subject = "--subject 'python3 solo.py' --world hostile --set nodes=1 --set duration_ms=1500 --seeds 10";
    let text = sandbox.run(3, &format!("{NAMED} {subject} --test 'grep -q \"of one\" solo.py'"));
    assert!(text.contains("No counterpart. The harness keeps them."), "{text}");
    let row = |row: Row| format!("{} {} {}", row["variant"], row["tests"], row["caught"] != "0");
    let table: Vec<_> = read_csv(&sandbox.path("out/bugs.csv")).into_iter().map(row).collect();
    assert_eq!(
        table,
        [
            "correct passed false",
            "never-syncs passed true",
            "no-sessions  false",
            "renamed failed false"
        ]
    );
    assert_eq!(read_csv(&sandbox.path("out/gaps.csv"))[0]["id"], "never-syncs");
    for file in ["gaps.csv", "bugs.csv"] {
        sandbox.says(2, &format!("run --seed 1 --history out/{file}"), "that would overwrite");
    }
}

#[test]
fn tests_that_fail_without_a_mutant_never_count_as_catching_one() {
    let sandbox = python_project();
    sandbox.says(
        1,
        &format!("{NAMED} --test 'echo broken; false'"),
        "The tests fail with no mutant on",
    );
    // These tests pass until a bug has once made them fail.
    let marker = sandbox.path("marker").display().to_string();
    let spoilt = format!("grep -q \"of one\" solo.py || touch {marker}; test ! -e {marker}");
    sandbox.says(2, &format!("{NAMED} --test '{spoilt}'"), "now fail with no mutant on");
    assert!(!sandbox.path("out/mutants.csv").exists());
}

#[test]
fn what_is_not_judged_in_time_is_undecided() {
    let sandbox = python_project();
    sandbox.says(3, &format!("{NAMED} --test 'sleep 600' --for 1s"), "The time of --for is up");
    let rows = read_csv(&sandbox.path("out/mutants.csv"));
    assert!(rows.len() == 2 && rows.iter().all(|row| row["status"] == "undecided"));
}

#[test]
fn a_wrong_file_of_bugs_is_refused_with_its_cause() {
    let sandbox = python_project();
    sandbox.says(2, NAMED, "nothing would judge the bugs");
    for (from, to, cause) in [
        ("file =", "fille =", "did you mean `file`"),
        ("\"solo.py\"", "\"other.py\"", "other.py is no file of the project"),
        (
            "A cluster of one",
            "A cluster of two",
            "the bug `renamed`: in solo.py: the file does not hold",
        ),
        ("\"renamed\"", "\"never syncs\"", "two bugs are named `never-syncs`"),
        ("\"renamed\"", "\"../up\"", "cannot name a bug"),
    ] {
        sandbox.write("bugs.toml", BUGS.replace(from, to));
        sandbox.says(2, &format!("{NAMED} --list"), cause);
    }
}

/// Audits the library's `MustSync` with this file in place of its tests, and expects this exit code.
fn with_tests(code: i32, tests: &str) -> Sandbox {
    let sandbox = go_modules();
    sandbox.write("rules/rules_test.go", format!("package rules\n{tests}"));
    sandbox.run(code, &format!("{AUDIT} --only 'mustsync*' --seeds 10 --test 'go test' --out out"));
    sandbox
}

#[test]
#[ignore = "needs Go"]
fn with_go_tests_that_fail_for_another_reason_catch_nothing() {
    let in_order = with_tests(
        3,
        r#"import "testing"
        var isOpen bool
        func TestOpen(t *testing.T) { isOpen = true; MustSync(1) }
        func TestClose(t *testing.T) { isOpen = false }
        func TestReopen(t *testing.T) { MustSync(1); if isOpen { t.Fail() } }"#,
    );
    assert!(verdicts(&in_order, "out").iter().all(|it| it.contains(": passed")));
    with_tests(
        2,
        r#"import ("os"; "testing")
        func TestUntidy(t *testing.T) {
            if _, err := os.Stat("left"); err == nil || MustSync(0) { os.Mkdir("left", 0o755); t.Fail() }
        }"#,
    );
}

#[test]
#[ignore = "needs Go"]
fn with_go_a_test_that_hides_the_switch_from_its_helper_still_counts() {
    let sandbox = with_tests(
        0,
        r#"import ("os"; "os/exec"; "testing")
        func TestInHelper(t *testing.T) {
            helper := exec.Command(os.Args[0])
            helper.Env = []string{"HELPER=1"}
            if os.Getenv("HELPER") == "" && helper.Run() != nil || os.Getenv("HELPER") != "" && !MustSync(1) { t.Fail() }
        }"#,
    );
    assert!(verdicts(&sandbox, "out").contains(&"entries > 0 false: failed ".to_owned()));
}
