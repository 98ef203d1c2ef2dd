//! Derives a cause from a failed run: what went wrong first, and which kind of input the node was
//! handling. Failures with the same cause are treated as the same defect.
//!
//! Only the first violation counts. A later one may be a consequence of the first, or may come from
//! another defect.

mod stall;

use std::collections::BTreeSet;
use std::fmt;

use contract::harness::Effect;
use contract::subject::{NodeId, Observation, Time};
use driver::STANDARD_ERROR_ENDS;
use enumset::enum_set;
use serde::{Deserialize, Serialize};
use simulator::oracle::{Check, CheckSet, Violation};
use simulator::sim::Outcome;
use simulator::sim::log::{Log, Logged, Prompt};

use super::{Harness, Scenario};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    /// What went wrong: the check that fired and the way in which its rule was broken, the source
    /// location of a panic, or what a stalled cluster is stuck on.
    pub what: String,
    /// The kind of input, such as a type of message, that the node at fault was handling.
    pub input: Option<String>,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        self.input.iter().try_for_each(|input| write!(f, ", on {input}"))
    }
}

/// The causes that one repro (saved failure) stands for. A hunt saves a single cause, and a user
/// may add more to the file.
pub type Causes = BTreeSet<Cause>;

impl Cause {
    /// Whether this is a stall in which elections and replication work.
    pub(super) fn is_refusal(&self) -> bool {
        self.what.contains(stall::REFUSAL)
    }

    /// Whether both causes break the same rule in the same way, ignoring the input. Stalls (runs
    /// that stop making progress) must have the same input too, because for a stall the input says
    /// what the cluster is stuck on.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other || (self.what == other.what && !self.what.starts_with(stall::NAME))
    }
}

/// Returns the cause of the first violation in `outcome`, or `None` if there is no violation.
/// `outcome` must come from running `scenario`, which is usually run again to log its events.
pub fn diagnose(
    harness: &Harness,
    variant: Option<&str>,
    scenario: &Scenario,
    outcome: &Outcome,
) -> Option<Cause> {
    let first = outcome.violations.first()?;
    if BLIND_TO_INPUT.contains(first.check) {
        return Some(Cause { what: what(first), input: None });
    }
    let mut log = Log::default();
    log.is_brief = true;
    // Stop just after the violation to save time. If the violation came after the scenario's
    // planned end, the run had been extended to wait for progress, and a stop time would change it.
    let stop = if first.at < scenario.duration() { Some(first.at + 1) } else { scenario.stop };
    Scenario { stop, ..scenario.clone() }.run(harness, variant, Some(&mut log));
    let place = log.events.iter().rposition(|(_, event)| *event == Logged::Violated(first.check));
    if place.is_some() && is_stall(first, scenario) {
        let start = scenario.world.cluster(harness.about.config_rule);
        return Some(stall::cause(first, &log, start, scenario.world.window_ms()));
    }
    let input = place.and_then(|place| input(first.node, &log, &log.events[..place]));
    Some(Cause { what: what(first), input })
}

/// The checks whose cause does not include the node's last input. A panic identifies the faulty code
/// itself, and a rule of the subject's own has a name. The others fire long after the step that is to blame, or when a deadline has passed, so
/// the input that the node happened to be handling says nothing about the defect.
const BLIND_TO_INPUT: CheckSet = enum_set!(
    Check::NodePanic
        | Check::OwnRule
        | Check::Linearizability
        | Check::MessageStorm
        | Check::RunawayTraffic
        | Check::KeptTimers
        | Check::CheckQuorum
        | Check::PromptAnswers
        | Check::PromptReplication
);

fn is_stall(violation: &Violation, scenario: &Scenario) -> bool {
    violation.check.awaits().is_some() && violation.at.0 >= scenario.world.duration_ms
}

fn what(violation: &Violation) -> String {
    let detail = match violation.check {
        Check::NodePanic => Some(place_of_panic(&violation.breach.to_string())),
        _ => violation.breach.aspect().map(str::to_owned),
    };
    detail.map_or(violation.check.to_string(), |detail| format!("{} ({detail})", violation.check))
}

/// Identifies a panic by the file and line in its message. If the message has none, uses its first
/// few words, leaving out numbers because they differ from run to run.
fn place_of_panic(sentence: &str) -> String {
    let sentence = sentence.split(STANDARD_ERROR_ENDS).next().unwrap_or(sentence);
    let message = sentence.split_once(": ").map_or(sentence, |(_, message)| message);
    let is_place = |word: &&str| {
        word.rsplit_once(':')
            .is_some_and(|(file, line)| file.contains('.') && line.parse::<u32>().is_ok())
    };
    let place = message.rsplit(|c: char| c.is_whitespace() || "()/".contains(c)).find(is_place);
    let words = message.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2);
    place.map_or_else(|| Vec::from_iter(words.take(6)).join(" "), str::to_owned)
}

/// Describes the last input that the node `guilty` handled in the events `before` the violation.
///
/// If that input was a completed disk sync, the input that started the sync is described instead.
/// Installing a snapshot is recognised by its effect rather than by the type of message, because
/// some Rafts send snapshots inside AppendEntries.
fn input(guilty: NodeId, log: &Log, before: &[(Time, Logged)]) -> Option<String> {
    let (mut seeks_sync, mut installs) = (false, false);
    for (_, event) in before.iter().rev() {
        match event {
            Logged::Observed(node, span) if *node == guilty && !seeks_sync => {
                installs |= log
                    .observations(*span)
                    .iter()
                    .any(|it| matches!(it, Observation::Restored { .. }));
            }
            Logged::Did(node, Effect::Sync) if *node == guilty => seeks_sync = false,
            Logged::Prompted(node, Prompt::Synced) if *node == guilty => seeks_sync = true,
            Logged::Prompted(node, prompt) if *node == guilty && !seeks_sync => {
                let installs = installs && matches!(prompt, Prompt::Message(_));
                return Some(if installs {
                    "installing a snapshot".to_owned()
                } else {
                    kind_of(prompt)
                });
            }
            _ => {}
        }
    }
    None
}

fn kind_of(prompt: &Prompt) -> String {
    match prompt {
        Prompt::Message(arrival) => return format!("a message {}", arrival.text),
        Prompt::Request(_) => "a request",
        Prompt::Change(_) => "a change of membership",
        Prompt::Transfer(_) => "a transfer",
        Prompt::Timer | Prompt::Synced | Prompt::StorageErrors(_) | Prompt::Stall(_) => "its timer",
        Prompt::Disconnected(_) => "a broken connection",
        Prompt::Start | Prompt::FailedStart(_) | Prompt::Stop | Prompt::Wipe => "starting",
    }
    .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(what: &str, input: &str) -> Cause {
        Cause { what: what.to_owned(), input: Some(input.to_owned()) }
    }

    #[test]
    fn one_rule_on_another_input_is_alike_but_a_stall_on_another_exchange_is_not() {
        assert!(cause("rule", "a").is_like(&cause("rule", "b")));
        assert!(!cause("rule", "a").is_like(&cause("other", "a")));
        let stall = |input| cause("stall (a member that repeats one exchange)", input);
        assert!(stall("a").is_like(&stall("a")) && !stall("a").is_like(&stall("b")));
    }

    #[test]
    fn a_panic_is_known_by_its_place_or_else_by_its_words() {
        assert_eq!(place_of_panic("n1 panicked: 4 > 3 (src/raft/log.rs:70)"), "log.rs:70");
        assert_eq!(place_of_panic("n1 panicked: KeyError(2) at syncobj.py:593"), "syncobj.py:593");
        assert_eq!(place_of_panic("n1 panicked: index 17 is out of range"), "index out range");
        let death =
            format!("n1 panicked: its process died, at raft.c:12{STANDARD_ERROR_ENDS}\n  log.c:9");
        assert_eq!(place_of_panic(&death), "raft.c:12");
    }
}
