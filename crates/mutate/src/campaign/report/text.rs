//! The results of `mutate` as plain text.

use std::path::Path;

use engine::sweep::Shard;
use engine::table::Table;
use strum::VariantArray;

use super::{bugs, command, gaps, one_line};
use crate::campaign::mutant::{Mutator, Site};
use crate::campaign::simulation::Trials;
use crate::campaign::suite::TestOutcome;
use crate::campaign::verdict::{Cost, FailedRun, Fate, Gap, Goal, MutantVerdict, Scorecard};

/// The most characters to show of a mutant's original code, and likewise of its replacement.
const CODE_WIDTH: usize = 100;

fn shortened(code: &str) -> String {
    let code = one_line(code);
    match code.char_indices().nth(CODE_WIDTH) {
        Some((cut, _)) => format!("{} ...", &code[..cut]),
        None => code,
    }
}

/// Describes a mutant's change on one line, as `original  =>  replacement`.
pub(super) fn change(site: Site<'_>) -> String {
    let original = shortened(site.original());
    match site.mutant.operator {
        Mutator::Delete => format!("{original}  =>  (deleted)"),
        _ => format!("{original}  =>  {}", shortened(&site.mutant.replacement)),
    }
}

pub(crate) fn place(site: Site<'_>) -> String {
    format!("{}:{}", site.file.name, site.line())
}

fn difference(cost: Cost) -> String {
    match cost.unmutated {
        0 => format!("+{}", cost.mutated),
        base => format!("{:+.1}%", 100.0 * (cost.mutated as f64 / base as f64 - 1.0)),
    }
}

fn failure_sentence(failure: &FailedRun) -> String {
    let FailedRun { check, detail, world, seed, .. } = failure;
    let what = if check.is_empty() { detail.clone() } else { format!("{check}: {detail}") };
    format!("in {world}, seed {seed}, {}", one_line(&what))
}

/// Describes on one line what happened to a mutant: its status, and the evidence for that status.
pub(crate) fn outcome_line(verdict: &MutantVerdict<'_>) -> String {
    let (status, record) = (verdict.status, &verdict.record);
    let Trials { runs, changed_runs, undecided_runs, operations, messages, next_run, .. } =
        record.trials;
    let simulator = match verdict.failure() {
        Some(failure) if status == Fate::Undecided => {
            Some(format!("not confirmed, but {}", failure_sentence(failure)))
        }
        Some(failure) => Some(failure_sentence(failure)),
        None if next_run == 0 => None,
        None if runs == 0 => Some("no run gets there".to_owned()),
        None if changed_runs == 0 => Some(format!("the same in all {runs} runs that get there")),
        None => Some(format!(
            "changed {changed_runs} of {runs} runs, operations {}, messages {}",
            difference(operations),
            difference(messages)
        )),
    };
    let tests = record.tests.as_ref().map(|tests| match tests.outcome {
        TestOutcome::Failed if tests.detail.is_empty() => "the tests fail".to_owned(),
        TestOutcome::Failed => format!("the tests fail ({})", tests.detail),
        TestOutcome::Timeout => "the tests time out".to_owned(),
        TestOutcome::Passed => "the tests pass".to_owned(),
        TestOutcome::Unreached => "no test gets there".to_owned(),
    });
    let mut evidence = Vec::from_iter(
        record.rejection.as_deref().map(one_line).into_iter().chain(tests).chain(simulator),
    );
    if undecided_runs > 0 {
        evidence.push(format!("{undecided_runs} runs are undecided"));
    } else if status == Fate::Undecided && record.blame.is_none() {
        evidence.push("the time was up before it was judged".to_owned());
    }
    format!("{status}: {}", evidence.join("; "))
}

fn entry(verdict: &MutantVerdict<'_>) -> String {
    let site = verdict.site;
    format!(
        "{}  {}\n    {}\n    {}\n",
        site.mutant.id,
        place(site),
        change(site),
        outcome_line(verdict)
    )
}

pub(crate) fn survivors(card: &Scorecard<'_>, survivors: &[&MutantVerdict<'_>]) -> String {
    let with_reason = |verdict: &&MutantVerdict<'_>| match card.reason(verdict) {
        Some(reason) => format!("{}    accepted: {reason}\n", entry(verdict)),
        None => entry(verdict),
    };
    survivors.iter().map(with_reason).collect()
}

pub(crate) fn catches(card: &Scorecard<'_>) -> String {
    let with_command = |verdict: &MutantVerdict<'_>| match verdict.failure() {
        Some(failure) => format!("{}    {}\n", entry(verdict), command(failure)),
        None => entry(verdict),
    };
    card.verdicts
        .iter()
        .filter(|it| matches!(it.status, Fate::Caught | Fate::Hang))
        .map(with_command)
        .collect()
}

/// Returns TOML that lists the mutants which were neither caught nor accepted. To accept one, the
/// user moves its line to the `--survivors` file and gives a reason.
pub(crate) fn unexplained_template(card: &Scorecard<'_>) -> String {
    let line = |verdict: &MutantVerdict<'_>| {
        format!("    \"{}\", # {}\n", verdict.site.mutant.id, change(verdict.site))
    };
    let lines: String = card.unexplained().into_iter().map(line).collect();
    format!("[[accepted]]\nreason = \"\"\nids = [\n{lines}]\n")
}

pub(crate) fn listing(sites: &[Site<'_>]) -> String {
    let line =
        |&site: &Site<'_>| format!("{}  {}  {}\n", site.mutant.id, place(site), change(site));
    sites.iter().map(line).collect()
}

pub(crate) fn unmutated_failure(failure: &FailedRun) -> String {
    format!(
        "The subject fails with no mutant on, so a catch would prove nothing:\n  {}\n\
         Mend that first. To see the run:\n  {}\n",
        failure_sentence(failure),
        command(failure)
    )
}

pub(crate) fn settings(card: &Scorecard<'_>) -> String {
    let mut text = format!("{} of {} mutants", card.verdicts.len(), card.sites.len());
    text.extend(card.test_command.map(|command| format!(", tested by `{command}`")));
    if let Some(simulation) = &card.simulation {
        let (worlds, choices) = (simulation.plan.world_names.join(", "), &simulation.plan.choices);
        text += &format!(
            ", on seeds {} of {worlds}, nemesis={} oracles={}",
            simulation.seeds, choices.nemesis, choices.oracles
        );
        text.extend(choices.set.iter().map(|set| format!(" {set}")));
    }
    if card.shard != Shard::WHOLE {
        text += &format!(" shard={}", card.shard);
    }
    text
}

pub(crate) fn counts(card: &Scorecard<'_>) -> Table {
    if card.test_command.is_some() { counts_with_tests(card) } else { counts_by_status(card) }
}

fn counts_by_status(card: &Scorecard<'_>) -> Table {
    let mut table = Table::new(["status", "mutants", "meaning"], 1..2);
    for &status in Fate::VARIANTS {
        let meaning = match status {
            Fate::Survived => "behaviour changed, and no check fired",
            Fate::Unchanged => "reached, but every run went as before",
            Fate::Unreached => "no run gets there",
            Fate::Undecided => "not caught, but not fully judged either",
            Fate::Caught => "a check fired",
            Fate::Hang => "looped, ran out of memory or aborted",
            Fate::Unbuildable => "does not compile, and does not count",
        };
        table.push([status.to_string(), card.count(status).to_string(), meaning.to_owned()]);
    }
    table
}

/// Says what became of a mutant when the user's tests are one of the judges. The number is the place
/// of that row in the table.
fn story(card: &Scorecard<'_>, verdict: &MutantVerdict<'_>) -> (u8, &'static str) {
    match (verdict.record.test_outcome(), verdict.gap, verdict.status) {
        (_, _, Fate::Unbuildable) => (9, "do not compile, and do not count"),
        (Some(TestOutcome::Failed), ..) => (0, "fail the tests"),
        (Some(TestOutcome::Timeout), ..) => (1, "make the tests time out"),
        (_, Some(Gap::Confirmed), _) => (2, "pass the tests, and do harm in the simulator"),
        (_, Some(Gap::Unconfirmed), _) => (3, "pass the tests, and may do harm in the simulator"),
        (_, _, Fate::Undecided) => (8, "have not been fully judged"),
        (Some(TestOutcome::Unreached), ..) if !card.has_both_judges() => {
            (5, "are in code that no test reaches")
        }
        _ if !card.has_both_judges() => (4, "pass the tests"),
        (_, _, Fate::Unchanged) => (5, "pass the tests, and change no run of the simulator"),
        (_, _, Fate::Unreached) => {
            (6, "pass the tests, and are in code that the simulator never reaches")
        }
        _ => (4, "pass the tests, and change runs of the simulator, but no harm has shown"),
    }
}

fn counts_with_tests(card: &Scorecard<'_>) -> Table {
    let mut stories: Vec<_> = card.verdicts.iter().map(|verdict| story(card, verdict)).collect();
    stories.sort();
    let mut table = Table::new(["mutants", "what they do"], 0..1);
    stories
        .chunk_by(PartialEq::eq)
        .for_each(|same| table.push([same.len().to_string(), same[0].1.to_owned()]));
    table
}

pub(crate) fn score(card: &Scorecard<'_>) -> String {
    let (stopped, built) = card.score();
    let percent_of = |all: usize| 100.0 * stopped as f64 / all.max(1) as f64;
    let score = match card.test_command {
        Some(_) => {
            let tested = card.verdicts.iter().filter(|it| it.record.tests.is_some()).count();

            format!(
                "The tests notice {stopped} of the {tested} mutants that they were given ({:.1}%).",
                percent_of(tested)
            )
        }
        None => format!("Score: {stopped} of {built} caught or hung ({:.1}%).", percent_of(built)),
    };
    if card.has_both_judges() {
        let [confirmed, unconfirmed] =
            [Gap::Confirmed, Gap::Unconfirmed].map(|kind| gaps::merged(card, kind).len());
        format!(
            "{score} Gaps, with neighbours counted as one: {confirmed} confirmed, {unconfirmed} unconfirmed."
        )
    } else {
        format!("{score} Survivors without a reason: {}.", card.unexplained().len())
    }
}

/// Returns what the reader must know in order to trust the totals.
pub(crate) fn caveats(card: &Scorecard<'_>) -> Vec<String> {
    let mut caveats = Vec::new();
    if card.has_both_judges() {
        caveats.push("A mutant in which no harm has shown may still be harmful.".to_owned());
    } else if card.simulation.is_none() && !card.is_cut_short {
        caveats.push("Only the tests have judged, because --dir builds no subject. With one, the simulator shows which survivors do harm.".to_owned());
    }
    if let Some(own) =
        card.simulation.as_ref().map(|it| it.own_failures()).filter(|own| own.hits > 0)
    {
        caveats.push(format!(
            "With no mutant on, the subject fails {} of {} runs, and no mutant is blamed for that. `hunt` shows those defects.",
            own.hits, own.trials
        ));
    }
    for verdict in card.verdicts.iter().filter(|_| card.goal == Goal::Rates) {
        let tests = verdict
            .record
            .tests
            .iter()
            .filter(|tests| !tests.detail.is_empty() && !tests.detail.contains("FAIL"));
        caveats.extend(tests.map(|tests| {
            format!("With {}, the tests end with: {}", verdict.site.mutant.id, tests.detail)
        }));
    }
    if card.is_cut_short {
        caveats.push("The time of --for is up. The same command goes on from here.".to_owned());
    }
    caveats
}

pub(crate) fn stale(card: &Scorecard<'_>) -> Vec<String> {
    let sentence = |(id, status): (&str, Option<Fate>)| match status {
        Some(status) => format!("Stale: {id} is accepted, but its status is now `{status}`."),
        None => format!("Stale: {id} is accepted, but these files have no such mutant."),
    };
    card.stale().into_iter().map(sentence).collect()
}

/// Returns the report for the terminal: the gaps or the survivors that the user has not explained, and
/// then the totals. The totals come last so that they do not scroll out of view.
pub(crate) fn summary(card: &Scorecard<'_>, out: &Path) -> String {
    let mut judged = card.unexplained();
    judged.retain(|verdict| verdict.record.tests.is_some() || verdict.record.hunted_runs > 0);
    let mut text = if card.has_both_judges() { gaps::text(card) } else { survivors(card, &judged) };
    text.extend(stale(card).into_iter().map(|sentence| sentence + "\n"));
    if !text.is_empty() && !text.ends_with("\n\n") {
        text += "\n";
    }
    let table = if card.goal == Goal::Rates { bugs::table(card) } else { counts(card) };
    text += &format!("{}: {}\n\n{}\n{}\n", card.title, settings(card), table.plain(), score(card));
    text.extend(caveats(card).into_iter().map(|sentence| sentence + "\n"));
    if card.test_command.is_some() {
        text += &format!("To see it all, open {}.\n", out.join("mutation-report.html").display());
    } else if let Some(failure) = card.verdicts.iter().find_map(MutantVerdict::failure) {
        text += &format!("To see one catch (caught.txt has all):\n  {}\n", command(failure));
    }
    if !card.unexplained().is_empty() {
        let cause = if card.has_both_judges() && card.goal == Goal::Gaps {
            "the tests have a gap"
        } else {
            "a survivor has no reason"
        };
        text += &format!(
            "The exit code is 3, because {cause}, or a mutant is undecided. To accept one, move its \
             line from {} to the file that --survivors names.\n",
            out.join("unexplained.toml").display()
        );
    }
    text
}
