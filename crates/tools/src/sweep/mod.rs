//! The commands that produce a table of how often each planted bug is caught.
//!
//! A sweep runs many seeds in each world (simulated setup). With no command, the program sweeps one
//! bug beside the correct Raft. `matrix` sweeps a whole suite of bugs, and `merge` joins the
//! results of a sweep that was run in parts.

mod elsewhere;
mod one_bug;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use contract::subject::Variant;
use driver::interruption;
use engine::run::{Blame, Exit, Settings, determinism, remarks};
use engine::sweep::flags::Runs;
use engine::sweep::{Campaign, Cell, Shard, sweep};
use engine::{known, warn};
use simulator::oracle::Violation;

use crate::cli::{Cli, heed_interruptions};
use reports::folder::{Folder, ensure_outside};
use reports::results::text::Showing;
use reports::results::{files, merge, seeds_file, text};

#[derive(Args)]
pub(crate) struct SweepFlags {
    #[command(flatten)]
    runs: Runs,
    /// Write the result files here
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct MatrixFlags {
    /// The set of bugs: core, field, extended or all. `list` shows the bugs of each
    #[arg(long, default_value = "core")]
    suite: String,
    #[command(flatten)]
    pub(crate) sweep: SweepFlags,
}

#[derive(Args)]
pub(crate) struct MergeFlags {
    /// The result folders to join
    #[arg(required = true, value_name = "DIR")]
    pub(crate) parts: Vec<PathBuf>,
    /// The folder for the joined results
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
}

/// Returns whether `--known` excused most runs of this bug as known failures, so that the sweep
/// says little about what else the bug does. It is false if a known failure became more frequent,
/// because that is a result in itself.
fn is_mostly_excused(row: &[Cell]) -> bool {
    Cell::sum(row).is_mostly_excused() && Cell::rises(row).is_empty()
}

impl Cli<'_> {
    pub(crate) fn matrix(&self, flags: MatrixFlags) -> Result<Exit> {
        let variants = self.harness.suite(&flags.suite)?;
        self.sweep(&variants, self.harness.matrix_worlds(&variants), flags.sweep)
    }

    fn announce(&self, first: &Violation, blame: Option<Blame>, arguments: Vec<String>) {
        warn(&format!(
            "{} failed {}: {}\n{}  {}",
            self.harness.control_name(),
            first.check,
            first.breach,
            String::from_iter(blame.map(|blame| blame.sentence(self.harness) + "\n")),
            self.command(&arguments)
        ));
    }

    /// Returns commands that let the user look at failures: one for each world in which the correct
    /// Raft failed, and one for the first bug that was caught. If only one bug was tested, there may
    /// also be its explanation, and a seed on which it did damage: wrong data, or a failed client.
    fn pointers(&self, campaign: &Campaign) -> String {
        let point = |what: &str, cell: &Cell, seed: u64| {
            format!("{what}:\n  {}\n", self.command(&campaign.arguments(cell, seed)))
        };
        let first = |what: &str, cell: &Cell| Some(point(what, cell, cell.tally.first?.0));
        let mut text: String = campaign
            .cells
            .iter()
            .filter(|cell| cell.is_control())
            .filter_map(|cell| {
                first(&format!("To see a failure with no planted bug, in {}", cell.world), cell)
            })
            .collect();
        if let Some(bug) = self.only_bug(campaign).filter(|bug| bug.built && bug.witness.is_some())
        {
            let explain = self.command(&["explain".to_owned(), bug.name.clone()]);
            text += &format!(
                "To see the lines that the bug changes, and a small failure that it causes:\n  {explain}\n"
            );
        }
        if let Some((row, shown)) =
            campaign.rows().skip(1).find_map(|row| Some((row, Showing::of(row)?)))
        {
            text += &point(
                &format!("To see {} fire in one of these runs", shown.check),
                shown.cell,
                shown.seed,
            );
            let damaged = row
                .iter()
                .filter(|_| campaign.rows().count() == 2)
                .max_by_key(|cell| cell.tally.damage);
            if let Some(cell) = damaged
                && let Some(seed) = cell.tally.first_damage
                && (&cell.world, seed) != (&shown.cell.world, shown.seed)
            {
                text += &point("To see a run in which data is lost or a client fails", cell, seed);
            }
        }
        text
    }

    /// The description of the bug, if the sweep is of exactly one bug of this program's Raft.
    fn only_bug(&self, campaign: &Campaign) -> Option<&Variant> {
        let [_, row] = Vec::from_iter(campaign.rows())[..] else { return None };
        self.harness
            .describe(&row[0].variant)
            .filter(|_| campaign.settings.subject == self.harness.about.name)
    }

    /// Sweeps `variants` beside the correct Raft, and prints and saves the results. `worlds` is the
    /// default, which `--world` overrides.
    pub(crate) fn sweep(
        &self,
        variants: &[&str],
        worlds: &[&str],
        SweepFlags { runs, out }: SweepFlags,
    ) -> Result<Exit> {
        let choices = runs.setting.choices(worlds, "mixed");
        out.iter().try_for_each(|out| ensure_outside(choices.known.as_deref(), out))?;
        let settings = Settings::new(self.harness, choices)?;
        let seeds = (runs.seeds, runs.shard);
        determinism::vet_child(&settings, None, runs.seeds.first, Duration::MAX)?;
        // A variant's runs share a process with the control's, so a global variable must not hold its name.
        if let Some(&variant) = variants.first() {
            determinism::vet_sharing(&settings, Some(variant), runs.seeds.first, Duration::ZERO);
        }
        let announce = |first: &Violation, blame, arguments| self.announce(first, blame, arguments);
        let folder = out.as_deref().map(Folder::open).transpose()?;
        heed_interruptions()?;
        let campaign = match &folder {
            Some(folder) => seeds_file::write(folder, |row| {
                sweep(&settings, variants, seeds, Some(row), &announce)
            }),
            None => sweep(&settings, variants, seeds, None, &announce),
        }?;
        if interruption::is_requested() {
            // Do not overwrite the complete results of an earlier sweep with these partial ones.
            let folder = folder.filter(|folder| !folder.path().join("matrix.csv").exists());
            let kept = if folder.is_none() && out.is_some() {
                " The earlier results in --out stay."
            } else {
                ""
            };
            return self.publish(
                folder,
                &campaign,
                &format!(
                    "The sweep was interrupted, so these results cover only the seeds that were finished.{kept}\n"
                ),
            );
        }
        let single = if let &[variant] = variants { Some(variant) } else { None };
        let insights = known::text::unused(&settings, single, &Cell::sum(&campaign.cells))
            + &campaign.excuses(&settings)
            + &elsewhere::hints(&settings, &campaign);
        self.publish(folder, &campaign, &insights)
    }

    pub(crate) fn merge(&self, MergeFlags { parts, out }: &MergeFlags) -> Result<Exit> {
        let folder = Folder::open(out)?;
        let campaign = seeds_file::write(&folder, |row| merge::merge(self.harness, parts, row))?;
        self.publish(Some(folder), &campaign, "")
    }

    /// Saves the results in `folder`, if there is one, and prints them. `insights` are extra lines
    /// to print before the verdict, such as advice on bugs that were not caught.
    fn publish(&self, folder: Option<Folder>, campaign: &Campaign, insights: &str) -> Result<Exit> {
        let saved = folder.map_or(Ok(()), |folder| {
            let beside = files::Beside::read(folder.path(), None)?;
            folder.commit(&files::campaign_files(self.harness, campaign, &beside)?)
        });
        // Print the table even if saving failed, or if the adapter of the Raft under test made
        // false reports. Those errors are returned afterwards.
        let exit = self.conclude(campaign, insights);
        saved.and(campaign.ensure_reported_truly()).and(exit)
    }

    fn conclude(&self, campaign: &Campaign, insights: &str) -> Result<Exit> {
        let (control, subject) = (campaign.control(), &campaign.settings.subject);
        let (exit, reason) = if campaign.control_failed() {
            (Exit::Failure, "")
        } else if interruption::is_requested() {
            (Exit::Inconclusive, "")
        } else if control.why_empty().is_some() {
            (
                Exit::Inconclusive,
                "The exit code is 3, because the checks had too little to judge.\n",
            )
        } else if campaign.rows().any(is_mostly_excused) {
            (
                Exit::Inconclusive,
                "The exit code is 3, because over half of a bug's runs were excused.\n",
            )
        } else if campaign.shard == Shard::WHOLE && !campaign.survivors().is_empty() {
            (Exit::Inconclusive, "The exit code is 3, because a bug was not caught.\n")
        } else {
            (Exit::Success, "")
        };
        // `merge` may be given the results of another Raft than this program's. The remarks
        // describe this program's Raft, so they are then left out.
        let is_ours = *subject == self.harness.about.name;
        let (name, bug) = (self.harness.control_name_of(subject), self.only_bug(campaign));
        let mut text = match bug {
            Some(bug) => one_bug::summary(bug, campaign, name),
            None => text::plain(campaign, name),
        };
        text.extend(text::details(campaign).into_iter().map(|sentence| sentence + "\n"));
        text += &campaign.known_remarks(&|arguments| self.command(arguments));
        // The remarks say what a pass of the correct Raft does not prove. Someone who has asked about
        // a planted bug, and seen it caught, has no use for them.
        if bug.is_some() && exit == Exit::Success && !self.verbose {
            text += &remarks::suspicion(&control);
        } else if is_ours {
            text += &self.remarks(&campaign.settings.choices, &control);
        }
        if self.verbose && control.seeds > 0 {
            let operations = control.ops / control.seeds;
            text += &format!("Clients completed {operations} operations in an average run.\n");
        }
        text = text + &self.pointers(campaign) + insights + reason;
        let verdict = text::verdict(campaign, name);
        self.answer(&format!("{}\n\n{verdict}\n", text.trim_end()), campaign, exit)
    }
}
