//! Runs the user's whole test command on a second copy of the project, which has no switches. That is
//! what the user would see after making a mutant by hand, so it has the last word on a gap.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};

use super::TestResult;
use super::program::{Attempt, TestProgram};
use crate::campaign::language::{Bench, Language};
use crate::campaign::mutant::Site;
use crate::campaign::workshop::Workshop;

pub(super) struct PlainEdits<'p> {
    command: &'p str,
    language: &'p dyn Language,
    bench: Bench<'p>,
    /// The copy holds one edit at a time.
    turn: Mutex<()>,
    limit: Duration,
}

impl<'p> PlainEdits<'p> {
    pub(super) fn new(
        command: &'p str,
        Workshop { language, bench, .. }: &'p Workshop<'p>,
    ) -> Self {
        let bench = Bench {
            tree: bench.tree,
            folder: bench.folder.join("plain"),
            home: bench.home.clone(),
        };
        Self { command, language: *language, bench, turn: Mutex::new(()), limit: Duration::MAX }
    }

    /// Sets the time limit from the time that the survey of the tests took.
    pub(super) fn allow_for(&mut self, survey: Duration) {
        self.limit = survey * 4 + Duration::from_secs(120);
    }

    /// Returns how the tests fail because of this edit, or `None` if they do not.
    pub(super) fn failure(&self, site: Site<'_>, is_flaky: bool) -> Result<Option<TestResult>> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let mut failure = None;
        for _ in 0..if is_flaky { 5 } else { 2 } {
            let attempt = self.run(Some(site))?;
            if attempt.has_passed() {
                return Ok(None);
            }
            failure = Some(attempt.result(site));
        }
        // An edit that does not compile says nothing about the tests.
        let is_to_blame =
            self.language.build_home(&self.bench)?.is_ok() && self.run(None)?.has_passed();
        Ok(failure.filter(|_| is_to_blame))
    }

    /// Given the `error` of tests that fail with the switches in the code, returns a better one if they
    /// pass without them.
    pub(super) fn explain(&self, error: Error) -> Result<Error> {
        if !self.run(None)?.has_passed() {
            return Ok(error);
        }
        let output = error.to_string();
        Ok(anyhow!(
            "your tests pass, but not with the mutants' switches in the code. If they do not compile, give `mutate` the \
             --features that the tests use, or leave that code out with --files or --skip-calls\n{}",
            output.rsplit_once("\nThe tests fail").map_or(&*output, |(printed, _)| printed)
        ))
    }

    fn run(&self, site: Option<Site<'_>>) -> Result<Attempt> {
        let bench = &self.bench;
        let mut edits =
            site.iter().map(|site| (site.file.path.clone(), site.edited_file())).collect();
        self.language.prepare(bench, &[], &mut edits)?;
        bench.tree.copy_to(&bench.copies(), &edits)?;
        let environment = self.language.test_environment(bench)?;
        TestProgram::of_command(self.command, bench.copy_of(&bench.home), environment).run(
            &[],
            &[],
            self.limit,
        )
    }
}
