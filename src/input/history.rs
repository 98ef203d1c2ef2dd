//! Reads a client history (one JSON object a line) and checks it for linearizability.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::{plain, read_text, resolve};
use crate::oracle::linearizability::{self, Action, Op, Verdict};

/// Search steps for each key, in two passes: a hard key must not delay an easy refutation.
const BUDGETS: [u64; 2] = [100_000, 20_000_000];
/// Stands for any value that no operation looks for, nor can come to be by appending.
const UNSEEN: u32 = u32::MAX;

/// A history, split by key. An operation's instants are its line numbers.
#[derive(Default)]
pub(crate) struct HistoryFile {
    pub(crate) lines: Vec<String>,
    keys: BTreeMap<String, Vec<Op>>,
    /// The text of value `n` is at `n - 1`.
    texts: Vec<String>,
    numbers: FxHashMap<String, u32>,
}

pub(crate) enum Judgement {
    Linearizable,
    Refuted { key: String, conflict: Vec<Op> },
    Unknown { keys: Vec<String> },
}

struct Open {
    function: &'static str,
    key: String,
    value: Value,
    line: u32,
}

/// Strings stand for themselves; other JSON values for their text.
fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl HistoryFile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let mut history =
            Self { lines: text.lines().map(str::to_owned).collect(), ..Self::default() };
        let mut open = BTreeMap::new();
        for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
            history
                .read_line(line, text, &mut open)
                .with_context(|| format!("{}, line {line}", path.display()))?;
        }
        for call in open.into_values() {
            let line = call.line;
            history.add(call, None).with_context(|| format!("{}, line {line}", path.display()))?;
        }
        ensure!(text.contains('{'), "{} holds no operations", path.display());
        history.keys.values_mut().for_each(|ops| ops.sort_by_key(|op| op.call));
        Ok(history)
    }

    pub(crate) fn operations(&self) -> usize {
        self.keys.values().map(Vec::len).sum()
    }

    fn read_line(
        &mut self,
        line: u32,
        text: &str,
        open: &mut BTreeMap<String, Open>,
    ) -> Result<()> {
        let fields: Map<String, Value> =
            serde_json::from_str(text.trim()).context("each line must be one JSON object")?;
        let fields: Map<String, Value> =
            fields.into_iter().map(|(name, value)| (plain(&name), value)).collect();
        let field = |name: &str| {
            fields.get(name).map(text_of).with_context(|| format!("`{name}` is missing"))
        };
        let process = field("process")?;
        let kind = resolve("type", &field("type")?, ["invoke", "ok", "fail", "info"])?;
        let function = resolve("f", &field("f")?, ["get", "put", "append", "cas"])?;
        let key = field("key")?;
        if kind == "invoke" {
            let value = fields.get("value").cloned();
            ensure!(value.is_some() || function == "get", "`value` is missing");
            if let Some(earlier) = open.insert(
                process.clone(),
                Open { function, key, value: value.unwrap_or_default(), line },
            ) {
                bail!("process {process} still has the operation of line {} open", earlier.line);
            }
            return Ok(());
        }
        let call = open
            .remove(&process)
            .with_context(|| format!("process {process} has no open operation to complete"))?;
        ensure!(
            (call.function, &call.key) == (function, &key),
            "it completes line {}, which has another `f` or `key`",
            call.line
        );
        match kind {
            "ok" => self.add(call, Some((line, &fields))),
            "info" => self.add(call, None),
            _ => Ok(()),
        }
    }

    fn add(&mut self, call: Open, answer: Option<(u32, &Map<String, Value>)>) -> Result<()> {
        let action = match (call.function, answer) {
            ("get", None) => return Ok(()),
            ("get", Some((_, fields))) => Action::Get(self.number(
                fields.get("value").context("`value` is missing: write null for an absent key")?,
            )),
            ("put", _) => Action::Put(self.number(&call.value)),
            ("append", _) => Action::Append(self.number(&call.value)),
            _ => {
                let Some([expected, new]) = call.value.as_array().map(Vec::as_slice) else {
                    bail!("a cas needs `value`: [expected, new]")
                };
                let (expected, new) = (self.number(expected), self.number(new));
                let swapped =
                    answer.map_or(Some(true), |(_, fields)| fields.get("swapped")?.as_bool());
                if swapped.context("a completed cas needs `swapped`: true or false")? {
                    Action::Swap { expected, new }
                } else {
                    Action::Mismatch(expected)
                }
            }
        };
        self.keys.entry(call.key).or_default().push(Op {
            action,
            call: call.line,
            answer: answer.map(|(line, _)| line),
        });
        Ok(())
    }

    fn number(&mut self, value: &Value) -> u32 {
        if value.is_null() {
            return 0;
        }
        *self.numbers.entry(text_of(value)).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() as u32
        })
    }

    /// Appending, over numbers. A joined value matters only while it begins some text of the
    /// file, so it is known by the first such text and its length, and is never built.
    fn appender(&self) -> impl FnMut(u32, u32) -> u32 {
        let mut sorted: Vec<&[u8]> = self.texts.iter().map(String::as_bytes).collect();
        sorted.sort_unstable();
        let mut values: Vec<&[u8]> = self.texts.iter().map(String::as_bytes).collect();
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

    pub(crate) fn judge(&self) -> Judgement {
        let append = &mut self.appender();
        let mut undecided: Vec<_> = self.keys.iter().collect();
        for budget in BUDGETS {
            for (key, ops) in std::mem::take(&mut undecided) {
                match linearizability::check(ops, budget, append) {
                    Verdict::Linearizable => {}
                    Verdict::Unknown => undecided.push((key, ops)),
                    Verdict::Refuted { at } => {
                        return Judgement::Refuted {
                            key: key.clone(),
                            conflict: linearizability::conflict(ops, at, append),
                        };
                    }
                }
            }
        }
        if undecided.is_empty() {
            Judgement::Linearizable
        } else {
            Judgement::Unknown { keys: undecided.into_iter().map(|(key, _)| key.clone()).collect() }
        }
    }
}
