//! Tests of a store of keys and values on openraft: a correct one passes, and each mistake is caught.

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use raft_mutants::assert_clean;
use raft_mutants_openraft::{
    Answer, App, ClientOperation, Command, Key, Machine, Raft, Subject, Value, digest,
};

const CORRECT: u8 = 0;
const IDLE_DELETE: u8 = 1;
const LOCAL_GETS: u8 = 2;
const FAILING_GETS: u8 = 3;
const LOSSY_RESTORE: u8 = 4;
const BROKEN_THEN_PANIC: u8 = 5;

#[derive(Default)]
struct Store<const MISTAKE: u8> {
    values: BTreeMap<u8, u32>,
    count: usize,
}

impl<const MISTAKE: u8> Machine for Store<MISTAKE> {
    fn execute(&mut self, command: &Command) -> Answer {
        let old = self.get(command.key);
        if !(MISTAKE == IDLE_DELETE && command.is_delete()) {
            self.count += usize::from(self.values.insert(command.key.0, command.value.0).is_none());
        }
        Answer::Replaced(old)
    }

    fn get(&self, key: Key) -> Value {
        self.values.get(&key.0).map_or(Value::ABSENT, |&value| Value(value))
    }

    fn check(&self, broken: &mut dyn FnMut(&str, &str)) {
        if self.count != self.values.len() || MISTAKE == BROKEN_THEN_PANIC {
            broken("keys-are-counted", "the count is wrong");
            assert!(MISTAKE != BROKEN_THEN_PANIC);
        }
    }

    fn snapshot(&self) -> Vec<u8> {
        let pairs =
            self.values.iter().map(|(&key, value)| [&[key][..], &value.to_le_bytes()].concat());
        pairs.flatten().collect()
    }

    fn restore(&mut self, snapshot: &[u8]) {
        let pair = |bytes: &[u8]| (bytes[0], u32::from_le_bytes(bytes[1..].try_into().unwrap()));
        self.values = snapshot.chunks(5).map(pair).collect();
        self.count = if MISTAKE == LOSSY_RESTORE { 0 } else { self.values.len() };
    }

    fn digest(&self) -> u64 {
        digest(&self.values)
    }
}

impl<const MISTAKE: u8> App for Store<MISTAKE> {
    const OPERATIONS: &[ClientOperation] =
        &[ClientOperation::Get, ClientOperation::Put, ClientOperation::Delete];

    fn machine() -> Option<Box<dyn Machine>> {
        Some(Box::new(Self::default()))
    }

    async fn before_get(raft: &Raft) -> bool {
        let policy = raft_mutants_openraft::openraft::ReadPolicy::ReadIndex;
        MISTAKE == LOCAL_GETS
            || (MISTAKE != FAILING_GETS && raft.ensure_linearizable(policy).await.is_ok())
    }
}

fn sweep<const MISTAKE: u8>() {
    let flags = "--world normal --seeds 3 --set raft.snapshot_every=5 --set duration_ms=4000";
    assert_clean::<Subject<Store<MISTAKE>>>(&Vec::from_iter(flags.split(' ')));
}

#[track_caller]
fn assert_caught(sweep: fn(), words: &str) {
    let text = *catch_unwind(sweep).unwrap_err().downcast::<String>().unwrap();
    assert!(text.contains(words) && text.contains("follows your application"), "{text}");
}

#[test]
fn a_correct_store_is_clean() {
    sweep::<CORRECT>();
}

#[test]
fn the_answers_of_the_store_are_judged() {
    assert_caught(sweep::<IDLE_DELETE>, "breaks linearizability");
    assert_caught(sweep::<LOCAL_GETS>, "get k");
}

#[test]
fn gets_that_always_fail_are_a_stall() {
    assert_caught(sweep::<FAILING_GETS>, "breaks liveness");
}

#[test]
fn rules_are_checked_after_a_restore() {
    assert_caught(sweep::<LOSSY_RESTORE>, "`keys-are-counted` is broken");
}

#[test]
fn a_panic_does_not_drop_a_broken_rule() {
    assert_caught(sweep::<BROKEN_THEN_PANIC>, "breaks own-rule");
}
