//! Tries the order in which the replicas executed a history's operations.
//!
//! That order explains every history of a correct Raft, in one pass however many clients overlap.
//! It is only a guess, and is verified against what the clients saw. If it fails, the search decides.

use contract::subject::{ClientId, Key};
use rustc_hash::FxHashMap;

use super::history::{Call, History, append};
use super::linearizability::Action;

/// One value of one key, from the write that makes it until the next.
struct Span {
    key: Key,
    value: u32,
    write: Window,
    /// Covers every operation that found this value, and changed nothing.
    reads: Window,
}

/// Some operations can take effect after `latest_call`, and none after `earliest_answer`.
#[derive(Clone, Copy)]
struct Window {
    latest_call: u32,
    earliest_answer: u32,
}

impl Window {
    const ANY_TIME: Self = Self { latest_call: 0, earliest_answer: u32::MAX };

    fn with(self, call: &Call) -> Self {
        let answer = call.answered.map_or(u32::MAX, |answered| answered.tick);
        Self {
            latest_call: self.latest_call.max(call.tick),
            earliest_answer: self.earliest_answer.min(answer),
        }
    }
}

/// Whether the history is linearizable with its writes in the order `executed`.
pub(super) fn explains(history: &History, executed: &[(ClientId, u32)]) -> bool {
    spans(history, executed).is_some_and(|spans| {
        // For each key, the earliest instant for whatever comes next.
        let mut instants = [0; 256];
        spans.iter().all(|span| {
            let instant = &mut instants[usize::from(span.key.0)];
            [span.write, span.reads].iter().all(|window| {
                let in_time = *instant < window.earliest_answer;
                *instant = window.latest_call.max(*instant);
                in_time
            })
        })
    })
}

/// Gives every answered call a place at which the store would give its answer, if there is one.
fn spans(history: &History, executed: &[(ClientId, u32)]) -> Option<Vec<Span>> {
    let (reads, writes): (Vec<&Call>, Vec<&Call>) =
        history.calls.iter().partition(|call| call.is_get());
    let mut waiting: FxHashMap<_, &Call> = FxHashMap::from_iter(
        writes.into_iter().map(|call| ((call.command.client.0, call.command.sequence), call)),
    );

    let absent = |key| Span { key, value: 0, write: Window::ANY_TIME, reads: Window::ANY_TIME };
    let mut spans: Vec<_> = history.keys().map(absent).collect();
    let mut current: Vec<_> = (0..spans.len()).collect();
    for call in
        executed.iter().filter_map(|(client, sequence)| waiting.remove(&(client.0, *sequence)))
    {
        let (key, action) = (call.command.key, call.action()?);
        let place = &mut current[usize::from(key.0)];
        match action.after(spans[*place].value, &mut append) {
            Some(_) if matches!(action, Action::Mismatch(_)) => {
                spans[*place].reads = spans[*place].reads.with(call)
            }
            Some(value) => {
                *place = spans.len();
                spans.push(Span { value, write: Window::ANY_TIME.with(call), ..absent(key) });
            }
            // An unanswered compare-and-swap may have failed.
            None if call.answered.is_none() => {}
            None => return None,
        }
    }
    if waiting.values().any(|call| call.answered.is_some()) {
        return None;
    }

    // No two writes store the same value, so a read shows which one it follows.
    let places: FxHashMap<_, _> =
        spans.iter().enumerate().map(|(place, span)| ((span.key.0, span.value), place)).collect();
    for call in reads.into_iter().filter(|call| call.answered.is_some()) {
        let Action::Get(value) = call.action()? else { return None };
        let span = &mut spans[*places.get(&(call.command.key.0, value))?];
        span.reads = span.reads.with(call);
    }
    Some(spans)
}
