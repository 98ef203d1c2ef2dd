//! A node's folder: its records, its cluster, and the numbers that its commands have used.
//!
//! `log` has one line for each sync: a checksum, and the records as JSON. A sync ends before the
//! next line begins, so a crash can tear only the last line, and damage elsewhere is refused.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use contract::subject::Slot;
use serde_json::Value as Json;
use tools::write_file;

/// Sequence numbers are reserved this many at a time, so that few commands wait for it.
const RESERVATION: u32 = 4096;

pub(crate) struct Journal {
    folder: PathBuf,
    _lock: File,
    log: File,
    /// No earlier process has used a sequence number above this.
    reserved: u32,
}

impl Journal {
    /// Opens or makes the folder, and reads its records. `cluster` must be as it was before.
    pub(crate) fn open(folder: &Path, cluster: &str) -> Result<(Self, Vec<Slot<Json>>)> {
        let identity = folder.join("cluster");
        if !identity.exists() {
            let holds_a_log = folder.join("log").exists();
            ensure!(!holds_a_log, "it has a `log` but no `cluster`: choose another --data");
            write_file(&identity, cluster)?;
        }
        let lock = File::open(&identity)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another process is serving from it"),
            other => other?,
        }
        let earlier = fs::read_to_string(&identity)?;
        ensure!(
            earlier == cluster,
            "it belongs to another cluster ({}): choose another --data",
            earlier.trim()
        );
        let reserved = match fs::read_to_string(folder.join("sequence")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            text => text?.trim().parse().context("`sequence` is damaged")?,
        };
        let log = File::options().create(true).append(true).open(folder.join("log"))?;
        // A killed process may have left writes that look durable and are not.
        log.sync_all()?;
        File::open(folder)?.sync_all()?;
        let records = recover(&fs::read(folder.join("log"))?)?;
        Ok((Self { folder: folder.to_owned(), _lock: lock, log, reserved }, records))
    }

    /// Makes `records` durable, after the earlier ones or in their place.
    pub(crate) fn sync(&mut self, records: &[Json], replaces: bool) -> Result<()> {
        let json = serde_json::to_string(records)?;
        let line = format!("{} {json}\n", checksum(json.as_bytes()));
        if replaces {
            self.replace("log", &line).map(|log| self.log = log)
        } else {
            self.log.write_all(line.as_bytes()).and_then(|()| self.log.sync_data())
        }
        .with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    pub(crate) fn reserved(&self) -> u32 {
        self.reserved
    }

    /// Makes sure that no later process uses a sequence number up to `used` again.
    pub(crate) fn reserve(&mut self, used: u32) -> Result<()> {
        if used > self.reserved {
            self.reserved = used.saturating_add(RESERVATION);
            self.replace("sequence", &format!("{}\n", self.reserved))
                .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        }
        Ok(())
    }

    /// The draft always has the same name, so that crashes leave no pile of them.
    fn replace(&self, name: &str, text: &str) -> io::Result<File> {
        let draft = self.folder.join("draft");
        let mut file = File::create(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(draft, self.folder.join(name))?;
        File::open(&self.folder)?.sync_all()?;
        Ok(file)
    }
}

fn checksum(json: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(json))
}

fn recover(log: &[u8]) -> Result<Vec<Slot<Json>>> {
    let lines: Vec<_> = log.split_inclusive(|&byte| byte == b'\n').collect();
    let mut slots = Vec::new();
    for (number, line) in (1..).zip(&lines) {
        let parts = line.strip_suffix(b"\n").and_then(|line| line.split_at_checked(9));
        match parts.filter(|(sum, json)| sum.starts_with(checksum(json).as_bytes())) {
            Some((_, json)) => {
                let records: Vec<_> = serde_json::from_slice(json)
                    .context("a line of its `log` is no list of records")?;
                slots.extend(records.into_iter().map(Slot::Whole));
            }
            None if number == lines.len() => slots.push(Slot::Torn),
            None => bail!("line {number} of its `log` was synced, and is damaged"),
        }
    }
    Ok(slots)
}
