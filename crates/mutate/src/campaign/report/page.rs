//! The HTML report of `mutate`. It lists the gaps in the tests and the other survivors, and then shows the
//! source code with each mutant at its line.

use maud::{Markup, PreEscaped, html};
use strum::VariantArray;

use super::{bugs, command, gaps, text};
use crate::campaign::mutant::{Mutator, Site};
use crate::campaign::verdict::{Fate, Gap, Goal, MutantVerdict, Scorecard};
use reports::page::{html_table, page};

pub(crate) fn render(card: &Scorecard<'_>) -> String {
    let (accepted, unexplained): (Vec<_>, Vec<_>) = card
        .survivors()
        .into_iter()
        .filter(|verdict| verdict.gap.is_none() || card.reason(verdict).is_some())
        .partition(|verdict| card.reason(verdict).is_some());
    let mut files: Vec<_> =
        card.verdicts.chunk_by(|a, b| a.site.file.name == b.site.file.name).collect();
    files.sort_by_key(|verdicts| std::cmp::Reverse(alive(verdicts)));
    let body = html! {
        style { (PreEscaped(include_str!("page.css"))) }
        p { (text::score(card)) }
        (gap_list(card, Gap::Confirmed, "Gaps in the tests", gaps::CONFIRMED))
        (gap_list(card, Gap::Unconfirmed, "Unconfirmed gaps", gaps::UNCONFIRMED))
        @if card.test_command.is_some() { h2 { "All the mutants" } } @else { (score_bar(card)) }
        @if card.goal == Goal::Rates { (html_table(&bugs::table(card))) }
        (html_table(&text::counts(card)))
        p.faint { (text::settings(card)) }
        @for sentence in text::caveats(card) { p { (sentence) } }
        @for sentence in text::stale(card) { p.broken { (sentence) } }
        @if let Some(table) = gaps::unseen_code(card).filter(|_| card.has_both_judges()) {
            h2 { "Code that neither judge sees" }
            p.faint { (gaps::UNSEEN) }
            (html_table(&table))
        }
        (survivor_list(card, if card.has_both_judges() { "Other survivors" } else { "Survivors without a reason" }, &unexplained))
        (survivor_list(card, "Accepted survivors", &accepted))
        h2 { "The source" }
        p.faint { "Each mark counts the mutants that begin on its line. Open a line to see them." }
        @for verdicts in files { (source(card, verdicts)) }
    };
    page(&format!("Mutants of {}", card.title), body)
}

fn alive(verdicts: &[MutantVerdict<'_>]) -> usize {
    verdicts.iter().filter(|verdict| verdict.is_alive()).count()
}

fn score_bar(card: &Scorecard<'_>) -> Markup {
    let mut end = 0;
    let parts = Fate::VARIANTS.iter().map(|&status| {
        end += card.count(status);
        (status, end - card.count(status), card.count(status))
    });
    let parts: Vec<_> = parts.collect();
    html! {
        svg.bar viewBox={ "0 0 " (end.max(1)) " 1" } preserveAspectRatio="none" aria-hidden="true" {
            @for (status, x, width) in &parts { rect class=(status) x=(x) width=(width) height="1" {} }
        }
        p { @for (status, _, count) in &parts { (mark(&status.to_string(), *count)) " " } }
    }
}

/// The word, and the class in `page.css`, that marks a mutant in the source.
fn label(verdict: &MutantVerdict<'_>) -> String {
    if verdict.gap == Some(Gap::Confirmed) { "gap".to_owned() } else { verdict.status.to_string() }
}

fn mark(status: &str, count: usize) -> Markup {
    html! { span.mark.(status) { (count) " " (status) } }
}

fn gap_list(card: &Scorecard<'_>, kind: Gap, title: &str, meaning: &str) -> Markup {
    let gaps = gaps::merged(card, kind);
    html! {
        @if !gaps.is_empty() {
            h2 { (title) " (" (gaps.len()) ")" }
            p.faint { (meaning) }
        }
        @for gap in &gaps {
            div.mutant.gap {
                a href={ "#" (gap.lead.site.mutant.id) } { b { (gap.title()) } }
                (diff(gap.lead.site))
                div { (gap.sentence()) }
                div.faint { (gap.evidence()) }
                pre { (command(&gap.blame.failure)) }
                @for &other in &gap.others {
                    div.faint { "Likewise at line " (other.line()) ": " code { (text::change(other)) } }
                }
            }
        }
    }
}

fn survivor_list(card: &Scorecard<'_>, title: &str, survivors: &[&MutantVerdict<'_>]) -> Markup {
    html! {
        @if !survivors.is_empty() { h2 { (title) " (" (survivors.len()) ")" } }
        @for verdict in survivors {
            @let site = verdict.site;
            div.mutant.(verdict.status) {
                a href={ "#" (site.mutant.id) } { (text::place(site)) } " "
                (description(card, verdict))
            }
        }
    }
}

fn description(card: &Scorecard<'_>, verdict: &MutantVerdict<'_>) -> Markup {
    html! {
        code.faint { (verdict.site.mutant.id) }
        (diff(verdict.site))
        div { (text::outcome_line(verdict)) }
        @if let Some(reason) = card.reason(verdict) { div { b { "Accepted: " } (reason) } }
    }
}

/// Renders the lines that a mutant changes, with the old code struck out and the new code beside
/// it.
fn diff(site: Site<'_>) -> Markup {
    let (file, mutant) = (site.file, site.mutant);
    html! {
        pre.diff {
            (file.line_before(mutant.bytes.start).trim_start())
            del { (site.original()) }
            @if mutant.operator != Mutator::Delete { " " ins { (mutant.replacement) } }
            (file.line_after(mutant.bytes.end))
        }
    }
}

/// Renders one source file with its mutants. All `verdicts` must belong to that file.
fn source(card: &Scorecard<'_>, verdicts: &[MutantVerdict<'_>]) -> Markup {
    let file = verdicts[0].site.file;
    let on_line = |number: usize| {
        let first = verdicts.partition_point(|verdict| verdict.site.line() < number);
        let end = verdicts.partition_point(|verdict| verdict.site.line() <= number);
        verdicts[first..end].iter().collect()
    };
    html! {
        details.file {
            summary { b { (file.name) } ": " (alive(verdicts)) " alive of " (verdicts.len()) }
            @for (number, code) in (1..).zip(file.text.lines()) {
                (source_line(card, html! { i { (number) } code { (code) } }, on_line(number)))
            }
        }
    }
}

fn source_line(
    card: &Scorecard<'_>,
    code: Markup,
    mut verdicts: Vec<&MutantVerdict<'_>>,
) -> Markup {
    verdicts.sort_by_key(|verdict| (verdict.gap.is_none(), verdict.status));
    let Some(worst) = verdicts.first() else { return html! { div.line { (code) } } };
    html! {
        details.(label(worst)) {
            summary.line {
                (code)
                span.marks {
                    @for same in verdicts.chunk_by(|a, b| label(a) == label(b)) {
                        (mark(&label(same[0]), same.len()))
                    }
                }
            }
            @for verdict in &verdicts {
                div.mutant.(label(verdict)) id=(verdict.site.mutant.id) {
                    (description(card, verdict))
                    @if let Some(failure) = verdict.failure() { pre { (command(failure)) } }
                }
            }
        }
    }
}
