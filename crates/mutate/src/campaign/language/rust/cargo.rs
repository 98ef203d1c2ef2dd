//! Runs Cargo, and parses the JSON that it prints about the workspace and about build errors.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use path_clean::PathClean;
use serde::Deserialize;

use crate::campaign::language::{BuildError, FailedBuild};
use crate::campaign::shell::output;
use crate::campaign::tree::write_program;

/// The borrow checker's error codes that can result from a new path through a function.
const FLOW_ERRORS: &[&str] = &["E0381", "E0382", "E0384", "E0499", "E0502", "E0505", "E0506"];

/// A script that wraps rustc to switch lints off. The code that is inserted for mutants has extra
/// parentheses and dead code, which a crate that denies warnings would reject. Setting `RUSTFLAGS`
/// would not do: Cargo takes flags from only one source, so that would override the user's own.
const WRAPPER: &str = "#!/bin/sh\nexec \"$@\" --cap-lints=allow\n";

#[derive(Deserialize)]
pub(super) struct Workspace {
    pub(super) target_directory: PathBuf,
    pub(super) packages: Vec<Package>,
}

#[derive(Deserialize)]
pub(super) struct Package {
    name: String,
    pub(super) manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    /// `None` for a normal dependency, as against one of the tests or of the build script.
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

impl Package {
    /// Whether it has a program, and uses raft-mutants or one of its kits outside its tests.
    pub(super) fn is_subject(&self) -> bool {
        let used = self.dependencies.iter().filter(|it| it.kind.is_none()).map(|it| &it.name);
        used.chain([&self.name]).any(|name| name.starts_with("raft-mutants"))
            && self.targets.iter().any(|target| target.kind == ["bin"])
    }
}

/// One line of `cargo build --message-format json`.
#[derive(Deserialize)]
struct BuildMessage {
    executable: Option<PathBuf>,
    message: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    code: Option<ErrorCode>,
    spans: Vec<ErrorSpan>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct ErrorCode {
    code: String,
}

#[derive(Deserialize)]
struct ErrorSpan {
    /// The path of the source file, either absolute or relative to the root of the workspace.
    file_name: PathBuf,
    byte_start: usize,
    byte_end: usize,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    /// The place where the macro was called.
    span: ErrorSpan,
}

impl Diagnostic {
    /// Converts the error. `root` is the root of the workspace that was built. A span inside a macro
    /// expansion is replaced by the outermost macro call.
    fn error(&self, root: &Path) -> BuildError {
        let mut spans: Vec<_> = self.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        let outermost_call = |mut span: &ErrorSpan| {
            while let Some(expansion) = &span.expansion {
                span = &expansion.span;
            }
            (root.join(&span.file_name).clean(), span.byte_start..span.byte_end)
        };
        BuildError {
            message: self.message.clone(),
            is_about_flow: self.code.as_ref().is_some_and(|it| FLOW_ERRORS.contains(&&*it.code)),
            spans: spans.into_iter().map(outermost_call).collect(),
        }
    }
}

/// Returns a Cargo command that runs in the user's `folder`, so that the user's toolchain and Cargo
/// configuration apply.
pub(super) fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder);
    command
}

pub(super) fn workspace(folder: &Path) -> Result<Workspace> {
    // `--no-deps` keeps Cargo from writing a lock file into the user's folder.
    let output = output(cargo(folder).args(["metadata", "--no-deps", "--format-version=1"]))?;
    let json = output
        .success()
        .with_context(|| format!("the crate in {} does not build", folder.display()))?;
    serde_json::from_str(&json).context("cannot read what `cargo metadata` printed")
}

/// Returns the environment variables that make Cargo build in `target_folder`, with lints off.
pub(super) fn environment(target_folder: &Path) -> Result<Vec<(String, String)>> {
    let wrapper = target_folder.join("cap-lints");
    write_program(&wrapper, &mut WRAPPER.as_bytes())?;
    // rustdoc, which builds the doc tests, does not go through the wrapper.
    let doc_flags = std::env::var("RUSTDOCFLAGS").unwrap_or_default() + " --cap-lints=allow";
    Ok(vec![
        ("RUSTC_WRAPPER".to_owned(), wrapper.display().to_string()),
        ("RUSTDOCFLAGS".to_owned(), doc_flags),
        ("CARGO_TARGET_DIR".to_owned(), target_folder.display().to_string()),
    ])
}

/// Runs a `cargo build` command for the workspace in `root`, and returns the paths of the
/// executables. The inner error is a failed build, and the outer error is a failure to run Cargo.
pub(super) fn build(
    command: &mut Command,
    root: &Path,
) -> Result<Result<Vec<PathBuf>, FailedBuild>> {
    let output = output(command.args(["--quiet", "--message-format=json"]))?;
    let messages =
        output.stdout.lines().filter_map(|line| serde_json::from_str::<BuildMessage>(line).ok());
    if output.is_success {
        return Ok(Ok(messages.filter_map(|message| message.executable).collect()));
    }
    let errors: Vec<_> =
        messages.filter_map(|it| it.message).filter(|it| it.level == "error").collect();
    let rendered = errors.iter().filter_map(|error| error.rendered.as_deref());
    Ok(Err(FailedBuild {
        text: rendered.chain([output.stderr.trim_end()]).collect(),
        errors: errors.iter().map(|error| error.error(root)).collect(),
    }))
}
