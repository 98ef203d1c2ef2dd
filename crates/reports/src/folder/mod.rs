//! Writes the files of a result folder atomically, so that a crash never leaves a mixture of old
//! and new results that looks complete.
//!
//! Files are written and synced in a hidden staging folder. Renaming that folder commits them all
//! at once, and they are then moved into place. After a crash, the next command to open the result
//! folder deletes a staging folder, or finishes moving the files of a committed one.
//!
//! The hidden folder holds a marker file. If a folder of the same name lacks the marker, its files
//! may be the user's, so they are never moved or removed.

mod attempt;
mod owners;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use engine::files::{create_folder, keep_permissions, replace, sync_folder};

pub use self::attempt::{attempt, ensure_finished, mark_unfinished};
pub use self::owners::{ensure_no_result, ensure_outside, ensure_own_report};

const LOCK: &str = ".raft-mutants.lock";
const STAGING: &str = ".raft-mutants.staging";
const COMMITTED: &str = ".raft-mutants.committed";
/// The marker file that shows a hidden folder to be ours. It is created before any other file in
/// that folder, and is removed last.
const MARK: &str = ".made-by-raft-mutants";

/// A result folder that is open for writing. Other writers are locked out until this is dropped.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot write to {}", path.display());
        ensure!(!path.is_file(), "{} is a file: --out needs a folder", path.display());
        create_folder(path).with_context(cannot)?;
        let lock = File::options().create(true).append(true).open(path.join(LOCK));
        let lock = lock.with_context(cannot)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(
                "another sweep is writing to {}: wait for it, or choose another --out",
                path.display()
            ),
            other => other.with_context(cannot)?,
        }
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.move_committed().and_then(|()| folder.discard_staged()).with_context(cannot)?;
        let staging = path.join(STAGING);
        fs::create_dir(&staging)
            .and_then(|()| File::create(staging.join(MARK)))
            .with_context(cannot)?;
        Ok(folder)
    }

    /// Returns the path of the latest committed version of the file `name` in the result folder
    /// `path`. After a crash, that version may still be in the hidden folder.
    pub fn current(path: &Path, name: &str) -> PathBuf {
        let committed = path.join(COMMITTED);
        if committed.join(MARK).exists() && committed.join(name).exists() {
            committed.join(name)
        } else {
            path.join(name)
        }
    }

    /// Creates the file `name` in the staging folder, lets `fill` write its contents, and syncs it.
    /// The file appears in the result folder only after [`Self::commit`].
    pub fn stream<T>(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let cannot = || format!("cannot write {}", self.path.join(name).display());
        let mut file =
            BufWriter::new(File::create(self.path.join(STAGING).join(name)).with_context(cannot)?);
        let result = fill(&mut file)?;
        file.flush().and_then(|()| file.get_ref().sync_all()).with_context(cannot)?;

        Ok(result)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds `files`, each a name and its contents, to the staging folder. Then commits everything
    /// that is staged, and moves it into the result folder.
    pub fn commit(self, files: &[(String, String)]) -> Result<()> {
        for (name, text) in files {
            self.stream(name, |file| {
                file.write_all(text.as_bytes()).with_context(|| format!("cannot write {name}"))
            })?;
        }
        let commit = || {
            sync_folder(&self.path.join(STAGING))?;
            fs::rename(self.path.join(STAGING), self.path.join(COMMITTED))?;
            sync_folder(&self.path)?;
            self.move_committed()
        };
        commit().with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn move_committed(&self) -> Result<()> {
        self.clear(COMMITTED, |file| {
            let (staged, place) = (file.path(), self.path.join(file.file_name()));
            if place.is_symlink() {
                replace(&place, &mut File::open(&staged)?).and_then(|()| fs::remove_file(staged))
            } else {
                keep_permissions(&place, &staged).and_then(|()| fs::rename(staged, place))
            }
        })
    }

    fn discard_staged(&self) -> Result<()> {
        self.clear(STAGING, |file| fs::remove_file(file.path()))
    }

    /// Empties and removes the hidden folder `name`, if it exists. `take` must move or delete each
    /// file that it is given. Fails if the folder holds files but not our marker.
    fn clear(&self, name: &str, take: impl Fn(&fs::DirEntry) -> io::Result<()>) -> Result<()> {
        let hidden = self.path.join(name);
        let Ok(metadata) = hidden.symlink_metadata() else { return Ok(()) };
        let in_the_way = || {
            format!(
                "{} was not made by this program: move it, or choose another --out",
                hidden.display()
            )
        };
        ensure!(metadata.is_dir(), in_the_way());
        let entries = fs::read_dir(&hidden)?.collect::<io::Result<Vec<_>>>()?;
        // An empty folder is accepted without the marker. A crash leaves one if it comes just
        // before the marker is created, or just after the marker is removed.
        if !entries.is_empty() {
            ensure!(hidden.join(MARK).is_file(), in_the_way());
            entries.iter().filter(|entry| entry.file_name() != MARK).try_for_each(take)?;
            sync_folder(&self.path)?;
            sync_folder(&hidden)?;
            fs::remove_file(hidden.join(MARK))?;
        }
        Ok(fs::remove_dir(hidden)?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = self.discard_staged();
    }
}
