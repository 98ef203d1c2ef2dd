//! Tests of an application of a library: which of the two a failure is blamed on, and which failures
//! the library's known defects excuse.

use serde_json::{Value, json};

use crate::store::{RUNS, assert_has};
use crate::{Sandbox, read_csv};

const ONE_RUN: &str = "--set nodes=1 --set clients.count=1 --seeds 1";

fn application(known: &Value) -> Sandbox {
    Sandbox::declaring(&json!({
        "name": "app",
        "library": { "name": "store", "known": known },
        "options": { "without_machine": false, "without_settings": false },
    }))
}

#[test]
fn a_failure_follows_the_part_that_has_the_mistake() {
    let sandbox = application(&json!({}));
    for (part, verdict) in [
        ("machine", "follows your application"),
        ("settings", "follows your settings"),
        ("library", "follows the library"),
    ] {
        assert_has(&sandbox.sweep_store(1, &format!("wrong-kind {part}"), ONE_RUN), verdict);
    }
}

#[test]
fn a_stall_that_depends_on_luck_is_not_blamed_on_the_application() {
    let text = application(&json!({})).sweep_store(1, "unlucky", "--faults clock --seeds 10");
    assert_has(&text, "may be in your application or in store");
}

#[test]
fn a_known_stall_of_the_library_does_not_excuse_the_same_stall_of_the_application() {
    let alone = Sandbox::new();
    let hunt = "--for 1h --search off --no-shrink --out finds";
    alone.run(1, &format!("{} hunt {RUNS} {ONE_RUN} {hunt}", alone.store("mute-gets")));
    let file = &read_csv(&alone.path("finds/finds.csv"))[0]["file"];
    let sandbox = application(&json!({ "stall.json": alone.read(&format!("finds/{file}")) }));
    assert_has(&sandbox.sweep_store(3, "mute-gets library", ONE_RUN), "store's stall.json");
    assert_has(&sandbox.sweep_store(1, "mute-gets", ONE_RUN), "follows your application");
}

#[test]
fn a_library_without_its_two_switches_is_refused() {
    let sandbox = Sandbox::declaring(&json!({ "library": { "name": "store" } }));
    assert_has(&sandbox.sweep_store(2, "none", ONE_RUN), "without_machine");
}
