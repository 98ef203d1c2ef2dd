//! The first stage of reading a history file. It splits the text into events, each of which is a
//! JSON object or an EDN map.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bumpalo::Bump;
use engine::input::plain;
use serde_json::Value;

use crate::datum::Datum;
#[cfg(feature = "edn")]
use crate::edn::read as read_edn;
use crate::event::Event;
use crate::scanner::Scanner;

/// The position of an event: the number of bytes before it in the file, which has at most 64 MiB.
/// Positions also serve as the times of events, since a file lists events in real-time order.
pub(crate) type Position = u32;

/// Returns the number of the line on which `position` lies.
pub(crate) fn line_of(text: &str, position: Position) -> usize {
    // Counts that fit in a byte let the compiler compare and add many bytes at once.
    let count = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>();
    let chunks = text.as_bytes()[..position as usize].chunks(128);
    1 + chunks.map(|chunk| usize::from(count(chunk))).sum::<usize>()
}

/// Returns the words by which an error names the line on which `position` lies.
pub(crate) fn line_named(text: &str, position: Position) -> String {
    format!("line {}", line_of(text, position))
}

/// The events of a text. They may simply follow each other, or may all be inside one list.
pub(crate) struct Events<'a> {
    text: &'a str,
    /// The part of the text that is still to be read.
    rest: &'a str,
    /// The bracket that is still to close the list.
    closing: Option<char>,
    scanner: Scanner<'a>,
    arena: &'a Bump,
}

impl<'a> Events<'a> {
    pub(crate) fn of(text: &'a str, arena: &'a Bump) -> Self {
        let mut events =
            Self { text, rest: text, closing: None, scanner: Scanner::new(arena), arena };
        events.skip_blanks();
        let brackets = [('[', ']'), ('(', ')')].into_iter().find(|&(open, _)| events.skip(open));
        Self { closing: brackets.map(|(_, close)| close), ..events }
    }

    /// Reads the next event into `event`, and returns its position, or `None` at the end.
    pub(crate) fn read(&mut self, event: &mut Event<'a>) -> Result<Option<Position>> {
        self.skip_blanks();
        if self.closing.is_some_and(|close| self.skip(close)) {
            self.closing = None;
            self.skip_blanks();
            ensure!(self.rest.is_empty(), "{}: text follows the list", self.line());
        }
        if self.rest.is_empty() {
            ensure!(self.closing.is_none(), "the list is never closed: the file is truncated");
            return Ok(None);
        }
        let length = match self.scanner.read(self.rest, event) {
            Some(length) => length,
            None => read_event(self.rest, event, self.arena).with_context(|| self.line())?,
        };
        let at = self.position();
        self.rest = &self.rest[length..];
        Ok(Some(at))
    }

    fn position(&self) -> Position {
        (self.text.len() - self.rest.len()) as Position
    }

    fn line(&self) -> String {
        line_named(self.text, self.position())
    }

    /// Passes over spaces, commas and `;` comments.
    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
            if !self.rest.starts_with(';') {
                return;
            }
            self.rest = self.rest.trim_start_matches(|c| c != '\n' && c != '\r');
        }
    }

    /// Skips `mark` if it comes next. Returns whether it did come next.
    fn skip(&mut self, mark: char) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }
}

/// Returns the text of the event at `position`, as it was written.
pub(crate) fn quote(text: &str, position: Position) -> &str {
    let rest = &text[position as usize..];
    &rest[..read_event(rest, &mut Event::default(), &Bump::new()).unwrap_or_default()]
}

/// Takes the place of the reader of EDN in a program that is built without it.
#[cfg(not(feature = "edn"))]
fn read_edn(_: &str) -> Result<(Value, usize)> {
    bail!(
        "it is not JSON, and this program is built without the feature `edn`: use `raft-mutants check-history`"
    )
}

/// Parses any JSON object or EDN map at the start of `text` into `event`. Returns its length in
/// bytes.
pub(crate) fn read_event<'a>(text: &str, event: &mut Event<'a>, arena: &'a Bump) -> Result<usize> {
    let is_json = text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    let (value, length) = if is_json {
        read_json(text)?
    } else if text.starts_with(['{', '#']) {
        read_edn(text)?
    } else {
        bail!(what_else(text))
    };
    let Value::Object(fields) = value else { bail!(what_else(text)) };
    *event = Event::default();
    let mut names = BTreeSet::new();
    for (written, value) in fields {
        let name = plain(&written);
        if let Some(field) = event.field(&name) {
            *field = Some(Datum::of(&value, arena));
        }
        ensure!(names.insert(name), "`{written}` is given twice");
    }
    Ok(length)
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
