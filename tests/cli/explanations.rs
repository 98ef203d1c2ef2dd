//! Tests of how a timeline and a trace explain a failure.

use crate::{Sandbox, repository};

fn witness(bug: &str, flags: &str) -> String {
    let path = repository(&format!("mutants/{bug}/witness.json"));
    Sandbox::new().run(0, &format!("replay '{}' {flags}", path.display()))
}

/// Runs one script of `scripted.py` with no faults.
fn scripted(script: &str, flags: &str) -> String {
    let sandbox = Sandbox::new();
    let calm = "--nemesis classic --set nodes=3 --set faults.partitions_per_s=0 --set faults.outages_per_s=0 --set network.loss=0";
    let subject = sandbox.subject("scripted.py", script);
    sandbox.run(1, &format!("{subject} run --seed 1 {calm} {flags}"))
}

/// Asserts that `text` has each of `parts`, in this order.
#[track_caller]
fn tells(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is missing or early:\n{text}")).1
    });
}

#[test]
fn the_story_of_two_leaders_has_every_vote_and_the_term_that_falls() {
    let text = scripted("elections", "--timeline --explain election-safety");
    let story = [
        "n1 votes for n2 in term 1",
        "n1 votes for n0 in term 2",
        "n0 is elected leader of term 2 with the votes of {n0 n1}",
        "n2 falls back from term 3 to term 2",
        "n2 is elected leader of term 2 with no vote reported in that term (it had the votes of {n1 n2} in term 1)",
    ];
    tells(&text, &story);
    assert!(!text.contains("n1 votes for n2 in term 2"), "{text}");
}

#[test]
fn a_vote_in_two_writes_is_one_vote_but_two_votes_stay_two() {
    let second = "n1 is follower in term 2, having voted for n0";
    tells(&scripted("elections", "--trace"), &["n1 begins to store a vote in term 2", second]);
    let first = "n1 is follower in term 2, having voted for n2";
    tells(&scripted("two-votes", "--trace"), &[first, second]);
}

#[test]
fn a_stall_shows_its_start_and_each_repeating_message_once() {
    let text = witness("chunk-retried-for-ever", "--timeline");
    tells(
        &text,
        &["ms      |0 ", "\nstalls ", "progress stops for c0", "The messages that repeat"],
    );
    let (_, repeats) = text.split_once("The messages that repeat").unwrap();
    for message in ["chunk at 2 of the snapshot", "send the chunk at 0"] {
        let rows = Vec::from_iter(repeats.lines().filter(|row| row.contains(message)));
        let [row] = rows[..] else { panic!("`{message}` is not there once:\n{text}") };
        assert!(row.split_whitespace().next().unwrap().parse::<u32>().unwrap() > 100, "{row}");
    }
}

#[test]
fn a_node_that_is_down_is_blamed_only_if_the_cluster_needs_it() {
    let spared = witness("vote-compare-both-fields", "--timeline");
    assert!(spared.contains("crash n0, for good") && !spared.contains("has been down"), "{spared}");
    tells(&witness("torn-tail-is-fatal", "--timeline"), &["n0 has been down since"]);
}

#[test]
fn the_check_that_is_asked_for_is_explained_and_then_what_came_before() {
    let (sandbox, run) =
        (Sandbox::new(), "run --bug no-session-dedup --nemesis classic --world churn --seed 4");
    sandbox.says(1, &format!("{run} --timeline"), "Broken rule (exactly-once)");
    let text = sandbox.run(1, &format!("{run} --timeline --explain linearizability"));
    let parts = ["Broken rule (linearizability)", "The answer to c", "exactly-once had fired at"];
    tells(&text, &parts);
    sandbox.says(1, &format!("{run} --timeline --explain pre-vote"), "pre-vote did not fire");
    sandbox.says(2, &format!("{run} --timeline --explain nonsense"), "nonsense");
    sandbox.says(2, &format!("{run} --explain liveness"), "needs --timeline or --html");
}

#[test]
fn a_panic_comes_with_its_input() {
    let text = scripted("panic", "--timeline --explain node-panic");
    tells(&text, &["n1 receives from n0", "poison", "and panics in that step", "VIOLATION"]);
    let text = scripted("panic-on-timer", "--trace --timeline --explain node-panic");
    let trace = ["n1 is woken by its timer\n", "VIOLATION of node-panic"];
    tells(&text, &[trace, ["ping", "its last input from outside"]].concat());
}

#[test]
fn the_first_step_that_the_bug_changes_is_marked() {
    let text = witness("figure8-commit", "--timeline");
    let marked = Vec::from_iter(text.lines().filter(|line| line.trim_start().starts_with(">>")));
    assert!(matches!(marked[..], [line] if line.contains("commits up to entry")), "{text}");
    tells(&text, &["The first step that differs", "With the bug, it commits up to"]);
}

#[test]
fn a_restarted_node_recovers_its_entries_and_does_not_store_them() {
    let text = Sandbox::new().run(0, "run --bug none --nemesis classic --seed 1 --trace");
    let lines = Vec::from_iter(text.lines());
    let restarts = (0..lines.len())
        .filter(|&it| lines[it].ends_with(" starts") && !lines[it].trim().starts_with("0 ms"));
    let reports = Vec::from_iter(restarts.flat_map(|start| {
        let prefix = lines[start].trim_end_matches("starts");
        lines[start..].iter().take_while(move |line| line.starts_with(prefix))
    }));
    assert!(reports.iter().any(|line| line.contains("recovers entry")), "{reports:#?}");
    assert!(!reports.iter().any(|line| line.contains("stores entry")), "{reports:#?}");
    assert!(text.contains("stores entry"));
}

#[test]
fn the_table_of_logs_has_no_entry_that_a_node_has_compacted() {
    let text = witness("figure8-commit", "--timeline");
    tells(&text, &["it takes a snapshot at 2."]);
    let row = text.lines().find(|line| line.starts_with("n0    leader")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace())[3..6], ["S", "S", "1*"], "{text}");
}

#[test]
fn differing_states_are_shown_as_far_as_they_are_known() {
    for (bug, difference) in [
        ("snapshot-forgets-sessions", ["the session of c0 is at request", "but missing on n"]),
        ("snapshot-loses-membership", ["the configuration is {", "but {"]),
        ("chunks-not-consecutive", ["the key k", "but missing on n"]),
    ] {
        let text = witness(bug, "--timeline");
        tells(text.lines().find(|it| it.starts_with("In the state at")).unwrap(), &difference);
    }
    let text = scripted("digests", "--timeline --explain replica-digest");
    tells(&text, &["00aa on n0 and", "00bb on n1"]);
}
