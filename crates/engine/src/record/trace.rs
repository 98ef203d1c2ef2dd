//! Formats a run's event log as a trace, with one line for each event.

use simulator::oracle::Check;
use simulator::sim::Outcome;
use simulator::sim::log::{Arrival, Log, Logged, Prompt};

use super::panic::fatal_input;
use super::steps::describe_prompt;
use super::wording::Wording;

pub fn lines(log: &Log, outcome: &Outcome) -> impl Iterator<Item = String> {
    let wording = Wording::of(log);
    let panic = outcome.violation(Check::NodePanic);
    let fatal = panic.and_then(|panic| fatal_input(log, panic.node)).map(|(place, _)| place);
    log.events.iter().enumerate().flat_map(move |(place, (at, event))| {
        let lines = match *event {
            Logged::Observed(node, span) => {
                let line = |it| format!("{node} {}", wording.observed(place, node, it));
                log.observations(span).iter().map(line).collect()
            }
            // Timers and syncs usually get no line, but the input that causes a panic always does.
            Logged::Prompted(node, ref prompt) if Some(place) == fatal => {
                let plain = || format!("{node} {}", describe_prompt(prompt));
                vec![describe(event, outcome).unwrap_or_else(plain)]
            }
            _ => Vec::from_iter(describe(event, outcome)),
        };
        lines.into_iter().map(move |line| format!("{at:>10}  {line}"))
    })
}

/// Describes one event in a line, or returns `None` for an event that has no line here. Sending is
/// such an event, because a message is shown when it arrives or is blocked.
pub fn describe(event: &Logged, outcome: &Outcome) -> Option<String> {
    Some(match event {
        Logged::Prompted(node, prompt) => match prompt {
            Prompt::Message(Arrival { from, text, .. }) => format!("{from} -> {node}  {text}"),
            Prompt::Request(command) => format!("{node} is asked to {command}"),
            Prompt::Start => format!("{node} starts"),
            Prompt::FailedStart(reason) => format!("{node} refuses to start: {reason}"),
            Prompt::Stop => format!("{node} goes down"),
            Prompt::Wipe => format!("{node} loses its disk"),
            Prompt::Change(_)
            | Prompt::Transfer(_)
            | Prompt::Timer
            | Prompt::Synced
            | Prompt::Disconnected(_)
            | Prompt::StorageErrors(_)
            | Prompt::Stall(_) => {
                return None;
            }
        },
        Logged::Blocked(to, Arrival { from, text, .. }) => {
            format!("{from} -> {to}  (cut off) {text}")
        }
        Logged::Answered(command) => format!("{command} is answered"),

        Logged::Fault(place) => format!("FAULT: {}", outcome.faults[*place]),
        Logged::Violated(check) => {
            format!("VIOLATION of {check}: {}", outcome.violation(*check)?.breach)
        }
        Logged::Observed(..) | Logged::Did(..) => return None,
    })
}
