//! The remarks that come before the verdict of a sweep, a hunt or a test. They say what a pass does
//! not prove, such as which assumptions were made and which checks never had anything to examine.

use std::collections::BTreeMap;

use contract::subject::{ConfigRule, Feature, Guarantee, Knob, Level};
use simulator::oracle::Check;
use strum::VariantArray;

use super::assumptions::Assumed;
use super::{Choices, Harness};
use crate::sweep::{Advice, Tally};

/// Returns every remark about the runs counted in `tally`, which were made with `choices`.
/// `command` turns a list of arguments into a command line that the user can paste.
pub fn in_full(
    harness: &Harness,
    choices: &Choices,
    tally: &Tally,
    command: &dyn Fn(&[String]) -> String,
) -> String {
    let lines = [
        suspicion(tally),
        level(harness),
        assumptions(harness, choices),
        skipped(harness),
        unused_features(harness, tally),
        unexercised(tally),
        advice(harness, choices, tally, command),
    ];
    lines.concat()
}

/// Returns only the remarks that the reader should act on, and one line that says what else
/// `--verbose` would list. Any warning that the adapter (the code that connects the Raft to the
/// harness) seems faulty comes first.
pub fn in_brief(harness: &Harness, choices: &Choices, tally: &Tally) -> String {
    let assumed = Assumed::new(&harness.about, &choices.assume).ok();
    let fired = relevant_advice(harness, tally).filter(|(_, advice)| advice.fired > 0);
    let counts = [
        (assumed.iter().flat_map(Assumed::names).count(), "assumption", "that the runs relied on"),
        (tally.unused_checks().len(), "check", "that had nothing to judge"),
        (never_used(harness, tally).count(), "feature", "that no run used"),
        (fired.count(), "optional check", "that fired without failing a run"),
    ];
    let topics = counts.into_iter().filter(|&(count, ..)| count > 0).map(|(count, noun, rest)| {
        format!("{count} {noun}{} {rest}", if count == 1 { "" } else { "s" })
    });
    let more = match &Vec::from_iter(topics)[..] {
        [] if skipped(harness).is_empty() && level(harness).is_empty() => String::new(),
        [] => "Add --verbose to see what these runs did not test.\n".to_owned(),
        [only] => format!("Add --verbose to list {only}.\n"),
        [first @ .., last] => format!("Add --verbose to list {}, and {last}.\n", first.join(", ")),
    };
    let warnings = tally.warnings().into_iter().map(|sentence| sentence + "\n");
    suspicion(tally) + &String::from_iter(warnings) + &missing_promises(tally) + &more
}

fn unexercised(tally: &Tally) -> String {
    let lines = tally.caveats().into_iter().map(|sentence| sentence + "\n");
    String::from_iter(lines) + &missing_promises(tally)
}

fn missing_promises(tally: &Tally) -> String {
    let is_idle = |check| tally.exercised.get(&check) == Some(&0);
    let lacks_promises =
        tally.seeds > 0 && is_idle(Check::VoteSafety) && is_idle(Check::HonestAcks);
    let hint =
        "Votes and acknowledgements are judged only if their messages come with a `promise`.\n";
    if lacks_promises { hint.to_owned() } else { String::new() }
}

/// Returns the results of the optional checks, without those that test an option or a feature which
/// the Raft does not declare. A Raft that has no pre-vote needs no advice on its pre-vote.
fn relevant_advice<'a>(
    harness: &'a Harness,
    tally: &'a Tally,
) -> impl Iterator<Item = (&'a Check, &'a Advice)> {
    let about = &harness.about;
    tally.advice.iter().filter(|(check, _)| match check.guarantee() {
        Some(Guarantee::PreVote) => about.varies(Knob::PreVote),
        Some(Guarantee::Stickiness) => about.varies(Knob::Stickiness),
        Some(Guarantee::CheckQuorum) => about.varies(Knob::CheckQuorum),
        Some(Guarantee::ProgressUnderFaults) => {
            [Knob::PreVote, Knob::Stickiness, Knob::CheckQuorum].iter().all(|&it| about.varies(it))
        }
        Some(Guarantee::BoundedAppends) => about.varies(Knob::MaxBatch),
        Some(Guarantee::BoundedLog) => about.varies(Knob::SnapshotEvery),
        Some(Guarantee::SendsAhead) => about.features.contains(&Feature::Pipelining),
        Some(Guarantee::CompletesTransfers) => about.features.contains(&Feature::Transfer),
        Some(Guarantee::MembershipChanges) => !about.fixed_membership,
        _ => true,
    })
}

/// The features that the Raft declares, but that no run used.
fn never_used<'a>(harness: &Harness, tally: &'a Tally) -> impl Iterator<Item = &'a Feature> {
    let can_tell = tally.seeds > 0 && harness.about.level > Level::Clients;
    tally.features.iter().filter(move |&(_, &runs)| runs == 0 && can_tell).map(|(it, _)| it)
}

/// Says what more could be tested if the Raft reported more of its state, at the next higher level.
fn level(harness: &Harness) -> String {
    let more = (!harness.possible_checks()).len();
    match harness.about.level {
        Level::Clients => format!(
            "At the level `clients`, only answers are judged. `storage` would add {more} checks of logs, votes and commits, membership changes, and faults aimed at leaders.\n"
        ),
        Level::Storage => "At the level `storage`, the harness runs the state machine and recovers the disk. `full` would also test your own sessions, snapshots and recovery from torn records.\n".to_owned(),
        Level::Full => String::new(),
    }
}

fn assumptions(harness: &Harness, choices: &Choices) -> String {
    let assumed = Assumed::new(&harness.about, &choices.assume).ok();
    listing(
        "The runs relied on these assumptions (`--assume -NAME` drops one)",
        assumed.iter().flat_map(Assumed::names),
    )
}

/// Lists the checks, features and settings that are skipped or limited because the Raft under test
/// does not support them.
pub fn skipped(harness: &Harness) -> String {
    let about = &harness.about;
    let waiting = Check::ALL.iter().filter(|check| check.needs_configuration());
    let waiting = waiting.filter(|_| about.config_rule != ConfigRule::OnAppend);
    let lacking = Feature::VARIANTS.iter().filter(|feature| !about.features.contains(feature));
    let fixed = Knob::VARIANTS.iter().filter(|&&knob| !about.varies(knob));
    [
        listing(
            "Configurations take effect on apply, so these checks count a node's quorums only while it reports which configuration it uses",
            waiting,
        ),
        listing(
            "These were skipped, because the Raft reports no leases",
            ["lease-overlap", "the setting reads=lease"].iter().filter(|_| !about.leases),
        ),
        listing(
            "These features were not used, because the Raft does not declare them",
            lacking.map(|feature| harness.spell(feature)),
        ),
        listing("These settings were not varied, because the Raft does not declare them", fixed),
    ]
    .concat()
}

fn unused_features(harness: &Harness, tally: &Tally) -> String {
    let is_never_wiped = harness.about.config_rule == ConfigRule::OnApply
        && tally.features.contains_key(&Feature::Wipes);
    let mut text = listing(
        "These declared features were never used (the world `rolling` has every feature)",
        never_used(harness, tally).map(|feature| harness.spell(feature)),
    );
    if is_never_wiped {
        text += "No server is wiped if configurations take effect on apply: it cannot be told when that is safe.\n";
    }
    text
}

fn advice(
    harness: &Harness,
    choices: &Choices,
    tally: &Tally,
    command: &dyn Fn(&[String]) -> String,
) -> String {
    let (mut text, mut kept) = (String::new(), BTreeMap::new());
    for (check, advice) in relevant_advice(harness, tally) {
        let Some(guarantee) = check.guarantee().map(|it| harness.spell(it)) else { continue };
        *kept.entry(guarantee.clone()).or_insert(true) &= advice.judged > 0 && advice.fired == 0;
        let Some((seed, world)) = &advice.first else { continue };
        let choices =
            Choices { oracles: format!("{},{check}", choices.oracles), ..choices.clone() };
        text += &format!(
            "  {check}, of the guarantee {guarantee}, fired in {} runs:\n    {}\n",
            advice.fired,
            command(&choices.arguments("none", world, *seed))
        );
    }
    if !text.is_empty() {
        text.insert_str(0, "These optional checks fired. They fail no run, because the Raft does not declare their guarantees:\n");
    }
    let kept = kept.into_iter().filter_map(|(guarantee, is_kept)| is_kept.then_some(guarantee));
    text + &listing("The Raft kept these guarantees in every run, and could declare them", kept)
}

/// Returns a warning if, in some runs, the nodes' reports contradicted each other. That suggests a
/// mistake in the adapter, the code that connects the Raft to the harness.
pub fn suspicion(tally: &Tally) -> String {
    let Tally { misreported, seeds, suspicion: Some(evidence), .. } = tally else {
        return String::new();
    };
    format!(
        "In {misreported} of {seeds} runs, what the nodes reported does not fit together. {evidence}\n"
    )
}

/// A line with a heading and a list, or nothing if the list is empty.
pub(crate) fn listing(heading: &str, items: impl Iterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.map(|item| item.to_string()).collect();
    if items.is_empty() { String::new() } else { format!("{heading}: {}.\n", items.join(", ")) }
}
