//! Formats the verdict of `check-history`, as text and as JSON.

use serde_json::{Value, json};

use super::file::{Effect, FileOperation, HistoryFile, NO_STRING};
use super::judge::HistoryVerdict;
use super::syntax::Quote;

/// When a history is not linearizable, at most this many of the conflicting operations are printed.
/// The last ones are chosen.
const SHOWN: usize = 20;

pub(crate) fn render(history: &HistoryFile<'_>, verdict: &HistoryVerdict<'_>) -> (String, Value) {
    match verdict {
        HistoryVerdict::Linearizable => (
            format!("linearizable; operations called: {}\n", history.operations.len()),
            json!({ "verdict": "linearizable" }),
        ),
        HistoryVerdict::NothingAnswered => (
            "unknown: no operation got an answer that says what a key held, so there is nothing to judge\n".to_owned(),
            json!({ "verdict": "unknown", "keys": [] }),
        ),
        HistoryVerdict::Unknown { keys } => {
            let keys = Vec::from_iter(keys.iter().map(|key| key.trim_start_matches(NO_STRING)));
            let text = format!("unknown: the search ran out of budget on the keys {keys:?}\n");
            (text, json!({ "verdict": "unknown", "keys": keys }))
        }
        HistoryVerdict::Refuted { key, conflict } => refuted(history, key, conflict),
    }
}

/// Formats the verdict for a history that is not linearizable if its keys start as null, but may be
/// if they start as the value `other`.
pub(super) fn depends_on_initial(other: &str) -> (String, Value) {
    let text = format!(
        "unknown: the verdict depends on how the keys start. If they start as null, the history is not linearizable, but they may start as {other}. Say which, with --initial '{other}' or --initial null.\n"
    );
    (text, json!({ "verdict": "unknown", "keys": [], "initial": other }))
}

fn refuted(history: &HistoryFile<'_>, key: &str, conflict: &[&FileOperation]) -> (String, Value) {
    let key = key.trim_start_matches(NO_STRING);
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
    if conflict.iter().any(|operation| operation.effect == Effect::Get(None)) {
        text += "Nil, or `key-does-not-exist`, was taken to mean that the key was absent. Knossos lets such a read stand for any value.\n";
    }
    let lines: Vec<_> = quotes.iter().map(|quote| quote.line).collect();
    (text, json!({ "verdict": "not-linearizable", "key": key, "lines": lines }))
}
