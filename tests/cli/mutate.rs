//! Tests of the command `mutate`. They use a small example crate in a workspace, and mutate a path
//! dependency that lies outside that workspace.
//!
//! The tests share one build folder, so that the dependencies are built only once.

use std::process::Command;

use crate::{Row, Sandbox, read_csv, repository};

const BUILD_FOLDER: &str = env!("CARGO_TARGET_TMPDIR");
const RULES: &str = include_str!("../fixtures/mutate/rules.rs");

fn user_crate() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["work space/solo/examples", "work space/.cargo", "rules/src"] {
        std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    }
    let workspace =
        "[workspace]\nmembers = ['solo']\nresolver = '3'\n[profile.release]\nopt-level = 0";
    let package = format!(
        "[package]\nname = 'solo'\nedition = '2024'\n[dependencies]\n\
         rules.path = '../../rules'\nraft-mutants.path = '{}'",
        env!("CARGO_MANIFEST_DIR")
    );
    sandbox.write("work space/Cargo.toml", workspace);
    // Deny warnings, which mutated code is full of. Cargo uses only one source of compiler flags,
    // so this tests that `mutate` builds even when the user's own configuration is that source.
    sandbox
        .write("work space/.cargo/config.toml", "[target.'cfg(all())']\nrustflags = '-D warnings'");
    sandbox.write("work space/Cargo.lock", std::fs::read(repository("Cargo.lock")).unwrap());
    sandbox.write("work space/solo/Cargo.toml", package);
    sandbox.write("work space/solo/examples/solo.rs", include_str!("../fixtures/mutate/solo.rs"));
    sandbox.write("rules/Cargo.toml", "[package]\nname = 'rules'");
    // Add a byte order mark and CRLF line ends, as an editor on Windows might.
    sandbox.write("rules/src/lib.rs", format!("\u{feff}{}", RULES.replace('\n', "\r\n")));
    sandbox
}

fn mutate(flags: &str) -> String {
    format!(
        "mutate --dir 'work space/solo' --example solo --files '../../rules/src/*.rs' \
         --no-default-features --all-features --build-dir '{BUILD_FOLDER}' --world normal --set nodes=1 --seeds 3 {flags}"
    )
}

/// Returns the path and contents of every file in the user's crates, so that a test can show that
/// `mutate` changed none of them.
fn users_files(sandbox: &Sandbox) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let folders = ["work space", "rules"].map(|folder| sandbox.path(folder));
    let entries =
        folders.iter().flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name());
    let paths = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

#[track_caller]
fn find<'r>(rows: &'r [Row], original: &str, operator: &str) -> &'r Row {
    let found = rows.iter().find(|row| row["original"] == original && row["operator"] == operator);
    found.unwrap_or_else(|| panic!("no mutant `{operator}` of `{original}`"))
}

/// Runs the command that `caught.txt` gives for a mutant.
fn show(sandbox: &Sandbox, row: &Row) -> (Option<i32>, String) {
    let commands = sandbox.read("out/caught.txt");
    let switch = format!("RAFT_MUTANTS_ON={} ", row["id"]);
    let line = commands.lines().find(|line| line.contains(&switch)).unwrap();
    let output = Command::new("sh").args(["-c", line]).current_dir(sandbox.path("")).output();
    let output = output.unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_mutant_meets_its_fate_and_the_results_can_be_used() {
    let sandbox = user_crate();
    let before = users_files(&sandbox);
    sandbox.says(3, &mutate("--out out"), "a survivor has no reason");
    assert!(users_files(&sandbox) == before, "the user's files have changed");

    let rows = read_csv(&sandbox.path("out/mutants.csv"));
    for (original, operator, status, detail) in [
        ("applied > 0", "false", "caught", ""),
        ("needed + spare", "drop", "survived", ""),
        ("turns < 3", "boundary", "unchanged", ""),
        (r#"text == "<b>\"bold\"</b>""#, "true", "unreached", ""),
        ("turns += 1", "delete", "hang", "out of fuel"),
        ("false", "true", "hang", "out of fuel"),
        ("blocks.len() > 1", "false", "hang", "400 MB of memory"),
        ("depth - 1", "drop", "hang", "overflowed its stack"),
        ("order(1, 2) == Ordering::Greater", "true", "hang", "SIGABRT"),
        ("consume(String::new()) > 9", "true", "hang", "exited during a run"),
        ("a.cmp(&b)", "zero", "unbuildable", "Default"),
        ("break", "delete", "unbuildable", "moved value"),
    ] {
        let row = find(&rows, original, operator);
        assert!(row["status"] == status && row["detail"].contains(detail), "{row:?}");
    }
    assert_eq!(rows.iter().filter(|row| row["status"] == "unbuildable").count(), 2);

    // This mutant stops the node from reporting its commits to the harness. A check must still
    // fire.
    assert_eq!(find(&rows, "true", "false")["check"], "apply-order");

    let caught = find(&rows, "applied > 0", "false");
    let (code, text) = show(&sandbox, caught);
    assert!(code == Some(1) && text.contains(&format!("  {} (", caught["check"])), "{text}");
    assert!(show(&sandbox, find(&rows, "turns += 1", "delete")).1.contains("out of fuel"));

    let page = sandbox.read("out/mutation-report.html");
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>\\"));
    // Keep copies of the reports for other scripts, which validate the JSON against its schema and
    // open the page in a browser.
    for name in ["mutation-report.json", "mutation-report.html"] {
        std::fs::copy(sandbox.path("out").join(name), format!("{BUILD_FOLDER}/{name}")).unwrap();
    }

    shards_add_up_to_the_whole(&sandbox, &rows);
    reasons_decide_the_exit_code(&sandbox, &rows, caught);
}

fn shards_add_up_to_the_whole(sandbox: &Sandbox, rows: &[Row]) {
    for shard in 0..2 {
        sandbox.run(3, &mutate(&format!("--shard {shard}/2 --jobs 1 --out part")));
        let expected: Vec<_> = rows.iter().skip(shard).step_by(2).cloned().collect();
        assert_eq!(read_csv(&sandbox.path("part/mutants.csv")), expected);
    }
}

fn reasons_decide_the_exit_code(sandbox: &Sandbox, rows: &[Row], caught: &Row) {
    let template = sandbox.read("out/unexplained.toml");
    sandbox.write("accepted.toml", &template);
    sandbox.says(2, &mutate("--survivors accepted.toml --out again"), "has an empty reason");

    let stale = format!("[[accepted]]\nreason = 'Old.'\nids = ['gone', '{}']", caught["id"]);
    sandbox.write("accepted.toml", template.replace("\"\"", "'Harmless.'") + &stale);
    let text = sandbox.run(0, &mutate("--survivors accepted.toml --out again"));
    assert!(text.contains("gone is accepted, but these files have no such mutant"), "{text}");
    assert!(text.contains("is accepted, but its status is now `caught`"), "{text}");

    sandbox.run(3, &mutate("--alive-in out/mutants.csv --out again"));
    let mut alive = rows.to_vec();
    alive.retain(|row| {
        ["survived", "unchanged", "unreached", "undecided"].contains(&row["status"].as_str())
    });
    assert_eq!(read_csv(&sandbox.path("again/mutants.csv")), alive);
}

#[test]
fn a_subject_that_fails_unmutated_ends_the_campaign() {
    let sandbox = user_crate();
    sandbox.says(1, &mutate("--set options.broken=true --out out"), "told to fail");
    sandbox.says(2, &mutate("--oracles nonsense --out out"), "unknown oracle `nonsense`");
    sandbox.write("rules/src/lib.rs", RULES.replace("    true\n", "    false\n"));
    sandbox.says(1, &mutate("--out out"), "or its adapter reports it wrongly");
    assert!(!sandbox.path("out/mutants.csv").exists());
}

#[test]
fn a_crate_that_does_not_build_is_shown_as_it_was_written() {
    let sandbox = user_crate();
    sandbox.write("rules/src/lib.rs", RULES.replace("last + 1", "lost + 1"));
    let text = sandbox.run(2, &mutate("--out out"));
    assert!(text.contains("does not build") && text.contains("|     lost + 1\n"), "{text}");

    sandbox.write("rules/src/lib.rs", RULES.replace("last + 1", "last +"));
    sandbox.says(2, &mutate("--out out"), "rules/src/lib.rs:14 does not parse");
}

#[test]
fn listing_builds_nothing_and_wrong_flags_are_named() {
    let sandbox = user_crate();
    let listing = sandbox.run(0, &mutate("--list --only 'next_term-d*'"));
    assert!(listing.ends_with("  ../../rules/src/lib.rs:13  last + 1  =>  last\n"), "{listing}");
    assert_eq!(listing.lines().count(), 1);
    for mark in ["#[mutants::skip]", "#[cfg_attr(test, mutants::skip)]"] {
        sandbox.write(
            "rules/src/lib.rs",
            RULES.replace("pub fn next_term", &format!("{mark} pub fn next_term")),
        );
        assert!(!sandbox.run(0, &mutate("--list")).contains("next_term"));
    }
    sandbox.says(2, &mutate("--list --only nobody"), "`nobody` matches no mutant");
    sandbox.says(2, &mutate("--list --files 'src/*.rs'"), "`src/*.rs` matches no Rust file");
    sandbox.says(2, "mutate --files src --list", "has no Cargo.toml");
}

#[test]
fn a_crate_with_no_adapter_is_judged_by_its_tests_alone() {
    let sandbox = user_crate();
    let tests = "#[test]\nfn the_term_rises() { assert!(next_term(1) > 0); }\n";
    sandbox.write("rules/src/lib.rs", format!("{RULES}{tests}"));
    let audit = "mutate --dir rules --files src --only 'next_term*,may_serve-t*' --build-dir build --out out";
    sandbox.says(
        3,
        &format!("{audit} --test 'cargo test --locked'"),
        "The tests notice 1 of the 3 mutants",
    );
    let rows = read_csv(&sandbox.path("out/mutants.csv"));
    assert_eq!(find(&rows, "last + 1", "zero")["detail"], "test the_term_rises ... FAILED");
    assert_eq!(find(&rows, "last + 1", "drop")["tests"], "passed");
    assert_eq!(find(&rows, "applied > 0", "true")["tests"], "unreached");
}
