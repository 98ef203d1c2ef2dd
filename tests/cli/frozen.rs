//! Files saved by each released format. They are never regenerated, and must keep opening.

use std::path::PathBuf;

use crate::{Sandbox, read_csv, repository};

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

/// Every value of the stored file is in the new one, which may have more columns.
#[track_caller]
fn assert_holds_whole(stored: &str, sandbox: &Sandbox, new: &str) {
    let (stored, new) = (read_csv(&path(stored)), read_csv(&sandbox.path(new)));
    assert_eq!(stored.len(), new.len());
    for (stored, new) in stored.iter().zip(&new) {
        stored.iter().for_each(|(column, value)| assert_eq!(&new[column], value, "{column}"));
    }
}

/// A repro without `stop_ms` lasts as long as the checks wait for progress, so only its verdict is fixed.
#[test]
fn each_repro_reproduces_with_its_recorded_digest() {
    let sandbox = Sandbox::new();
    for repro in files_in("witnesses") {
        let stops = !std::fs::read_to_string(path(&repro)).unwrap().contains("\"stop_ms\": null");
        let expected = if stops { "with the recorded digest" } else { "Reproduced" };
        sandbox.says(0, &format!("replay {} --timeline", frozen(&repro)), expected);
        if !repro.contains("stale-lease-read") {
            sandbox.says(1, &format!("replay {} --bug none", frozen(&repro)), "No check fired.");
        }
    }
}

/// This one was shrunk on an earlier Raft. The release ran it to this digest, and found nothing.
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
    std::fs::create_dir(sandbox.path("whole")).unwrap();
    for file in files_in("shards/whole") {
        std::fs::copy(path(&file), sandbox.path(file.trim_start_matches("shards/"))).unwrap();
    }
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
