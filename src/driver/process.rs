//! A running child: one line goes in, and one comes out.

use std::collections::VecDeque;
use std::fmt;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Error, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ProcessGroup;

const MAX_LINE_BYTES: usize = 16 << 20;
/// How many lines of standard error an error shows, and how much of any line.
const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: usize = 400;

pub(crate) struct Process {
    group: ProcessGroup,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    listener: Option<JoinHandle<()>>,
    pub(super) last_words: LastWords,
    pub(super) exchanges: u64,
    question: Vec<u8>,
    answer: Vec<u8>,
}

/// The latest lines of a child's standard error.
#[derive(Clone, Default)]
pub(crate) struct LastWords(Arc<Mutex<VecDeque<String>>>);

impl Process {
    pub(crate) fn start(program: &str, arguments: &[String]) -> Result<Self> {
        let cannot = || format!("cannot start the subject `{program}`");
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let group = ProcessGroup::new().with_context(cannot)?;
        let mut child = group.spawn(&mut command).with_context(cannot)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.with_context(cannot)?;
        let last_words = LastWords::default();
        let heard = last_words.clone();
        let listener = Some(std::thread::spawn(move || heard.listen(errors)));
        let (output, question, answer) = (BufReader::new(output), Vec::new(), Vec::new());
        Ok(Self {
            group,
            child,
            input,
            output,
            listener,
            last_words,
            exchanges: 0,
            question,
            answer,
        })
    }

    /// After an error, the child is gone.
    pub(crate) fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        self.question.clear();
        serde_json::to_writer(&mut self.question, question)?;
        self.question.push(b'\n');
        self.repeat_question()?;
        serde_json::from_slice(self.answer.trim_ascii()).map_err(|error| {
            let line = shown(&self.answer);
            self.dismiss(&if self.answer.trim_ascii_start().starts_with(b"{") {
                format!("the subject's answer does not follow the protocol: {error}\n  {line}")
            } else {
                format!("the subject printed a stray line. Standard output is for answers alone: log to standard error.\n  {line}")
            })
        })
    }

    /// Sends the last line again, and reads one line.
    pub(crate) fn repeat_question(&mut self) -> Result<()> {
        // A child that has stopped reading is found out by what it says, or does not say.
        _ = self.input.write_all(&self.question);
        self.exchanges += 1;
        self.answer.clear();
        let mut output = self.output.by_ref().take(MAX_LINE_BYTES as u64 + 1);
        output.read_until(b'\n', &mut self.answer).context("cannot read from the subject")?;
        if self.answer.ends_with(b"\n") {
            Ok(())
        } else if self.answer.len() > MAX_LINE_BYTES {
            Err(self.dismiss("the subject sent a line past the limit of 16 MiB. It can keep a large value itself, and send a number for it."))
        } else {
            let status = self.child.wait()?;
            Err(self
                .dismiss(&format!("the subject crashed, or ended without answering ({status}).")))
        }
    }

    /// Ends the child, and adds the last that was said on both sides to a complaint.
    fn dismiss(&mut self, complaint: &str) -> Error {
        self.group.kill();
        _ = self.listener.take().map(JoinHandle::join);
        anyhow!("{complaint}\nIt was last sent:\n  {}{}", shown(&self.question), self.last_words)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn shown(line: &[u8]) -> String {
    let start = String::from_utf8_lossy(&line[..line.len().min(SHOWN_BYTES)]);
    start.trim_end().replace(char::is_control, " ")
}

impl LastWords {
    fn listen(&self, errors: impl Read) {
        let (mut errors, mut line) = (BufReader::new(errors), Vec::new());
        while let Ok(1..) = errors.by_ref().take(SHOWN_BYTES as u64).read_until(b'\n', &mut line) {
            let mut lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if lines.len() == SHOWN_LINES {
                lines.pop_front();
            }
            lines.push_back(shown(&line));
            line.clear();
        }
    }
}

impl fmt::Display for LastWords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !lines.is_empty() {
            write!(f, "\nIts standard error ends:")?;
        }
        lines.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}
