//! What `mutate` needs to know about a programming language and its build tool. Everything outside
//! this module works the same for all of them.

mod go;
mod other;
pub(super) mod rust;
mod skips;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::mutant::SourceFile;
use super::program::Program;
use super::tree::{Tree, copy_of};
use crate::MutateFlags;

/// The new text of some files, by the path of the user's original.
pub(super) type Edits = BTreeMap<PathBuf, String>;

pub(super) type Environment = Vec<(String, String)>;

/// The place where the user's project is copied and built.
pub(super) struct Bench<'t> {
    pub(super) tree: &'t Tree,
    pub(super) folder: PathBuf,
    /// The user's crate or module that holds the mutated files. The tests run in its copy.
    pub(super) home: PathBuf,
}

impl Bench<'_> {
    pub(super) fn copies(&self) -> PathBuf {
        self.folder.join("copy")
    }

    pub(super) fn copy_of(&self, path: &Path) -> PathBuf {
        copy_of(path, &self.copies())
    }
}

pub(super) struct FailedBuild {
    pub(super) errors: Vec<BuildError>,
    /// The errors as the build tool prints them for a person.
    pub(super) text: String,
}

pub(super) struct BuildError {
    pub(super) message: String,
    /// Whether a new path through the function, such as deleting a `return` opens, can cause it.
    pub(super) is_about_flow: bool,
    /// The files and byte ranges that the error points at, the primary ones first.
    pub(super) spans: Vec<(PathBuf, Range<usize>)>,
}

pub(super) trait Language: Sync {
    fn name(&self) -> &'static str;

    /// The extension of a source file.
    fn extension(&self) -> &'static str;

    /// Adds to `tree` the files that the project needs to build.
    fn survey(&self, tree: &mut Tree) -> Result<()>;

    /// Fills in the mutants of the files, and leaves out the files that hold tests.
    fn find_mutants(&self, files: Vec<SourceFile>) -> Result<Vec<SourceFile>>;

    /// The folder of the crate or module to which a file belongs.
    fn home_of<'p>(&self, file: &'p Path) -> Option<&'p Path>;

    /// The folder in which the build tool keeps what it builds, if it has one for each project.
    fn target_folder(&self) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Whether the project builds a program that can be simulated.
    fn has_subject(&self) -> Result<bool>;

    /// Adds the edits that the copy needs in order to build. `ids` are the mutants behind switches.
    fn prepare(&self, bench: &Bench<'_>, ids: &[&str], edits: &mut Edits) -> Result<()>;

    /// Builds the copy's subject. The inner error is a failed build.
    fn build_subject(&self, bench: &Bench<'_>) -> Result<Result<Program, FailedBuild>>;

    /// Compiles only the copy of the crate or module that holds the mutated files.
    fn build_home(&self, bench: &Bench<'_>) -> Result<Result<(), FailedBuild>>;

    /// The environment variables with which the user's test command works in the copy.
    fn test_environment(&self, bench: &Bench<'_>) -> Result<Environment>;

    fn test_tool(&self) -> Option<&dyn TestTool>;
}

/// A language's usual way to run tests, `cargo test` or `go test`, which builds test programs and
/// then starts each of them.
pub(super) trait TestTool: Sync {
    /// The first two words of its command.
    fn command(&self) -> [&'static str; 2];

    /// Changes the environment so that the tool starts each test program through `runner`.
    fn start_programs_through(&self, runner: &Path, environment: &mut Environment) -> Result<()>;

    /// The flags with which a test program lists its tests, or `None` if its own `arguments` already
    /// choose among them.
    fn listing_flags(&self, arguments: &[String]) -> Option<&'static [&'static str]>;

    /// The test that a line of that list names, if any.
    fn listed_test<'l>(&self, line: &'l str) -> Option<&'l str>;

    /// The flags with which a test program runs only these tests.
    fn choosing_flags(&self, tests: &[&str]) -> Vec<String>;
}

/// Chooses the language by the manifest in the project's `folder`.
pub(super) fn of(folder: &Path, flags: &MutateFlags) -> Result<Box<dyn Language>> {
    let (is_rust, is_go) =
        (folder.join(rust::MANIFEST).is_file(), folder.join(go::MANIFEST).is_file());
    if is_go && (!is_rust || flags.files.iter().any(|glob| glob.ends_with(".go"))) {
        return Ok(Box::new(go::Go::new(folder, flags)?));
    } else if is_rust {
        return Ok(Box::new(rust::Rust::new(folder, flags)?));
    }
    ensure!(
        flags.bugs.is_some(),
        "{} has no Cargo.toml or go.mod: give the folder of your crate or module with --dir. \
         For another language, describe the bugs in a file for --bugs",
        flags.dir.display()
    );
    Ok(Box::new(other::Other))
}
