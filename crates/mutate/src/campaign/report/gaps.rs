//! The part of the report that lists the gaps in the tests, the most harmful first.

use std::collections::BTreeMap;
use std::path::Path;

use engine::table::Table;
use serde::Serialize;

use super::{command, one_line, text};
use crate::campaign::mutant::{Mutator, Site};
use crate::campaign::simulation::evidence::{Blame, Harm};
use crate::campaign::verdict::{Fate, Gap, MutantVerdict, Scorecard};

/// The unchanged lines on each side of a change, in a patch.
const CONTEXT_LINES: usize = 3;

/// Gaps on the same or neighbouring lines of one function. One new test usually closes them all.
pub(super) struct Neighbours<'c> {
    /// The most harmful of them, and the case against it.
    pub(super) lead: &'c MutantVerdict<'c>,
    pub(super) blame: &'c Blame,
    pub(super) others: Vec<Site<'c>>,
}

fn lines_of(site: Site<'_>) -> [usize; 2] {
    [site.line(), site.file.line(site.mutant.bytes.end - 1)]
}

fn are_neighbours(first: Site<'_>, second: Site<'_>) -> bool {
    first.mutant.operator != Mutator::Named
        && first.file.name == second.file.name
        && first.mutant.function == second.mutant.function
        && second.line() <= first.line() + 1
}

/// Returns the gaps of this kind that the user has not accepted, with neighbours merged.
pub(super) fn merged<'c>(card: &'c Scorecard<'c>, kind: Gap) -> Vec<Neighbours<'c>> {
    let gaps = card.verdicts.iter().filter(|it| it.gap == Some(kind) && card.reason(it).is_none());
    let gaps: Vec<_> =
        gaps.filter_map(|verdict| Some((verdict, verdict.record.blame.as_ref()?))).collect();
    let merge = |group: &[(&'c MutantVerdict<'c>, &'c Blame)]| {
        let mut group = group.to_vec();
        group.sort_by_key(|(_, blame)| Harm::of(&blame.failure.check));
        let (lead, blame) = group.remove(0);
        Neighbours { lead, blame, others: group.iter().map(|(other, _)| other.site).collect() }
    };
    let mut merged: Vec<_> =
        gaps.chunk_by(|(a, _), (b, _)| are_neighbours(a.site, b.site)).map(merge).collect();
    merged.sort_by_key(|gap| gap.harm());
    merged
}

impl Neighbours<'_> {
    pub(super) fn harm(&self) -> Harm {
        Harm::of(&self.blame.failure.check)
    }

    pub(super) fn title(&self) -> String {
        let site = self.lead.site;
        let function = Some(&site.mutant.function).filter(|name| !name.is_empty());
        let function = function.map(|name| format!(", in {name}")).unwrap_or_default();
        format!("{}{function}: {}", text::place(site), self.harm())
    }

    /// Says what goes wrong, as the check that fired has put it.
    pub(super) fn sentence(&self) -> String {
        let failure = &self.blame.failure;
        match &*failure.check {
            "" => one_line(&failure.detail),
            check => format!("{} ({check})", one_line(&failure.detail)),
        }
    }

    pub(super) fn evidence(&self) -> String {
        let Blame { fresh, unmutated, .. } = self.blame;
        format!(
            "That happens in {} of {} fresh runs with this change, and in {} of {} runs without it.",
            fresh.hits, fresh.trials, unmutated.hits, unmutated.trials
        )
    }

    fn text(&self, number: usize) -> String {
        let site = self.lead.site;
        let mut lines = changed_lines(site);
        lines.extend([self.sentence(), self.evidence(), command(&self.blame.failure)]);
        lines.extend(
            self.others
                .iter()
                .map(|&it| format!("Likewise at line {}: {}", it.line(), text::change(it))),
        );
        format!("{number}. {}\n    {}\n\n", self.title(), lines.join("\n    "))
    }
}

/// Returns the whole lines that a mutant touches, before and after the change. A line that a deletion
/// leaves empty is dropped.
fn before_and_after(site: Site<'_>) -> [String; 2] {
    let (file, mutant) = (site.file, site.mutant);
    let (start, end) = (file.line_before(mutant.bytes.start), &file.text[mutant.bytes.end..]);
    let end = end.split_inclusive('\n').next().unwrap_or_default();
    let after = format!("{start}{}{end}", mutant.replacement);
    [
        format!("{start}{}{end}", site.original()),
        if after.trim().is_empty() { String::new() } else { after },
    ]
}

/// Returns the change as the lines of a diff, without their common indentation.
fn changed_lines(site: Site<'_>) -> Vec<String> {
    let [before, after] = before_and_after(site);
    let indentation = &before[..before.len() - before.trim_start().len()];
    let marked = |mark, text: &str| {
        Vec::from_iter(
            text.lines()
                .map(|line| format!("{mark} {}", line.strip_prefix(indentation).unwrap_or(line))),
        )
    };
    [marked('-', &before), marked('+', &after)].concat()
}

/// Returns the change as a unified diff, for `patch -p1` in the crate or module `home`.
pub(super) fn patch(site: Site<'_>, home: &Path) -> String {
    let ([first, last], [before, after]) = (lines_of(site), before_and_after(site));
    let lines: Vec<_> = site.file.text.split_inclusive('\n').collect();
    let above = lines[(first - 1).saturating_sub(CONTEXT_LINES)..first - 1].concat();
    let below = lines[last..lines.len().min(last + CONTEXT_LINES)].concat();
    let marked = |mark: char, text: &str| -> String {
        let ending =
            |line: &str| if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        text.split_inclusive('\n').map(|line| format!("{mark}{line}{}", ending(line))).collect()
    };
    let name = site.file.path.strip_prefix(home).unwrap_or(&site.file.path).display();
    let (start, context) =
        (first - above.lines().count(), above.lines().count() + below.lines().count());
    let [old, new] = [&before, &after].map(|text| context + text.lines().count());
    let body =
        [marked(' ', &above), marked('-', &before), marked('+', &after), marked(' ', &below)]
            .concat();
    // The tab tells `patch` where a name with spaces ends.
    format!("--- a/{name}\t\n+++ b/{name}\t\n@@ -{start},{old} +{start},{new} @@\n{body}")
}

pub(super) const CONFIRMED: &str = "The tests pass with each of these changes, and yet it does harm in the simulator. The command shows a small run in which it does.";
pub(super) const UNCONFIRMED: &str = "Each of these passes the tests and has failed in the simulator, but too rarely to rule out a defect that is there without it. More seeds or more time will tell.";
pub(super) const UNSEEN: &str = "The tests miss these mutants, and the simulator never ran their code or never saw them change a run. It cannot tell whether they are harmful. An adapter that uses more of the library would.";

/// Returns the confirmed gaps, and then the unconfirmed ones.
pub(super) fn text(card: &Scorecard<'_>) -> String {
    let section = |title: &str, meaning: &str, kind| {
        let entries: String =
            (1..).zip(merged(card, kind)).map(|(number, gap)| gap.text(number)).collect();
        if entries.is_empty() { entries } else { format!("{title}\n{meaning}\n\n{entries}") }
    };
    section("Gaps in the tests", CONFIRMED, Gap::Confirmed)
        + &section("Unconfirmed gaps", UNCONFIRMED, Gap::Unconfirmed)
}

pub(super) fn whole_text(card: &Scorecard<'_>) -> String {
    let unseen = unseen_code(card)
        .map(|table| format!("Code that neither judge sees\n{UNSEEN}\n\n{}", table.plain()));
    format!("{}{}\n\n{}", text(card), text::score(card), unseen.unwrap_or_default())
}

/// Counts, for each function, the survivors about which the simulator could learn nothing.
pub(super) fn unseen_code(card: &Scorecard<'_>) -> Option<Table> {
    let mut functions = BTreeMap::<_, [usize; 2]>::new();
    for verdict in card.survivors() {
        if let Some(column) =
            [Fate::Unreached, Fate::Unchanged].iter().position(|&it| it == verdict.status)
        {
            functions
                .entry((&verdict.site.file.name, &verdict.site.mutant.function))
                .or_default()[column] += 1;
        }
    }
    let mut table = Table::new(["file", "function", "unreached", "unchanged"], 2..4);
    for (&(file, function), [unreached, unchanged]) in &functions {
        table.push([file.clone(), function.clone(), unreached.to_string(), unchanged.to_string()]);
    }
    (!functions.is_empty()).then_some(table)
}

/// A row of `gaps.csv`, for one confirmed gap and its neighbours.
#[derive(Default, Serialize)]
pub(super) struct GapRow {
    file: String,
    line: usize,
    change: String,
    check: String,
    function: String,
    harm: String,
    fresh_runs: u64,
    fresh_failures: u64,
    unmutated_runs: u64,
    unmutated_failures: u64,
    id: String,
    neighbours: String,
}

pub(super) fn rows(card: &Scorecard<'_>) -> Vec<GapRow> {
    let row = |gap: Neighbours<'_>| {
        let (site, Blame { failure, fresh, unmutated, .. }) = (gap.lead.site, gap.blame);
        GapRow {
            file: site
                .file
                .path
                .strip_prefix(&card.home)
                .unwrap_or(&site.file.path)
                .display()
                .to_string(),
            line: site.line(),
            change: text::change(site),
            check: failure.check.clone(),
            function: site.mutant.function.clone(),
            harm: gap.harm().to_string(),
            fresh_runs: fresh.trials,
            fresh_failures: fresh.hits,
            unmutated_runs: unmutated.trials,
            unmutated_failures: unmutated.hits,
            id: site.mutant.id.clone(),
            neighbours: Vec::from_iter(gap.others.iter().map(|other| &*other.mutant.id)).join(" "),
        }
    };
    merged(card, Gap::Confirmed).into_iter().map(row).collect()
}
