//! Finds the input that made a node panic, for the story of the run.

use contract::subject::NodeId;
use simulator::oracle::Check;
use simulator::sim::log::{Log, Logged, Prompt};

use super::Record;
use super::steps::describe_prompt;
use super::story::{Line, Relevance};

/// Returns the index in the event log of the input that `node` was handling when it panicked, and
/// that input. Returns `None` if it panicked while starting, because such a start is not logged.
pub(super) fn fatal_input(log: &Log, node: NodeId) -> Option<(usize, &Prompt)> {
    let end = log.events.iter().position(|(_, it)| *it == Logged::Violated(Check::NodePanic))?;
    inputs(log, node, end).next().filter(|(_, prompt)| !is_down_after(prompt))
}

/// The inputs of `node` before the index `end` of the event log, latest first.
fn inputs(log: &Log, node: NodeId, end: usize) -> impl Iterator<Item = (usize, &Prompt)> {
    log.events[..end].iter().enumerate().rev().filter_map(move |(place, (_, event))| match event {
        Logged::Prompted(of, prompt) if *of == node => Some((place, prompt)),
        _ => None,
    })
}

fn is_down_after(prompt: &Prompt) -> bool {
    matches!(prompt, Prompt::Stop | Prompt::Wipe | Prompt::FailedStart(_))
}

impl Record {
    pub(super) fn panic_lines(&self) -> Vec<Line> {
        let Some(panic) = self.outcome.violation(Check::NodePanic) else { return Vec::new() };
        let (node, relevance) = (panic.node, Relevance::Cause);
        let Some((place, input)) = fatal_input(&self.log, node) else {
            let text = format!("{node} panics while it starts, before it handles any input");
            return vec![Line { at: panic.at, place: None, relevance, text }];
        };
        let line = |place: usize, prompt, ending: &str| Line {
            at: self.log.events[place].0,
            place: Some(place),
            relevance,
            text: format!("{node} {}, {ending}", describe_prompt(prompt)),
        };
        // A node may put off the work that a message brings until a sync or a timer wakes it.
        let is_from_within = |prompt: &Prompt| matches!(prompt, Prompt::Timer | Prompt::Synced);
        let earlier = inputs(&self.log, node, place).find(|(_, prompt)| !is_from_within(prompt));
        let earlier = earlier.filter(|_| is_from_within(input)).map(|(place, prompt)| {
            line(place, prompt, "which is its last input from outside before the panic")
        });
        earlier.into_iter().chain([line(place, input, "and panics in that step")]).collect()
    }
}
