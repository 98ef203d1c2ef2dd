//! With no flags, a pass covers all that the subject declares, and says what it leaves open.

use serde_json::Value;

use crate::children::ours;
use crate::{Sandbox, repository};

/// A command that edits each line of a pipe with this Perl script, and passes it on at once.
/// `sed -u` does the same, but it reads one byte at a time, which takes minutes for a sweep.
fn edit_lines(script: &str) -> String {
    format!("perl -pe '$| = 1; {script}'")
}

/// Our Raft as a child, with a Perl script on what it is told and a `sed` script on its greeting.
pub(crate) fn disguised(sandbox: &Sandbox, name: &str, input: &str, greeting: &str) -> String {
    let greet =
        format!("echo '{{\"hello\":{{\"protocol\":1}}}}' | {} | sed -E '{greeting}'", ours());
    let script = format!(
        "read -r hello; {greet}\n{{ echo \"$hello\"; {}; }} | {} | {{ read -r greeting; exec cat; }}",
        edit_lines(input),
        ours()
    );
    sandbox.write(name, script);
    format!("--subject 'sh {name}'")
}

/// Makes the subject run this bug when it is asked for none.
pub(crate) fn hiding(bug: &str) -> String {
    format!(r#"s/"variant":null/"variant":"{bug}"/"#)
}

const RENAME: &str = r#"s/"name":"raft-mutants"/"name":"my-raft"/"#;

#[test]
fn a_default_sweep_uses_the_declared_features_and_a_narrower_one_names_them() {
    let sandbox = Sandbox::new();
    sandbox.says(0, "--bug joint-votes-over-union --seeds 100", "in rolling");
    let text = sandbox.run(3, "--bug joint-votes-over-union --world all --seeds 5 --verbose");
    assert!(text.contains("`--world rolling` does") && !text.contains("More seeds"), "{text}");
    assert!(text.contains("never used (the world `rolling` has every feature): JointConsensus"));
}

#[test]
fn wipes_that_cannot_happen_are_named() {
    let sandbox = Sandbox::new();
    let subject = disguised(&sandbox, "s.sh", "", "s/on_append/on_apply/");
    let line = format!("{subject} --bug none --world rolling --seeds 6 --oracles safety --verbose");
    sandbox.says(0, &line, "has every feature): wipes");
}

#[test]
fn undeclared_checks_give_advice_with_a_seed_and_fail_nothing() {
    let sandbox = Sandbox::new();
    let modest = r#"s/"guarantees":\[[^]]*\]/"guarantees":[]/"#;
    let subject = disguised(&sandbox, "s.sh", r#"s/"max_batch":[0-9]*/"max_batch":99/"#, modest);
    let sweep = format!("{subject} --bug none --world normal --seeds 4");
    let brief = sandbox.run(0, &sweep);
    assert!(brief.contains("1 optional check that fired without failing a run"), "{brief}");
    assert!(brief.contains("Add --verbose") && !brief.contains("bounded-appends"), "{brief}");

    let text = sandbox.run(0, &format!("{sweep} --verbose"));
    let (_, advice) = text.split_once("bounded-appends, of the guarantee bounded_appends").unwrap();
    assert!(advice.contains("could declare them: bounded_log"), "{text}");
    let (_, command) = advice.lines().nth(1).unwrap().split_once("raft-mutants ").unwrap();
    sandbox.says(1, command, "bounded-appends (early)");
}

#[test]
fn a_failing_subject_has_its_own_name_and_a_count_for_each_check() {
    let sandbox = Sandbox::new();
    let subject = disguised(&sandbox, "s.sh", &hiding("apply-before-commit"), RENAME);
    let text = sandbox.run(1, &format!("{subject} --bug none --world normal --seeds 2"));
    assert!(text.contains("my-raft FAILED on 2 of 2") && text.contains("apply-order 2"), "{text}");
    assert!(!text.to_lowercase().contains("correct"), "{text}");
    assert!(text.contains("\nmy-raft  ") && !text.contains("control"), "{text}");
}

#[test]
fn there_is_no_advice_on_an_option_that_the_subject_does_not_declare() {
    let sandbox = Sandbox::new();
    let modest = r#"s/"guarantees":\[[^]]*\]/"guarantees":[]/; s/"max_batch",//"#;
    let subject = disguised(&sandbox, "s.sh", r#"s/"max_batch":[0-9]*/"max_batch":99/"#, modest);
    let text = sandbox.run(0, &format!("{subject} --bug none --world normal --seeds 4 --verbose"));
    assert!(text.contains("does not declare them: max_batch"), "{text}");
    assert!(!text.contains("bounded_appends"), "{text}");
}

#[test]
fn each_command_ends_with_its_verdict() {
    let sandbox = Sandbox::new();
    let ends = |code, line: &str, verdict: &str| {
        let output = sandbox.command(line).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        assert!(text.lines().last().unwrap().starts_with(verdict), "{text}");
        assert!(!text.contains("These checks were not used"), "{text}");
    };
    let (bug, clean) =
        ("--bug no-session-dedup --world normal", "The correct Raft is clean on 3 of 3 runs");
    ends(0, "--bug none --world normal --seeds 3", &format!("{clean}."));
    ends(0, &format!("{bug} --seeds 3"), &format!("{clean}, and the bug was caught."));
    let missed = format!("{clean}, but no run caught config-on-commit.");
    ends(3, "--bug config-on-commit --world normal --seeds 3", &missed);
    sandbox.run(0, &format!("{bug} --seeds 4..=40 --out old"));
    sandbox.run(0, &format!("{bug} --seeds 41..=80 --out new"));
    ends(0, "gate --baseline old/matrix.csv new/matrix.csv", "The gate passed.");
    ends(1, &format!("run {bug} --seed 1"), "The run FAILED the check exactly-once");
    let hunt = "hunt --for 1h --seeds 2 --search off --no-shrink --out finds";
    ends(0, &format!("{hunt} --bug none"), "The hunt found no new failure in 2 runs.");
    ends(1, &format!("{hunt} {bug}"), "The hunt found failures");
    ends(3, "grade --bug figure8-commit --trials 1 -- true", "Bugs caught: 0 of 1.");
}

#[test]
fn shards_of_other_code_are_not_merged() {
    let sandbox = Sandbox::new();
    for (shard, input) in [(0, String::new()), (1, hiding("joint-votes-over-union"))] {
        let subject = disguised(&sandbox, "s.sh", &input, "");
        let sweep =
            "--bug none --world rolling --seeds 2 --set duration_ms=4000 --set clients.count=1";
        sandbox
            .command(&format!("{subject} {sweep} --shard {shard}/2 --out {shard}"))
            .output()
            .unwrap();
    }
    sandbox.says(2, "merge 0 1 --out merged", "they ran other code");
}

#[test]
fn after_a_change_of_timing_the_witnesses_still_tell_their_bugs_from_none() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("fixed/inner")).unwrap();
    for bug in repository("mutants").read_dir().unwrap().map(Result::unwrap) {
        let text = std::fs::read_to_string(bug.path().join("witness.json")).unwrap();
        let mut repro: Value = serde_json::from_str(&text).unwrap();
        let heartbeat = &mut repro["world"]["raft"]["heartbeat_ms"];
        *heartbeat = (heartbeat.as_u64().unwrap() + 1).into();
        sandbox
            .write(&format!("fixed/inner/{}.json", bug.file_name().display()), repro.to_string());
    }
    let text = sandbox.run(1, "replay fixed --expect clean");
    let clean =
        text.lines().filter_map(|line| line.split_once(".json: Clean.")).map(|(file, _)| file);
    assert_eq!(Vec::from_iter(clean), [""; 0], "{text}");
    assert!(text.contains("but in neighbour"), "{text}");
    let one = "replay fixed/inner/figure8-commit.json --expect clean --bug none";
    sandbox.says(0, one, "neighbours were run too");
}

#[test]
fn a_subject_that_does_nothing_passes_no_repro() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "dead.sh",
        r#"read -r _; echo '{"protocol":1,"name":"raft-mutants","config_rule":"on_append"}'
        while read -r line; do case $line in *begin*) echo '{"ready":{}}' ;; *) echo '{"out":[]}' ;; esac; done"#,
    );
    let repro = repository("mutants/apply-before-commit/witness.json");
    let line = format!("--subject 'sh dead.sh' replay {repro:?} --bug none --expect clean");
    sandbox.says(3, &line, "no client was answered");
}

#[test]
fn a_check_that_is_left_out_is_not_in_the_timeline() {
    let run = "run --bug apply-before-commit --seed 1 --timeline";
    assert!(Sandbox::new().run(1, run).contains("apply-order"));
    assert!(
        !Sandbox::new()
            .run(1, &format!("{run} --oracles all,-apply-order"))
            .contains("apply-order")
    );
}

#[test]
fn the_gate_takes_no_earlier_sweep_for_one_that_failed() {
    let sandbox = Sandbox::new();
    let sweep = "--bug no-session-dedup --world normal --seeds 30 --out now";
    let gate = "gate --baseline baseline.csv now/matrix.csv";
    std::os::unix::fs::symlink("now/matrix.csv", sandbox.path("link.csv")).unwrap();
    for slip in ["--set nodez=3", "--sedes 3", "--subject ./missing"] {
        sandbox.run(0, sweep);
        sandbox.write("baseline.csv", sandbox.read("now/matrix.csv"));
        sandbox.run(0, gate);
        sandbox.run(2, &format!("{slip} {sweep}"));
        sandbox.says(2, gate, "failed or was stopped");
        sandbox.says(2, "gate --baseline baseline.csv link.csv", "failed or was stopped");
        sandbox.says(2, "merge now --out copy", "failed or was stopped");
    }
}

#[test]
fn the_gate_notices_an_edited_world_file() {
    let sandbox = Sandbox::new();
    for (text, out) in [("nodes = 3", "old"), ("nodes=3 # as it was", "same"), ("nodes = 4", "new")]
    {
        sandbox.write("w.toml", text);
        sandbox.run(0, &format!("--bug no-session-dedup --world w.toml --seeds 30 --out {out}"));
    }
    let differs = |out| {
        sandbox
            .run(0, &format!("gate --baseline old/matrix.csv {out}/matrix.csv"))
            .contains("settings differ")
    };
    assert!(differs("new") && !differs("same"));
}

#[test]
fn a_raft_without_leases_is_never_given_lease_reads() {
    let sandbox = Sandbox::new();
    let subject = disguised(
        &sandbox,
        "s.sh",
        r#"s/.*"reads":"lease".*/{}/"#,
        r#"s/"leases":true/"leases":false/"#,
    );
    sandbox.says(2, &format!("{subject} --bug none --set raft.reads=lease"), "needs `leases`");
    sandbox.run(0, &format!("{subject} stress --worlds 12 --seeds 1"));
    let study = sandbox.run(0, &format!("{subject} reads --seeds 1"));
    assert!(study.contains("read-index") && !study.contains(" lease "), "{study}");
}

#[test]
fn checks_that_stop_at_a_change_of_membership_are_named() {
    let sandbox = Sandbox::new();
    let subject = disguised(&sandbox, "s.sh", "", "s/on_append/on_apply/");
    let sweep = format!("{subject} --bug none --seeds 3 --world");
    let text = sandbox.run(0, &format!("{sweep} churn --out out"));
    let (_, names) = text.split_once("at the first membership change:").unwrap();
    assert!(names.contains("electability") && names.contains("confirmed-reads"), "{text}");
    assert!(sandbox.read("out/matrix.md").contains("at the first membership change"));
    assert!(!sandbox.run(0, &format!("{sweep} normal")).contains("at the first membership change"));
}

#[test]
fn a_vote_that_is_sent_and_never_written_is_put_to_the_raft_first() {
    let sandbox = Sandbox::new();
    let forget = r#"s/("ballot":\{"term":[0-9]+,"vote":)[1-9]/$1null/g"#;
    sandbox.write("s.sh", format!("{} --level storage | {}", ours(), edit_lines(forget)));
    let output =
        sandbox.command("--subject 'sh s.sh' --bug none --world hostile --seeds 10").output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(
        text.contains("Either the Raft really does this, which is a bug in the Raft"),
        "{text}"
    );
    assert!(!text.contains("at fault"), "{text}");
}

#[test]
fn a_repro_whose_check_cannot_run_is_neither_clean_nor_gone() {
    let witness = repository("mutants/figure8-commit/witness.json");
    for expected in ["clean", "failure"] {
        let line = format!("replay {witness:?} --contract clients --expect {expected}");
        Sandbox::new().says(3, &line, "cannot run at the level `clients`");
    }
}

#[test]
fn the_level_is_part_of_the_settings_and_of_the_commands() {
    let sandbox = Sandbox::new();
    let sweep = "--bug no-session-dedup --world normal --seeds 30";
    sandbox.run(0, &format!("{sweep} --out full"));
    sandbox.run(3, &format!("{sweep} --contract storage --out storage"));
    let text = sandbox.run(1, "gate --baseline full/matrix.csv storage/matrix.csv");
    assert!(text.contains("settings differ") && text.contains("--contract storage"), "{text}");
    sandbox.run(0, "--bug blind-truncate --world normal --seeds 5 --contract storage --out shown");
    assert!(sandbox.read("shown/report.html").contains("--contract"));
}
