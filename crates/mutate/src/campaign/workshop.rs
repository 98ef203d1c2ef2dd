//! Builds a changed copy of the user's project.
//!
//! Mechanical mutants all go into one build, each behind a run-time switch. Some of them do not
//! compile. When the build fails, the mutants blamed for its errors are dropped and the build is
//! tried again, until it succeeds. A named bug is a plain edit, and gets a build of its own.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Error, Result, anyhow};
use engine::meter::Meter;

use super::language::{Bench, Edits, FailedBuild, Language};
use super::mutant::{Site, SourceFile};
use super::program::Program;
use super::rewrite::Rewritten;
use super::shell::ensure_time_left;
use super::tree::{CACHE_TAG, Tree, copy_of, write_if_changed};

/// The compiler's error message for each mutant that does not compile, by the mutant's switch
/// number.
pub(super) type Rejections = BTreeMap<usize, String>;

/// Where the program that is simulated comes from.
#[derive(Hash)]
pub(super) enum SubjectSource {
    /// There is none, so only the tests judge.
    Nowhere,
    /// The project builds it.
    Project,
    /// It is the command of `--subject`.
    Command(String),
}

pub(super) struct Workshop<'t> {
    pub(super) language: &'t dyn Language,
    pub(super) bench: Bench<'t>,
    pub(super) subject: SubjectSource,
    has_tests: bool,
    /// A lock on the build folder, so that another `mutate` command cannot change the copy while it
    /// is in use.
    _lock: File,
}

impl<'t> Workshop<'t> {
    /// Opens the folder `mutate-build` below `parent`, and reuses any earlier build there.
    pub(super) fn open(
        language: &'t dyn Language,
        tree: &'t Tree,
        files: &[SourceFile],
        subject: SubjectSource,
        has_tests: bool,
        parent: &Path,
    ) -> Result<Self> {
        let folder = parent.join("mutate-build");
        write_if_changed(
            &folder.join(CACHE_TAG),
            b"Signature: 8a477f597d28d172789f06886806bc55\n",
        )?;
        let lock = File::create(folder.join(".lock"))?;
        if lock.try_lock().is_err() {
            engine::warn(&format!(
                "Waiting for another `mutate` that uses {}. --build-dir chooses another folder.",
                folder.display()
            ));
            while let Err(TryLockError::WouldBlock) = lock.try_lock() {
                ensure_time_left()?;
                std::thread::sleep(Duration::from_millis(200));
            }
        }
        let bench =
            Bench { tree, folder: folder.canonicalize()?, home: home(language, tree, files) };
        Ok(Self { language, bench, subject, has_tests, _lock: lock })
    }

    /// Builds the copy with every mutant in `sites` that compiles. `settings` are a hash of the flags
    /// that affect the build.
    pub(super) fn build_with_switches(
        &self,
        sites: &[Site<'_>],
        settings: u64,
    ) -> Result<(Option<Program>, Rejections)> {
        let ids: Vec<_> = sites.iter().map(|site| site.mutant.id.as_str()).collect();
        // If the code is unchanged since the last build, skip the mutants that were rejected then.
        // They would fail again, and trying them would force the compiler to start anew.
        let (memo, fingerprint) =
            (self.bench.folder.join("rejections.json"), self.fingerprint(&ids, settings));
        let earlier = fs::read(&memo).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let earlier = earlier.filter(|(code, _): &(u64, Rejections)| *code == fingerprint);
        let mut rejections = earlier.map(|(_, rejections)| rejections).unwrap_or_default();
        let meter = Meter::open_ended();
        loop {
            meter.describe(format!("Building {} mutants", sites.len() - rejections.len()));
            let rewritten = self.rewrite(sites, &rejections);
            let edits = rewritten.iter().map(|(file, new)| (file.path.clone(), new.text.clone()));
            match self.build(edits.collect(), &ids, None)? {
                Ok(program) => {
                    write_if_changed(&memo, &serde_json::to_vec(&(fingerprint, &rejections))?)?;
                    return Ok((program, rejections));
                }
                Err(failure) => {
                    let blamed = self.blame(&failure, &rewritten);
                    if blamed.is_empty() {
                        return Err(self.explain(&failure)?);
                    }
                    rejections.extend(blamed);
                }
            }
        }
    }

    /// Builds the copy with one named bug in it, or with none.
    pub(super) fn build_with_bug(&self, bug: Option<Site<'_>>) -> Result<Option<Program>> {
        let edits = bug.iter().map(|bug| (bug.file.path.clone(), bug.edited_file())).collect();
        let name = bug.map(|bug| bug.mutant.id.as_str());
        self.build(edits, &[], Some(name.unwrap_or("none")))?.map_err(|failure| match name {
            Some(name) => {
                anyhow!("the bug `{name}` does not compile: mend its `with`\n{}", failure.text)
            }
            None => anyhow!(
                "the code in {} does not build:\n{}",
                self.bench.tree.folder.display(),
                failure.text
            ),
        })
    }

    fn build(
        &self,
        mut edits: Edits,
        ids: &[&str],
        bug: Option<&str>,
    ) -> Result<Result<Option<Program>, FailedBuild>> {
        let Self { language, bench, .. } = self;
        let planted = Vec::from_iter(edits.keys().filter(|_| bug.is_some()).cloned());
        language.prepare(bench, ids, &mut edits)?;
        let copy_to = |copies: &Path| -> Result<()> {
            bench.tree.copy_to(copies, &edits)?;
            // The project may hold files that were built from the original. Make the edit newer than their
            // copies, so that a tool such as `make` builds them again.
            for file in &planted {
                File::options()
                    .write(true)
                    .open(copy_of(file, copies))?
                    .set_modified(SystemTime::now())?;
            }
            Ok(())
        };
        copy_to(&bench.copies())?;
        let program = match &self.subject {
            SubjectSource::Project => match language.build_subject(bench)? {
                // The tests may compile more of the mutated code than the subject does.
                Ok(program) if self.has_tests => Some(program),
                built => return Ok(built.map(Some)),
            },
            SubjectSource::Nowhere => None,
            SubjectSource::Command(command) => {
                // The command may read the source whenever it starts, so each bug keeps its own copy.
                let copies =
                    bug.map_or(bench.copies(), |name| bench.folder.join("bugs").join(name));
                copy_to(&copies)?;
                Some(Program::Command(command.clone(), copy_of(&bench.tree.folder, &copies)))
            }
        };
        Ok(language.build_home(bench)?.map(|()| program))
    }

    fn fingerprint(&self, ids: &[&str], settings: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.bench.tree.hash(&mut hasher, |kind| {
            [self.language.extension(), "toml", "lock", "mod"].contains(&kind)
        });
        (ids, settings, &self.subject, self.has_tests).hash(&mut hasher);
        hasher.finish()
    }

    fn rewrite<'s>(
        &self,
        sites: &[Site<'s>],
        rejections: &Rejections,
    ) -> Vec<(&'s SourceFile, Rewritten<'s>)> {
        let mut sites = sites.to_vec();
        sites.retain(|site| !rejections.contains_key(&site.switch));
        let by_file = sites.chunk_by(|a, b| a.file.path == b.file.path);
        by_file.map(|sites| (sites[0].file, Rewritten::new(sites[0].file, sites))).collect()
    }

    fn blame(
        &self,
        failure: &FailedBuild,
        rewritten: &[(&SourceFile, Rewritten<'_>)],
    ) -> Rejections {
        let mut blamed = Rejections::new();
        for (file, new) in rewritten {
            let copy = self.bench.copy_of(&file.path);
            for error in &failure.errors {
                let spans = error.spans.iter().filter(|(file, _)| *file == copy);
                let spans: Vec<_> = spans.map(|(_, bytes)| bytes.clone()).collect();
                if let Some(site) = new.blame(error.is_about_flow, &spans) {
                    blamed.entry(site.switch).or_insert_with(|| error.message.clone());
                }
            }
        }
        blamed
    }

    /// Explains a build failure for which no mutant can be blamed. It builds the project without
    /// mutants, which fails if the user's code and not the inserted code is at fault.
    fn explain(&self, failure: &FailedBuild) -> Result<Error> {
        self.build_with_bug(None)?;
        Ok(anyhow!(
            "the code in {} builds, but not with switches in it: \
             leave the code below out, with --files or --skip-calls\n{}",
            self.bench.tree.folder.display(),
            failure.text
        ))
    }
}

/// Returns the folder of the crate or module that holds the mutated files. If several do, it is the
/// nearest folder around them all.
fn home(language: &dyn Language, tree: &Tree, files: &[SourceFile]) -> PathBuf {
    let mutated = files.iter().filter(|file| !file.mutants.is_empty());
    let homes: Vec<_> =
        mutated.map(|file| language.home_of(&file.path).unwrap_or(&tree.folder)).collect();
    let mut around = homes.first().into_iter().flat_map(|first| first.ancestors());
    around
        .find(|folder| homes.iter().all(|home| home.starts_with(folder)))
        .unwrap_or(&tree.folder)
        .to_owned()
}
