//! Works out what an append does to a key, given only the numbers of the two strings.
//!
//! The result of an append matters only if it begins some string that an operation compares the key
//! with, since otherwise no later read can match it. So the result is never built as a new string.
//! It is described by the compared strings that it begins, which are neighbours in sorted order.

use std::ops::Range;

use rustc_hash::FxHashMap;
use simulator::oracle::linearizability::Action;

use crate::datum::Datum;
use crate::key::{ABSENT, KeyHistory};

/// The number for every result that begins no compared string. No operation can tell such results
/// apart, so they can all share one number.
const UNSEEN: u32 = u32::MAX;

/// A string, described as the first `length` bytes of the compared strings in `range`.
#[derive(Clone)]
struct Prefix {
    range: Range<usize>,
    length: usize,
}

pub(crate) struct Appends<'a> {
    /// The text of each of the key's own values, by number.
    texts: Vec<&'a [u8]>,
    /// The strings that some operation compares the key with, in sorted order, with their numbers.
    compared: Vec<(&'a [u8], u32)>,
    /// The prefix that each number stands for, once an append has needed it. The numbers after the
    /// key's own values are for strings that only appends produce.
    prefixes: Vec<Option<Prefix>>,
    /// Those later numbers, by the start of the prefix's range and by its length.
    produced: FxHashMap<(usize, usize), u32>,
}

impl<'a> Appends<'a> {
    pub(crate) fn of(key: &KeyHistory<'a>) -> Self {
        let mut texts = vec![&[][..]; key.numbers.len() + 1];
        for (value, &number) in &key.numbers {
            if let Datum::Text(text) = value {
                texts[number as usize] = text.as_bytes();
            }
        }
        let compared = key.ops.iter().filter_map(|op| match op.action {
            Action::Get(number)
            | Action::Mismatch(number)
            | Action::Swap { expected: number, .. } => {
                (number != ABSENT).then(|| (texts[number as usize], number))
            }
            _ => None,
        });
        let mut compared = Vec::from_iter(compared);
        compared.sort_unstable();
        compared.dedup();
        Self { prefixes: vec![None; texts.len()], texts, compared, produced: FxHashMap::default() }
    }

    /// Returns the number of the string `value` followed by the string `suffix`.
    pub(crate) fn join(&mut self, value: u32, suffix: u32) -> u32 {
        if value == ABSENT || value == UNSEEN || suffix == ABSENT {
            return value.max(suffix);
        }
        let before = self.prefix(value);
        let joined = self.extended(before, suffix);
        let Some(&(first, number)) = self.compared[joined.range.clone()].first() else {
            return UNSEEN;
        };
        if first.len() == joined.length {
            self.prefixes[number as usize] = Some(joined);
            return number;
        }
        *self.produced.entry((joined.range.start, joined.length)).or_insert_with(|| {
            self.prefixes.push(Some(joined));
            self.prefixes.len() as u32 - 1
        })
    }

    fn prefix(&mut self, value: u32) -> Prefix {
        let prefix = self.prefixes[value as usize].take().unwrap_or_else(|| {
            self.extended(Prefix { range: 0..self.compared.len(), length: 0 }, value)
        });
        self.prefixes[value as usize].insert(prefix).clone()
    }

    /// Narrows a prefix to the compared strings that continue with the string `suffix`.
    fn extended(&self, Prefix { range, length }: Prefix, suffix: u32) -> Prefix {
        let (candidates, suffix) = (&self.compared[range.clone()], self.texts[suffix as usize]);
        let before = candidates.partition_point(|(text, _)| &text[length..] < suffix);
        let count =
            candidates[before..].partition_point(|(text, _)| text[length..].starts_with(suffix));
        let start = range.start + before;
        Prefix { range: start..start + count, length: length + suffix.len() }
    }
}
