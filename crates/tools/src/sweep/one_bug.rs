//! The output of a sweep of one planted bug, which for many people is the first thing that this
//! program prints. It says what the bug is, how the checks fared, and what to run next.

use contract::subject::Variant;
use engine::run::Choices;
use engine::sweep::{Campaign, Cell, Shard};
use reports::page::thousands;
use reports::results::text::{self, LEGEND, Showing, percent, whole_percent};

/// Returns the bug's description, the result in sentences, and the table.
pub(super) fn summary(bug: &Variant, campaign: &Campaign, control_name: &str) -> String {
    let row = campaign.rows().last().unwrap_or_default();
    let mut table = text::table(campaign, control_name).plain();
    // The settings mean nothing to someone who has not changed them.
    let choices = &campaign.settings.choices;
    let usual = Choices { worlds: choices.worlds.clone(), knobs: Some(true), ..Choices::default() };
    if *choices != usual || campaign.shard != Shard::WHOLE {
        table = format!("{}\n\n{table}", text::heading(campaign));
    }
    format!("The bug {}: {}\n\n{}\n{table}\n{LEGEND}\n\n", bug.name, bug.mistake, result(row))
}

fn result(row: &[Cell]) -> String {
    let Some(Showing { check, share, .. }) = Showing::of(row) else { return String::new() };
    let Cell { world, tally, .. } = text::best(row);
    let runs = |count| {
        format!(
            "{} of {} runs in {world} ({}%)",
            thousands(count),
            thousands(tally.seeds),
            percent(tally.per_seed(count))
        )
    };
    let (rule, share) = (check.rule(), whole_percent(share));
    if tally.caught == 0 {
        return format!(
            "No invariant caught it, but it broke a guarantee that this Raft declares in {}.\nThe check that most often fired first is {check}: {rule}\n",
            runs(tally.flagged)
        );
    }
    format!(
        "It was caught in {}.\nIn {share}% of the catches, the first invariant to fire was {check}: {rule}\n",
        runs(tally.caught)
    )
}
