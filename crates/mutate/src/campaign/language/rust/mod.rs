//! Rust and Cargo. The mutated crates get a dependency on a small crate of switches, `switchboard`.

mod cargo;
mod finder;
mod manifest;
mod operators;
mod skips;
#[expect(dead_code, reason = "its functions are called by the rewritten source")]
pub(crate) mod switchboard;
mod test_tool;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::cargo::cargo;
use self::manifest::CargoManifest;
pub(crate) use self::manifest::MANIFEST;
use self::skips::Skips;
use super::{Bench, Edits, Environment, FailedBuild, Language, TestTool};
use crate::MutateFlags;
use crate::campaign::mutant::SourceFile;
use crate::campaign::program::Program;
use crate::campaign::shell::output;
use crate::campaign::tree::{Tree, write_if_changed};

/// The crate name under which `switchboard.rs` is added as a dependency of the mutated packages.
const SWITCHBOARD: &str = "mutant_switchboard";

pub(super) struct Rust {
    folder: PathBuf,
    skips: Skips,
    /// The flags of `cargo build` that choose the subject's program.
    program_flags: Vec<String>,
    feature_flags: Vec<String>,
}

impl Rust {
    pub(super) fn new(folder: &Path, flags: &MutateFlags) -> Result<Self> {
        let bin = flags.bin.iter().map(|name| format!("--bin={name}"));
        let example = flags.example.iter().map(|name| format!("--example={name}"));
        let mut feature_flags: Vec<_> =
            flags.features.iter().map(|list| format!("--features={list}")).collect();
        feature_flags.extend(flags.all_features.then(|| "--all-features".to_owned()));
        feature_flags.extend(flags.no_default_features.then(|| "--no-default-features".to_owned()));
        Ok(Self {
            folder: folder.to_owned(),

            skips: Skips::new(&flags.skip_calls, &flags.planted_calls)?,
            program_flags: bin.chain(example).collect(),
            feature_flags,
        })
    }

    /// Builds the copy of the package in the user's `folder`.
    fn build(
        &self,
        bench: &Bench<'_>,
        folder: &Path,
        flags: &[String],
    ) -> Result<Result<Vec<PathBuf>, FailedBuild>> {
        let mut command = cargo(folder);
        command.arg("build").args(flags).envs(cargo::environment(&bench.folder.join("target"))?);
        command.arg("--manifest-path").arg(bench.copy_of(folder).join(MANIFEST));
        if folder == self.folder {
            command.args(&self.feature_flags);
        }
        cargo::build(&mut command, &bench.copy_of(workspace_of(folder).unwrap_or(folder)))
    }
}

impl Language for Rust {
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn extension(&self) -> &'static str {
        "rs"
    }

    fn survey(&self, tree: &mut Tree) -> Result<()> {
        let mut packages = vec![self.folder.clone()];
        while let Some(package) = packages.pop() {
            let manifest = package.join(MANIFEST);
            if manifest.is_file() && !tree.files.contains(&manifest) {
                let files = tree.add(workspace_of(&package).unwrap_or(&package), &package);
                packages.extend(manifests(&files).flat_map(|(_, it)| it.dependency_folders()));
            }
        }
        Ok(())
    }

    fn find_mutants(&self, mut files: Vec<SourceFile>) -> Result<Vec<SourceFile>> {
        files.retain(|file| !is_test_or_build_script(file));
        let mut test_modules = Vec::new();
        for file in &mut files {
            let declared = finder::find(file, &self.skips)?;
            test_modules
                .extend(declared.iter().map(|module| folder_of_modules(&file.path).join(module)));
        }
        files.retain(|file| {
            !test_modules.iter().any(|tests| file.path.with_extension("").starts_with(tests))
        });
        Ok(files)
    }

    fn home_of<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        file.ancestors()
            .find(|folder| CargoManifest::of(folder).is_some_and(|it| it.has("package")))
    }

    fn target_folder(&self) -> Result<Option<PathBuf>> {
        Ok(Some(cargo::workspace(&self.folder)?.target_directory))
    }

    fn has_subject(&self) -> Result<bool> {
        let packages = cargo::workspace(&self.folder)?.packages;
        let own = packages.iter().find(|it| it.manifest_path == self.folder.join(MANIFEST));
        Ok(!self.program_flags.is_empty()
            || own.map_or_else(|| packages.iter().any(|it| it.is_subject()), |it| it.is_subject()))
    }

    fn prepare(&self, bench: &Bench<'_>, ids: &[&str], edits: &mut Edits) -> Result<()> {
        let mut switched = BTreeSet::new();
        if !ids.is_empty() {
            write_switchboard(&bench.folder.join(SWITCHBOARD), ids)?;
            switched.extend(edits.keys().filter_map(|file| Some(self.home_of(file)?.to_owned())));
        }
        for (package, mut manifest) in manifests(&bench.tree.files) {
            manifest.redirect(|path| bench.copy_of(path));
            if switched.contains(package) {
                manifest.add_dependency(SWITCHBOARD, &bench.folder.join(SWITCHBOARD));
            }
            if package == bench.home && workspace_of(package).is_none() {
                manifest.make_workspace();
            }
            edits.insert(package.join(MANIFEST), manifest.text());
        }
        Ok(())
    }

    fn build_subject(&self, bench: &Bench<'_>) -> Result<Result<Program, FailedBuild>> {
        let flags = [&["--release".to_owned()], &self.program_flags[..]].concat();
        Ok(match self.build(bench, &self.folder, &flags)? {
            Ok(programs) => Ok(Program::Native(the_only(programs)?)),
            Err(failure) => Err(failure),
        })
    }

    fn build_home(&self, bench: &Bench<'_>) -> Result<Result<(), FailedBuild>> {
        Ok(self.build(bench, &bench.home, &[])?.map(drop))
    }

    fn test_environment(&self, bench: &Bench<'_>) -> Result<Environment> {
        // Add the switchboard to the copy's lock file, in case the test command says `--locked`. If
        // this fails, that command will say why.
        output(cargo(&bench.copy_of(&bench.home)).args(["update", "--workspace", "--offline"]))?;
        cargo::environment(&bench.folder.join("target"))
    }

    fn test_tool(&self) -> Option<&dyn TestTool> {
        Some(&test_tool::CargoTest)
    }
}

/// Returns the root folder of the workspace that contains `package`, if there is one.
fn workspace_of(package: &Path) -> Option<&Path> {
    package
        .ancestors()
        .find(|folder| CargoManifest::of(folder).is_some_and(|it| it.has("workspace")))
}

/// Returns each manifest among `files`, with the folder of its package.
fn manifests<'f>(
    files: impl IntoIterator<Item = &'f PathBuf>,
) -> impl Iterator<Item = (&'f Path, CargoManifest)> {
    let manifests = files.into_iter().filter(|file| file.ends_with(MANIFEST));
    manifests.filter_map(|file| Some((file.parent()?, CargoManifest::of(file.parent()?)?)))
}

fn write_switchboard(folder: &Path, ids: &[&str]) -> Result<()> {
    let manifest = format!(
        "[package]\nname = '{SWITCHBOARD}'\nedition = '2024'\n\n[lib]\npath = 'lib.rs'\n\n[workspace]\n"
    );
    let source = include_str!("switchboard.rs")
        .replace("IDS: &[&str] = &[]", &format!("IDS: &[&str] = &{ids:?}"));
    write_if_changed(&folder.join(MANIFEST), manifest.as_bytes())?;
    write_if_changed(&folder.join("lib.rs"), source.as_bytes())
}

fn is_test_or_build_script(file: &SourceFile) -> bool {
    Path::new(&file.name).with_extension("").iter().any(|part| part == "tests" || part == "benches")
        || (file.path.ends_with("build.rs") && file.path.with_file_name(MANIFEST).exists())
}

/// Returns the folder in which Rust looks for the modules that `file` declares with `mod name;`.
fn folder_of_modules(file: &Path) -> PathBuf {
    if ["lib.rs", "main.rs", "mod.rs"].iter().any(|name| file.ends_with(name)) {
        file.with_file_name("")
    } else {
        file.with_extension("")
    }
}

fn the_only(mut programs: Vec<PathBuf>) -> Result<PathBuf> {
    programs.sort();
    let names: Vec<_> =
        programs.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
    match &programs[..] {
        [program] => Ok(program.clone()),
        [] => bail!(
            "the crate builds no program: name one with --example, --bin or --features, or judge by your tests with --test"
        ),
        _ => bail!("the crate builds {}: choose one with --bin", names.join(" and ")),
    }
}
