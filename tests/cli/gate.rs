//! The gate, on matrices written by hand.

use crate::Sandbox;

/// A control and one bug in two worlds. The bug's counts in `normal` are given.
fn matrix(seeds: u32, control: u32, [caught, damage]: [u32; 2]) -> String {
    let rows = [
        ("correct", "normal", control, 0),
        ("correct", "churn", 0, 0),
        ("slip", "normal", caught, damage),
        ("slip", "churn", 0, 0),
    ];
    let rows = rows.map(|(variant, world, caught, damage)| {
        format!(
            "{variant},{world},mixed,{seeds},{caught},{damage},0,1..={seeds},knobs=on oracles=all\n"
        )
    });
    format!(
        "variant,world,nemesis,seeds,caught,damage,client_visible,seed_range,settings\n{}",
        rows.concat()
    )
}

#[track_caller]
fn judge(code: i32, text: &str, expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("baseline.csv", matrix(20_000, 0, [4000, 2000]));
    sandbox.write("matrix.csv", text);
    sandbox.says(code, "gate --baseline baseline.csv matrix.csv", expected);
}

#[test]
fn chance_passes_and_a_fall_at_any_level_fails() {
    judge(0, &matrix(5000, 0, [960, 480]), "passed");
    judge(0, &matrix(5000, 0, [2000, 500]), "Improvements");
    judge(0, &matrix(100, 0, [20, 10]), "Too thin");
    judge(1, &matrix(5000, 0, [500, 500]), "--bug slip --world normal --seeds '1..=5000'");
    judge(1, &matrix(5000, 0, [1000, 250]), "damage");
    judge(1, &matrix(60, 0, [0, 0]), "caught nowhere");
    judge(1, &matrix(5000, 1, [1000, 500]), "The correct variant was caught");
}

#[test]
fn part_of_a_matrix_is_refused() {
    let whole = matrix(5000, 0, [1000, 500]);
    for length in 0..whole.len() - 1 {
        judge(2, &whole[..length], "error");
    }
    judge(2, &whole.replace("=5000", "=5000 shard 0/2"), "one shard");
}

#[test]
fn a_matrix_survives_a_spreadsheet() {
    let text = matrix(5000, 0, [500, 500])
        .replace(',', " ; ")
        .replace('\n', "\r\n;;\r\n")
        .replace("variant", "Variant");
    judge(1, &format!("\u{feff}Our rates\r\n{text}"), "Significant falls: 1");
}

#[cfg(feature = "all-bugs")]
#[test]
fn dropping_the_linearizability_check_is_a_regression() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug no-session-dedup --world normal --seeds 1001..=1300 --out old");
    sandbox.run(0, "--bug no-session-dedup --world normal --seeds 200 --oracles early,safety,liveness --out new");
    sandbox.says(1, "gate --baseline old/matrix.csv new/matrix.csv", "The settings differ");
}
