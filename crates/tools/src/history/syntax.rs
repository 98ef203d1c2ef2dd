//! The first stage of reading a history file. It splits the text into events, each of which is a
//! JSON object or an EDN map.

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::input::plain;
use serde_json::{Map, Value};

#[cfg(feature = "edn")]
use super::edn::EdnReader;

/// The fields of one event, by their normalised names.
pub(crate) type Fields = Map<String, Value>;

/// The original text of one event and its line number, kept so that messages can quote it.
#[derive(Debug)]
pub(crate) struct Quote<'a> {
    pub(crate) line: usize,
    pub(crate) text: &'a str,
}

/// The part of the text that is still to be read.
struct Cursor<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }

    /// Passes over spaces, commas and `;` comments.
    fn skip_blanks(&mut self) {
        loop {
            let content = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            self.take(self.rest.len() - content.len());
            if !self.rest.starts_with(';') {
                return;
            }
            self.take(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
        }
    }

    /// Skips blanks, and then skips `mark` if it comes next. Returns whether it did come next.
    fn skip(&mut self, mark: char) -> bool {
        self.skip_blanks();
        let is_next = self.rest.starts_with(mark);
        if is_next {
            self.take(mark.len_utf8());
        }
        is_next
    }
}

/// Calls `visit` with each event of the text. The events may simply follow each other, or may all
/// be inside one list.
pub(crate) fn each_map<'a>(
    text: &'a str,
    mut visit: impl FnMut(Quote<'a>, Fields) -> Result<()>,
) -> Result<()> {
    let (mut cursor, mut edn) = (Cursor { rest: text, line: 1 }, EdnReader::new(text));
    let brackets = [('[', ']'), ('(', ')')].into_iter().find(|&(open, _)| cursor.skip(open));
    loop {
        if brackets.is_some_and(|(_, close)| cursor.skip(close)) {
            cursor.skip_blanks();
            ensure!(cursor.rest.is_empty(), "line {}: text follows the list", cursor.line);
            return Ok(());
        }
        cursor.skip_blanks();
        if cursor.rest.is_empty() {
            ensure!(brackets.is_none(), "the list is never closed: the file is truncated");
            return Ok(());
        }
        let line = cursor.line;
        read_map(cursor.rest, &mut edn)
            .and_then(|(fields, length)| visit(Quote { line, text: cursor.take(length) }, fields))
            .with_context(|| format!("line {line}"))?;
    }
}

/// Takes the place of the reader of EDN in a program that is built without it.
#[cfg(not(feature = "edn"))]
struct EdnReader<'a>(std::marker::PhantomData<&'a str>);

#[cfg(not(feature = "edn"))]
impl EdnReader<'_> {
    fn new(_: &str) -> Self {
        Self(std::marker::PhantomData)
    }

    fn read(&self, _: &str) -> Result<(Value, usize)> {
        bail!(
            "it is not JSON, and this program is built without the feature `edn`: use `raft-mutants check-history`"
        )
    }
}

/// Parses the JSON object or EDN map at the start of `text`. Returns its fields and its length in
/// bytes.
fn read_map(text: &str, edn: &mut EdnReader<'_>) -> Result<(Fields, usize)> {
    let is_json = text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    let (value, length) = if is_json {
        read_json(text)?
    } else if text.starts_with(['{', '#']) {
        edn.read(text)?
    } else {
        bail!(what_else(text))
    };
    let Value::Object(written) = value else { bail!(what_else(text)) };
    let mut fields = Fields::new();
    for (name, value) in written {
        ensure!(fields.insert(plain(&name), value).is_none(), "`{name}` is given twice");
    }
    Ok((fields, length))
}

/// Returns the error message for `text` that was found where an event was expected.
fn what_else(text: &str) -> String {
    let is_logged_call = |line: &str| line.contains(":invoke") && !line.contains(":type");
    if text.lines().any(is_logged_call) {
        return "this is a Jepsen text log: give the history.edn that Jepsen stores beside it"
            .into();
    }
    let start: String = text.lines().next().unwrap_or_default().chars().take(40).collect();
    format!("`{start}` is no JSON object and no EDN map: a history holds one for each event")
}

fn read_json(text: &str) -> Result<(Value, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next().transpose().map_err(|error| {
        // Drop the position from serde's message. It counts from the start of this event, and not
        // of the file, so it would mislead.
        let message = error.to_string();
        anyhow!("it is not whole JSON: {}", message.split(" at line ").next().unwrap_or_default())
    })?;
    Ok((value.unwrap_or_default(), values.byte_offset()))
}
