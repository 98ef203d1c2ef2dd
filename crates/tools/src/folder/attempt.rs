//! A failed sweep leaves the earlier results in its folder. This marks them, so that they cannot
//! pass for its own.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

const UNFINISHED: &str = ".raft-mutants.unfinished";

/// Runs a command that is to write a matrix to `folder`. Being killed counts as failing.
pub(crate) fn attempt<T>(folder: &Path, command: impl FnOnce() -> Result<T>) -> Result<T> {
    mark_unfinished(folder);
    command()
        .inspect(|_| _ = fs::remove_file(folder.join(UNFINISHED)))
        .inspect_err(|_| mark_unfinished(folder))
}

pub(crate) fn mark_unfinished(folder: &Path) {
    if folder.join("matrix.csv").exists() {
        // If it cannot be written, the command is about to say so.
        _ = fs::write(folder.join(UNFINISHED), "");
    }
}

pub(crate) fn ensure_finished(folder: &Path) -> Result<()> {
    ensure!(
        !folder.join(UNFINISHED).exists(),
        "the last command that wrote to this folder failed or was stopped, so its results may be of other code: run it again, or delete {} to use them all the same",
        folder.join(UNFINISHED).display()
    );
    Ok(())
}
