//! Reads the source files that `--files` selects, and finds the mutants in each.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::GlobBuilder;
use path_clean::PathClean;

use super::language::Language;
use super::mutant::SourceFile;
use super::tree::Tree;

/// Reads the files that match `globs`, sorted by path, and finds their mutants.
pub(super) fn read(
    tree: &Tree,
    globs: &[String],
    language: &dyn Language,
) -> Result<Vec<SourceFile>> {
    let mut paths = BTreeSet::new();
    for glob in globs {
        paths.extend(matches(tree, glob, language)?);
    }
    let files = paths.into_iter().map(|path| read_file(tree, path));
    let mut files = language.find_mutants(files.collect::<Result<_>>()?)?;
    files.iter_mut().for_each(SourceFile::sort_mutants);
    ensure!(
        files.iter().any(|file| !file.mutants.is_empty()),
        "there is nothing to mutate in {}: tests, constants and skipped calls are left alone",
        globs.join(" ")
    );
    Ok(files)
}

pub(super) fn read_file(tree: &Tree, path: &Path) -> Result<SourceFile> {
    let name = tree.name_of(path).display().to_string();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    Ok(SourceFile::new(path.to_owned(), name, text.trim_start_matches('\u{feff}').to_owned()))
}

/// Returns the source files that `glob` matches or, if it names a folder, all those below it.
fn matches<'t>(tree: &'t Tree, glob: &str, language: &dyn Language) -> Result<Vec<&'t PathBuf>> {
    let pattern = Path::new(&globset::escape(&tree.folder.to_string_lossy())).join(glob.trim());
    let matcher = GlobBuilder::new(&pattern.clean().to_string_lossy())
        .literal_separator(true)
        .build()
        .with_context(|| format!("--files `{glob}` is no glob"))?
        .compile_matcher();
    let is_folder = tree.folder.join(glob.trim()).is_dir();
    let is_match = |file: &&PathBuf| {
        file.extension().is_some_and(|extension| extension == language.extension())
            && (matcher.is_match(file)
                || (is_folder && file.ancestors().any(|folder| matcher.is_match(folder))))
    };
    let found: Vec<_> = tree.files.iter().filter(is_match).collect();
    ensure!(
        !found.is_empty(),
        "--files `{glob}` matches no {} file of the project or of its local dependencies: \
         write it from {}, as in `src/**/*.{}`",
        language.name(),
        tree.folder.display(),
        language.extension()
    );
    Ok(found)
}
