//! The requests of several runs to one child process, which are sent together, and their answers.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use simulator::driver::Progress;

use crate::one_core::OneCore;
use crate::process::Process;
use crate::watchdog::watch_shared;

/// The most bytes to write before reading their answers, unless they are a single request. Every pipe
/// holds this much. With more, both processes could block in a write, each waiting for the other.
const PIPE_BYTES: usize = 4096;

pub(super) struct Batch {
    process: Process,
    /// Whether the child has asked to be replaced once its present runs have ended.
    pub(super) is_retiring: bool,
    questions: Lines,
    answers: Lines,
    answers_taken: usize,
    progress: Arc<Progress>,
    core: Option<OneCore>,
}

#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Lines {
    fn start_of(&self, line: usize) -> usize {
        line.checked_sub(1).map_or(0, |previous| self.ends[previous])
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }
}

impl Batch {
    pub(super) fn new(process: Process) -> Self {
        let progress = watch_shared(process.transcript());
        progress.finish();
        let (questions, answers) = Default::default();
        Self {
            process,
            is_retiring: false,
            questions,
            answers,
            answers_taken: 0,
            progress,
            core: None,
        }
    }

    pub(super) fn add(&mut self, question: &impl Serialize) {
        let Lines { bytes, ends } = &mut self.questions;
        serde_json::to_writer(&mut *bytes, question).expect("a request has only strings as keys");
        bytes.push(b'\n');
        ends.push(bytes.len());
    }

    /// Sends the requests, and reads a line for each. Returns whether they all came.
    pub(super) fn exchange(&mut self) -> bool {
        let Self { process, questions, answers, progress, .. } = self;
        answers.clear();
        progress.resume();
        while answers.ends.len() < questions.ends.len() {
            let (first, start) = (answers.ends.len(), questions.start_of(answers.ends.len()));
            let end =
                questions.ends.partition_point(|&end| end <= start + PIPE_BYTES).max(first + 1);
            process.write(&questions.bytes[start..questions.start_of(end)]);
            for _ in first..end {
                if !process.read_line(&mut answers.bytes) {
                    return false;
                }
                answers.ends.push(answers.bytes.len());
            }
        }
        progress.finish();
        questions.clear();
        self.answers_taken = 0;
        // The wait has given the system a chance to move this thread to an idle core.
        self.core.get_or_insert_with(|| process.keep_close());
        true
    }

    /// Parses the next answer. Returns `None` if it does not follow the protocol.
    pub(super) fn next_answer<T: DeserializeOwned>(&mut self) -> Option<T> {
        let [start, end] = [0, 1].map(|later| self.answers.start_of(self.answers_taken + later));
        self.answers_taken += 1;
        serde_json::from_str(str::from_utf8(&self.answers.bytes[start..end]).ok()?).ok()
    }

    /// Lets this thread run on any core until the next exchange.
    pub(super) fn free_core(&mut self) {
        self.core = None;
    }

    /// Returns the process, if it can host more runs.
    pub(super) fn into_process(self) -> Option<Process> {
        (!self.is_retiring && !self.progress.is_abandoned()).then_some(self.process)
    }
}
