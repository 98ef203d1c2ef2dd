//! Tests of a store of keys and values on openraft: a correct one passes, and each mistake is caught.
//!
//! This program runs itself as the harness, once for each mistake. `assert_clean` would also shrink each
//! failure, which takes far longer than finding it.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::LazyLock;

use raft_mutants_openraft::openraft::ReadPolicy;
use raft_mutants_openraft::{
    Answer, App, ClientOperation, Command, Key, Machine, Raft, Value, digest,
};

const VARIABLE: &str = "STORE_MISTAKE";
static MISTAKE: LazyLock<Option<String>> = LazyLock::new(|| std::env::var(VARIABLE).ok());

fn has(mistake: &str) -> bool {
    MISTAKE.as_deref() == Some(mistake)
}

#[derive(Default)]
struct Store {
    values: BTreeMap<u8, u32>,
    count: usize,
}

impl Machine for Store {
    fn execute(&mut self, command: &Command) -> Answer {
        let old = self.get(command.key);
        if !(has("idle-delete") && command.is_delete()) {
            self.count += usize::from(self.values.insert(command.key.0, command.value.0).is_none());
        }
        Answer::Replaced(old)
    }

    fn get(&self, key: Key) -> Value {
        self.values.get(&key.0).map_or(Value::ABSENT, |&value| Value(value))
    }

    fn check(&self, broken: &mut dyn FnMut(&str, &str)) {
        if self.count != self.values.len() || has("broken-then-panic") {
            broken("keys-are-counted", "the count is wrong");
            assert!(!has("broken-then-panic"));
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
        self.count = if has("lossy-restore") { 0 } else { self.values.len() };
    }

    fn digest(&self) -> u64 {
        digest(&self.values)
    }
}

impl App for Store {
    const OPERATIONS: &[ClientOperation] =
        &[ClientOperation::Get, ClientOperation::Put, ClientOperation::Delete];

    fn machine() -> Option<Box<dyn Machine>> {
        Some(Box::new(Self::default()))
    }

    async fn before_get(raft: &Raft) -> bool {
        let policy = ReadPolicy::ReadIndex;
        has("local-gets")
            || (!has("failing-gets") && raft.ensure_linearizable(policy).await.is_ok())
    }
}

fn main() -> ExitCode {
    if MISTAKE.is_some() {
        return raft_mutants_openraft::main::<Store>();
    }
    for (mistake, flags, check) in [
        ("none", "--seeds 3", None),
        ("idle-delete", "--set nodes=1 --seeds 2", Some("linearizability")),
        ("local-gets", "--set nodes=3 --seeds 3", Some("fresh-reads")),
        ("failing-gets", "--set nodes=1 --set clients.count=1 --seeds 1", Some("liveness")),
        ("lossy-restore", "--set nodes=1 --faults process --seeds 3", Some("own-rule")),
        ("broken-then-panic", "--set nodes=1 --seeds 1", Some("own-rule")),
    ] {
        let flags =
            format!("--world normal --set raft.snapshot_every=5 --set duration_ms=4000 {flags}");
        let mut sweep = std::process::Command::new(std::env::current_exe().unwrap());
        let output = sweep.env(VARIABLE, mistake).args(flags.split(' ')).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(check.is_some().into()), "{mistake}: {text}");
        if let Some(check) = check {
            let is_blamed = text.contains("follows your application");
            assert!(text.contains(&format!("failed {check}")) && is_blamed, "{mistake}: {text}");
        }
    }
    ExitCode::SUCCESS
}
