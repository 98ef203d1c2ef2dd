//! Formats the gate's decision for the reader, as plain text or as Markdown.

use std::collections::BTreeSet;

use engine::run::Exit;
use engine::table::{Table, escape_markdown};

use super::judgement::Judgement;
use super::rerun::Rerun;
use crate::rates;

/// Returns a warning if the commands that the gate prints need files that could not be found.
pub(crate) fn missing_files(rerun: &Rerun) -> Option<String> {
    (!rerun.missing.is_empty()).then(|| {
        format!(
            "The commands below need files that were not found from here: {}.",
            rerun.missing.join(", ")
        )
    })
}

/// Formats the whole decision. `sweep` is given a variant and a world (`None` for all worlds), and
/// returns the command line that runs them again.
pub(crate) fn render(
    judgement: &Judgement,
    markdown: bool,
    sweep: impl Fn(&str, Option<&str>) -> String,
) -> String {
    let say = |text: &str| if markdown { escape_markdown(text) } else { text.to_owned() };
    let commands = |commands: BTreeSet<String>| {
        commands
            .iter()
            .map(|command| format!("    {command}\n"))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    let show = |table: Table| {
        let text = if markdown { table.markdown() } else { table.plain() };
        text.trim_end().to_owned()
    };
    let table = |changes| show(rates::table(changes, ["baseline", "now"]));
    let verdict = match judgement.exit() {
        Exit::Success => "passed",
        Exit::Inconclusive => "is UNDECIDED",
        _ => "FAILED",
    };
    let mut parts = Vec::new();
    parts.extend(judgement.notes.iter().map(|note| say(note)));
    for world in &judgement.control_caught {
        parts.extend([
            say(&format!("With no planted bug, the Raft failed in {world}:")),
            commands([sweep("none", Some(world))].into()),
        ]);
    }
    for (variants, why) in [
        (&Vec::from_iter(judgement.lost.clone()), "though the baseline catches it reliably"),
        (
            &judgement.suspect,
            "and these seeds are too few to tell a loss from bad luck, so sweep more of them",
        ),
        (&judgement.new_survivors, "and the baseline lacks it"),
    ] {
        for variant in variants {
            parts.extend([
                say(&format!("{variant} is caught nowhere, {why}:")),
                commands([sweep(variant, None)].into()),
            ]);
        }
    }
    if !judgement.regressions.is_empty() {
        let look = judgement
            .regressions
            .iter()
            .map(|cell| sweep(&cell.variant, Some(&cell.world)))
            .collect();
        parts.extend([
            "These catch rates fell:".to_owned(),
            table(&judgement.regressions),
            "To look into them:".to_owned(),
            commands(look),
        ]);
    }
    if !judgement.quiet.is_empty() {
        let mut quiet = Table::new(["check", "no longer fires on"], 0..0);
        for (check, variants) in &judgement.quiet {
            quiet.push([check, &variants.join(", ")]);
        }
        parts.extend([
            "These checks no longer fire, though they did in the baseline:".to_owned(),
            show(quiet),
        ]);
    }
    if !judgement.improvements.is_empty() {
        parts.extend([
            "These catch rates rose. Use this sweep as the new baseline to keep them from falling back:".to_owned(),
            table(&judgement.improvements),
        ]);
    }
    if !judgement.thin.is_empty() {
        let mut thin = Table::new(["variant", "level", "worlds"], 0..0);
        let kinds: BTreeSet<_> =
            judgement.thin.iter().map(|cell| (&cell.variant, cell.level, cell.name())).collect();
        for (variant, _, name) in kinds {
            let worlds: Vec<_> = judgement
                .thin
                .iter()
                .filter(|cell| cell.variant == *variant && cell.name() == name)
                .map(|cell| cell.world.as_str())
                .collect();
            thin.push([variant, name, &worlds.join(", ")]);
        }
        parts.extend([
            "For these rates, fewer than 100 catches are expected, so only a large fall would be noticed:".to_owned(),
            show(thin),
        ]);
    }
    parts.push(format!(
        "The gate {verdict}. Of the {} catch rates that were compared with the baseline, {} fell significantly.",
        judgement.compared,
        judgement.regressions.len()
    ));
    parts.join("\n\n") + "\n"
}
