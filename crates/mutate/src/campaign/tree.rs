//! Lists the files of the user's project and of its local dependencies, and makes the copy of them
//! that is mutated. The user's own source files are never changed.
//!
//! Each file is copied to its full absolute path below one folder. That keeps all relative paths
//! valid, such as those of dependencies and of `include_str!`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::journal::JOURNAL;
use super::language::rust::MANIFEST;
use super::report::STRYKER_REPORT;

/// The file that marks a build folder, whether Cargo or `mutate` made it. Such folders are not
/// copied.
pub(super) const CACHE_TAG: &str = "CACHEDIR.TAG";
const LOCK_FILE: &str = "Cargo.lock";

pub(crate) struct Tree {
    /// The folder of the user's project, as given with `--dir` but made absolute.
    pub(super) folder: PathBuf,
    pub(super) files: BTreeSet<PathBuf>,
    left_out: Vec<PathBuf>,
}

fn is_source(entry: &DirEntry) -> bool {
    let is_cargos = entry.file_name() == "target" && entry.path().with_file_name(MANIFEST).exists();
    let is_foreign =
        [".git", ".hg", ".jj", "node_modules"].iter().any(|&it| entry.file_name() == it);
    let is_output =
        [CACHE_TAG, JOURNAL, STRYKER_REPORT].iter().any(|it| entry.path().join(it).exists());
    !is_cargos && !is_foreign && !is_output
}

pub(super) fn copy_of(path: &Path, copy: &Path) -> PathBuf {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    copy.join(names.collect::<PathBuf>())
}

/// Writes a file unless it already has these contents. Its modification time then stays the same,
/// so Cargo does not rebuild it.
pub(super) fn write_if_changed(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}

impl Tree {
    /// Starts an empty list for the project in `folder`. `left_out` are `mutate`'s own results and
    /// list of survivors, which are skipped so that changing them causes no rebuild.
    pub(super) fn new(folder: &Path, left_out: &[&PathBuf]) -> Result<Self> {
        Ok(Self {
            folder: folder
                .canonicalize()
                .with_context(|| format!("cannot open --dir {}", folder.display()))?,
            files: BTreeSet::new(),
            left_out: left_out.iter().filter_map(|it| it.canonicalize().ok()).collect(),
        })
    }

    /// Adds the source files below `root`, and returns those that are new. The folder `needed` is
    /// added even if it lies in one that is otherwise skipped.
    pub(super) fn add(&mut self, root: &Path, needed: &Path) -> Vec<PathBuf> {
        let is_wanted = |entry: &DirEntry| {
            needed.starts_with(entry.path())
                || (is_source(entry) && self.left_out.iter().all(|path| path != entry.path()))
        };
        // Ignore entries that cannot be read, such as broken or circular links: no build could use
        // them.
        let entries =
            WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_wanted).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
        files.filter(|file| self.files.insert(file.clone())).collect()
    }

    /// Returns the name of a file as the reports show it, which is its path from `--dir`.
    pub(super) fn name_of(&self, file: &Path) -> PathBuf {
        pathdiff::diff_paths(file, &self.folder).expect("both paths are absolute")
    }

    /// Hashes the names and contents of the files whose extension `matters`.
    pub(super) fn hash(&self, hasher: &mut DefaultHasher, matters: impl Fn(&str) -> bool) {
        for file in &self.files {
            if matters(&file.extension().unwrap_or_default().to_string_lossy()) {
                (file, fs::read(file).ok()).hash(hasher);
            }
        }
    }

    /// Makes the folder `copy` hold a copy of each file in this tree, and removes any other files
    /// except Cargo's lock files. A file that is in `edits` gets that text, whether or not it is in
    /// the tree.
    pub(super) fn copy_to(&self, copy: &Path, edits: &BTreeMap<PathBuf, String>) -> Result<()> {
        let files: BTreeSet<_> = self.files.iter().chain(edits.keys()).collect();
        let wanted: BTreeSet<_> = files.iter().map(|file| copy_of(file, copy)).collect();
        for entry in WalkDir::new(copy).contents_first(true).into_iter().flatten() {
            let path = entry.path();
            let is_cargos =
                path.ends_with(LOCK_FILE) && wanted.contains(&path.with_file_name(MANIFEST));
            if entry.file_type().is_dir() {
                // This removes the folder only if it is empty, so the error for any other folder is
                // ignored.
                _ = fs::remove_dir(path);
            } else if !wanted.contains(path) && !is_cargos {
                fs::remove_file(path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        for file in files {
            let target = copy_of(file, copy);
            match edits.get(file) {
                Some(text) => write_if_changed(&target, text.as_bytes())?,
                None => copy_file(file, &target)
                    .with_context(|| format!("cannot copy {}", file.display()))?,
            }
        }
        Ok(())
    }
}

/// Copies a file with its permissions, so that build scripts stay executable. The permissions of a
/// read-only file are not copied, because the copy may have to be overwritten later.
fn copy_file(file: &Path, target: &Path) -> Result<()> {
    write_if_changed(target, &fs::read(file)?)?;
    let permissions = fs::metadata(file)?.permissions();
    if !permissions.readonly() {
        fs::set_permissions(target, permissions)?;
    }
    Ok(())
}

/// Writes a program, or a script, that anyone may run.
pub(super) fn write_program(path: &Path, contents: &mut dyn std::io::Read) -> Result<()> {
    let mut write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        engine::files::replace(path, contents)?;
        #[cfg(unix)]
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        std::io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
