//! Files saved by each released format. They are never regenerated, and must keep opening.

use crate::{Sandbox, repository};

fn frozen(name: &str) -> String {
    format!("'{}'", repository("tests/frozen/format-1").join(name).display())
}

#[test]
fn a_repro_opens() {
    // A later engine may run it differently, but must say so.
    let output = Sandbox::new()
        .command(&format!("replay {} --timeline", frozen("repro.json")))
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        text.contains("Reproduced leader-completeness")
            || text.contains("leader-completeness did not reproduce"),
        "{text}"
    );
}

#[test]
fn a_result_folder_and_a_baseline_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format!("merge {} --out copy", frozen("results")));
    assert_eq!(
        sandbox.read("copy/matrix.csv"),
        std::fs::read_to_string(repository("tests/frozen/format-1/results/matrix.csv")).unwrap()
    );
    sandbox.run(0, &format!("gate --baseline {} copy/matrix.csv", frozen("results/matrix.csv")));
}

#[test]
fn a_world_and_a_strategy_open() {
    Sandbox::new().run(
        0,
        &format!(
            "run --bug none --seed 1 --world {} --nemesis {}",
            frozen("world.toml"),
            frozen("strategy.toml")
        ),
    );
}
