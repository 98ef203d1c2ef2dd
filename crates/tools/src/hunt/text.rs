//! Formats a hunt's progress line and its final summary.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use engine::run::Settings;
use engine::table::Table;

use super::finds::Find;
use super::threads::HuntResult;

pub(crate) fn progress(result: &HuntResult) -> String {
    let elapsed = humantime::format_duration(Duration::from_secs(result.elapsed.as_secs()));
    format!("{elapsed}. Runs: {}. Kinds of failure: {}", result.tally.seeds, result.finds.len())
}

pub(crate) fn summary(result: &HuntResult, settings: &Settings<'_>, first_seed: u64) -> String {
    let worlds = settings.choices.worlds.join(", ");
    let mut text =
        format!("Hunted in {worlds}, from seed {first_seed}, for {}.\n", progress(result));
    if result.tally.unknown > 0 {
        text += &format!("Undecided runs: {}.\n", result.tally.unknown);
    }

    let mut table = Table::new(["repro", "saved", "failures", "cause"], 2..3);
    let finds = in_order(&result.finds);
    let is_first = |place: usize| place == 0 || finds[place - 1].group != finds[place].group;
    for (place, find) in finds.iter().enumerate() {
        let mark = if is_first(place) { "" } else { "  + " };
        let saved = if find.is_new { "now" } else { "earlier" };
        table.push([
            format!("{mark}{}", find.path.display()),
            saved.to_owned(),
            find.count.to_string(),
            find.cause.to_string(),
        ]);
    }
    let excuses: BTreeSet<_> = result.finds.iter().map(|find| find.excuses.as_str()).collect();
    if finds.is_empty() {
        return text;
    }
    let groups = (0..finds.len()).filter(|&place| is_first(place)).count();
    let legend = if groups < finds.len() {
        format!(
            "A repro that is marked + probably shows the same defect as the unmarked one above it. Start with the unmarked repros, which are {groups} of the {}.\n",
            finds.len()
        )
    } else {
        String::new()
    };
    let blames = finds.iter().filter_map(|find| {
        Some(format!("{}: {}\n", find.path.display(), find.follows?.sentence(settings.harness)))
    });
    format!(
        "{text}\n{}\n{legend}{}{}",
        table.plain(),
        String::from_iter(excuses),
        String::from_iter(blames)
    )
}

/// Returns the last line of a hunt that has failed.
pub(super) fn failure(result: &HuntResult) -> String {
    let groups = BTreeSet::from_iter(result.finds.iter().map(|find| &find.group));
    match groups.len() {
        0 => "The hunt FAILED: a known failure has become more frequent.\n".to_owned(),
        1 => "The hunt found failures, which probably come from one defect.\n".to_owned(),
        count => {
            format!("The hunt found failures, which may come from {count} different defects.\n")
        }
    }
}

/// Sorts finds for display. Finds that probably share a defect stay together, and the group with
/// the most failures comes first. Each group starts with the find whose repro has the fewest
/// faults.
pub(super) fn in_order(finds: &[Find]) -> Vec<&Find> {
    let failures =
        |of: &Find| finds.iter().filter(|it| it.group == of.group).map(|it| it.count).sum::<u64>();
    let mut ordered = Vec::from_iter(finds);
    ordered.sort_by_cached_key(|find| {
        (Reverse(failures(find)), find.group.clone(), find.path != find.group, Reverse(find.count))
    });
    ordered
}
