//! How to run the test programs of `cargo test` without Cargo.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::campaign::language::{Environment, TestTool};
use crate::campaign::shell::output;

pub(super) struct CargoTest;

impl TestTool for CargoTest {
    fn command(&self) -> [&'static str; 2] {
        ["cargo", "test"]
    }

    fn start_programs_through(&self, runner: &Path, environment: &mut Environment) -> Result<()> {
        let version = output(Command::new("cargo").arg("-vV"))?.success()?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host =
            host.context("`cargo -vV` names no host")?.to_uppercase().replace(['-', '.'], "_");
        environment.push((format!("CARGO_TARGET_{host}_RUNNER"), runner.display().to_string()));
        Ok(())
    }

    fn listing_flags(&self, arguments: &[String]) -> Option<&'static [&'static str]> {
        let is_neutral =
            |argument: &String| argument == "--quiet" || argument.starts_with("--test-threads=");
        arguments.iter().all(is_neutral).then_some(&["--list"])
    }

    fn listed_test<'l>(&self, line: &'l str) -> Option<&'l str> {
        line.strip_suffix(": test").or(line.strip_suffix(": benchmark"))
    }

    fn choosing_flags(&self, tests: &[&str]) -> Vec<String> {
        ["--exact"].iter().chain(tests).map(|&word| word.to_owned()).collect()
    }
}
