//! Telling one defect from another, by what its failures look like.

use std::collections::BTreeSet;

use simulator::oracle::{Check, Violation};
use simulator::sim::Outcome;

/// The name of the check. A panic also has its message, without the numbers that differ from run
/// to run, and its place.
pub(super) fn of(violation: &Violation) -> String {
    if violation.check != Check::NodePanic {
        return violation.check.name().to_owned();
    }
    let sentence = violation.breach.to_string();
    let message = sentence.split_once(": ").map_or(&*sentence, |(_, message)| message);
    let place = message.rsplit_once(" (").and_then(|(_, place)| place.strip_suffix(')'));
    let file_and_line =
        place.filter(|place| place.contains(".rs:")).and_then(|place| place.rsplit('/').next());
    let words =
        || message.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2).take(6);
    let what = file_and_line.map_or_else(|| words().collect::<Vec<_>>().join("-"), str::to_owned);
    format!("{}:{}", violation.check, what.replace(char::is_whitespace, "-"))
}

/// All that a run shows of the defect behind its first violation. One defect breaks several rules,
/// in an order that varies. A panic stands alone, as it names its own place.
pub(super) fn all_in(outcome: &Outcome) -> BTreeSet<String> {
    let is_panic = |violation: &&Violation| violation.check == Check::NodePanic;
    match outcome.violations.first().filter(is_panic) {
        Some(panic) => [of(panic)].into(),
        None => {
            outcome.violations.iter().filter(|violation| !is_panic(violation)).map(of).collect()
        }
    }
}
