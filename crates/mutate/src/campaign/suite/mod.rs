//! Gives each mutant to the user's own tests.
//!
//! A mutant gets only the tests that reach its code, the quickest first, and only until one fails.
//! `batch` then decides whether the mutant is to blame.

mod batch;
mod plain_edit;
mod program;
mod survey;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::batch::Batch;
use self::plain_edit::PlainEdits;
use self::program::TestProgram;
use self::survey::Survey;
use super::mutant::{Mutator, Site};
use super::verdict::FailsUnmutated;
use super::workshop::Workshop;
use crate::reach::Reach;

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

pub(super) struct Suite<'s> {
    workshop: &'s Workshop<'s>,
    parts: Vec<Part>,
    plain_edits: PlainEdits<'s>,
    /// The CPU time that the tests have taken since the survey, apart from the plain edits.
    cpu_microseconds: AtomicU64,
}

impl Part {
    fn is_flaky(&self) -> bool {
        self.is_flaky.load(Relaxed)
    }

    fn mark_flaky(&self) {
        self.is_flaky.store(true, Relaxed);
    }
}

impl<'s> Suite<'s> {
    /// Runs the test `command` on the workshop's present build, which has this many switches.
    pub(super) fn new(
        command: &'s str,
        workshop: &'s Workshop<'s>,
        switches: usize,
    ) -> Result<Self> {
        let (start, mut plain_edits) = (Instant::now(), PlainEdits::new(command, workshop));
        let parts = match (Survey { command, workshop, switches }).parts() {
            Err(error) if switches > 0 && error.is::<FailsUnmutated>() => {
                return Err(plain_edits.explain(error)?);
            }
            parts => parts?,
        };
        plain_edits.allow_for(start.elapsed());
        let suite = Self { workshop, parts, plain_edits, cpu_microseconds: AtomicU64::new(0) };
        let may_miss_the_copy = match switches {
            0 => command.contains(&*workshop.bench.home.to_string_lossy()),
            _ => suite.reaches_nothing(),
        };
        if may_miss_the_copy {
            engine::warn(&format!(
                "`{command}` may not be running the mutated code. It is started in a copy of your code, so it must not name the original folder."
            ));
        }
        if suite.is_flaky() {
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

    fn is_flaky(&self) -> bool {
        self.parts.iter().any(Part::is_flaky)
    }

    /// Runs the tests that reach a mutant. A named bug must be the one that the workshop last built.
    pub(super) fn judge(&self, site: Site<'_>) -> Result<TestResult> {
        let mut batches: Vec<_> =
            self.parts.iter().flat_map(|part| self.batches(part, site)).collect();
        let is_reached = !batches.is_empty() || site.mutant.operator == Mutator::Named;
        if self.reaches_nothing() {
            // Nothing is known about what the tests reach, so they are all run.
            batches = self.parts.iter().map(|part| Batch::whole(self, part)).collect();
        }
        batches.sort_by_key(|batch| batch.slowest);
        for batch in batches {
            if let Some(failure) = batch.failure_caused_by(site)? {
                return Ok(failure);
            }
        }
        let outcome = if is_reached { TestOutcome::Passed } else { TestOutcome::Unreached };
        Ok(TestResult { outcome, detail: String::new() })
    }

    /// Returns how the user's whole command fails with the mutant as a plain edit of the source, if it
    /// does. That is slow, but finds a test that `judge` has missed, such as one that starts a process
    /// without the switch in its environment.
    pub(super) fn failure_as_plain_edit(&self, site: Site<'_>) -> Result<Option<TestResult>> {
        self.plain_edits.failure(site, self.is_flaky())
    }

    /// Fails if the tests no longer pass with no mutant on.
    pub(super) fn ensure_still_passing(&self) -> Result<()> {
        self.parts.iter().try_for_each(|part| Batch::whole(self, part).ensure_passing())
    }

    /// Groups the tests of a part that reach a mutant, so that those in a group take a similar time.
    fn batches<'b>(&'b self, part: &'b Part, site: Site<'_>) -> Vec<Batch<'b>> {
        let reaching: Vec<_> =
            part.tests.iter().filter(|test| test.reach.has(site.switch)).collect();
        if reaching.is_empty() {
            return Vec::from_iter(
                part.whole.reach.has(site.switch).then(|| Batch::whole(self, part)),
            );
        }
        let magnitude = |test: &Test| (test.time.as_millis() / 4).max(1).ilog10();
        let groups = reaching
            .chunk_by(|a, b| magnitude(a) == magnitude(b))
            .flat_map(|it| it.chunks(MOST_AT_ONCE));
        groups.map(|tests| Batch::of(self, part, tests.to_vec())).collect()
    }
}
