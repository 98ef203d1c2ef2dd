//! Writing a result folder so that no crash leaves it looking complete when it is not.
//!
//! Files are written and synced in a hidden staging folder. Renaming that folder commits them all
//! at once; they are then moved into place. Whoever next opens the result folder throws away a
//! staging folder, and finishes moving a committed one.

use std::fs::{self, File, TryLockError};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

const LOCK: &str = ".lock";
const STAGING: &str = ".staging";
const COMMITTED: &str = ".committed";

/// A result folder, locked against other writers for as long as this lives.
pub(crate) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot write to {}", path.display());
        ensure!(!path.is_file(), "{} is a file: --out needs a folder", path.display());
        fs::create_dir_all(path).with_context(cannot)?;
        let lock = File::create(path.join(LOCK)).with_context(cannot)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(
                "another sweep is writing to {}: wait for it, or choose another --out",
                path.display()
            ),
            other => other.with_context(cannot)?,
        }
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.move_committed().with_context(cannot)?;
        _ = fs::remove_dir_all(path.join(STAGING));
        fs::create_dir(path.join(STAGING)).with_context(cannot)?;
        Ok(folder)
    }

    /// Where a reader finds the latest committed version of a file.
    pub(crate) fn current(path: &Path, name: &str) -> PathBuf {
        Some(path.join(COMMITTED).join(name))
            .filter(|file| file.exists())
            .unwrap_or_else(|| path.join(name))
    }

    /// Stages a file that `fill` writes.
    pub(crate) fn stream<T>(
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

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Stages `files`, each a name and its text, and puts all that is staged in place.
    pub(crate) fn commit(self, files: &[(String, String)]) -> Result<()> {
        for (name, text) in files {
            self.stream(name, |file| {
                file.write_all(text.as_bytes()).with_context(|| format!("cannot write {name}"))
            })?;
        }
        fs::rename(self.path.join(STAGING), self.path.join(COMMITTED))
            .and_then(|()| self.move_committed())
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn move_committed(&self) -> std::io::Result<()> {
        let committed = self.path.join(COMMITTED);
        if !committed.exists() {
            return Ok(());
        }
        for file in fs::read_dir(&committed)?.collect::<Result<Vec<_>, _>>()? {
            fs::rename(file.path(), self.path.join(file.file_name()))?;
        }
        fs::remove_dir(committed)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(self.path.join(STAGING));
    }
}

/// Writes one file, replacing any earlier one only when the new one is whole.
pub(crate) fn write_file(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        // A pipe or a device cannot be replaced, only written to.
        if path.exists() && !path.is_file() {
            return Ok(fs::write(path, text)?);
        }
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
