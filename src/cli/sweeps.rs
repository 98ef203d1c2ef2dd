//! The commands that make many runs: sweeps, `merge`, the studies and `witnesses`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Cli, Exit, arguments, warn};
use crate::campaign::folder::{Folder, write_file};
use crate::campaign::studies::{Sheet, Study};
use crate::campaign::sweep::sweep;
use crate::campaign::witness;
use crate::campaign::{Campaign, Cell, Seeds, Shard, merge};
use crate::oracle::Level;
use crate::report::{self, matrix};
use crate::run::{Choices, Settings, determinism};
use crate::sim::Outcome;

impl Cli<'_> {
    fn announce(&self, outcome: &Outcome, arguments: Vec<String>) {
        let first = &outcome.violations[0];
        warn(&format!(
            "The correct variant failed {}: {}\n  {}",
            first.check,
            first.breach,
            self.command(&arguments)
        ));
    }

    /// Commands that show failing seeds: each of the control's, and one bug's first catch and damage.
    fn pointers(&self, campaign: &Campaign) -> String {
        let point = |what: &str, cell: &Cell, seed: u64| {
            format!("{what}:\n  {}\n", self.command(&campaign.arguments(cell, seed)))
        };
        let first = |what: &str, cell: &Cell| Some(point(what, cell, cell.tally.first?.0));
        let mut text: String = campaign
            .cells
            .iter()
            .filter(|cell| cell.is_control())
            .filter_map(|cell| first(&format!("To see the control fail in {}", cell.world), cell))
            .collect();
        if let Some(row) =
            campaign.rows().skip(1).find(|row| matrix::best(row).tally.first.is_some())
        {
            let best = matrix::best(row);
            text.extend(first("To see a first seed", best));
            let damaged = row
                .iter()
                .filter(|_| campaign.rows().count() == 2)
                .max_by_key(|cell| cell.tally.damage);
            if let Some(cell) = damaged
                && let Some(seed) = cell.tally.first_damage
                && (cell.world != best.world
                    || best.tally.first.is_none_or(|first| first.0 != seed))
            {
                text += &point("To see damage", cell, seed);
            }
        }
        text
    }

    pub(super) fn sweep(&self, variants: &[&str], arguments: arguments::Sweep) -> Result<Exit> {
        let worlds = self.harness.usual_worlds(variants);
        let settings = Settings::new(self.harness, arguments.setting.choices(worlds, "mixed"))?;
        let seeds = (arguments.seeds, arguments.shard);
        determinism::vet_child(&settings, None, arguments.seeds.first)?;
        let announce = |outcome: &Outcome, arguments| self.announce(outcome, arguments);
        let Some(out) = arguments.out else {
            let campaign = sweep(&settings, variants, seeds, None, &announce)?;
            let exit = self.conclude(&campaign, &campaign.excuses(&settings));
            return campaign.ensure_reported_truly(&settings).and(exit);
        };
        let folder = Folder::open(&out)?;
        let campaign = folder.stream("seeds.csv", |records| {
            sweep(&settings, variants, seeds, Some(records), &announce)
        })?;
        let exit = self.publish(folder, &campaign, &campaign.excuses(&settings));
        campaign.ensure_reported_truly(&settings).and(exit)
    }

    pub(super) fn merge(&self, parts: &[PathBuf], out: &Path) -> Result<Exit> {
        let folder = Folder::open(out)?;
        let campaign =
            folder.stream("seeds.csv", |records| merge::merge(self.harness, parts, records))?;
        self.publish(folder, &campaign, "")
    }

    fn publish(&self, folder: Folder, campaign: &Campaign, excuses: &str) -> Result<Exit> {
        let sheets = Sheet::all_in(folder.path(), None);
        let saved = report::campaign_files(self.harness, campaign, &sheets)
            .and_then(|files| folder.commit(&files));
        // The table is worth showing even if it could not be saved.
        let exit = self.conclude(campaign, excuses);
        saved.and(exit)
    }

    fn conclude(&self, campaign: &Campaign, excuses: &str) -> Result<Exit> {
        let (exit, reason) = if campaign.control_failed() {
            (Exit::Failure, excuses)
        } else if campaign.control().why_empty().is_some() {
            (Exit::Inconclusive, "The exit code is 3, because too little was judged.\n")
        } else if campaign.shard == Shard::WHOLE && !campaign.survivors().is_empty() {
            (
                Exit::Inconclusive,
                "The exit code is 3, because a bug survived. More seeds may catch it.\n",
            )
        } else {
            (Exit::Success, "")
        };
        let skipped =
            self.harness.skipped(campaign.control().exercised.into_keys().collect()).concat();
        self.answer(
            &(matrix::plain(campaign) + &skipped + &self.pointers(campaign) + reason),
            campaign,
            exit,
        )
    }

    pub(super) fn study(
        &self,
        study: Study,
        arguments: arguments::StudyFlags,
        freeze: Option<f64>,
    ) -> Result<Exit> {
        let (worlds, last) = study.defaults();
        let mut choices = arguments.setting.choices(worlds, "classic");
        choices.set.extend(freeze.map(|share| format!("faults.freeze_share={share:?}")));
        let checks = Settings::new(self.harness, choices.clone())?.checks();
        let folder = arguments.out.as_deref().map(Folder::open).transpose()?;
        let (sheet, failures) = study.run(
            self.harness,
            &choices,
            arguments.seeds.unwrap_or(Seeds { first: 1, last }),
        )?;

        let mut text = report::studies::table(&sheet).plain();
        let json = serde_json::to_value(&sheet)?;
        text.extend(self.harness.skipped(checks));
        for failure in &failures {
            let what = if failure.expected {
                "To see a stale lease read"
            } else {
                "THE CORRECT VARIANT FAILED"
            };
            text += &format!("\n{what}:\n  {}\n", self.command(&failure.arguments));
        }
        if let Some(folder) = folder {
            let mut files = report::study_files(&sheet);
            if let Ok(campaign) = merge::read_campaign(folder.path()) {
                let sheets = Sheet::all_in(folder.path(), Some(sheet));
                files.push(report::page_file(self.harness, &campaign, &sheets));
            }
            folder.commit(&files)?;
        }
        self.answer(
            &text,
            &json,
            if failures.iter().all(|failure| failure.expected) {
                Exit::Success
            } else {
                Exit::Failure
            },
        )
    }

    pub(super) fn witnesses(
        &self,
        suite: &str,
        level: Level,
        seeds: Seeds,
        out: &Path,
    ) -> Result<Exit> {
        let variants = self.harness.suite(suite)?;
        let worlds =
            self.harness.usual_worlds(&variants).iter().map(|&world| world.into()).collect();
        let settings = Settings::new(self.harness, Choices { worlds, ..Choices::default() })?;
        ensure!(!out.is_file(), "{} is a file: --out needs a folder", out.display());
        let (mut text, mut exit) = (String::new(), Exit::Success);
        for (variant, repro) in
            variants.iter().zip(witness::find(&settings, &variants, seeds, level)?)
        {
            let Some(repro) = repro else {
                text += &format!("{variant}: not caught on seeds {seeds}\n");
                exit = Exit::Inconclusive;
                continue;
            };
            write_file(&out.join(variant).join("witness.json"), &repro.to_json()?)?;
            text += &format!(
                "{variant}: {} ({}), faults: {}\n",
                repro.violation.invariant,
                repro.violation.level,
                repro.scenario.faults.len()
            );
        }
        self.tell(&text, exit)
    }
}
