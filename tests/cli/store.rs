//! Sets up `tests/inputs/store.py`, a small replicated store on the Python kit, as the Raft under test.

use serde_json::Value;

use crate::{Sandbox, repository};

/// Short runs in which the store's only leader is neither lost nor cut off for good.
pub const RUNS: &str = "--world normal --set duration_ms=4000 --set healing.bare_majority=false --set healing.partial=false";

impl Sandbox {
    /// A sandbox in which the store adds these keys to its greeting.
    pub fn declaring(about: &Value) -> Self {
        let sandbox = Self::new();
        sandbox.write("about.json", about.to_string());
        sandbox
    }

    /// Returns the `--subject` flag for the store with this mistake.
    pub fn store(&self, mistake: &str) -> String {
        self.subject("store.py", &format!("\"{}\" {mistake}", repository("kits/python").display()))
    }

    /// Sweeps the store with this mistake, checks the exit code, and returns all that was printed.
    #[track_caller]
    pub fn sweep_store(&self, code: i32, mistake: &str, flags: &str) -> String {
        self.run(code, &format!("{} {RUNS} --bug none {flags}", self.store(mistake)))
    }
}

#[track_caller]
pub fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "`{expected}` is not in:\n{text}");
}
