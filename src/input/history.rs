//! Reads a client history: one JSON object a line.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::{plain, read_text, resolve};

#[derive(Default)]
pub(crate) struct HistoryFile {
    pub(crate) lines: Vec<String>,
    /// In the order of their calls. Those that cannot have had an effect are left out.
    pub(crate) operations: Vec<FileOperation>,
}

/// Its instants are line numbers.
#[derive(Debug, PartialEq)]
pub(crate) struct FileOperation {
    pub(crate) key: String,
    pub(crate) deed: Deed,
    pub(crate) call: u32,
    pub(crate) answer: Option<u32>,
}

/// An operation together with its answer. `None` is the absent value.
#[derive(Debug, PartialEq)]
pub(crate) enum Deed {
    Get(Option<String>),
    Put(Option<String>),
    Append(Option<String>),
    Swap {
        expected: Option<String>,
        new: Option<String>,
    },
    /// A compare-and-swap that did not find this value.
    Mismatch(Option<String>),
}

struct OpenCall {
    function: &'static str,
    key: String,
    value: Value,
    line: u32,
}

/// Strings stand for themselves; other JSON values for their text.
fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn stored(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| text_of(value))
}

impl HistoryFile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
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
        history.operations.sort_by_key(|operation| operation.call);
        Ok(history)
    }

    fn read_line(
        &mut self,
        line: u32,
        text: &str,
        open: &mut BTreeMap<String, OpenCall>,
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
                OpenCall { function, key, value: value.unwrap_or_default(), line },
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

    fn add(&mut self, call: OpenCall, answer: Option<(u32, &Map<String, Value>)>) -> Result<()> {
        let deed = match (call.function, answer) {
            ("get", None) => return Ok(()),
            ("get", Some((_, fields))) => Deed::Get(stored(
                fields.get("value").context("`value` is missing: write null for an absent key")?,
            )),
            ("put", _) => Deed::Put(stored(&call.value)),
            ("append", _) => Deed::Append(stored(&call.value)),
            _ => {
                let Some([expected, new]) = call.value.as_array().map(Vec::as_slice) else {
                    bail!("a cas needs `value`: [expected, new]")
                };
                let (expected, new) = (stored(expected), stored(new));
                let swapped =
                    answer.map_or(Some(true), |(_, fields)| fields.get("swapped")?.as_bool());
                if swapped.context("a completed cas needs `swapped`: true or false")? {
                    Deed::Swap { expected, new }
                } else {
                    Deed::Mismatch(expected)
                }
            }
        };
        self.operations.push(FileOperation {
            key: call.key,
            deed,
            call: call.line,
            answer: answer.map(|(line, _)| line),
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_paired_with_their_answers_and_what_failed_is_left_out() {
        let text = r#"{"process":0,"type":"invoke","f":"put","key":"x","value":"1"}
            {"process":1,"type":"invoke","f":"get","key":"x"}
            {"process":1,"type":"ok","f":"get","key":"x","value":null}
            {"process":1,"type":"invoke","f":"put","key":"x","value":"2"}
            {"process":1,"type":"fail","f":"put","key":"x","value":"2"}"#;
        let operation = |deed, call, answer| FileOperation { key: "x".into(), deed, call, answer };
        assert_eq!(
            HistoryFile::parse(text, Path::new("history")).unwrap().operations,
            [
                operation(Deed::Put(Some("1".into())), 1, None),
                operation(Deed::Get(None), 2, Some(3))
            ]
        );
    }
}
