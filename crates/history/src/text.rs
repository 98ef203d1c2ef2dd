//! Formats the verdict of `check-history`, as text and as JSON.

use engine::run::Exit;
use serde_json::{Value, json};
use simulator::oracle::linearizability::Op;

use crate::datum::Datum;
use crate::file::HistoryFile;
use crate::judge::HistoryVerdict;
use crate::key::{finds_absent, positions};
use crate::syntax::{line_of, quote};

/// When a history is not linearizable, at most this many of the conflicting operations are printed.
/// The last ones are chosen.
const SHOWN: usize = 20;

/// The verdict on a history: for people, for programs, and as an exit code.
pub struct Report {
    pub text: String,
    pub json: Value,
    pub exit: Exit,
}

pub(crate) fn render(history: &HistoryFile<'_>, verdict: &HistoryVerdict<'_>) -> Report {
    match verdict {
        HistoryVerdict::Linearizable => Report {
            text: format!("linearizable; operations called: {}\n", history.operations().count()),
            json: json!({ "verdict": "linearizable" }),
            exit: Exit::Success,
        },
        HistoryVerdict::NothingAnswered => Report {
            text: "unknown: no operation got an answer that says what a key held, so there is nothing to judge\n".to_owned(),
            json: json!({ "verdict": "unknown", "keys": [] }),
            exit: Exit::Inconclusive,
        },
        HistoryVerdict::Unknown { keys } => {
            let keys = Vec::from_iter(keys.iter().map(|key| key.text()));
            Report {
                text: format!("unknown: the search ran out of budget on the keys {keys:?}\n"),
                json: json!({ "verdict": "unknown", "keys": keys }),
                exit: Exit::Inconclusive,
            }
        }
        HistoryVerdict::Refuted { key, conflict } => refuted(history.text, &key.text(), conflict),
    }
}

/// Formats the verdict for a history that is not linearizable if its keys start as null, but may be
/// if they start as the value `other`.
pub(crate) fn depends_on_initial(other: Datum<'_>) -> Report {
    let other = other.to_json().to_string();
    let text = format!(
        "unknown: the verdict depends on how the keys start. If they start as null, the history is not linearizable, but they may start as {other}. Say which, with --initial '{other}' or --initial null.\n"
    );
    let json = json!({ "verdict": "unknown", "keys": [], "initial": other });
    Report { text, json, exit: Exit::Inconclusive }
}

fn refuted(file: &str, key: &str, conflict: &[Op]) -> Report {
    let shown = &conflict[conflict.len().saturating_sub(SHOWN)..];
    let mut events = Vec::from_iter(shown.iter().flat_map(positions));
    events.sort_unstable();

    let mut text = format!(
        "not linearizable: no order explains {} operations on the key {key:?}, which end with these lines:\n",
        conflict.len()
    );
    // Count each event's line from the event before it, so that the file is passed over only once.
    let (mut lines, mut line, mut previous) = (Vec::new(), 1, 0);
    for at in events {
        line += line_of(&file[previous as usize..], at - previous) - 1;
        previous = at;
        lines.push(line);
        let one_line = Vec::from_iter(quote(file, at).lines().map(str::trim));
        text += &format!("{line:>7}  {}\n", one_line.join(" "));
    }
    if conflict.iter().any(finds_absent) {
        text += "Nil, or `key-does-not-exist`, was taken to mean that the key was absent. Knossos lets such a read stand for any value.\n";
    }
    let json = json!({ "verdict": "not-linearizable", "key": key, "lines": lines });
    Report { text, json, exit: Exit::Failure }
}
