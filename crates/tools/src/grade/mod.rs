//! The command `grade`, which measures how good the user's own test harness is.
//!
//! It runs the user's command several times against our correct Raft and against each planted bug.
//! It reports which bugs were caught and how soon, and why each of the others survived. With
//! `--rank` it runs nothing, and compares the saved results of several harnesses.

mod journal;
mod leaderboard;
mod plot;
mod ranking;
mod survivors;
mod text;
mod trials;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use driver::interruption;
use engine::input::{plain, resolve};
use engine::run::{CONTROL, Exit};
use engine::table::Table;

use self::journal::Journal;
use self::trials::{Ending, Grading};
use crate::cli::{Cli, heed_interruptions};
use reports::folder::Folder;

#[derive(Args)]
pub(crate) struct GradeFlags {
    /// The set of bugs: core, field, extended or all. `list` shows the bugs of each
    #[arg(long, default_value = "core")]
    suite: String,
    /// Run only these bugs, separated by commas. `none` runs only the correct Raft
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "suite")]
    bug: Vec<String>,
    /// How many times to run your command on each bug, and on the correct Raft
    #[arg(long, value_name = "N", default_value = "10", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    trials: u32,
    /// End a run after this long, and count it as a miss
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Write matrix.csv, times.csv and survivors.csv here
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Run nothing, and make a leaderboard of these earlier results
    #[arg(long, value_name = "DIR", num_args = 2.., conflicts_with_all = ["suite", "bug", "trials", "timeout", "command"])]
    pub(crate) rank: Vec<PathBuf>,
    /// The command that runs your harness. The variables RAFT_MUTANT and RAFT_MUTANT_SEED give it a bug and a seed. It must exit with an error if it finds a bug
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "rank")]
    command: Vec<String>,
}

impl Cli<'_> {
    pub(crate) fn grade(&self, flags: GradeFlags) -> Result<Exit> {
        let open = || flags.out.as_deref().map(Folder::open).transpose();
        if !flags.rank.is_empty() {
            let entrants = ranking::read(&flags.rank)?;
            let files = leaderboard::files(&entrants);
            open()?.map_or(Ok(()), |folder| folder.commit(&files))?;
            let is_clean = entrants.iter().all(|entrant| entrant.control.caught() == 0);
            let exit = if is_clean { Exit::Success } else { Exit::Failure };
            return self.answer(&leaderboard::text(&entrants), &entrants, exit);
        }

        ensure!(!flags.timeout.is_zero(), "--timeout must be longer than 0, such as 10s");
        let bugs = self.bugs_to_grade(&flags)?;
        let grading =
            Grading { command: &flags.command, bugs, trials: flags.trials, timeout: flags.timeout };
        let folder = open()?;
        let journal = flags.out.as_deref().map(Journal::begin).transpose()?;
        heed_interruptions()?;
        let all = grading.run(&|timing| journal.as_ref().map_or(Ok(()), |it| it.add(timing)))?;
        if interruption::is_requested() {
            self.answer(&text::table(&all).plain(), &all, Exit::BadInput)?;
            let kept = journal.map(|it| format!(". They are in {}", it.path.display()));
            bail!(
                "interrupted, so these are only the trials that had ended{}",
                kept.unwrap_or_default()
            );
        }
        let errors: Vec<_> = all.iter().flat_map(|row| row.ending_in(Ending::Error)).collect();
        let survivors = survivors::examine(self.harness, &grading, &all[1..])?;
        let (exit, reason) = if all[0].caught() > 0 {
            (Exit::Failure, "")
        } else if errors.is_empty() && all[1..].iter().any(|row| row.caught() == 0) {
            (Exit::Inconclusive, "The exit code is 3, because a bug was not caught.\n")
        } else {
            (Exit::Success, "")
        };
        // If some trials could not run, do not overwrite the results of an earlier grading. Keep
        // the journal too, so that the trials of this grading are not lost.
        let folder = folder.filter(|it| errors.is_empty() || !it.path().join("times.csv").exists());
        let journal = journal.filter(|_| errors.is_empty());
        let saved =
            folder.map_or(Ok(()), |folder| folder.commit(&text::files(&grading, &all, &survivors)));
        let saved = saved.and_then(|()| journal.map_or(Ok(()), Journal::discard));
        // Print the table even if saving it failed, and report that error afterwards.
        let exit = saved.and(self.answer(
            &text::text(&grading, &all, &(survivors::text(&survivors, Table::plain) + reason)),
            &all,
            exit,
        ))?;
        // Report the trials that could not run, unless the command also failed on the correct Raft.
        // That failure has been printed already, and explains these errors too.
        ensure!(
            errors.is_empty() || exit == Exit::Failure,
            "in {} trials {}, and so caught nothing. {}",
            errors.len(),
            errors[0].why_error(),
            text::how_to_see(&grading, errors[0]).trim_end()
        );
        Ok(exit)
    }

    /// Returns the bugs that `--bug` or `--suite` selects. They need not be compiled into this
    /// program, because they run inside the user's command.
    fn bugs_to_grade(&self, flags: &GradeFlags) -> Result<Vec<&str>> {
        let variants = &self.harness.about.variants;
        ensure!(!variants.is_empty(), "{} lists no bugs to grade on", self.harness.about.name);
        let names = variants.iter().map(|variant| variant.name.as_str());
        if flags.bug.is_empty() {
            let mut suites: Vec<_> = variants.iter().map(|variant| &*variant.suite).collect();
            suites.dedup();
            let suite = resolve("suite", &flags.suite, suites.into_iter().chain(["all"]))?;
            let members =
                variants.iter().filter(|variant| ["all", &variant.suite].contains(&suite));
            return Ok(members.map(|variant| variant.name.as_str()).collect());
        }
        let known = |name: &String| {
            let valid = names.clone().chain(["none", CONTROL]);
            resolve("bug", plain(name).trim_start_matches("bug-"), valid)
        };
        let chosen = flags.bug.iter().map(known).collect::<Result<Vec<_>>>()?;
        Ok(names.filter(|name| chosen.contains(name)).collect())
    }
}
