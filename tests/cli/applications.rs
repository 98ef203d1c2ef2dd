//! Tests of a store of keys and values on hashicorp/raft, which is in `kits/hashicorp/testdata/store`.

use std::process::Command;

use crate::store::assert_has;
use crate::{Sandbox, repository};

#[test]
#[ignore = "needs Go"]
fn with_go_each_mistake_of_a_store_is_caught_and_blamed_on_it() {
    let sandbox = Sandbox::new();
    let mut build = Command::new("go");
    build.args(["run", "raft-mutants/kit/cmd/deterministic", "build", "-o"]);
    build.arg(sandbox.path("store")).arg("./testdata/store");
    assert!(build.current_dir(repository("kits/hashicorp")).status().unwrap().success());
    let sweep = |code, mistake: &str, flags: &str| {
        sandbox.run(code, &format!("--subject './store {mistake}' --world normal {flags}"))
    };
    let snapshots = "--set raft.snapshot_every=5 --seeds 4";
    sweep(0, "none", snapshots);
    // There are enough seeds for each mistake to show even after a change to the faults.
    for (mistake, flags, check) in [
        ("idle-delete", "--seeds 15", "linearizability"),
        ("local-gets", "--seeds 15", "fresh-reads"),
        ("lossy-restore", snapshots, "own-rule"),
        // These two stall in the same way as a known defect of the library.
        ("failing-gets", "--set nodes=1 --seeds 1", "liveness"),
        ("gets-after-restore", "--set nodes=1 --set raft.snapshot_every=5 --seeds 12", "liveness"),
    ] {
        let text = sweep(1, mistake, flags);
        assert_has(&text, &format!("failed {check}"));
        assert_has(&text, "follows your application");
    }
}
