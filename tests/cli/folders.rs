//! Tests of a result folder that holds more than results: the user's own files must be left alone,
//! and a write that a crash interrupted must be completed.

use std::fs;

use crate::Sandbox;

const FILES: [&str; 3] = ["campaign.json", "seeds.csv", "matrix.csv"];

fn put(sandbox: &Sandbox, name: &str, text: &str) {
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    sandbox.write(name, text);
}

/// Makes the folder `out` look as if a sweep had been killed while moving its committed files into
/// place, when only `seeds.csv` had been moved. The folder `new` holds that sweep's full results.
fn cut_short() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug none --seeds 5 --out out");
    sandbox.run(0, "--bug none --seeds 6 --out new");
    for file in FILES {
        let folder = if file == "seeds.csv" { "out" } else { "out/.raft-mutants.committed" };
        put(&sandbox, &format!("{folder}/{file}"), &sandbox.read(&format!("new/{file}")));
    }
    sandbox
}

#[test]
fn the_users_hidden_files_are_left_alone() {
    let sandbox = Sandbox::new();
    let own = ["notes", ".staging/notes", ".committed/campaign.json"];
    own.iter().for_each(|name| put(&sandbox, &format!("out/{name}"), name));
    sandbox.run(2, "merge nothing --out out");
    sandbox.run(0, "--bug none --seeds 2 --out out");
    sandbox.run(0, "merge out --out copy");
    own.iter().for_each(|name| assert_eq!(sandbox.read(&format!("out/{name}")), *name));
}

#[test]
fn a_folder_with_our_name_but_not_our_mark_is_refused() {
    for name in ["out/.raft-mutants.staging/notes", "out/.raft-mutants.committed/notes"] {
        let sandbox = Sandbox::new();
        put(&sandbox, name, "mine");
        sandbox.says(2, "--bug none --seeds 2 --out out", "was not made by this program");
        assert_eq!(sandbox.read(name), "mine");
    }
}

#[test]
fn a_report_that_no_sweep_wrote_is_not_replaced() {
    let sandbox = Sandbox::new();
    let sweep = "--bug none --world normal --seeds 2";
    sandbox.run(0, &format!("{sweep} --out swept"));
    sandbox.run(0, &format!("{sweep} --out swept"));
    for line in [
        &format!("{sweep} --out out"),
        "merge swept --out out",
        &format!("{sweep} --out swept"),
        "recovery --seeds 1 --out swept",
    ] {
        let report = format!("{}/report.html", line.rsplit(' ').next().unwrap());
        put(&sandbox, &report, "<title>Mine</title>");
        sandbox.says(2, line, "is not the report of a sweep");
        assert_eq!(sandbox.read(&report), "<title>Mine</title>");
    }
    assert!(!sandbox.path("out/matrix.csv").exists());
}

#[test]
fn a_commit_that_was_cut_short_is_read_whole_and_then_finished() {
    let sandbox = cut_short();
    sandbox.write("out/.raft-mutants.committed/.made-by-raft-mutants", "");
    sandbox.run(0, "merge out --out copy");
    assert!(sandbox.results("copy") == sandbox.results("new"));
    sandbox.run(2, "merge nothing --out out");
    assert_eq!(sandbox.read("out/matrix.csv"), sandbox.read("new/matrix.csv"));
    assert!(!sandbox.path("out/.raft-mutants.committed").exists());
}
