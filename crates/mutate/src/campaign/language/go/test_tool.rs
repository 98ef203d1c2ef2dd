//! How to run the test programs of `go test` without the `go` command.

use std::path::Path;

use anyhow::Result;

use crate::campaign::language::{Environment, TestTool};

pub(super) struct GoTest;

impl TestTool for GoTest {
    fn command(&self) -> [&'static str; 2] {
        ["go", "test"]
    }

    fn start_programs_through(&self, runner: &Path, environment: &mut Environment) -> Result<()> {
        for (_, flags) in environment.iter_mut().filter(|(name, _)| name == "GOFLAGS") {
            *flags += &format!(" -exec={}", runner.display());
        }
        Ok(())
    }

    fn listing_flags(&self, arguments: &[String]) -> Option<&'static [&'static str]> {
        let chooses = |argument: &String| {
            !argument.starts_with('-')
                || ["-test.run", "-test.bench", "-test.fuzz"]
                    .iter()
                    .any(|it| argument.starts_with(it))
        };
        (!arguments.iter().any(chooses)).then_some(&["-test.list=."])
    }

    fn listed_test<'l>(&self, line: &'l str) -> Option<&'l str> {
        let is_test = ["Test", "Fuzz", "Example"].iter().any(|kind| line.starts_with(kind));
        Some(line).filter(|line| is_test && !line.contains(' '))
    }

    fn choosing_flags(&self, tests: &[&str]) -> Vec<String> {
        vec!["-test.failfast".to_owned(), format!("-test.run=^({})$", tests.join("|"))]
    }
}
