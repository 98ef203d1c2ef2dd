//! Tests which mutants are found in a piece of Rust, and that the rewritten code still parses.

use super::finder;
use super::skips::Skips;
use crate::campaign::mutant::{Site, SourceFile};
use crate::campaign::rewrite::Rewritten;

fn parse(text: &str) -> SourceFile {
    let skips = Skips::new(&["metrics.*".into()], &["bug.is".into()]).unwrap();
    let mut file = SourceFile::new("/a.rs".into(), "a.rs".into(), text.into());
    finder::find(&mut file, &skips).unwrap();
    file.sort_mutants();
    file
}

#[track_caller]
fn assert_mutants(text: &str, expected: &[&str]) {
    let files = [parse(text)];
    let describe = |site: &Site<'_>| format!("{} => {}", site.original(), site.mutant.replacement);
    let sites = Site::all(&files);
    assert_eq!(sites.iter().map(describe).collect::<Vec<_>>(), expected);

    let rewritten = Rewritten::new(&files[0], &sites).text;
    assert!(syn::parse_file(&rewritten).is_ok(), "{rewritten}");
    assert_eq!(rewritten.lines().count(), text.lines().count());
}

#[test]
fn a_condition_is_forced_both_ways_and_each_operand_one_way() {
    assert_mutants(
        "fn f() { if a && (b || c) { go() } }",
        &[
            "a && (b || c) => true",
            "a && (b || c) => false",
            "a => true",
            "b || c => true",
            "b => false",
            "c => false",
        ],
    );
}

#[test]
fn a_binding_condition_is_never_forced_whole() {
    assert_mutants(
        "fn f() { if let Some(x) = y && ok { go(x); } }",
        &["if let Some(x) = y && ok { go(x); } => ()", "ok => true"],
    );
}

#[test]
fn boundaries_move_and_clamps_and_steps_are_dropped() {
    assert_mutants(
        "fn f() { let _ = a // é\n  .min(b + 1).next(); while n as u8 <= m {} }",
        &[
            "a // é\n  .min(b + 1).next() => a // é\n  .min(b + 1)",
            "a // é\n  .min(b + 1) => a",
            "a // é\n  .min(b + 1) => (b + 1)",
            "b + 1 => b",
            "n as u8 <= m => false",
            "n as u8 <= m => (n as u8) < m",
        ],
    );
}

#[test]
fn values_that_are_stored_sent_or_returned_are_zeroed() {
    assert_mutants(
        "fn f() -> u32 { self.vote = Some(id); send(Ack { term: t, seen: Vec::new() }); 7 }",
        &[
            "self.vote = Some(id) => ()",
            "Some(id) => None",
            "send(Ack { term: t, seen: Vec::new() }) => ()",
            "t => Default::default()",
            "7 => 0",
        ],
    );
}

#[test]
fn a_statement_that_the_compiler_needs_is_kept() {
    assert_mutants("fn f() { let x; x = 0; let Some(y) = z else { return; }; }", &[]);
}

#[test]
fn tests_constants_formatting_and_reports_are_left_alone() {
    assert_mutants(
        "const A: u8 = 1 + 2;
        const fn b() -> u8 { 1 + 2 }
        #[test] fn c() { go() }
        #[cfg(all(test, unix))] mod d { fn e() { go() } }
        impl Debug for T { fn fmt() { go() } }
        fn promise() { go() }
        fn f() {
            let _: [u8; 1 + 2] = [0; 1 + 2];
            if a < b { io.observe(x + 1); log::debug!(\"x\"); }
            self.metrics.count(x + 1);
            debug_assert_eq!(a, b);
        }",
        &[],
    );
    assert_mutants("#[cfg(not(test))] fn f() { go() }", &["go() => ()"]);
}

#[test]
fn only_the_correct_side_of_a_planted_branch_is_mutated() {
    assert_mutants(
        "fn f() {
            if self.bug.is(A) { wrong() } else { right() }
            let lost = self.bug.is(B) && a < b;
            if !lost { kept() }
            if ok || self.bug.is(C) { go() }
            match x { X if self.bug.is(D) => wrong(), _ => {} }
        }",
        &[
            "right() => ()",
            "kept() => ()",
            "ok || self.bug.is(C) => true",
            "ok || self.bug.is(C) => false",
        ],
    );
}

#[test]
fn ids_are_distinct_and_survive_edits_elsewhere() {
    let ids = |text| parse(text).mutants.into_iter().map(|mutant| mutant.id).collect::<Vec<_>>();
    let before = ids("impl A { fn f() { go(a, b); go(a, b); } }");
    let after = ids("fn g() { go(a, b) }\nimpl A { fn f() { new(); go(\na,\nb,\n); go(a, b); } }");
    assert_ne!(before[0], before[1]);
    assert_eq!(before, after[2..]);
    assert_eq!(before[0], "f-delete-c95ec3", "users have stored ids, so they must not change");
}
