//! The end-to-end tests, most of which run the real binary. This file has their shared helpers.
//! Tests that need planted bugs are compiled only with `--features all-bugs`.

mod applications;
#[cfg(feature = "mutate")]
mod audit;
mod blame;
#[cfg(feature = "all-bugs")]
mod causes;
mod cheats;
mod children;
#[cfg(feature = "all-bugs")]
mod defaults;
#[cfg(feature = "all-bugs")]
mod diffs;
#[cfg(feature = "all-bugs")]
mod evaluation;
#[cfg(feature = "all-bugs")]
mod explanations;
mod features;
mod folders;
#[cfg(feature = "all-bugs")]
mod frozen;
mod gate;
#[cfg(feature = "all-bugs")]
mod generated;
mod grade;
mod histories;
#[cfg(feature = "all-bugs")]
mod hunts;
mod inputs;
mod keeping;
#[cfg(feature = "all-bugs")]
mod known;
mod lab;
#[cfg(feature = "all-bugs")]
mod manual;

#[cfg(feature = "mutate")]
mod mutate;
mod node;
mod own;
#[cfg(feature = "all-bugs")]
mod pages;
#[cfg(feature = "all-bugs")]
mod repros;
mod serve;
mod sharing;
mod soundness;
mod store;
mod subjects;
#[cfg(feature = "all-bugs")]
mod survivors;
mod sweeps;
mod verdicts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A temporary folder in which to run the binary.
struct Sandbox(tempfile::TempDir);

type Row = BTreeMap<String, String>;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read_csv(path: &Path) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_raft-mutants"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path()).env("COLUMNS", "80");
        command
    }

    /// Runs the binary, checks its exit code, and returns all that it printed.
    #[track_caller]
    fn run(&self, code: i32, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "`{line}` printed:\n{text}");
        text
    }

    #[track_caller]
    fn says(&self, code: i32, line: &str, expected: &str) {
        let text = self.run(code, line);
        assert!(text.contains(expected), "`{line}` did not say `{expected}`:\n{text}");
    }

    /// Starts the binary, and sends it SIGINT as soon as `is_ready` returns true. Returns its exit
    /// code and its standard output.
    fn interrupt(&self, line: &str, is_ready: impl Fn() -> bool) -> (Option<i32>, String) {
        let mut child =
            self.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        while !is_ready() {
            assert!(child.try_wait().unwrap().is_none(), "`{line}` ended by itself");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let kill = Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status();
        assert!(kill.unwrap().success());
        let output = child.wait_with_output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Copies a Python program from `tests/inputs` into the sandbox, and returns the `--subject`
    /// flag that makes it the Raft under test.
    fn subject(&self, program: &str, arguments: &str) -> String {
        std::fs::copy(repository("tests/inputs").join(program), self.path(program)).unwrap();
        format!("--subject 'python3 {program} {arguments}'")
    }

    /// Returns the contents of every file that a sweep writes to `folder`.
    fn results(&self, folder: &str) -> Vec<String> {
        let names = [
            "matrix.csv",
            "seeds.csv",
            "invariants.csv",
            "matrix.md",
            "matrix.svg",
            "report.html",
            "campaign.json",
        ];
        names.iter().map(|name| self.read(&format!("{folder}/{name}"))).collect()
    }
}
