//! Tests of the tools that evaluate the harness itself: the two kinds of check, `--oracles`,
//! `--faults`, `compare`, and the gate on checks that go quiet.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{Row, Sandbox, read_csv};

fn column(sandbox: &Sandbox, file: &str, name: &str) -> Vec<String> {
    read_csv(&sandbox.path(file)).into_iter().map(|row| row[name].clone()).collect()
}

fn count(row: &Row, name: &str) -> u64 {
    row[name].parse().unwrap()
}

#[test]
fn a_bug_that_breaks_only_a_guarantee_is_flagged_and_has_not_survived() {
    let sandbox = Sandbox::new();
    let sweep = "--bug heartbeat-backoff --world hostile --seeds 20";
    sandbox.says(0, &format!("{sweep} --out out"), "none; kept-timers flags");
    let row = &read_csv(&sandbox.path("out/matrix.csv"))[1];
    assert!(
        count(row, "caught") == 0 && count(row, "flagged") > 5 && row["seeds_for_99"].is_empty()
    );
    let flagged = column(&sandbox, "out/seeds.csv", "flagged");
    assert_eq!(flagged.iter().filter(|&it| it == "true").count() as u64, count(row, "flagged"));
    sandbox.says(3, &format!("{sweep} --oracles invariants"), "a bug was not caught");
    sandbox.run(0, &format!("{sweep} --oracles conformance"));
}

#[test]
fn a_raft_that_breaks_its_own_guarantee_fails_the_sweep_and_the_gate() {
    let sandbox = Sandbox::new();
    let sweep = "--bug blind-truncate --world normal --seeds 30";
    sandbox.run(0, &format!("{sweep} --out old"));
    sandbox.says(1, &format!("{sweep} --set clocks.drift=0.5 --out new"), "FAILED");
    let control = &read_csv(&sandbox.path("new/matrix.csv"))[0];
    assert!(count(control, "caught") == 0 && count(control, "flagged") > 0);
    sandbox.says(
        1,
        "gate --baseline old/matrix.csv new/matrix.csv",
        "With no planted bug, the Raft failed",
    );
}

#[test]
fn the_seed_in_the_table_shows_the_first_invariant() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(0, "--bug snapshot-accepts-stale --world churn --seeds 60 --out out");
    let row = &read_csv(&sandbox.path("out/matrix.csv"))[1];
    let runs = read_csv(&sandbox.path("out/seeds.csv"));
    let led_by =
        |check: &str| Vec::from_iter(runs.iter().filter(|run| run["first_invariant"] == check));
    let (top, seed) = (&row["top_invariant"], &row["top_seed"]);
    assert!(runs.iter().all(|run| run["first_invariant"].is_empty()
        || led_by(&run["first_invariant"]).len() <= led_by(top).len()));
    assert_eq!(&led_by(top)[0]["seed"], seed);
    assert!(
        text.contains(&format!("{top} (")) && text.contains(&format!("{seed} in churn")),
        "{text}"
    );
    assert!(text.starts_with("The bug snapshot-accepts-stale: A snapshot older"), "{text}");
}

#[test]
fn the_choice_of_checks_never_changes_a_run() {
    let sandbox = Sandbox::new();
    for bug in ["ack-triggers-resend", "joint-never-left", "quorumless-leader-heartbeats"] {
        let digests = ["all", "classic", "node-panic"].map(|oracles| {
            let sweep = format!(
                "--bug {bug} --world churn,rolling --seeds 12 --oracles {oracles} --out out"
            );
            sandbox.command(&sweep).output().unwrap();
            [
                column(&sandbox, "out/seeds.csv", "digest"),
                column(&sandbox, "out/seeds.csv", "events"),
            ]
        });
        assert!(digests.iter().all(|it| *it == digests[0]) && digests[0][0].len() == 48, "{bug}");
    }
}

/// Names everything that goes wrong in a saved run: the kinds of its faults,
/// and the settings of its world that are faults in themselves.
fn faults_in(repro: &Value) -> BTreeSet<String> {
    let (world, faults) = (&repro["world"], repro["faults"].as_array().unwrap());
    let settings = [
        ("loss", world["network"]["loss"] != 0.0),
        ("duplication", world["network"]["duplication"] != 0.0),
        (
            "reordering",
            world["network"]["latency_ms"][0] != world["network"]["latency_ms"][1]
                || world["network"]["uneven_links"] == true,
        ),
        ("drift", world["clocks"]["drift"] != 0.0 || world["clocks"]["offset_ms"] != 0),
        ("freeze", faults.iter().any(|fault| fault["freeze"] == true)),
        (
            "unsynced",
            faults.iter().any(|fault| fault["unsynced"].as_str().is_some_and(|it| it != "kept")),
        ),
        ("late-order", world["healing"]["change"] == true || world["healing"]["transfer"] == true),
    ];
    let settings = settings.into_iter().filter_map(|(name, is_on)| is_on.then_some(name));
    faults
        .iter()
        .map(|fault| fault["kind"].as_str().unwrap())
        .chain(settings)
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_group_of_faults_that_is_left_out_never_occurs() {
    let harness = raft_mutants::own_harness();
    // These bugs set off the finisher, whose faults must be left out too.
    let seen = |list: &str| {
        let choices = engine::run::Choices {
            worlds: vec!["hostile".into(), "rolling".into()],
            faults: Some(list.into()),
            ..Default::default()
        };
        let mut settings = engine::run::Settings::new(&harness, choices).unwrap();
        settings.worlds.iter_mut().for_each(|spec| spec.world.stalls_tasks = true);
        let mut seen = BTreeSet::new();
        for (seed, spec) in (1..=80).zip(settings.worlds.iter().cycle()) {
            let trial = settings.trial(spec, seed);
            let bug = ["leader-counts-unsynced-self", "read-without-quorum", "figure8-commit"]
                [seed as usize % 3];
            let scenario = trial.scenario(trial.run(Some(bug), None).faults);
            seen.extend(faults_in(&serde_json::to_value(scenario).unwrap()));
        }
        seen
    };
    let everything = seen("all");
    for (group, members) in [
        ("network", "partition one-way loss duplication reordering"),
        ("messages", "straggle late-requests drop-replies misroute-reads"),
        ("process", "crash crash-in-step pause"),
        ("clock", "drift freeze"),
        ("disk", "slow-disk stall-disk write-error corrupt unsynced"),
        ("tasks", "stall-tasks"),
        ("operator", "add remove reshape transfer wipe late-order"),
    ] {
        let (members, rest) = (
            BTreeSet::from_iter(members.split(' ').map(str::to_owned)),
            seen(&format!("all,-{group}")),
        );
        assert!(!everything.is_disjoint(&members), "{group} never occurs at all");
        assert!(rest.is_disjoint(&members) && rest.len() > 8, "without {group}: {rest:?}");
    }
    assert_eq!(seen("-all"), BTreeSet::new());
}

#[test]
fn the_faults_that_were_left_out_stay_out_of_the_commands_that_are_printed() {
    let sandbox = Sandbox::new();
    sandbox.says(0, "--bug blind-truncate --world normal --seeds 5 --faults 'Network, Process,disk,tasks,operator,messages'", "--faults 'all,-clock'");
    sandbox.says(2, "--faults all,-dsk", "did you mean `disk`");
    sandbox.says(2, "--faults ,", "names no group");
}

#[test]
fn compare_says_what_rose_and_what_fell_with_the_right_p_value() {
    let sandbox = Sandbox::new();
    let sweep = "--bug no-persist-vote --world normal --seeds 80";
    sandbox.run(0, &format!("{sweep} --out whole"));
    sandbox.run(0, &format!("{sweep} --oracles all,-durable-replies --out less"));
    sandbox.says(
        0,
        "compare whole whole/matrix.csv",
        "No rate rose significantly.\n\nNo rate fell",
    );
    sandbox.says(0, "compare whole less", "durable-replies no longer fires on no-persist-vote");
    let json = |line| serde_json::from_str::<Value>(&sandbox.run(0, line)).unwrap();
    let (down, up) = (json("compare whole less --json"), json("compare less whole --json"));
    assert!(down["fell"][0]["p"].as_f64().unwrap() < 1e-4 && down["rose"][0].is_null());
    assert_eq!(up["rose"][0]["p"], down["fell"][0]["p"]);
    sandbox.says(0, "gate --baseline less/matrix.csv whole/matrix.csv", "p of a rise");
    sandbox.says(2, "compare whole nowhere", "cannot read");
}

#[test]
fn the_gate_fails_when_a_check_goes_quiet_though_no_rate_falls() {
    let sandbox = Sandbox::new();
    let sweep = "--bug blind-truncate --world normal --seeds 60";
    sandbox.run(0, &format!("{sweep} --out old"));
    sandbox.run(0, &format!("{sweep} --oracles all,-electability --out new"));
    let text = sandbox.run(1, "gate --baseline old/matrix.csv new/matrix.csv");
    assert!(
        text.contains(" 0 fell significantly") && text.contains("electability  blind-truncate"),
        "{text}"
    );
}

#[test]
fn a_baseline_of_format_1_is_compared_with_caught_and_flagged_together() {
    let sandbox = Sandbox::new();
    // These are two rows of the field baseline of format 1. Only a conformance check fired in them.
    sandbox.write(
        "old.csv",
        "variant,world,nemesis,seeds,caught,damage,client_visible,seed_range,settings,fired
correct,normal,mixed,10000,0,0,0,1000001..=1010000,knobs=on oracles=all,
prevote-skips-log-check,normal,mixed,10000,3445,0,0,1000001..=1010000,knobs=on oracles=all,pre-vote=3445",
    );
    let sweep = "--bug prevote-skips-log-check --world normal --seeds 100";
    sandbox.run(0, &format!("{sweep} --out new"));
    sandbox.says(0, "gate --baseline old.csv new/matrix.csv", "One file is of format 1");
    sandbox.run(3, &format!("{sweep} --oracles invariants --out blunt"));
    sandbox.says(1, "gate --baseline old.csv blunt/matrix.csv", "caught or flagged");
}

#[test]
fn the_gate_refuses_a_matrix_that_has_lost_a_column_it_judges_by() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug blind-truncate --world normal --seeds 100 --out sweep");
    let whole = sandbox.read("sweep/matrix.csv");
    for column in ["flagged", "fired"] {
        sandbox.write("cut.csv", whole.replacen(&format!(",{column},"), ",other,", 1));
        sandbox.says(2, "gate --baseline sweep/matrix.csv cut.csv", "restore that column");
    }
}
