//! Runs the `go` command, and reads what it prints about modules and about build errors.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use path_clean::PathClean;
use serde::Deserialize;

use crate::campaign::language::{BuildError, FailedBuild};
use crate::campaign::shell::output;

pub(super) fn go(folder: &Path) -> Command {
    let mut command = Command::new("go");
    command.current_dir(folder);
    command
}

/// A `go.mod` or a `go.work` file, as `go mod edit -json` prints it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ModuleFile {
    module: Option<Module>,
    replace: Option<Vec<Replacement>>,
    r#use: Option<Vec<Use>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Module {
    path: String,
    version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Replacement {
    old: Module,
    /// A folder, if it has no version.
    new: Module,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Use {
    disk_path: String,
}

/// Runs `go mod edit` or `go work edit`. Its `flags` must make it print, and not write, the file.
fn edit(file: &Path, flags: &[String]) -> Result<String> {
    let kind = if file.ends_with(super::MANIFEST) { "mod" } else { "work" };
    let mut command = go(file.parent().unwrap_or(file));
    let printed = output(command.args([kind, "edit"]).args(flags).arg(file))?.success();
    printed.with_context(|| format!("cannot read {}", file.display()))
}

impl ModuleFile {
    pub(super) fn read(file: &Path) -> Result<Self> {
        Ok(serde_json::from_str(&edit(file, &["-json".to_owned()])?)?)
    }

    pub(super) fn module_path(self) -> String {
        self.module.map(|module| module.path).unwrap_or_default()
    }

    /// The folders of the other modules that this file names.
    pub(super) fn local_folders(self) -> impl Iterator<Item = String> {
        let replaced = self.replace.into_iter().flatten().filter(|it| it.new.version.is_none());
        replaced
            .map(|it| it.new.path)
            .chain(self.r#use.into_iter().flatten().map(|it| it.disk_path))
    }

    /// Returns the text of the file, in which each absolute path points at the copy
    /// of that folder. Relative paths need no change, because the copy keeps the layout of the folders.
    pub(super) fn redirected(file: &Path, copy_of: impl Fn(&Path) -> PathBuf) -> Result<String> {
        let mut flags = vec!["-print".to_owned()];
        let Self { replace, r#use, .. } = Self::read(file)?;
        for Use { disk_path } in
            r#use.into_iter().flatten().filter(|it| Path::new(&it.disk_path).is_absolute())
        {
            flags.push(format!("-use={}", copy_of(&Path::new(&disk_path).clean()).display()));
            flags.push(format!("-dropuse={disk_path}"));
        }
        for Replacement { old, new } in replace.into_iter().flatten() {
            if Path::new(&new.path).is_absolute() {
                let version = old.version.map(|version| format!("@{version}")).unwrap_or_default();
                let copy = copy_of(&Path::new(&new.path).clean());
                flags.push(format!("-replace={}{version}={}", old.path, copy.display()));
            }
        }
        edit(file, &flags)
    }
}

/// Runs a `go build` command. The inner error is a failed build.
pub(super) fn build(command: &Command) -> Result<Result<(), FailedBuild>> {
    let output = output(command)?;
    if output.is_success {
        return Ok(Ok(()));
    }
    let folder = command.get_current_dir().unwrap_or(Path::new("."));
    let errors = output.stderr.lines().filter_map(|line| build_error(line, folder)).collect();
    Ok(Err(FailedBuild { errors, text: output.stderr }))
}

/// Reads a line such as `./raft.go:12:5: missing return`.
fn build_error(line: &str, folder: &Path) -> Option<BuildError> {
    let (stem, rest) = line.split_once(".go:")?;
    let [line, column, message] = rest.splitn(3, ':').collect::<Vec<_>>().try_into().ok()?;
    let (line, column): (usize, usize) = (line.parse().ok()?, column.parse().ok()?);
    let file = folder.join(format!("{stem}.go")).clean();
    let text = fs::read_to_string(&file).ok()?;
    let line_start: usize =
        text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    let byte = line_start + column.checked_sub(1)?;
    Some(BuildError {
        message: message.trim().to_owned(),
        is_about_flow: message.contains("missing return"),
        spans: vec![(file, byte..byte + 1)],
    })
}
