//! Keeps results as they come, so that the same command can go on after it was stopped or killed.
//!
//! The journal is a file of JSON lines in the results folder. It begins with a fingerprint of the
//! code and the flags, and is ignored if that differs. It is removed once the work is complete.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::shell::TimeIsUp;
use super::verdict::Record;
use crate::worker::RunSummary;

pub(super) const JOURNAL: &str = "mutate-progress.jsonl";

#[derive(Serialize, Deserialize)]
pub(super) enum Entry {
    Fingerprint(u64),
    /// The next runs with no mutant on.
    Unmutated(Vec<RunSummary>),
    /// All that is known about the mutant with this id. It replaces any earlier entry.
    Mutant(String, Box<Record>),
}

/// What an earlier command has left in the journal.
#[derive(Default)]
pub(super) struct Earlier {
    pub(super) unmutated: Vec<RunSummary>,
    pub(super) records: BTreeMap<String, Record>,
}

pub(super) struct Journal {
    path: PathBuf,
    file: Mutex<File>,
}

impl Journal {
    pub(super) fn open(folder: &Path, fingerprint: u64) -> Result<(Self, Earlier)> {
        let path = folder.join(JOURNAL);
        let bytes = fs::read(&path).unwrap_or_default();
        let (earlier, whole_bytes) = read(&bytes, fingerprint);
        if whole_bytes > 0 {
            engine::warn(&format!(
                "Going on from {}. Delete that file to start afresh.",
                path.display()
            ));
        } else if !bytes.is_empty() {
            engine::warn(
                "Starting afresh, because the code or the flags have changed since this was interrupted.",
            );
        }
        let file = File::options().create(true).append(true).open(&path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        file.set_len(whole_bytes as u64)?;
        let journal = Self { path, file: Mutex::new(file) };
        if whole_bytes == 0 {
            journal.add(&Entry::Fingerprint(fingerprint))?;
        }
        Ok((journal, earlier))
    }

    pub(super) fn add(&self, entry: &Entry) -> Result<()> {
        let line = serde_json::to_string(entry)? + "\n";
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.write_all(line.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Removes the journal if `check` shows that its results cannot be trusted.
    pub(super) fn forget_if_fails(&self, check: Result<()>) -> Result<()> {
        if check.as_ref().is_err_and(|error| !error.is::<TimeIsUp>()) {
            self.remove();
        }
        check
    }

    pub(super) fn remove(&self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Reads a journal up to its first line that is torn. Also returns the length of what it has read.
fn read(bytes: &[u8], fingerprint: u64) -> (Earlier, usize) {
    let (mut earlier, mut length) = (Earlier::default(), 0);
    for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
        match serde_json::from_slice(line) {
            Ok(Entry::Fingerprint(stored)) if stored == fingerprint => {}
            Ok(Entry::Unmutated(runs)) if length > 0 => earlier.unmutated.extend(runs),
            Ok(Entry::Mutant(id, record)) if length > 0 => _ = earlier.records.insert(id, *record),
            _ => break,
        }
        length += line.len();
    }
    (earlier, length)
}
