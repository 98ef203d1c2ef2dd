//! Decides whether a history file is linearizable, one key at a time. The simulator's
//! linearizability search works on numbers, so each distinct value of the file is first given a
//! number.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use simulator::oracle::linearizability::{self, Action, Op, Verdict};

use super::file::{Effect, FileOperation, HistoryFile};

/// The limits on search steps for each key, in two passes. All keys get the small limit first, so
/// that one hard key does not delay finding an obvious violation on another.
const BUDGETS: [u64; 2] = [100_000, 20_000_000];
/// The number for a string that appends have produced, if that string is not a value in the file,
/// nor a prefix of any. No operation can match such a string, so they can all share one number.
const UNSEEN: u32 = u32::MAX;
/// The file's events are numbered from this instant on. The instants 0 and 1 are reserved for an
/// imaginary write that gives each key its initial value.
const PRELUDE: u32 = 2;

pub(crate) enum HistoryVerdict<'a> {
    Linearizable,
    Refuted {
        key: &'a str,
        /// A small set of the key's operations that cannot be put in any linearizable order.
        conflict: Vec<&'a FileOperation>,
    },
    /// No answer reveals the value of any key. Every order of the operations would fit, so a pass
    /// would prove nothing.
    NothingAnswered,
    Unknown {
        keys: Vec<&'a str>,
    },
}

/// Gives each distinct value of the file a number. The number 0 means that the key is absent.
#[derive(Default)]
struct Numbering<'a> {
    /// The text of value `n` is at `n - 1`.
    texts: Vec<&'a str>,
    numbers: FxHashMap<&'a str, u32>,
}

impl<'a> Numbering<'a> {
    fn number(&mut self, value: &'a Option<String>) -> u32 {
        let Some(text) = value else { return 0 };
        *self.numbers.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.texts.len() as u32
        })
    }

    fn action(&mut self, effect: &'a Effect) -> Action {
        match effect {
            Effect::Get(read) => Action::Get(self.number(read)),
            Effect::Put(new) => Action::Put(self.number(new)),
            Effect::Append(suffix) => Action::Append(self.number(suffix)),
            Effect::Swap { expected, new } => {
                Action::Swap { expected: self.number(expected), new: self.number(new) }
            }
            Effect::Mismatch(expected) => Action::Mismatch(self.number(expected)),
        }
    }

    /// Returns a function that takes the numbers of a value and a suffix, and gives the number of
    /// their concatenation.
    ///
    /// A concatenation matters only if it is a prefix of some value in the file, since otherwise no
    /// read can ever match it. So it is stored as a slice of the first such value in sorted order,
    /// and not as a new string. All other concatenations become `UNSEEN`.
    fn appender(&self) -> impl FnMut(u32, u32) -> u32 {
        let mut values: Vec<&[u8]> = self.texts.iter().map(|text| text.as_bytes()).collect();
        let mut sorted = values.clone();
        sorted.sort_unstable();
        let mut prefixes = FxHashMap::default();
        let mut joined = FxHashMap::default();
        move |value, suffix| {
            if value == 0 || value == UNSEEN || suffix == 0 {
                return value.max(suffix);
            }
            *joined.entry((value, suffix)).or_insert_with(|| {
                let text = [values[value as usize - 1], values[suffix as usize - 1]].concat();
                let first = sorted.partition_point(|&other| other < &text[..]);
                let Some(longer) = sorted.get(first).filter(|other| other.starts_with(&text))
                else {
                    return UNSEEN;
                };
                let whole = str::from_utf8(&text).ok().and_then(|text| self.numbers.get(text));
                whole.copied().unwrap_or_else(|| {
                    *prefixes.entry((first, text.len())).or_insert_with(|| {
                        values.push(&longer[..text.len()]);
                        values.len() as u32
                    })
                })
            })
        }
    }
}

pub(crate) fn judge<'a>(history: &'a HistoryFile<'_>) -> HistoryVerdict<'a> {
    let is_blind = |it: &FileOperation| {
        it.answer.is_none() || matches!(it.effect, Effect::Put(_) | Effect::Append(_))
    };
    if history.operations.iter().all(is_blind) {
        return HistoryVerdict::NothingAnswered;
    }
    let mut numbering = Numbering::default();
    let prelude = history.initial.is_some().then(|| Op {
        action: Action::Put(numbering.number(&history.initial)),
        call: 0,
        answer: Some(1),
    });
    let mut keys = BTreeMap::<&str, Vec<Op>>::new();
    for operation in &history.operations {
        keys.entry(&operation.key).or_insert_with(|| Vec::from_iter(prelude)).push(Op {
            action: numbering.action(&operation.effect),
            call: instant(operation.call),
            answer: operation.answer.map(instant),
        });
    }
    let append = &mut numbering.appender();
    let mut undecided: Vec<_> = keys.iter().map(|(&key, ops)| (key, ops)).collect();
    for budget in BUDGETS {
        for (key, ops) in std::mem::take(&mut undecided) {
            match linearizability::check(ops, budget, append) {
                Verdict::Linearizable => {}
                Verdict::Unknown => undecided.push((key, ops)),
                Verdict::Refuted { at } => {
                    let conflict = linearizability::conflict(ops, at, append);
                    let conflict = conflict.iter().filter_map(|op| as_written(history, op));
                    return HistoryVerdict::Refuted { key, conflict: conflict.collect() };
                }
            }
        }
    }
    if undecided.is_empty() {
        return HistoryVerdict::Linearizable;
    }
    HistoryVerdict::Unknown { keys: undecided.into_iter().map(|(key, _)| key).collect() }
}

fn instant(place: usize) -> u32 {
    place as u32 + PRELUDE
}

/// Finds the operation of the file from which `op` was made. Returns `None` for the imaginary write
/// of a key's initial value.
fn as_written<'a>(history: &'a HistoryFile<'_>, op: &Op) -> Option<&'a FileOperation> {
    let place = history.operations.binary_search_by_key(&op.call, |written| instant(written.call));
    history.operations.get(place.ok()?)
}
