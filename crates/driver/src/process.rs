//! The conversation with a child process. The harness writes one line of JSON to the child's
//! standard input, and reads one line from its standard output.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::mem::take;
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::one_core::OneCore;
use crate::supervisor::{Child, Killer, Printed, Streams};

const MAX_LINE_BYTES: usize = 16 << 20;
/// An error message shows at most `SHOWN_LINES` lines of the child's standard error, and at most
/// `SHOWN_BYTES` of each line.
const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: usize = 400;

/// The heading that comes before quoted lines of a child's standard error in any message.
pub const STANDARD_ERROR_ENDS: &str = "\nIts standard error ends:";

pub(crate) struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    transcript: Transcript,
    answer: Vec<u8>,
}

/// The last request sent to a child, and the end of its standard error. It is shared, so that the
/// watchdog's thread can report them while the child hangs.
#[derive(Clone)]
pub(crate) struct Transcript {
    question: Arc<Mutex<Arc<Vec<u8>>>>,
    printed: Printed,
    pub(crate) killer: Killer,
}

/// The error for a child that was killed by a signal, or exited with a failure code, instead of
/// answering.
#[derive(Debug)]
pub(crate) struct Death {
    /// The message to use if the death is reported as a node's panic.
    pub(crate) as_panic: String,
    complaint: String,
}

impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.complaint)
    }
}

impl Process {
    pub(crate) fn start(program: &str, arguments: &[String], streams: Streams) -> Result<Self> {
        let cannot = || format!("cannot start the subject `{program}`");
        let mut command = Command::new(program);
        command.args(arguments);
        let mut child = Child::start(command, streams).with_context(cannot)?;
        let (input, output) = child.take_pipes().with_context(cannot)?;
        let transcript = Transcript {
            question: Arc::default(),
            printed: child.printed.clone(),
            killer: child.killer(),
        };
        let (output, answer) = (BufReader::with_capacity(1 << 16, output), Vec::new());
        Ok(Self { child, input, output, transcript, answer })
    }

    pub(crate) fn transcript(&self) -> Transcript {
        self.transcript.clone()
    }

    /// Pins the child and this thread to one CPU core, for speed. The thread is unpinned when the
    /// result is dropped.
    pub(crate) fn keep_close(&self) -> OneCore {
        OneCore::share_with(self.child.id())
    }

    /// Sends the child one request, and parses its answer. After an error, the child cannot be used
    /// again.
    pub(crate) fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        let mut last = self.transcript.question();
        let line = Arc::make_mut(&mut last);
        line.clear();
        serde_json::to_writer(&mut *line, question)?;
        line.push(b'\n');
        drop(last);
        self.exchange()?;

        serde_json::from_slice(self.answer.trim_ascii()).map_err(|error| {
            let line = shown(&self.answer);
            self.dismiss(&if self.answer.trim_ascii_start().starts_with(b"{") {
                format!("the subject's answer does not follow the protocol: {error}\n  {line}")
            } else {
                format!("the subject printed a stray line. Standard output is for answers alone: log to standard error.\n  {line}")
            })
        })
    }

    /// Writes to the child. A failure is ignored: if the child has stopped reading, the next read fails
    /// too, and gives a more useful error.
    pub(crate) fn write(&mut self, lines: &[u8]) {
        _ = self.input.write_all(lines);
    }

    /// Appends the child's next line to `buffer`, and returns whether a whole line came.
    pub(crate) fn read_line(&mut self, buffer: &mut Vec<u8>) -> bool {
        let read = self.output.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', buffer);
        matches!(read, Ok(1..)) && buffer.ends_with(b"\n")
    }

    /// Writes the request that is saved in the transcript, and reads one line of answer.
    fn exchange(&mut self) -> Result<()> {
        let (line, mut answer) = (Arc::clone(&self.transcript.question()), take(&mut self.answer));
        self.write(&line);
        answer.clear();
        let is_whole = self.read_line(&mut answer);
        self.answer = answer;
        if is_whole {
            Ok(())
        } else if self.answer.len() > MAX_LINE_BYTES {
            Err(self.dismiss("the subject sent a line past the limit of 16 MiB. It can keep a large value itself, and send a number for it."))
        } else {
            let status = self.child.wait(Duration::from_secs(5), || false)?.status;
            let how =
                status.map_or("it closed its standard output".to_owned(), |it| it.to_string());
            let error = self
                .complaint(&format!("the subject crashed, or ended without answering ({how})."));
            if status.is_none_or(|status| status.success()) {
                return Err(error);
            }
            let as_panic = self.transcript.death_notice(&how);
            Err(Error::msg(Death { as_panic, complaint: error.to_string() }))
        }
    }

    /// Kills the child, and returns an error with this message.
    fn dismiss(&mut self, complaint: &str) -> Error {
        _ = self.child.wait(Duration::ZERO, || false);
        self.complaint(complaint)
    }

    fn complaint(&self, complaint: &str) -> Error {
        anyhow!("{complaint}{}", self.transcript.last_words())
    }
}

fn shown(line: &[u8]) -> String {
    let start = String::from_utf8_lossy(&line[..line.len().min(SHOWN_BYTES)]);
    start.trim_end().replace(char::is_control, " ")
}

impl Transcript {
    fn question(&self) -> MutexGuard<'_, Arc<Vec<u8>>> {
        self.question.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Text to add to an error message: the last request sent to the child, and the last lines of
    /// its standard error.
    pub(crate) fn last_words(&self) -> String {
        let text = self.printed.text();
        let lines = Vec::from_iter(text.lines());
        let last = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        format!("\nIt was last sent:\n  {}{}", shown(&self.question()), quoted(last))
    }

    /// Describes a child's death. The first line says how it died, on which input, and where in its
    /// source if its stack trace tells. The end of its standard error follows. Failures are grouped
    /// by that first line, so it must hold nothing that varies between runs.
    fn death_notice(&self, how: &str) -> String {
        let call: serde_json::Value = serde_json::from_slice(&self.question()).unwrap_or_default();
        let input = call["step"]["input"].as_object().and_then(|input| input.keys().next());
        let input = input.map_or("boot", String::as_str);

        let text = self.printed.text();
        let lines = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()));
        // Go and Rust print a heading, and then the innermost source location first. Python and C
        // print the innermost location last.
        let is_heading = |line: &&str| {
            line.starts_with("panic: ")
                || line.starts_with("fatal error: ")
                || line.contains(" panicked at ")
        };
        let heading = lines.iter().rposition(is_heading);
        let first = heading.unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
        let shown = &lines[first..lines.len().min(first + SHOWN_LINES)];
        let mut places = shown
            .iter()
            .filter(|line| !line.contains("/src/runtime/"))
            .filter_map(|line| place_in(line));
        let place = if heading.is_some() { places.next() } else { places.next_back() };
        let place = place.map_or(String::new(), |place| format!(", at {place}"));
        format!("its process died on `{input}` ({how}){place}{}", quoted(shown))
    }
}

/// The first file and line that a line of a stack trace names, as `FILE:LINE`.
fn place_in(line: &str) -> Option<String> {
    line.replace("\", line ", ":").split([' ', '\t', '"', ',', '(', ')']).find_map(|word| {
        let mut parts = word.split(':');
        let (file, number) =
            (parts.next()?.rsplit('/').next()?, parts.next()?.parse::<u32>().ok()?);
        let is_source = file.rsplit_once('.')?.1.starts_with(char::is_alphabetic);
        is_source.then(|| format!("{file}:{number}"))
    })
}

fn quoted(lines: &[&str]) -> String {
    let heading = (!lines.is_empty()).then(|| STANDARD_ERROR_ENDS.to_owned());
    heading
        .into_iter()
        .chain(lines.iter().map(|line| format!("\n  {}", shown(line.as_bytes()))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::place_in;

    #[test]
    fn the_place_of_a_failure_is_read_from_the_traces_of_four_languages() {
        for (line, place) in [
            ("prog: src/raft.c:12: append: Assertion `n < 100' failed.", Some("raft.c:12")),
            ("  File \"/home/node.py\", line 7, in step", Some("node.py:7")),
            ("\t/go/raft/log.go:70 +0x1d", Some("log.go:70")),
            ("thread 'main' panicked at src/main.rs:3:5:", Some("main.rs:3")),
            ("connected to 127.0.0.1:8080 at 12:30", None),
        ] {
            assert_eq!(place_in(line).as_deref(), place);
        }
    }
}
