//! The trials of a grading that has not ended, saved as each ends so that a kill loses none.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::trials::Timing;
use crate::csv_file;

pub(super) struct Journal {
    pub(super) path: PathBuf,
    file: File,
}

impl Journal {
    pub(super) fn begin(folder: &Path) -> Result<Self> {
        let path = folder.join("times.partial.csv");
        let header = csv_file::file(&csv_file::records::<Timing>(&[]));
        let file = fs::write(&path, header).and_then(|()| File::options().append(true).open(&path));
        Ok(Self { file: file.with_context(|| format!("cannot write {}", path.display()))?, path })
    }

    pub(super) fn add(&self, timing: &Timing) -> Result<()> {
        let row = csv_file::file(&csv_file::records(std::slice::from_ref(timing))[1..]);
        let written = (&self.file).write_all(row.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// All its trials are now in `times.csv`.
    pub(super) fn discard(self) -> Result<()> {
        Ok(fs::remove_file(self.path)?)
    }
}
