//! Go and its modules. Each mutated module gets one more package, `switchboard`, with the switches.

mod finder;
mod test_tool;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use path_clean::PathClean;

use self::finder::Finder;
use self::tool::{ModuleFile, go};
use super::{Bench, Edits, Environment, FailedBuild, Language, TestTool};
use crate::MutateFlags;
use crate::campaign::mutant::SourceFile;
use crate::campaign::program::Program;
use crate::campaign::shell::output;
use crate::campaign::tree::Tree;

pub(super) const MANIFEST: &str = "go.mod";

/// The folder of the package with the switches, in each mutated module, and the name under which it
/// is imported.
const SWITCHBOARD: &str = "mutantswitchboard";

/// A program that imports this package is a subject.
const KIT: &str = "raft-mutants/kit";
/// A subject that imports this one has goroutines, and needs the kit's deterministic runtime.
const TASKS: &str = "raft-mutants/kit/tasks";

pub(super) struct Go {
    folder: PathBuf,
    /// The `go.work` file that applies to the module, if any.
    work_file: Option<PathBuf>,
    /// The user's own `GOFLAGS`.
    own_flags: String,
    finder: Finder,
    /// The name of the subject's package, if the user has chosen one with `--bin`.
    chosen_program: Option<String>,
}

struct Subject {
    package: String,
    has_goroutines: bool,
}

impl Go {
    pub(super) fn new(folder: &Path, flags: &MutateFlags) -> Result<Self> {
        let settings = output(go(folder).args(["env", "GOWORK", "GOFLAGS"]))?.success()?;
        let (work_file, own_flags) = settings.split_once('\n').unwrap_or_default();
        Ok(Self {
            folder: folder.to_owned(),
            work_file: Some(PathBuf::from(work_file)).filter(|file| file.is_file()),
            own_flags: own_flags.trim().to_owned(),
            finder: Finder::new(flags)?,
            chosen_program: flags.bin.clone(),
        })
    }

    /// Lists the module's programs that use the kit, or else the one that the user has chosen.
    fn subjects(&self) -> Result<Vec<Subject>> {
        let template = r#"-f={{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}"#;
        let listing = output(go(&self.folder).args(["list", "-e", template, "./..."]))?.success();
        let listing = listing
            .with_context(|| format!("the module in {} does not build", self.folder.display()))?;
        let subject = |line: &str| {
            let (package, imports) = line.split_once(' ')?;
            let imports = |wanted| imports.split(' ').any(|import| import == wanted);
            let is_chosen =
                self.chosen_program.as_ref().map(|name| Path::new(package).ends_with(name));
            is_chosen
                .unwrap_or(imports(KIT))
                .then(|| Subject { package: package.to_owned(), has_goroutines: imports(TASKS) })
        };
        Ok(listing.lines().filter_map(subject).collect())
    }

    fn environment(&self, bench: &Bench<'_>) -> Environment {
        let work_file =
            self.work_file.as_ref().map(|file| bench.copy_of(file).display().to_string());
        // Go would reuse the result of a test from its cache, since it does not see that the switch
        // has changed. And `go vet` objects to some of the inserted code.
        let flags = format!("{} -count=1 -vet=off -buildvcs=false", self.own_flags);
        vec![("GOWORK".into(), work_file.unwrap_or("off".into())), ("GOFLAGS".into(), flags)]
    }
}

impl Language for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extension(&self) -> &'static str {
        "go"
    }

    fn survey(&self, tree: &mut Tree) -> Result<()> {
        let mut manifests = Vec::from_iter(self.work_file.clone());
        manifests.push(self.folder.join(MANIFEST));
        while let Some(manifest) = manifests.pop() {
            let folder = manifest.parent().context("a manifest is in a folder")?;
            tree.add(folder, folder);
            let others = ModuleFile::read(&manifest)?
                .local_folders()
                .map(|it| folder.join(it).clean().join(MANIFEST));
            manifests.extend(others.filter(|other| other.is_file() && !tree.files.contains(other)));
        }
        Ok(())
    }

    fn find_mutants(&self, files: Vec<SourceFile>) -> Result<Vec<SourceFile>> {
        self.finder.find(files, |file| {
            let module = self.home_of(file).context("a mutated file is in no module")?;
            let path = ModuleFile::read(&module.join(MANIFEST))?.module_path();
            Ok(format!("; import {SWITCHBOARD} \"{path}/{SWITCHBOARD}\""))
        })
    }

    fn home_of<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        file.ancestors().find(|folder| folder.join(MANIFEST).is_file())
    }

    fn has_subject(&self) -> Result<bool> {
        Ok(self.chosen_program.is_some() || !self.subjects()?.is_empty())
    }

    fn prepare(&self, bench: &Bench<'_>, ids: &[&str], edits: &mut Edits) -> Result<()> {
        if !ids.is_empty() {
            let source = include_str!("switchboard/switchboard.go")
                .replace("[]string{}", &format!("[]string{{\"{}\"}}", ids.join("\", \"")));
            let modules: Vec<_> =
                edits.keys().filter_map(|file| Some(self.home_of(file)?.to_owned())).collect();
            edits.extend(
                modules
                    .iter()
                    .map(|it| (it.join(SWITCHBOARD).join("switchboard.go"), source.clone())),
            );
        }
        ensure!(
            bench.home == self.folder || !self.folder.join("vendor/modules.txt").exists(),
            "the module in {} would be built from its folder `vendor`, and not from the mutated files: remove that folder",
            self.folder.display()
        );
        for manifest in [&self.folder, &bench.home]
            .map(|folder| folder.join(MANIFEST))
            .into_iter()
            .chain(self.work_file.clone())
        {
            if manifest.is_file() {
                let text = ModuleFile::redirected(&manifest, |path| bench.copy_of(path))?;
                edits.insert(manifest, text);
            }
        }
        Ok(())
    }

    fn build_subject(&self, bench: &Bench<'_>) -> Result<Result<Program, FailedBuild>> {
        let subjects = self.subjects()?;
        let subject = match &subjects[..] {
            [subject] => subject,
            [] => bail!(
                "the module has no program that imports {KIT}: name its subject with --bin, or judge by your tests with --test"
            ),
            _ => {
                let packages = Vec::from_iter(subjects.iter().map(|subject| &*subject.package));
                bail!("the module builds {}: choose one with --bin", packages.join(" and "))
            }
        };
        let (mut command, program) =
            (go(&bench.copy_of(&self.folder)), bench.folder.join("subject"));
        if subject.has_goroutines {
            command.arg("run").arg(format!("{KIT}/cmd/deterministic"));
        }
        command.args(["build", "-o"]).arg(&program).arg(&subject.package);
        Ok(tool::build(command.envs(self.environment(bench)))?.map(|()| Program::Child(program)))
    }

    fn build_home(&self, bench: &Bench<'_>) -> Result<Result<(), FailedBuild>> {
        let mut command = go(&bench.copy_of(&bench.home));
        tool::build(
            command.args(["build", "-o", "/dev/null", "./..."]).envs(self.environment(bench)),
        )
    }

    fn test_environment(&self, bench: &Bench<'_>) -> Result<Environment> {
        Ok(self.environment(bench))
    }

    fn test_tool(&self) -> Option<&dyn TestTool> {
        Some(&test_tool::GoTest)
    }
}
