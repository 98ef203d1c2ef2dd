//! The data for one row of the report: the results of one variant (a planted bug, or the correct
//! Raft) in all worlds, and example runs for its numbers.

use contract::subject::Variant;
use engine::run::Harness;
use engine::sweep::{Campaign, Cell, Tally};
use simulator::oracle::{Check, Level};

use crate::results::text::{best, label};

pub struct BugRow<'a> {
    campaign: &'a Campaign,
    pub cells: &'a [Cell],
    pub sum: Tally,
    /// What the page calls this row: the name of its bug, or else that of the Raft itself.
    pub label: &'a str,
    /// The description of this variant, if the Raft in this build has a variant of that name.
    pub known: Option<&'a Variant>,
}

/// One of the runs that a number in the report counts, which is offered to the reader as an
/// example.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub cell: &'a Cell,
    pub seed: u64,
    /// A check that fires in this run. Result folders of older versions do not always record one.
    pub check: Option<Check>,
}

impl<'a> BugRow<'a> {
    /// Returns a row for each bug, the least often caught first, and then the row of the correct
    /// Raft.
    pub fn ranked(harness: &'a Harness, campaign: &'a Campaign) -> Vec<Self> {
        let row = |cells: &'a [Cell]| {
            let mut sum = Tally::default();
            cells.iter().for_each(|cell| sum.add(&cell.tally));
            let label =
                label(&cells[0], campaign, harness.control_name_of(&campaign.settings.subject));
            Self { campaign, cells, sum, label, known: harness.describe(&cells[0].variant) }
        };
        let mut rows: Vec<_> = campaign.rows().map(row).collect();
        rows.sort_by_key(|row| (row.is_control(), row.best().tally.caught, row.sum.failed()));
        rows
    }

    pub fn name(&self) -> &'a str {
        &self.cells[0].variant
    }

    /// The HTML id of this variant's section of the report.
    pub fn id(&self) -> String {
        format!("bug/{}", self.name())
    }

    /// The HTML id of the details of this variant's catch rate, in one world and at one level.
    pub fn rate_id(&self, world: usize, level: Level) -> String {
        format!("{}/{world}/{level}", self.id())
    }

    /// The HTML id of the details of how often `check` fires for this variant.
    pub fn check_id(&self, check: Check) -> String {
        format!("{}/{check}", self.id())
    }

    pub fn is_control(&self) -> bool {
        self.cells[0].is_control()
    }

    pub fn is_never_reached(&self) -> bool {
        self.cells.iter().all(Cell::not_reached)
    }

    pub fn best(&self) -> &'a Cell {
        best(self.cells)
    }

    pub fn best_rate(&self) -> f64 {
        self.best().tally.per_seed(self.best().tally.caught)
    }

    /// Returns the invariant that most often fires first in this variant's runs.
    pub fn first_check(&self) -> Option<Check> {
        self.sum.top_check().filter(|_| self.sum.caught > 0).map(|(check, _)| check)
    }

    /// Returns an example of a run in which `check` fires, from the world where it fires most
    /// often.
    pub fn firing(&self, check: Check) -> Option<Example<'a>> {
        let examples = self.cells.iter().rev().filter_map(|cell| Example::firing(cell, check));
        examples.max_by_key(|example| example.cell.tally.counts(check).fired)
    }

    /// Returns the arguments of the command that shows `example`. Several checks may fire in that
    /// run, so the command names the one to explain.
    pub fn arguments(&self, example: Example<'_>) -> Vec<String> {
        let mut arguments = self.campaign.arguments(example.cell, example.seed);
        arguments.extend(example.check.iter().flat_map(|it| ["--explain".into(), it.to_string()]));
        arguments
    }
}

impl<'a> Example<'a> {
    fn firing(cell: &'a Cell, check: Check) -> Option<Self> {
        let first = cell.tally.first.filter(|&(_, first)| first == check).map(|(seed, _)| seed);
        let seed = cell.tally.counts(check).seed.or(first)?;
        Some(Self { cell, seed, check: Some(check) })
    }

    /// Returns the lowest recorded seed, in one variant's results for one world, whose run has a
    /// violation at least as grave as `level`.
    pub fn reaching(cell: &'a Cell, level: Level) -> Option<Self> {
        let tally = &cell.tally;
        let first = tally.first.map(|(_, check)| check);
        let checks = first.into_iter().chain(tally.checks.keys().copied());
        let named = checks
            .filter(|check| check.level() >= level && (check.is_invariant() || tally.flagged == 0))
            .filter_map(|it| Self::firing(cell, it));
        let damage = tally.first_damage.filter(|_| level == Level::Safety);
        named.chain(damage.map(|seed| Self { cell, seed, check: None })).min_by_key(|it| it.seed)
    }
}
