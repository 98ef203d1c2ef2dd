//! Gives each mutant to the user's own tests.
//!
//! A mutant gets only the tests that reach its code, the quickest first, and only until one fails.
//! No single failure or timeout is believed: a flaky test or a busy machine could otherwise hide a
//! gap in the tests.

mod program;
mod survey;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use self::program::{Attempt, TestProgram};
use self::survey::Survey;
use super::language::rust::switchboard::MUTANT_VARIABLE;
use super::mutant::{Mutator, Site};
use super::workshop::Workshop;
use crate::reach::Reach;

/// Tests time out after this many times their unmutated time, plus `SPARE_TIME`.
const TIME_FACTOR: u32 = 4;
const SPARE_TIME: Duration = Duration::from_secs(1);

/// The most tests to name in one command line.
const MOST_AT_ONCE: usize = 400;

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum TestOutcome {
    Failed,
    Timeout,
    Passed,
    /// No test executes the mutant's code.
    Unreached,
}

impl TestOutcome {
    pub(crate) fn is_noticed(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub(crate) outcome: TestOutcome,
    /// The first line of output that names a failure, if any.
    pub(crate) detail: String,
}

/// One test, or all the tests of a program, as it runs with no mutant on.
struct Test {
    name: Option<String>,
    time: Duration,
    reach: Reach,
}

/// A test program, and what is known about its tests.
struct Part {
    program: TestProgram,
    whole: Test,
    /// Each test alone, the quickest first. It is empty if they cannot be run alone.
    tests: Vec<Test>,
    is_flaky: AtomicBool,
}

/// Some tests of one program, which are run by one command.
struct Batch<'s> {
    part: &'s Part,
    flags: Vec<String>,
    /// Their time with no mutant on, in all and for the slowest.
    time: Duration,
    slowest: Duration,
}

pub(super) struct Suite<'s> {
    workshop: &'s Workshop<'s>,
    parts: Vec<Part>,
    /// The CPU time that the tests have taken with a mutant on.
    cpu_microseconds: AtomicU64,
}

impl Part {
    fn is_flaky(&self) -> bool {
        self.is_flaky.load(Relaxed)
    }

    fn mark_flaky(&self) {
        self.is_flaky.store(true, Relaxed);
    }

    fn as_batch(&self) -> Batch<'_> {
        Batch { part: self, flags: Vec::new(), time: self.whole.time, slowest: self.whole.time }
    }
}

impl<'s> Suite<'s> {
    /// Runs the test `command` on the workshop's present build, which has this many switches.
    pub(super) fn new(
        command: &'s str,
        workshop: &'s Workshop<'s>,
        switches: usize,
    ) -> Result<Self> {
        let suite = Self {
            workshop,
            parts: Survey { command, workshop, switches }.parts()?,
            cpu_microseconds: AtomicU64::new(0),
        };
        if switches > 0 && suite.reaches_nothing() {
            engine::warn(&format!(
                "`{command}` runs none of the mutated code. It is started in a copy of your code, so it must not name the original folder."
            ));
        }
        if suite.parts.iter().any(Part::is_flaky) {
            engine::warn(
                "Some tests are flaky, so a mutant must fail them several times in a row.",
            );
        }
        Ok(suite)
    }

    pub(super) fn cpu_for_mutants(&self) -> Duration {
        Duration::from_micros(self.cpu_microseconds.load(Relaxed))
    }

    fn reaches_nothing(&self) -> bool {
        self.parts.iter().all(|part| part.whole.reach.is_empty())
    }

    /// Runs the tests that reach a mutant. A named bug must be the one that the workshop last built.
    pub(super) fn judge(&self, site: Site<'_>) -> Result<TestResult> {
        if site.mutant.operator == Mutator::Named {
            return self.judge_by_all(site);
        } else if self.reaches_nothing() {
            // Perhaps the tests only fail to report what they reach, so they are run all the same.
            let result = self.judge_by_all(site)?;
            return Ok(if result.outcome.is_noticed() {
                result
            } else {
                TestResult::plain(TestOutcome::Unreached)
            });
        }
        let mut batches: Vec<_> =
            self.parts.iter().flat_map(|part| self.batches(part, site)).collect();
        batches.sort_by_key(|batch| batch.slowest);
        if batches.is_empty() {
            Ok(TestResult::plain(TestOutcome::Unreached))
        } else {
            self.first_failure(&batches, site)
        }
    }

    /// Runs every test program that executes any mutated code, as a whole. This finds a failure that
    /// needs several tests together, or a test that reaches the mutant only now and then.
    pub(super) fn judge_by_all(&self, site: Site<'_>) -> Result<TestResult> {
        let parts =
            self.parts.iter().filter(|part| self.reaches_nothing() || !part.whole.reach.is_empty());
        self.first_failure(&Vec::from_iter(parts.map(Part::as_batch)), site)
    }

    /// Fails if the tests no longer pass with no mutant on. Every mutant would then have seemed caught.
    pub(super) fn ensure_still_passing(&self) -> Result<()> {
        for batch in self.parts.iter().map(Part::as_batch) {
            let mut attempt = self.run(&batch, None)?;
            for _ in 1..batch.tries() {
                if attempt.outcome != TestOutcome::Passed {
                    attempt = self.run(&batch, None)?;
                }
            }
            ensure!(
                attempt.outcome == TestOutcome::Passed,
                "{}\nThe tests passed at first, but now fail with no mutant on, so their verdicts cannot be trusted. \
                 Does a failed test leave something behind, such as a file or a process?",
                last_lines(&attempt.printed)
            );
        }
        Ok(())
    }

    /// Groups the tests of a part that reach a mutant, so that those in a group take a similar time.
    fn batches(&self, part: &'s Part, site: Site<'_>) -> Vec<Batch<'s>> {
        let reaching: Vec<_> =
            part.tests.iter().filter(|test| test.reach.has(site.switch)).collect();
        let Some(tool) = self.workshop.language.test_tool().filter(|_| !reaching.is_empty()) else {
            return Vec::from_iter(part.whole.reach.has(site.switch).then(|| part.as_batch()));
        };
        let magnitude = |test: &Test| (test.time.as_millis() / 4).max(1).ilog10();
        let groups = reaching
            .chunk_by(|a, b| magnitude(a) == magnitude(b))
            .flat_map(|it| it.chunks(MOST_AT_ONCE));
        let batch = |tests: &[&Test]| Batch {
            part,
            flags: tool.choosing_flags(&Vec::from_iter(
                tests.iter().filter_map(|test| test.name.as_deref()),
            )),
            // Each test's time includes that of starting the program, so the sum can be too high.
            time: tests.iter().map(|test| test.time).sum::<Duration>().min(part.whole.time),
            slowest: tests[tests.len() - 1].time,
        };
        groups.map(batch).collect()
    }

    fn first_failure(&self, batches: &[Batch<'_>], site: Site<'_>) -> Result<TestResult> {
        for batch in batches {
            let attempt = self.run(batch, Some(site))?;
            if attempt.outcome != TestOutcome::Passed && self.is_caused_by(site, batch, &attempt)? {
                return Ok(TestResult {
                    outcome: attempt.outcome,
                    detail: first_complaint(&attempt.printed),
                });
            }
        }
        Ok(TestResult::plain(TestOutcome::Passed))
    }

    /// Decides whether the mutant, and not chance, made a batch fail.
    fn is_caused_by(&self, site: Site<'_>, batch: &Batch<'_>, failure: &Attempt) -> Result<bool> {
        let fails = |site| Ok(self.run(batch, site)?.outcome != TestOutcome::Passed);
        let fails_each_time = || -> Result<bool> {
            (1..batch.tries())
                .map(|_| fails(Some(site)))
                .find(|it| !matches!(it, Ok(true)))
                .unwrap_or(Ok(true))
        };
        if batch.part.is_flaky() {
            return fails_each_time();
        } else if failure.outcome == TestOutcome::Timeout && failure.cpu > batch.limit() / 2 {
            // The tests were computing all that time, so they were not just waiting for a busy machine.
            return Ok(true);
        } else if fails(Some(site))? {
            return Ok(true);
        }
        // The tests have both failed and passed. Either they are flaky, or they catch this mutant only
        // some of the time.
        let mut has_failed_again = false;
        for _ in 0..batch.tries() {
            self.rebuild_if_named(site, None)?;
            let is_flaky = fails(None)?;
            self.rebuild_if_named(site, Some(site))?;
            if is_flaky {
                batch.part.mark_flaky();
                return Ok(false);
            }
            has_failed_again = has_failed_again || fails(Some(site))?;
        }
        Ok(has_failed_again)
    }

    fn rebuild_if_named(&self, site: Site<'_>, with: Option<Site<'_>>) -> Result<()> {
        if site.mutant.operator == Mutator::Named {
            self.workshop.build_with_bug(with)?;
        }
        Ok(())
    }

    fn run(&self, batch: &Batch<'_>, site: Option<Site<'_>>) -> Result<Attempt> {
        let switch = site.and_then(Site::switch_name).map(|id| (MUTANT_VARIABLE, id));
        let limit = match site {
            Some(site) if site.mutant.operator != Mutator::Named => batch.limit(),
            // Leave time for building the tests again, or for a machine that has become busy.
            _ => batch.limit() + 20 * SPARE_TIME,
        };
        let attempt = batch.part.program.run(&batch.flags, switch.as_slice(), limit)?;
        self.cpu_microseconds
            .fetch_add(site.map_or(0, |_| attempt.cpu.as_micros() as u64), Relaxed);
        Ok(attempt)
    }
}

impl Batch<'_> {
    fn limit(&self) -> Duration {
        self.time * TIME_FACTOR + SPARE_TIME
    }

    /// How often to run the batch when its result is in doubt: ten times, or fewer if it is slow.
    fn tries(&self) -> u64 {
        (120 / self.time.as_secs().max(1)).clamp(3, 10)
    }
}

impl TestResult {
    fn plain(outcome: TestOutcome) -> Self {
        Self { outcome, detail: String::new() }
    }
}

/// Returns the first line that reports a failed test, without the time that it took.
fn first_complaint(printed: &str) -> String {
    let line = printed.lines().find(|line| line.contains("FAIL") || line.starts_with("panic:"));
    line.unwrap_or_default()
        .split(" (")
        .next()
        .unwrap_or_default()
        .trim_matches([' ', '-'])
        .chars()
        .take(200)
        .collect()
}

fn last_lines(printed: &str) -> String {
    let lines: Vec<_> = printed.lines().collect();
    lines[lines.len().saturating_sub(40)..].join("\n")
}
