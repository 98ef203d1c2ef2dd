//! Gets to know the user's tests, with no mutant on: whether they pass, whether they are flaky, how
//! long each takes, and which mutants' code each of them reaches.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use rayon::prelude::*;

use super::program::{Attempt, Recorder, TestProgram, until_passed};
use super::{Part, Test};
use crate::campaign::language::TestTool;
use crate::campaign::language::rust::switchboard::REACH_VARIABLE;
use crate::campaign::verdict::FailsUnmutated;
use crate::campaign::workshop::Workshop;
use crate::reach::Reach;

/// Tests that fail this many times in a row with no mutant on are broken, and not flaky.
const TRIES: u64 = 5;

/// To find out whether a program is flaky, it is run at least twice, and then until it has had this
/// many runs or this much time.
const MOST_REPEATS: usize = 10;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(10);

pub(super) struct Survey<'s> {
    pub(super) command: &'s str,
    pub(super) workshop: &'s Workshop<'s>,
    /// The number of switches in the build, which is 0 for named bugs.
    pub(super) switches: usize,
}

/// Whether `command` is only a call of the tool, with nothing around it that a shell would act on.
fn is_plain_call(command: &str, tool: &dyn TestTool) -> bool {
    let mut outside_quotes = command.trim().split('\'').step_by(2);
    command.split_whitespace().take(2).eq(tool.command())
        && !outside_quotes.any(|text| text.contains([';', '&', '|', '<', '>', '$', '`', '\n']))
}

impl Survey<'_> {
    /// Returns the parts of the suite: its recorded programs if they can stand in for the command,
    /// and otherwise the command as a whole.
    pub(super) fn parts(&self) -> Result<Vec<Part>> {
        let Workshop { language, bench, .. } = self.workshop;
        let environment = language.test_environment(bench)?;
        let whole = |environment| {
            TestProgram::of_command(self.command, bench.copy_of(&bench.home), environment)
        };
        let tool = language
            .test_tool()
            .filter(|tool| self.switches > 0 && is_plain_call(self.command, *tool));
        if let Some(tool) = tool {
            let mut programs = Vec::new();
            let (attempt, has_failed) = until_passed(TRIES, || {
                let recorder = Recorder::new(bench.folder.join("test-programs"))?;
                let mut recording = environment.clone();
                tool.start_programs_through(&recorder.script(), &mut recording)?;
                let attempt = whole(recording).run(&[], &[], Duration::MAX)?;
                programs = recorder.programs(&environment)?;
                Ok(attempt)
            })?;
            if !attempt.has_passed() {
                return Err(self.broken_tests(&attempt));
            }
            let parts = programs.into_par_iter().map(|program| self.split(program, tool));
            let parts = parts.collect::<Result<Option<Vec<_>>>>()?;
            if let Some(parts) = parts.filter(|parts| !parts.is_empty()) {
                if has_failed && !parts.iter().any(Part::is_flaky) {
                    // Some program is flaky, and there is no telling which.
                    parts.iter().for_each(Part::mark_flaky);
                }
                return Ok(parts);
            }
        }
        Ok(vec![self.whole(whole(environment))?])
    }

    /// The error for tests that never pass. `attempt` is their last run.
    fn broken_tests(&self, attempt: &Attempt) -> Error {
        let folder = self.workshop.bench.copy_of(&self.workshop.bench.home);
        anyhow!(FailsUnmutated(format!(
            "{}\nThe tests fail with no mutant on, so a failure would prove nothing. Mend that first. \
             `{}` was tried {TRIES} times, in a copy of your code:\n  {}\n",
            attempt.last_lines(),
            self.command,
            folder.display()
        )))
    }

    /// Runs a program until it passes, and records what it reaches. The inner error is its last run if
    /// it never passes.
    fn measure(
        &self,
        program: &TestProgram,
        flags: &[String],
        name: Option<&str>,
    ) -> Result<Result<(Test, bool), Attempt>> {
        let file = Reach::new_file(self.switches)?;
        let path = file.path().to_string_lossy();
        let (attempt, has_failed) =
            until_passed(TRIES, || program.run(flags, &[(REACH_VARIABLE, &path)], Duration::MAX))?;
        if !attempt.has_passed() {
            return Ok(Err(attempt));
        }
        let test = Test {
            name: name.map(str::to_owned),
            time: attempt.time,
            reach: Reach::take(file.path())?,
        };
        Ok(Ok((test, has_failed)))
    }

    fn whole(&self, program: TestProgram) -> Result<Part> {
        match self.measure(&program, &[], None)? {
            Ok((whole, has_failed)) => self.repeat(program, whole, has_failed),
            Err(attempt) => Err(self.broken_tests(&attempt)),
        }
    }

    /// Runs a program some more times, to see whether it is flaky. Several copies run at once, as they will
    /// for the mutants, in case they get in each other's way.
    fn repeat(&self, program: TestProgram, mut whole: Test, mut is_flaky: bool) -> Result<Part> {
        let at_once = if self.switches > 0 { rayon::current_num_threads() } else { 1 };
        let (mut runs, mut spent) = (1, Duration::ZERO);
        // The first run may have had to build the tests, so a slow suite is timed by the later ones.
        let first_time = std::mem::take(&mut whole.time);
        while runs == 1 || (runs < MOST_REPEATS && spent < TIME_FOR_REPEATS && !is_flaky) {
            let attempts =
                (0..at_once).into_par_iter().map(|_| program.run(&[], &[], Duration::MAX));
            for attempt in attempts.collect::<Result<Vec<_>>>()? {
                is_flaky |= !attempt.has_passed();
                whole.time = whole.time.max(attempt.time);
                (runs, spent) = (runs + 1, spent + attempt.time);
            }
        }
        if is_flaky || self.switches == 0 {
            // A run that failed may have ended early, and a named bug has to be built again.
            whole.time = whole.time.max(first_time);
        }
        Ok(Part { program, whole, tests: Vec::new(), is_flaky: AtomicBool::new(is_flaky) })
    }

    /// Measures a recorded program, and each of its tests alone if they can run alone. Returns `None`
    /// if the program does not pass without its tool.
    fn split(&self, program: TestProgram, tool: &dyn TestTool) -> Result<Option<Part>> {
        let Ok((whole, has_failed)) = self.measure(&program, &[], None)? else { return Ok(None) };
        if whole.reach.is_empty() {
            return Ok(Some(Part {
                program,
                whole,
                tests: Vec::new(),
                is_flaky: has_failed.into(),
            }));
        }
        let mut part = self.repeat(program, whole, has_failed)?;
        let Some(flags) = tool.listing_flags(&part.program.arguments) else {
            return Ok(Some(part));
        };
        let flags = Vec::from_iter(flags.iter().map(|&flag| flag.to_owned()));
        let Some(listing) = part.program.list(&flags)? else { return Ok(Some(part)) };
        let names: Vec<_> = listing.lines().filter_map(|line| tool.listed_test(line)).collect();
        let alone = names
            .par_iter()
            .map(|&name| self.measure(&part.program, &tool.choosing_flags(&[name]), Some(name)));
        let alone: Result<Vec<_>, _> = alone.collect::<Result<Vec<_>>>()?.into_iter().collect();
        for (test, has_failed) in alone.unwrap_or_default() {
            *part.is_flaky.get_mut() |= has_failed;
            part.tests.push(test);
        }
        part.tests.sort_by_key(|test| test.time);
        Ok(Some(part))
    }
}
