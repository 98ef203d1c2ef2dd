//! Builds a lab solution as a subject, in a folder of the user's cache. The solution is copied there, and
//! two files of the course are changed in that copy: `labrpc` and the persister each get a hook.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use driver::supervisor::{Child, Streams};
use engine::input::read_text;
use engine::known::digest_of;
use serde::Deserialize;

use super::kits;

/// The folders in which the course has kept the Raft, newest first.
const PACKAGES: [&str; 2] = ["raft1", "raft"];
const BUILD_TIME: Duration = Duration::from_secs(900);
const STUDY_TIME: Duration = Duration::from_secs(15);

pub(super) struct Workshop {
    solution: PathBuf,
    package: &'static str,
    folder: PathBuf,
}

/// What the adapter has found out about the solution.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Study {
    pub(super) description: Vec<String>,
    pub(super) persists: bool,
}

impl Workshop {
    pub(super) fn open(dir: &Path, out: Option<&Path>) -> Result<Self> {
        let solution =
            [dir.to_owned(), dir.join("src")].into_iter().find(|it| it.join("go.mod").is_file());
        let solution = solution
            .with_context(|| {
                format!(
                    "{} has no go.mod: give the folder that has it, which is usually `src`",
                    dir.display()
                )
            })?
            .canonicalize()?;
        let package = PACKAGES.into_iter().find(|it| !go_files(&solution.join(it)).is_empty());
        let package = package.with_context(|| {
            format!(
                "{} has no folder `raft` or `raft1` with Go files, so it is not the lab",
                solution.display()
            )
        })?;
        if let Some(out) = out {
            let existing =
                std::path::absolute(out)?.ancestors().find_map(|it| it.canonicalize().ok());
            ensure!(
                !existing.is_some_and(|it| it.starts_with(&solution)),
                "--out is inside the solution, which `lab` never changes: choose another folder"
            );
        }
        let cache =
            std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        let cache = cache
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
            .context("set HOME or XDG_CACHE_HOME")?;
        let folder =
            cache.join(format!("raft-mutants/lab-{:08x}", digest_of(&solution.to_string_lossy())));
        Ok(Self { solution, package, folder })
    }

    pub(super) fn package(&self) -> PathBuf {
        self.solution.join(self.package)
    }

    pub(super) fn finds(&self) -> PathBuf {
        self.folder.join("finds")
    }

    /// The command line of the subject.
    pub(super) fn subject(&self) -> Result<String> {
        let [program, layout] =
            ["subject", "layout.json"].map(|name| self.folder.join(name).display().to_string());
        Ok(shlex::try_join([&*program, "serve", &*layout])?)
    }

    pub(super) fn build(&self) -> Result<()> {
        let (source, copy) = (self.folder.join("source"), self.folder.join("source/solution"));
        _ = fs::remove_dir_all(&source);
        copy_go_files(&self.solution, &copy)?;
        hook(
            &copy,
            &["labrpc"],
            "type ClientEnd struct {",
            " Simulated func(string, interface{}, interface{}) bool;",
            |line| {
                let is_call = line.starts_with("func (e *ClientEnd) Call(svcMeth string, args ");
                is_call.then(|| {
                    " if e.Simulated != nil { return e.Simulated(svcMeth, args, reply) };"
                        .to_owned()
                })
            },
        )?;
        hook(
            &copy,
            &["tester1", self.package],
            "type Persister struct {",
            " OnSave func();",
            |line| {
                let (receiver, _) = line.strip_prefix("func (")?.split_once(" *Persister) Save")?;
                Some(format!(" defer {receiver}.OnSave();"))
            },
        )?;
        let manifest = read_text(&copy.join("go.mod"))?;
        let module = manifest
            .lines()
            .find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next());
        let module = module.context("go.mod does not name its module")?.trim_matches('"');
        let main = format!(
            "package main\n\nimport (\n\tsolution \"{module}/{}\"\n\t\"raft-mutants/lab\"\n)\n\nfunc main() {{ lab.Main(solution.Make) }}\n",
            self.package
        );
        let own = [
            ("lab/subject/main.go", &*main),
            ("go.work", "go 1.26\n\nuse (\n\t./go\n\t./lab\n\t./solution\n)\n"),
        ];
        for (path, text) in kits::FILES.iter().chain(&own) {
            let file = source.join(path);
            fs::create_dir_all(file.parent().unwrap_or(&source))?;
            fs::write(file, text)?;
        }
        let mut go = Command::new("go");
        go.args([
            "run",
            "./go/cmd/deterministic",
            "build",
            "-buildvcs=false",
            "-o",
            "../subject",
            "./lab/subject",
        ]);
        go.current_dir(&source).env("GOWORK", source.join("go.work")).env("GOFLAGS", "");
        let ended = Child::start(go, Streams::Kept)
            .context("cannot run `go`: install Go 1.26 or 1.27")?
            .wait(BUILD_TIME, || false)?;
        let printed = ended.printed.replace("solution/", &format!("{}/", self.solution.display()));
        ensure!(
            ended.status.is_some_and(|status| status.success()),
            "the solution does not compile. Mend these errors, until `go vet` passes in {}:\n{}",
            self.package().display(),
            printed
                .trim_end()
                .trim_end_matches("exit status 1")
                .trim_end_matches("exit status 1\n")
                .trim_end()
        );
        Ok(())
    }

    /// Has the adapter find the solution's fields, with the user's `overrides`.
    pub(super) fn study(&self, overrides: &[String]) -> Result<Study> {
        let (layout, mut command) =
            (self.folder.join("layout.json"), Command::new(self.folder.join("subject")));
        command.arg("study").arg(&layout).args(overrides).current_dir(&self.folder);
        let ended = Child::start(command, Streams::Kept)?.wait(STUDY_TIME, || false)?;
        match (ended.status, ended.printed.rsplit_once("\nlab: ")) {
            (Some(status), _) if status.success() => {
                Ok(serde_json::from_str(&read_text(&layout)?)?)
            }
            (Some(_), Some((_, reason))) => bail!("{}", reason.trim_end()),
            (Some(_), None) => bail!(
                "on a perfect network, the solution ended its process:\n{}",
                last_lines(&ended.printed)
            ),
            (None, _) => bail!(
                "the solution has a loop that never sleeps or waits, so simulated time cannot pass. Put a time.Sleep or a condition variable in each loop that polls"
            ),
        }
    }
}

fn last_lines(text: &str) -> String {
    let lines = Vec::from_iter(text.lines());
    lines[lines.len().saturating_sub(20)..].join("\n")
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn go_files(folder: &Path) -> Vec<PathBuf> {
    entries(folder)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == "go"))
        .collect()
}

fn copy_go_files(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to).with_context(|| format!("cannot write to {}", to.display()))?;
    for path in entries(from) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() && !path.is_symlink() && !name.starts_with('.') {
            copy_go_files(&path, &to.join(&*name))?;
        } else if path.is_file() && (name.ends_with(".go") || name == "go.mod" || name == "go.sum")
        {
            fs::write(to.join(&*name), fs::read(&path)?)?;
        }
    }
    Ok(())
}

/// Adds `field` to the struct that begins with `heading`, in one of these packages. In that file it also
/// adds to each line what `addition` returns for it. No line is inserted, so line numbers stay right.
fn hook(
    copy: &Path,
    packages: &[&str],
    heading: &str,
    field: &str,
    addition: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    for file in packages.iter().flat_map(|package| go_files(&copy.join(package))) {
        let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
        if text.contains(heading) && text.lines().any(|line| addition(line).is_some()) {
            let changed = text.lines().map(|line| {
                let added =
                    if line.starts_with(heading) { Some(field.to_owned()) } else { addition(line) };
                let end = line
                    .find(") {")
                    .or(line.find(" bool {").map(|at| at + 4))
                    .map(|at| at + 3)
                    .unwrap_or(heading.len());
                added.map_or(format!("{line}\n"), |added| {
                    format!("{}{added}{}\n", &line[..end], &line[end..])
                })
            });
            return Ok(fs::write(&file, String::from_iter(changed))?);
        }
    }
    bail!(
        "the course's `{heading}` and its methods are not in the folder `{}`: restore that file as the course gave it",
        packages.join("` or `")
    )
}
