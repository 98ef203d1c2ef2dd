//! Folders of repros.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The `.json` files directly in a folder, by name. Hidden ones are an editor's or a system's.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    let is_repro = |name: String| name.ends_with(".json") && !name.starts_with('.');
    let repros =
        entries.iter().filter(|entry| is_repro(entry.file_name().to_string_lossy().to_lowercase()));
    let mut files: Vec<_> = repros.map(std::fs::DirEntry::path).collect();
    files.sort();
    Ok(files)
}

/// Each of `paths` that is a file, and the repros in each that is a folder.
pub(crate) fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let more = if path.is_dir() { files_in(path)? } else { vec![path.clone()] };
        ensure!(
            !more.is_empty(),
            "there is no .json file in {}, so nothing would be judged",
            path.display()
        );
        files.extend(more);
    }
    Ok(files)
}
