//! The verdict on a history file, in words and in JSON.

use serde_json::{Value, json};

use super::file::{Effect, FileOperation, HistoryFile};
use super::judge::{HistoryVerdict, Refutation};
use super::syntax::Quote;

/// Operations of a refuted history to print; the last ones.
const SHOWN: usize = 20;

pub(crate) fn render(history: &HistoryFile<'_>, verdict: &HistoryVerdict<'_>) -> (String, Value) {
    match verdict {
        HistoryVerdict::Linearizable => {
            let mut text =
                format!("linearizable; operations called: {}\n", history.operations.len());
            if history.operations.iter().all(|operation| operation.answer.is_none()) {
                text += "The only answers are failed swaps, which any order explains.\n";
            }
            (text, json!({ "verdict": "linearizable" }))
        }
        HistoryVerdict::NothingAnswered => (
            "unknown: no operation was answered, so there is nothing to judge\n".to_owned(),
            json!({ "verdict": "unknown", "keys": [] }),
        ),
        HistoryVerdict::Unknown { keys } => (
            format!("unknown: the search ran out of budget on the keys {keys:?}\n"),
            json!({ "verdict": "unknown", "keys": keys }),
        ),
        HistoryVerdict::Refuted(refutation) => refuted(history, refutation),
    }
}

fn refuted(history: &HistoryFile<'_>, refutation: &Refutation<'_>) -> (String, Value) {
    let Refutation { key, conflict, likely_initial } = refutation;
    let instants =
        |operation: &&FileOperation| [operation.call].into_iter().chain(operation.answer);
    let shown = &conflict[conflict.len().saturating_sub(SHOWN)..];
    let mut places: Vec<_> = shown.iter().flat_map(instants).collect();
    places.sort_unstable();
    let quotes: Vec<_> = places.into_iter().map(|place| &history.quotes[place]).collect();

    let mut text = format!(
        "not linearizable: no order explains {} operations on the key {key:?}, which end with these lines:\n",
        conflict.len()
    );
    for Quote { line, text: written } in &quotes {
        let one_line: Vec<_> = written.lines().map(str::trim).collect();
        text += &format!("{line:>7}  {}\n", one_line.join(" "));
    }
    if let Some(initial) = likely_initial {
        text += &format!(
            "Keys were taken to start as null. If they start as {initial}, add --initial '{initial}'.\n"
        );
    }
    if conflict.iter().any(|operation| operation.effect == Effect::Get(None)) {
        text += "Nil, or `key-does-not-exist`, was taken to mean that the key was absent. Knossos lets such a read stand for any value.\n";
    }
    let lines: Vec<_> = quotes.iter().map(|quote| quote.line).collect();
    (text, json!({ "verdict": "not-linearizable", "key": key, "lines": lines }))
}
