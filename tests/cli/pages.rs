//! Tests of the static content of the HTML pages. Their scripts are tested in a browser by
//! `scripts/check-pages.sh`.

use crate::{Sandbox, repository};

fn witness_page(bug: &str) -> String {
    let (sandbox, witness) = (Sandbox::new(), repository(&format!("mutants/{bug}/witness.json")));
    sandbox.run(0, &format!("replay '{}' --html page.html", witness.display()));
    sandbox.read("page.html")
}

/// The text from `start` up to the next `end`.
#[track_caller]
fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = page.split_once(start).unwrap_or_else(|| panic!("the page lacks `{start}`"));
    rest.split_once(end).unwrap().0
}

#[test]
fn the_first_difference_is_the_bugs_own_mistake() {
    for (bug, side, act) in [
        ("figure8-commit", "With the bug, it", "<mark>commits up to"),
        ("no-session-dedup", "Without the bug, it", "skips it as a retry</mark>"),
        ("no-persist-vote", "Without the bug, it", "with a vote for"),
        ("torn-tail-is-fatal", "With the bug, it", "<mark>refuses to start"),
    ] {
        let page = witness_page(bug);
        let acts = between(&page, side, "</ul>");
        assert!(acts.contains(act), "{bug}: {acts}");
    }
}

#[test]
fn a_bug_that_is_not_reached_makes_no_difference() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run --bug learner-campaigns --seed 1 --html page.html");
    assert!(sandbox.read("page.html").contains("The bug made no difference"));
}

#[test]
fn a_violation_keeps_its_cause() {
    for (bug, cause) in [
        ("torn-tail-is-fatal", "refuses to start"),
        ("torn-tail-is-fatal", "has been down since"),
        ("no-session-dedup", "for the first time, at index"),
        ("read-without-quorum", "before it began"),
    ] {
        let page = witness_page(bug);
        let verdict = between(&page, "is violated at", "</section>");
        assert!(verdict.contains(cause), "{bug}: {verdict}");
    }
}

#[test]
fn time_that_was_not_simulated_is_marked() {
    let page = witness_page("vote-compare-both-fields");
    let control = between(&page, "Without the bug, under the same faults", "</figure>");
    assert!(control.contains("was not simulated"));
}

#[test]
fn a_long_run_has_a_small_page_that_says_what_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox
        .run(0, "run --bug none --nemesis classic --seed 1 --set duration_ms=200000 --html a.html");
    let page = sandbox.read("a.html");
    assert!(page.len() < 2_000_000 && page.contains("too long for one page"));
}

#[test]
fn a_report_tells_a_study_and_an_unreached_bug_from_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug config-on-commit --world normal,churn --seeds 5 --out out");
    sandbox.run(0, "recovery --seeds 1 --out out");
    sandbox.run(0, "coverage --seeds 1 --nemesis mixed --out out");
    let page = sandbox.read("out/report.html");
    assert!(between(&page, "<b>Recovery</b>", "</summary>").contains("nemesis classic"));
    assert!(between(&page, "<b>Coverage</b>", "</summary>").contains("nemesis mixed"));
    assert!(between(&page, "<span>normal, caught", "</summary>").contains("not reached"));
}
