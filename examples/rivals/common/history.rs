//! Checks a client history for linearizability, as Knossos and Porcupine do: Wing and Gong's
//! search with Lowe's cache, one key at a time.

use std::collections::{BTreeMap, BTreeSet};

use raft_mutants::subject::{Answer, Command, Operation, Value};
use rustc_hash::FxHashSet;

use crate::common::effect;

/// Past this many states, the search gives a key up, and its operations are not counted as judged.
const MAX_STATES: usize = 200_000;

#[derive(Default)]
pub struct History {
    /// In the order of their invocations. One that is known to have had no effect is removed.
    calls: BTreeMap<usize, Call>,
    clock: usize,
}

struct Call {
    command: Command,
    /// When it returned, and with what. Without this it may take effect at any time, or never.
    reply: Option<(usize, Answer)>,
}

impl History {
    /// Returns the instant of the call, which also names it.
    pub fn invoke(&mut self, command: Command) -> usize {
        self.clock += 1;
        self.calls.insert(self.clock, Call { command, reply: None });
        self.clock
    }

    /// `None` promises that it had no effect.
    pub fn complete(&mut self, call: usize, answer: Option<Answer>) {
        self.clock += 1;
        if let (Some(Call { command, .. }), Some(answer)) = (self.calls.remove(&call), answer) {
            self.calls.insert(call, Call { command, reply: Some((self.clock, answer)) });
        }
    }

    /// How many answers were judged.
    pub fn check(&self) -> Result<usize, String> {
        let mut judged = 0;
        for key in self.calls.values().map(|call| call.command.key).collect::<BTreeSet<_>>() {
            let matters = |call: &Call| {
                call.command.key == key
                    && (call.reply.is_some() || call.command.operation != Operation::Get)
            };
            let calls: Vec<_> = self.calls.iter().filter(|(_, call)| matters(call)).collect();
            match is_linearizable(&calls) {
                Some(true) => {
                    judged += calls.iter().filter(|(_, call)| call.reply.is_some()).count()
                }
                Some(false) => {
                    return Err(format!("the history of key {} is not linearizable", key.0));
                }
                None => println!("The history of key {} is too hard to judge.", key.0),
            }
        }
        Ok(judged)
    }
}

/// A state of the search is the key's value, and the calls that have yet to take effect: those
/// from `next` on, and the earlier ones in `open`.
fn is_linearizable(calls: &[(&usize, &Call)]) -> Option<bool> {
    let returned = |place: usize| calls[place].1.reply.map_or(usize::MAX, |(at, _)| at);
    let mut stack = vec![(Value::ABSENT, 0, Vec::<usize>::new())];
    let mut seen = FxHashSet::default();
    while let Some((held, mut next, mut open)) = stack.pop() {
        // A call can come next only if it began before the first of the open ones returned.
        let mut first_return =
            open.iter().map(|&place| returned(place)).min().unwrap_or(usize::MAX);
        while calls.get(next).is_some_and(|(began, _)| **began < first_return) {
            first_return = first_return.min(returned(next));
            open.push(next);
            next += 1;
        }
        if first_return == usize::MAX {
            return Some(true);
        }
        // The call that returned first is tried first, and those that never returned last.
        let mut candidates = open.clone();
        candidates.sort_by_key(|&place| std::cmp::Reverse(returned(place)));
        for place in candidates {
            let Call { command, reply } = calls[place].1;
            let after = effect(held, command, reply.map(|(_, answer)| answer));
            if let Some(after) = after.filter(|&after| reply.is_some() || after != held) {
                let rest = open.iter().copied().filter(|&other| other != place).collect();
                let state = (after, next, rest);
                if seen.insert(state.clone()) {
                    stack.push(state);
                }
            }
        }
        if seen.len() > MAX_STATES {
            return None;
        }
    }
    Some(false)
}
