//! Tests of the command `gate`, which compares catch rates with a baseline. Most use small made-up
//! `matrix.csv` files.

use crate::{Sandbox, repository};

/// Builds a `matrix.csv` for the correct Raft and a bug named `slip`, in the worlds `normal` and
/// `churn`. In `normal`, the correct Raft fails on `control` seeds, and the bug has the given
/// counts. Nothing is caught in `churn`.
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
    judge(0, &matrix(5000, 0, [2000, 500]), "These catch rates rose");
    judge(0, &matrix(100, 0, [20, 10]), "only a large fall would be noticed");
    judge(1, &matrix(5000, 0, [500, 500]), "--bug slip --world normal --seeds '1..=5000'");
    judge(1, &matrix(5000, 0, [1000, 250]), "damage");
    judge(1, &matrix(60, 0, [0, 0]), "caught nowhere");
    judge(1, &matrix(5000, 1, [1000, 500]), "With no planted bug, the Raft failed");
}

#[test]
fn a_new_bug_that_nothing_catches_fails() {
    let with_new_bug = |caught| {
        let added = matrix(5000, 0, [caught, 0]).replace("slip", "novel");
        matrix(5000, 0, [1000, 500]) + &added[added.find("novel").unwrap()..]
    };
    judge(1, &with_new_bug(0), "novel is caught nowhere, and the baseline lacks it");
    judge(0, &with_new_bug(1), "passed");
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
    judge(1, &format!("\u{feff}Our rates\r\n{text}"), " 1 fell significantly");
}

#[cfg(feature = "all-bugs")]
#[test]
fn dropping_the_linearizability_check_is_a_regression() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug no-session-dedup --world normal --seeds 1001..=1300 --out old");
    sandbox.run(0, "--bug no-session-dedup --world normal --seeds 200 --oracles early,safety,liveness --out new");
    let text = sandbox.run(1, "gate --baseline old/matrix.csv new/matrix.csv");
    let (_, quiet) = text.split_once("These checks no longer fire").unwrap();
    assert!(text.contains("The settings differ"), "{text}");
    assert!(quiet.contains("linearizability") && !quiet.contains("exactly-once"), "{text}");
}

/// The matrix with one more column, which holds `value` in every row.
fn with_column(matrix: &str, name: &str, value: &str) -> String {
    let (header, rows) = matrix.split_once('\n').unwrap();
    format!("{header},{name}\n{}", rows.replace('\n', &format!(",{value}\n")))
}

#[test]
fn a_matrix_whose_control_proves_nothing_is_refused() {
    let clean = matrix(5000, 0, [1000, 500]);
    judge(0, &with_column(&clean, "unknown", "50"), "passed");
    judge(
        2,
        &with_column(&clean, "unknown", "51"),
        "102 of the control's 10000 runs are undecided",
    );
    judge(0, &with_column(&clean, "ops_per_run", "0.1"), "passed");
    judge(2, &with_column(&clean, "ops_per_run", "0.0"), "answered no operation");
    let caught = with_column(&matrix(5000, 1, [1000, 500]), "ops_per_run", "0.0");
    judge(1, &caught, "With no planted bug, the Raft failed");
}

#[test]
fn a_gate_that_could_not_fail_is_refused() {
    judge(2, &matrix(10, 0, [2, 1]), "would pass with no catch at all");
    let sandbox = Sandbox::new();
    let [baseline, tiny] =
        ["frozen/format-1/baselines/core.csv", "inputs/matrix-1seed-nothing-caught.csv"]
            .map(|file| repository("tests").join(file));
    let line = format!("gate --baseline '{}' '{}'", baseline.display(), tiny.display());
    sandbox.says(2, &line, "would pass with no catch at all");
    sandbox.write("none.csv", matrix(5000, 0, [0, 0]));
    sandbox.says(2, "gate --baseline none.csv none.csv", "the baseline catches no bug");
}

#[test]
fn one_lucky_catch_in_the_baseline_is_no_regression() {
    let sandbox = Sandbox::new();
    let with_common_bug = |seeds: u32, lucky: u32| {
        let rare = matrix(seeds, 0, [lucky, 0]);
        let common = matrix(seeds, 0, [seeds / 2, 0]).replace("slip", "common");
        rare + &common[common.find("common").unwrap()..]
    };
    sandbox.write("baseline.csv", with_common_bug(500, 1));
    sandbox.write("matrix.csv", with_common_bug(5000, 0));
    sandbox.says(0, "gate --baseline baseline.csv matrix.csv", "chance can explain: slip.");
}

#[cfg(feature = "all-bugs")]
mod printed_commands {
    use super::*;

    /// Runs a `gate` command that must fail, and then each command that it prints. Each must
    /// contain `flags`, and must miss the bug (exit code 3), as the original sweep did.
    #[track_caller]
    fn assert_they_run(sandbox: &Sandbox, gate: &str, flags: &str) {
        let text = sandbox.run(1, gate);
        let commands: Vec<_> = text.lines().filter_map(|line| line.split_once(" --bug ")).collect();
        assert!(!commands.is_empty() && !text.contains("not found"), "{text}");
        for (_, arguments) in commands {
            assert!(arguments.contains(flags), "{text}");
            sandbox.says(3, &format!("--bug {arguments}"), "nemesis=mine");
        }
    }

    #[test]
    fn name_the_files_of_a_sweep_wherever_its_matrix_is_copied() {
        let sandbox = Sandbox::new();
        std::fs::create_dir(sandbox.path("my files")).unwrap();
        sandbox.write("my files/a.toml", "name = \"slow\"\nnodes = 3");
        sandbox.write("my files/b.toml", "name = \"mine\"\nclassic = true");
        let sweep = "--bug no-session-dedup --seeds 30 --world 'my files/a.toml' --nemesis 'my files/b.toml'";
        sandbox.run(0, &format!("{sweep} --out old"));
        sandbox.run(3, &format!("{sweep} --oracles node-panic --out new"));
        sandbox.write("copy.csv", sandbox.read("new/matrix.csv"));
        assert_they_run(&sandbox, "gate --baseline old/matrix.csv copy.csv", "my files/a.toml");
    }

    #[test]
    fn name_the_worlds_of_a_matrix_that_does_not_record_their_files() {
        let folder = repository("tests/inputs/own-world-gate");
        let gate = format!("gate --baseline '{0}/baseline.csv' '{0}/matrix.csv'", folder.display());
        let text = Sandbox::new().run(1, &gate);
        assert!(
            text.contains("exactly-once  no-session-dedup") && text.contains("--world wan"),
            "{text}"
        );
    }
}

#[test]
fn a_rare_bug_that_is_caught_nowhere_on_few_seeds_is_no_pass() {
    let sandbox = Sandbox::new();
    let with_common_bug = |seeds: u32, rare: u32| {
        let common = matrix(seeds, 0, [seeds / 2, 0]).replace("slip", "common");
        matrix(seeds, 0, [rare, 0]) + &common[common.find("common").unwrap()..]
    };
    sandbox.write("baseline.csv", with_common_bug(10_000, 150));
    for (seeds, code, words) in [(300, 3, "too few to tell"), (1400, 1, "catches it reliably")] {
        sandbox.write("matrix.csv", with_common_bug(seeds, 0));
        sandbox.says(code, "gate --baseline baseline.csv matrix.csv", words);
    }
}

#[test]
fn a_mistyped_name_in_a_baseline_is_called_unknown() {
    let (sandbox, whole) = (Sandbox::new(), matrix(5000, 0, [1000, 500]));
    sandbox.write("matrix.csv", &whole);
    for rows in [1, 2] {
        sandbox.write("baseline.csv", whole.replacen("slip", "slipp", rows));
        sandbox.says(
            2,
            "gate --baseline baseline.csv matrix.csv",
            "unknown bug `slipp`: did you mean `slip`",
        );
    }
}

#[test]
fn a_matrix_whose_control_was_mostly_excused_is_refused() {
    judge(2, &with_column(&matrix(5000, 0, [1000, 500]), "known", "2600"), "were excused");
}
