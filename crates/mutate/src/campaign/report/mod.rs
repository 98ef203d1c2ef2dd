//! The reports of the `mutate` command: plain text, `mutants.csv`, an HTML page, and JSON in the
//! format of the Stryker mutation-testing tools.

mod bugs;
mod gaps;
mod page;
mod stryker;
pub(crate) mod text;

use anyhow::Result;
use engine::csv_file;
use engine::files::write_file;
use reports::folder::Folder;
use serde::Serialize;

use super::mutant::Site;
use super::shell::quoted;
use super::verdict::{FailedRun, Goal, MutantVerdict, Scorecard};

/// The folder, within that of the results, that has a repro and a patch for each gap.
pub(super) const GAPS_FOLDER: &str = "gaps";
pub(super) const STRYKER_REPORT: &str = "mutation-report.json";

pub(super) fn write(folder: Folder, card: &Scorecard<'_>) -> Result<()> {
    let mut files = vec![
        ("mutants.csv", table_file(&rows(card))),
        ("survivors.txt", text::survivors(card, &card.survivors())),
        ("caught.txt", text::catches(card)),
        ("unexplained.toml", text::unexplained_template(card)),
        (STRYKER_REPORT, stryker::report(card)?),
        ("mutation-report.html", page::render(card)),
    ];
    if card.has_both_judges() {
        files.extend([
            ("gaps.txt", gaps::whole_text(card)),
            ("gaps.csv", table_file(&gaps::rows(card))),
        ]);
    }
    if card.goal == Goal::Rates {
        files.push(("bugs.csv", table_file(&bugs::rows(card))));
    }
    for verdict in &card.verdicts {
        let path = |kind| {
            folder.path().join(GAPS_FOLDER).join(format!("{}.{kind}", verdict.site.mutant.id))
        };
        if verdict.record.is_proven {
            write_file(&path("diff"), &gaps::patch(verdict.site, &card.home))?;
        } else if verdict.record.is_noticed_by_tests() {
            // It may have been a gap in an earlier audit.
            _ = ["diff", "json"].map(|kind| std::fs::remove_file(path(kind)));
        }
    }
    folder.commit(&Vec::from_iter(files.into_iter().map(|(name, text)| (name.to_owned(), text))))
}

fn table_file(rows: &[impl Serialize + Default]) -> String {
    csv_file::file(&csv_file::records(rows))
}

/// Returns a shell command that repeats the failed run, with the same mutant switched on.
fn command(failure: &FailedRun) -> String {
    let variables = failure.environment.iter().map(|(name, value)| format!("{name}={value} "));
    variables.collect::<String>() + &engine::command(&quoted(&failure.program), &failure.arguments)
}

fn one_line(code: &str) -> String {
    code.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A row of `mutants.csv`. It has no timings and no absolute paths, so the same settings always
/// give the same file.
#[derive(Default, Serialize)]
pub(crate) struct MutantRow<'c> {
    id: &'c str,
    file: &'c str,
    line: usize,
    function: &'c str,
    operator: String,
    original: String,
    status: String,
    check: &'c str,
    world: &'c str,
    seed: Option<u64>,
    replacement: String,
    detail: String,
    runs: usize,
    changed_runs: usize,
    undecided_runs: usize,
    operations: u64,
    operations_unmutated: u64,
    messages: u64,
    messages_unmutated: u64,
    reason: &'c str,
    tests: String,
    gap: String,
}

impl<'c> MutantRow<'c> {
    /// Returns the row for a mutant that has not been run, as `--list` shows it.
    pub(crate) fn listed(site: Site<'c>) -> Self {
        Self {
            id: &site.mutant.id,
            file: &site.file.name,
            line: site.line(),
            function: &site.mutant.function,
            operator: site.mutant.operator.to_string(),
            original: one_line(site.original()),
            replacement: one_line(&site.mutant.replacement),
            ..Self::default()
        }
    }

    fn judged(card: &'c Scorecard<'c>, verdict: &'c MutantVerdict<'c>) -> Self {
        let (failure, record, trials) =
            (verdict.failure(), &verdict.record, &verdict.record.trials);
        let detail = failure.map(|failure| &failure.detail).or(record.rejection.as_ref());
        let detail = detail.or(record.tests.as_ref().map(|tests| &tests.detail));
        Self {
            status: verdict.status.to_string(),
            check: failure.map_or("", |failure| &failure.check),
            world: failure.map_or("", |failure| &failure.world),
            seed: failure.map(|failure| failure.seed),
            detail: one_line(detail.map_or("", String::as_str)),
            runs: trials.runs,
            changed_runs: trials.changed_runs,
            undecided_runs: trials.undecided_runs,
            operations: trials.operations.mutated,
            operations_unmutated: trials.operations.unmutated,
            messages: trials.messages.mutated,
            messages_unmutated: trials.messages.unmutated,
            reason: card.reason(verdict).unwrap_or_default(),
            tests: record.test_outcome().map(|it| it.to_string()).unwrap_or_default(),
            gap: verdict.gap.map(|it| it.to_string()).unwrap_or_default(),
            ..Self::listed(verdict.site)
        }
    }
}

pub(crate) fn rows<'c>(card: &'c Scorecard<'c>) -> Vec<MutantRow<'c>> {
    card.verdicts.iter().map(|verdict| MutantRow::judged(card, verdict)).collect()
}
