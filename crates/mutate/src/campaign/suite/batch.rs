//! Runs some tests of one program on a mutant, and decides whether the mutant made them fail.
//!
//! No single failure is believed, since a false one hides a gap. A test may be flaky, the machine may
//! be busy, tests may depend on their order, or an earlier failure may have left a file behind. So the
//! tests must fail again with the mutant, and pass without it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::program::{Attempt, until_passed};
use super::{Part, Suite, Test, TestResult};
use crate::campaign::language::rust::switchboard::MUTANT_VARIABLE;
use crate::campaign::mutant::{Mutator, Site};

/// Tests time out after this many times their unmutated time, plus `SPARE_TIME`.
const TIME_FACTOR: u32 = 4;
const SPARE_TIME: Duration = Duration::from_secs(1);

/// Tests that may have to be built again get this much more, and so do those with no mutant on.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Batch<'b> {
    suite: &'b Suite<'b>,
    part: &'b Part,
    /// The chosen tests, or none for the program as a whole.
    tests: Vec<&'b Test>,
    /// Their time with no mutant on, in all and for the slowest.
    time: Duration,
    pub(super) slowest: Duration,
}

impl<'b> Batch<'b> {
    pub(super) fn whole(suite: &'b Suite<'b>, part: &'b Part) -> Self {
        Self { suite, part, tests: Vec::new(), time: part.whole.time, slowest: part.whole.time }
    }

    pub(super) fn of(suite: &'b Suite<'b>, part: &'b Part, tests: Vec<&'b Test>) -> Self {
        let times = || tests.iter().map(|test| test.time);
        let slowest = times().max().unwrap_or_default();
        // Each test's time includes that of starting the program, so the sum can be too high.
        let time = times().sum::<Duration>().min(part.whole.time).max(slowest);
        Self { suite, part, tests, time, slowest }
    }

    /// Returns how the tests fail because of this mutant, or `None` if they do not.
    pub(super) fn failure_caused_by(&self, site: Site<'_>) -> Result<Option<TestResult>> {
        let attempt = self.run(Some(site))?;
        if attempt.has_passed() {
            return Ok(None);
        }
        let result = attempt.result(site);
        // It is quickest to repeat only the test that has failed.
        let is_named =
            |test: &&&Test| result.detail.split(' ').any(|word| Some(word) == test.name.as_deref());
        let alone = self
            .tests
            .iter()
            .find(is_named)
            .map(|&test| Self::of(self.suite, self.part, vec![test]));
        let culprit = match &alone {
            Some(alone) if alone.keeps_failing(site)? => alone,
            // A timeout needs no repeat if the tests used the CPU for most of it, because then a busy
            // machine did not cause it.
            _ if attempt.cpu > self.limit() / 2 && attempt.time >= self.limit() => self,
            _ if self.keeps_failing(site)? || self.fails_now_and_then(site)? => self,
            _ => return Ok(None),
        };
        // Taking a named bug out again needs a slow build. So for named bugs, the tests are run
        // unmutated only once, after the last bug.
        if site.mutant.operator == Mutator::Named || culprit.run(None)?.has_passed() {
            return Ok(Some(result));
        }
        let whole = Self::whole(self.suite, self.part);
        whole.ensure_passing()?;
        // The tests are flaky, or they depend on which others run before them.
        self.part.mark_flaky();
        Ok(whole.keeps_failing(site)?.then_some(result))
    }

    /// Whether the tests fail once more with the mutant or, if they are flaky, every time.
    fn keeps_failing(&self, site: Site<'_>) -> Result<bool> {
        let repeats = if self.part.is_flaky() { self.tries() - 1 } else { 1 };
        for _ in 0..repeats {
            if self.run(Some(site))?.has_passed() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Tells tests that catch a mutant only some of the time from tests that are flaky.
    fn fails_now_and_then(&self, site: Site<'_>) -> Result<bool> {
        let mut has_failed_again = false;
        for _ in 0..self.tries() {
            if self.part.is_flaky() {
                return Ok(false);
            }
            self.rebuild_if_named(site, None)?;
            if !self.run(None)?.has_passed() {
                self.part.mark_flaky();
            }
            self.rebuild_if_named(site, Some(site))?;
            has_failed_again = has_failed_again || !self.run(Some(site))?.has_passed();
        }
        Ok(has_failed_again && !self.part.is_flaky())
    }

    fn rebuild_if_named(&self, site: Site<'_>, with: Option<Site<'_>>) -> Result<()> {
        if site.mutant.operator == Mutator::Named {
            self.suite.workshop.build_with_bug(with)?;
        }
        Ok(())
    }

    /// Fails if the tests no longer pass with no mutant on. Every mutant would then seem to be caught.
    pub(super) fn ensure_passing(&self) -> Result<()> {
        let (attempt, _) = until_passed(self.tries(), || self.run(None))?;
        ensure!(
            attempt.has_passed(),
            "{}\nThe tests passed at first, but now fail with no mutant on, so their verdicts cannot be trusted. \
             Does a failed test leave something behind, such as a file or a process?",
            attempt.last_lines()
        );
        Ok(())
    }

    fn run(&self, site: Option<Site<'_>>) -> Result<Attempt> {
        let names = Vec::from_iter(self.tests.iter().filter_map(|test| test.name.as_deref()));
        let tool = self.suite.workshop.language.test_tool().filter(|_| !names.is_empty());
        let flags = tool.map(|tool| tool.choosing_flags(&names)).unwrap_or_default();
        let switch = site.and_then(Site::switch_name).map(|id| (MUTANT_VARIABLE, id));
        let limit = if switch.is_some() { self.limit() } else { self.limit() + PATIENCE };
        let attempt = self.part.program.run(&flags, switch.as_slice(), limit)?;
        self.suite.cpu_microseconds.fetch_add(attempt.cpu.as_micros() as u64, Relaxed);
        Ok(attempt)
    }

    fn limit(&self) -> Duration {
        self.time * TIME_FACTOR + SPARE_TIME
    }

    /// How often to run the tests when their result is in doubt: ten times, or fewer if they are slow.
    fn tries(&self) -> u64 {
        (120 / self.time.as_secs().max(1)).clamp(3, 10)
    }
}
