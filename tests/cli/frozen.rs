//! Tests of backward compatibility. The files in `tests/frozen` were saved by earlier releases.
//! They are never regenerated, and every later version must still read them.

use std::path::PathBuf;

use crate::{Sandbox, read_csv, repository};

/// The folder of the second release's files, relative to the first's. It is named for its commit.
const RELEASE_2: &str = "../083a829";

fn path(name: &str) -> PathBuf {
    repository("tests/frozen/format-1").join(name)
}

fn frozen(name: &str) -> String {
    format!("'{}'", path(name).display())
}

fn files_in(folder: &str) -> Vec<String> {
    let entries = path(folder).read_dir().unwrap();
    let names: Vec<_> =
        entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect();
    assert!(!names.is_empty());
    names
}

/// Asserts that every value in the frozen CSV file `stored` is also in the file `new`, which may
/// have more columns.
#[track_caller]
fn assert_holds_whole(stored: &str, sandbox: &Sandbox, new: &str) {
    let (stored, new) = (read_csv(&path(stored)), read_csv(&sandbox.path(new)));
    assert_eq!(stored.len(), new.len());
    for (stored, new) in stored.iter().zip(&new) {
        stored.iter().for_each(|(column, value)| assert_eq!(&new[column], value, "{column}"));
    }
}

/// The hash of the run is compared only for repros that have a fixed end (`stop_ms`). Any other run
/// lasts as long as the checks wait for progress, which may change between versions, so only its
/// violation must stay the same.
#[test]
fn each_repro_reproduces_with_its_recorded_digest() {
    let sandbox = Sandbox::new();
    for repro in [files_in("witnesses"), files_in("extended-witnesses")].concat() {
        let stops = !std::fs::read_to_string(path(&repro)).unwrap().contains("\"stop_ms\": null");
        let expected = if stops { "with the recorded digest" } else { "Reproduced" };
        sandbox.says(0, &format!("replay {} --timeline", frozen(&repro)), expected);
        if !repro.contains("stale-lease-read") {
            sandbox.says(1, &format!("replay {} --bug none", frozen(&repro)), "No check fired.");
        }
    }
}

/// This repro was shrunk on an earlier version of our Raft. The release that saved it already
/// replayed it with this hash and with no violation, and that result must not change.
#[test]
fn a_repro_of_another_raft_keeps_the_verdict_that_the_release_gave_it() {
    let text = Sandbox::new().run(1, &format!("replay {}", frozen("repro.json")));
    assert!(text.contains("digest 8f940bd6282b3667") && text.contains("did not reproduce"));
}

#[test]
fn a_result_folder_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format!("merge {} --out copy", frozen("results")));
    sandbox.run(0, &format!("merge {} {} --out joined", frozen("shards/1"), frozen("shards/0")));
    for file in ["matrix.csv", "seeds.csv", "invariants.csv"] {
        assert_holds_whole(&format!("results/{file}"), &sandbox, &format!("copy/{file}"));
        assert_holds_whole(&format!("shards/whole/{file}"), &sandbox, &format!("joined/{file}"));
    }
}

#[test]
fn a_study_in_a_result_folder_stays_on_its_page() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "shards/whole", "whole");
    sandbox.run(0, "coverage --seeds 2 --out whole");
    assert!(sandbox.read("whole/report.html").contains("pre-vote+sticky"));
}

#[test]
fn each_baseline_opens() {
    for baseline in files_in("baselines") {
        Sandbox::new().says(0, &format!("gate --baseline {0} {0}", frozen(&baseline)), "passed");
    }
}

#[test]
fn each_world_and_strategy_opens() {
    let sandbox = Sandbox::new();
    let run = |flags: String| sandbox.run(0, &format!("run --bug none --seed 1 {flags}"));
    run(format!("--world {} --nemesis {}", frozen("world.toml"), frozen("strategy.toml")));
    files_in("worlds").iter().for_each(|world| _ = run(format!("--world {}", frozen(world))));
    files_in("strategies").iter().for_each(|file| _ = run(format!("--nemesis {}", frozen(file))));
}

fn copy(sandbox: &Sandbox, folder: &str, to: &str) {
    std::fs::create_dir_all(sandbox.path(to)).unwrap();
    for file in files_in(folder) {
        std::fs::copy(path(&file), sandbox.path(&file.replacen(folder, to, 1))).unwrap();
    }
}

#[test]
fn a_hunt_goes_on_in_its_folder() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "hunt", "finds");
    sandbox.says(0, "replay finds", "Reproduced synced-promises");
    sandbox.says(1, "hunt --bug no-persist-vote --for 1h --seeds 41..=45 --out finds", "earlier");
    let rows = read_csv(&sandbox.path("finds/finds.csv"));
    let old = rows.iter().find(|row| row["file"] == "synced-promises-9a38862d.json").unwrap();
    assert!(old["count"].parse::<u32>().unwrap() > 39);
}

#[test]
fn graded_harnesses_are_ranked_and_gated() {
    let (sandbox, [keen, blunt]) = (Sandbox::new(), ["grade/keen", "grade/blunt"].map(frozen));
    let text = sandbox.run(0, &format!("grade --rank {keen} {blunt}"));
    assert!(text.contains("2 of 2") && text.contains("1 of 2"), "{text}");
    sandbox.says(
        1,
        &format!("gate --baseline {keen}/matrix.csv {blunt}/matrix.csv"),
        "grade --bug figure8-commit",
    );
}

#[cfg(feature = "mutate")]
#[test]
fn the_mutants_of_a_campaign_keep_their_ids() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("rules/src")).unwrap();
    std::fs::create_dir(sandbox.path("solo")).unwrap();
    sandbox.write(
        "solo/Cargo.toml",
        "[package]\nname = 'solo'\n[dependencies]\nrules.path = '../rules'",
    );
    sandbox.write("rules/Cargo.toml", "[package]\nname = 'rules'");
    std::fs::copy(path("mutate/rules.rs"), sandbox.path("rules/src/lib.rs")).unwrap();
    let list = "mutate --dir solo --files ../rules/src --list";
    let alive = sandbox.run(0, &format!("{list} --alive-in {}", frozen("mutate/mutants.csv")));
    assert_eq!(alive.lines().count(), 19);

    let template = std::fs::read_to_string(path("mutate/unexplained.toml")).unwrap();
    sandbox.write("accepted.toml", template.replace("reason = \"\"", "reason = 'Harmless.'"));
    let rest = sandbox.run(0, &format!("{list} --survivors accepted.toml --skip-accepted"));
    assert_eq!(rest.lines().count() + 19, read_csv(&path("mutate/mutants.csv")).len());
}

#[test]
fn a_hunt_with_causes_replays_and_goes_on_in_its_folder() {
    let sandbox = Sandbox::new();
    copy(&sandbox, &format!("{RELEASE_2}/hunt"), "finds");
    let text = sandbox.run(0, "replay finds");
    assert_eq!(text.matches("with the recorded digest").count(), 2, "{text}");
    let hunt = "hunt --bug read-without-quorum --world hostile --for 1h --seeds 301..=330";
    sandbox.says(1, &format!("{hunt} --out finds"), "earlier");
    let rows = read_csv(&sandbox.path("finds/finds.csv"));
    let old = rows.iter().find(|row| row["file"] == "confirmed-reads-e855f462.json").unwrap();
    assert!(old["count"].parse::<u32>().unwrap() > 84);
}

#[test]
fn a_hunt_with_causes_still_excuses_its_defect() {
    let known = frozen(&format!("{RELEASE_2}/hunt"));
    // The default faults now turn this defect into stale reads, which that hunt never saw it cause.
    let hunt = "hunt --bug read-without-quorum --world hostile --nemesis classic --knobs on --for 1h --jobs 1 --seeds 401..=440";
    Sandbox::new().says(0, &format!("{hunt} --known {known} --out finds"), "e855f462");
}

#[test]
fn a_result_folder_with_known_failures_opens_whole() {
    let (sandbox, results) = (Sandbox::new(), format!("{RELEASE_2}/results"));
    sandbox.says(0, &format!("merge {} --out copy", frozen(&results)), "6e4be151");
    for file in ["matrix.csv", "seeds.csv", "invariants.csv"] {
        assert_holds_whole(&format!("{results}/{file}"), &sandbox, &format!("copy/{file}"));
    }
}

#[test]
fn a_child_at_the_level_storage_keeps_its_verdicts() {
    let sandbox = Sandbox::new();
    copy(&sandbox, &format!("{RELEASE_2}/child"), ".");
    let subject = "--subject 'python3 solo.py'";
    sandbox.says(0, &format!("{subject} replay repro.json"), "with the recorded digest");
    sandbox.says(0, &format!("{subject} matrix --set nodes=1 --seeds 3"), "clean on 12 of 12");
}

#[test]
fn a_served_node_has_all_its_writes_in_either_format() {
    assert_serves_its_writes("serve/n0");
    assert_serves_its_writes(&format!("{RELEASE_2}/serve/n0"));
}

fn assert_serves_its_writes(folder: &str) {
    let sandbox = Sandbox::new();
    copy(&sandbox, folder, "data/n0");
    let line = |body: String| format!("{{\"src\":\"c1\",\"dest\":\"n0\",\"body\":{{{body}}}}}\n");
    let init = r#""type":"init","node_id":"n0","node_ids":["n0","n1"],"voters":["n0"],"raft":{"election_ms":[500,900],"heartbeat_ms":5}"#;
    let reads = (1..=6).map(|key| format!(r#""type":"read","key":{key}"#));
    sandbox.write("input", String::from_iter([init.to_owned()].into_iter().chain(reads).map(line)));
    let input = std::fs::File::open(sandbox.path("input")).unwrap();
    let output = sandbox.command("serve --bug none --data data").stdin(input).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        (1..=6).all(|key| text.contains(&format!(r#""read_ok","value":{}"#, 11 * key))),
        "{text}"
    );
}
