//! `--known` lets a defect through, and hides no other.

use serde_json::Value;

use crate::defaults::{disguised, hiding};
use crate::{Sandbox, read_csv, repository};

const HUNT: &str = "hunt --for 1h --jobs 1 --no-shrink";

/// A sandbox whose folder `known` has the finds of a hunt with these flags.
fn knowing(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(1, &format!("{HUNT} {flags} --out known"));
    sandbox
}

fn total(sandbox: &Sandbox, file: &str, column: &str) -> u64 {
    read_csv(&sandbox.path(file)).iter().map(|row| row[column].parse::<u64>().unwrap()).sum()
}

/// The two bugs of each pair are hard to tell apart, because the same check catches both.
#[test]
fn a_known_bug_passes_and_does_not_hide_one_that_shows_alike() {
    for (known, other, world) in [
        ("joint-lone-voter-commits", "leader-counts-unsynced-self", "rolling"),
        ("rejection-sets-match", "figure8-commit", "churn"),
        ("read-before-term-commit", "read-without-quorum", "hostile"),
    ] {
        let sandbox = knowing(&format!("--bug {known} --world {world} --seeds 1500"));
        let fresh = format!("{HUNT} --world {world} --known known --out finds");
        sandbox.says(0, &format!("{fresh} --bug {known} --seeds 5001..=5200"), "Excused as known");
        sandbox.run(1, &format!("{fresh} --bug {known}+{other} --seeds 6001..=7000 --first"));
    }
}

#[test]
fn a_run_that_does_more_harm_than_the_known_defect_is_new() {
    let flags = "--bug ack-before-fsync --world hostile";
    // These checks show that the known defect is there, and no damage that it does.
    let sandbox = knowing(&format!("{flags} --seeds 150 --oracles early"));
    let text =
        sandbox.command(&format!("{flags} --seeds 100 --known known --out with")).output().unwrap();
    assert!(String::from_utf8(text.stdout).unwrap().contains("did more harm"));
    sandbox.run(0, &format!("{flags} --seeds 100 --out without"));
    let damage = |folder| total(&sandbox, &format!("{folder}/matrix.csv"), "damage");
    assert!(damage("with") == damage("without") && damage("with") > 0);
    assert!(total(&sandbox, "with/matrix.csv", "known") > 0);

    // The repro shows the further harm, and is known once it has joined the folder.
    let hunt = format!("{HUNT} {flags} --seeds 100 --search off --first --known known --out finds");
    sandbox.run(1, &hunt);
    let file = format!("finds/{}", read_csv(&sandbox.path("finds/finds.csv"))[0]["file"]);
    let repro: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    assert_ne!(repro["violation"]["level"], "early");
}

#[test]
fn a_known_failure_that_has_become_far_more_frequent_fails() {
    let flags = "--contract clients --world hostile";
    let sandbox = knowing(&format!("{flags} --bug read-before-term-commit --seeds 2000"));
    let fresh = format!("{flags} --known known --seeds 5001..=5150");
    sandbox.run(0, &format!("{HUNT} {fresh} --bug read-before-term-commit --out finds"));
    let pair = "read-before-term-commit+apply-before-commit";
    sandbox.says(1, &format!("{HUNT} {fresh} --bug {pair} --out finds"), "become more frequent");

    // So does a sweep of a subject with both bugs, and the gate that is given its matrix.
    let subject = disguised(&sandbox, "s.sh", &hiding(pair), "");
    let sweep = "--contract clients --world hostile --bug no-session-dedup --seeds 60";
    sandbox.run(0, &format!("{sweep} --out before"));
    sandbox.says(1, &format!("{subject} {sweep} --known known --out now"), "become more frequent");
    sandbox.says(
        1,
        "gate --baseline before/matrix.csv now/matrix.csv",
        "With no planted bug, the Raft failed",
    );
}

#[test]
fn the_result_files_count_excused_runs_and_depend_on_the_folder() {
    let flags = "--bug figure8-commit --world hostile";
    let sandbox = knowing(&format!("{flags} --seeds 300"));
    let sweep = format!("{flags} --seeds 60 --known known");
    sandbox.run(0, &format!("{sweep} --out whole"));
    let rows = read_csv(&sandbox.path("whole/seeds.csv"));
    let excused = rows.iter().filter(|row| row["known"].starts_with("known/")).count() as u64;
    assert!(excused > 5 && excused == total(&sandbox, "whole/matrix.csv", "known"));
    assert!(sandbox.read("whole/matrix.md").contains(&format!("known excused: {excused}")));

    sandbox.run(0, &format!("{sweep} --shard 0/2 --out 0"));
    sandbox.run(0, &format!("{sweep} --shard 1/2 --out 1"));
    sandbox.run(0, "merge 0 1 --out merged");
    assert_eq!(sandbox.results("merged"), sandbox.results("whole"));
    std::fs::copy(
        repository("mutants/blind-truncate/witness.json"),
        sandbox.path("known/more.json"),
    )
    .unwrap();
    sandbox.run(0, &format!("{sweep} --shard 1/2 --out 1"));
    sandbox.says(2, "merge 0 1 --out merged", "`known_defects`");
    sandbox.run(0, &format!("{flags} --seeds 1 --shard 1/2 --out none"));
    sandbox.run(0, &format!("{flags} --seeds 1 --shard 0/2 --known known --out some"));
    sandbox.says(2, "merge none some --out merged", "differ in `known");

    sandbox.run(0, &format!("{flags} --seeds 60 --out plain"));
    let text = sandbox.run(1, "gate --baseline plain/matrix.csv whole/matrix.csv");
    assert!(text.contains("settings differ") && text.contains("--known known"), "{text}");
}

#[test]
fn a_repro_is_called_fixed_only_if_it_no_longer_fails() {
    let sandbox = knowing("--bug joint-lone-voter-commits --world rolling --seeds 300");
    let rare =
        sandbox.run(3, "--bug joint-lone-voter-commits --world normal --seeds 3 --known known");
    assert!(!rare.contains("no longer fail"), "{rare}");
    sandbox.says(0, "--bug none --world rolling --seeds 3 --known known", "no longer fail");
    sandbox.says(2, "--bug none --seeds 5 --known missing", "needs a folder");
}

#[test]
fn the_folder_of_known_defects_is_no_output() {
    let sandbox = knowing("--bug figure8-commit --seeds 30");
    std::fs::create_dir(sandbox.path("linked")).unwrap();
    std::os::unix::fs::symlink("../linked", sandbox.path("known/link")).unwrap();
    for out in ["known", "./known/", "known/new", "linked"] {
        for command in [HUNT, ""] {
            let line =
                format!("{command} --bug figure8-commit --seeds 5 --known known --out {out}");
            sandbox.says(2, &line, "would also be an input");
        }
    }
}

#[test]
fn a_repro_excuses_only_runs_with_its_own_options() {
    let sandbox = Sandbox::new();
    let with_option = r#"s/"name":"raft-mutants"/&,"options":{"guard":true}/; s/,"options":\{\}//"#;
    let subject = disguised(&sandbox, "s.sh", &hiding("figure8-commit"), with_option);
    let runs = "--bug none --world hostile --seeds 12";
    sandbox.run(
        1,
        &format!("{subject} {HUNT} {runs} --search off --set options.guard=false --out known"),
    );
    sandbox.says(
        0,
        &format!("{subject} {runs} --set options.guard=false --known known"),
        "Excused",
    );
    sandbox.says(1, &format!("{subject} {runs} --known known"), "saved with other options");
}

#[test]
fn a_mended_bug_replays_clean_beside_a_known_one() {
    let sandbox = knowing("--bug figure8-commit --world hostile --seeds 1500");
    sandbox.run(0, "shrink --bug no-session-dedup+figure8-commit --world hostile --seed 2 --for 1s --out mine.json");
    let replay = "replay mine.json --expect clean --bug";
    sandbox.run(1, &format!("{replay} figure8-commit"));
    sandbox.says(0, &format!("{replay} figure8-commit --known known"), "excused as known");
    sandbox.run(1, &format!("{replay} no-session-dedup+figure8-commit --known known"));
    sandbox.says(2, "replay mine.json --known known", "is for `--expect clean`");
}

#[test]
fn the_rates_of_a_hunt_survive_a_spreadsheet_and_add_up() {
    let flags = "--bug figure8-commit --world hostile --search off --seeds 40";
    let sandbox = knowing(flags);
    let clean = sandbox.read("known/rates.csv");
    let failed = total(&sandbox, "known/rates.csv", "failed");
    assert_eq!(failed, total(&sandbox, "known/finds.csv", "count"));
    sandbox
        .write("known/rates.csv", format!("\u{feff}Our rates\r\n{}", clean.replace('\n', "\r\n")));
    sandbox.run(1, &format!("{HUNT} {flags} --out known"));
    assert_eq!(total(&sandbox, "known/rates.csv", "failed"), 2 * failed);
    assert!(read_csv(&sandbox.path("known/rates.csv")).iter().all(|row| row["runs"] == "80"));
    sandbox.write("known/rates.csv", clean.replace(",40,", ",forty,"));
    sandbox.says(2, "--bug none --seeds 1 --known known", "`runs` is `forty`");
}

#[test]
fn wrong_answers_are_not_excused_without_a_rate_to_compare_with() {
    let flags = "--contract clients --world hostile";
    let sandbox = knowing(&format!("{flags} --bug read-before-term-commit --seeds 5000 --first"));
    let both =
        format!("{HUNT} {flags} --bug read-before-term-commit+apply-before-commit --seeds 30");
    let output = sandbox
        .command(&format!("{both} --oracles linearizability --known known --out finds"))
        .output();
    assert!(matches!(output.unwrap().status.code(), Some(1 | 3)));
}

#[test]
fn a_repros_own_failure_is_never_excused() {
    let sandbox = knowing("--bug no-session-dedup --world normal --seeds 6");
    let file = format!("known/{}", read_csv(&sandbox.path("known/finds.csv"))[0]["file"]);
    sandbox.says(1, &format!("replay {file} --expect clean --known known"), "FAILS");
}

#[test]
fn a_failure_of_a_world_that_breaks_an_assumption_excuses_nothing_in_a_sound_one() {
    let flags = "--bug read-without-quorum --world hostile --set raft.reads=read-index";
    let sandbox = knowing(&format!("{flags} --seeds 60"));
    let sweep = format!("{flags} --seeds 20 --known known");
    // The bug fails nearly every run, and a sweep that is mostly excused exits 3.
    sandbox.says(3, &sweep, "Excused");
    for find in read_csv(&sandbox.path("known/finds.csv")) {
        let file = format!("known/{}", find["file"]);
        let mut repro: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
        repro["world"]["raft"]["reads"] = "lease".into();
        repro["world"]["clocks"]["drift"] = 0.3.into();
        sandbox.write(&file, repro.to_string());
    }
    assert!(!sandbox.run(0, &sweep).contains("Excused"));
}

#[test]
fn a_hunt_measures_the_folders_defects_though_it_meets_none() {
    let flags = "--bug late-sync-acks-new-leader --world normal";
    let sandbox = knowing(&format!("{flags} --seeds 100000 --first"));
    let before = total(&sandbox, "known/rates.csv", "runs");
    sandbox.run(0, &format!("{HUNT} {flags} --seeds 900001..=900006 --out known"));
    assert_eq!(total(&sandbox, "known/rates.csv", "runs"), before + 2);
}
