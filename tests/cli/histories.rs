//! `check-history`.

use crate::{Sandbox, read_csv, repository};

#[track_caller]
fn judge(code: i32, events: &[(u8, &str, &str, &str)]) {
    let line = |(process, kind, f, rest): &(u8, &str, &str, &str)| {
        format!(
            "{{\"process\":{process},\"type\":\"{kind}\",\"f\":\"{f}\",\"key\":\"x\",\"value\":{rest}}}\r\n\r\n"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("history.jsonl", events.iter().map(line).collect::<String>());
    sandbox.run(code, "check-history history.jsonl");
}

#[test]
fn a_failed_swap_constrains_the_state() {
    for (code, expected) in [(1, "1"), (0, "2")] {
        let cas = format!("[\"{expected}\",\"3\"],\"swapped\":false");
        judge(
            code,
            &[
                (0, "invoke", "put", "\"1\""),
                (0, "ok", "put", "\"1\""),
                (0, "invoke", "cas", &cas),
                (0, "ok", "cas", &cas),
            ],
        );
    }
}

#[test]
fn an_info_may_take_effect_later_and_a_fail_never() {
    for (code, end) in [(0, "info"), (1, "fail")] {
        let get = |read| [(1, "invoke", "get", "null"), (1, "ok", "get", read)];
        judge(
            code,
            &[
                [(0, "invoke", "append", "\"a\""), (0, end, "append", "\"a\"")],
                get("null"),
                get("\"a\""),
            ]
            .concat(),
        );
    }
}

#[test]
fn a_malformed_history_is_refused() {
    judge(2, &[]);
    judge(2, &[(0, "ok", "get", "null")]);
    judge(2, &[(0, "invoke", "get", "null"), (0, "invoke", "get", "null")]);
    judge(2, &[(0, "invoke", "cas", "\"1\"")]);
}

#[test]
fn an_exported_history_gets_the_verdict_of_its_run() {
    let sandbox = Sandbox::new();
    let bug = if cfg!(feature = "all-bugs") { "no-session-dedup" } else { "none" };
    let verdict = |seed| {
        let run = sandbox
            .command(&format!(
                "run --bug {bug} --seed {seed} --oracles linearizability --history out.jsonl"
            ))
            .output();
        let code = run.unwrap().status.code().unwrap();
        sandbox.run(code, "check-history out.jsonl");
        code
    };
    let refuted: i32 = (1..=20).map(verdict).sum();
    assert!(refuted < 20 && (refuted > 0) == cfg!(feature = "all-bugs"));
}

/// Porcupine's test data is not part of the project. `.ci/run` includes this test if it is there.
#[test]
#[ignore = "needs ../shared/histories"]
fn public_histories_get_their_known_verdicts() {
    let (sandbox, folder) = (Sandbox::new(), repository("../shared/histories"));
    let rows = read_csv(&folder.join("expected.csv"));
    assert!(!rows.is_empty());
    for row in rows {
        sandbox.run(
            i32::from(row["linearizable"] == "false"),
            &format!("check-history '{}'", folder.join(&row["file"]).display()),
        );
    }
}
