//! Decides whether a history file is linearizable, one key at a time.

use simulator::oracle::linearizability::{self, Action, Op, Verdict};

use crate::appends::Appends;
use crate::datum::Datum;
use crate::file::HistoryFile;

/// The limits on search steps for each key, in two passes. All keys get the small limit first, so
/// that one hard key does not delay finding an obvious violation on another.
const BUDGETS: [u64; 2] = [100_000, 20_000_000];

pub(crate) enum HistoryVerdict<'a> {
    Linearizable,
    Refuted {
        key: Datum<'a>,
        /// A small set of the key's operations that cannot be put in any linearizable order.
        conflict: Vec<Op>,
    },
    /// No answer reveals the value of any key. Every order of the operations would fit, so a pass
    /// would prove nothing.
    NothingAnswered,
    Unknown {
        keys: Vec<Datum<'a>>,
    },
}

impl HistoryVerdict<'_> {
    pub(crate) fn is_refuted(&self) -> bool {
        matches!(self, Self::Refuted { .. })
    }
}

pub(crate) fn judge<'a>(history: &HistoryFile<'a>) -> HistoryVerdict<'a> {
    let is_blind =
        |op: &Op| op.answer.is_none() || matches!(op.action, Action::Put(_) | Action::Append(_));
    if history.operations().all(is_blind) {
        return HistoryVerdict::NothingAnswered;
    }
    let mut undecided = Vec::from_iter(&history.keys);
    for budget in BUDGETS {
        for key in std::mem::take(&mut undecided) {
            let mut appends = None;
            let append = &mut |value, suffix| {
                appends.get_or_insert_with(|| Appends::of(key)).join(value, suffix)
            };
            match linearizability::check(&key.ops, budget, append) {
                Verdict::Linearizable => {}
                Verdict::Unknown => undecided.push(key),
                Verdict::Refuted { at } => {
                    let conflict = linearizability::conflict(&key.ops, at, append);
                    let conflict = conflict.iter().filter_map(|op| key.as_written(op)).collect();
                    return HistoryVerdict::Refuted { key: key.name, conflict };
                }
            }
        }
    }
    if undecided.is_empty() {
        return HistoryVerdict::Linearizable;
    }
    HistoryVerdict::Unknown { keys: undecided.into_iter().map(|key| key.name).collect() }
}
