//! Finds the mutants of Go files, by building and running the Go program in the folder `finder`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use globset::Glob;
use serde::Deserialize;
use serde_json::json;

use super::tool::go;
use crate::MutateFlags;
use crate::campaign::language::skips::patterns;
use crate::campaign::mutant::{Mutant, Mutator, SourceFile};
use crate::campaign::shell::output;

const SOURCES: [(&str, &str); 6] = [
    ("go.mod", "module finder\n\ngo 1.22\n"),
    ("main.go", include_str!("finder/main.go")),
    ("operators.go", include_str!("finder/operators.go")),
    ("skips.go", include_str!("finder/skips.go")),
    ("source.go", include_str!("finder/source.go")),
    ("walk.go", include_str!("finder/walk.go")),
];

/// Patterns for the functions that are never mutated, and whose calls are not either.
const ALWAYS_SKIPPED: &[&str] = &[
    "{main,String,GoString,Format}",
    "{panic,recover,print,println,assert*,trace*}",
    "{Print,Fprint,Debug,Warn,Fatal,Panic}*",
    "{Info,Infof,Errorf}",
    "{slog,metrics,*[lL]ogger}.*",
];

pub(super) struct Finder {
    skipped: String,
    planted: String,
}

#[derive(Deserialize)]
struct Found {
    import_at: usize,
    mistakes: Vec<Mistake>,
}

/// A mutant, as `finder/operators.go` describes it.
#[derive(Deserialize)]
struct Mistake {
    function: String,
    function_bytes: [usize; 2],
    bytes: [usize; 2],
    operator: Mutator,
    code: String,
    replacement: String,
    around: [String; 2],
    deletes_jump: bool,
}

/// Returns one regular expression, in the syntax of Go, that matches what any of the patterns does.
fn any_of(patterns: &[Glob]) -> String {
    Vec::from_iter(patterns.iter().map(|glob| glob.regex().trim_start_matches("(?-u)"))).join("|")
}

impl Finder {
    pub(super) fn new(flags: &MutateFlags) -> Result<Self> {
        Ok(Self {
            skipped: any_of(&patterns(&flags.skip_calls, ALWAYS_SKIPPED)?),
            planted: any_of(&patterns(&flags.planted_calls, &[])?),
        })
    }

    /// Fills in the mutants of the files, and leaves out tests, generated files and files that this
    /// machine does not build. `import` returns the text that imports the switches into a file.
    pub(super) fn find(
        &self,
        mut files: Vec<SourceFile>,
        import: impl Fn(&Path) -> Result<String>,
    ) -> Result<Vec<SourceFile>> {
        let is_data = |file: &SourceFile| {
            Path::new(&file.name).iter().any(|it| it == "testdata" || it == "vendor")
        };
        files.retain(|file| !file.name.ends_with("_test.go") && !is_data(file));
        let mut answer = self.ask(&files)?;
        for file in &mut files {
            let Some(found) = answer.remove(&file.path) else {
                engine::warn(&format!(
                    "{} is left out, because it is generated or has a build constraint. GOFLAGS=-tags=NAME sets a tag.",
                    file.name
                ));
                continue;
            };
            file.extras.push((found.import_at, import(&file.path)?));
            for mistake in found.mistakes {
                let mutant = Mutant {
                    id: file.new_id(&mistake.function, mistake.operator, &mistake.code),
                    function: mistake.function,
                    operator: mistake.operator,
                    bytes: mistake.bytes[0]..mistake.bytes[1],
                    replacement: mistake.replacement,
                    around: mistake.around,
                    deletes_jump: mistake.deletes_jump,
                    function_bytes: mistake.function_bytes[0]..mistake.function_bytes[1],
                };
                file.mutants.push(mutant);
            }
        }
        Ok(files)
    }

    fn ask(&self, files: &[SourceFile]) -> Result<BTreeMap<PathBuf, Found>> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let folder = scratch.path();
        for (name, source) in SOURCES {
            fs::write(folder.join(name), source)?;
        }
        // The finder reads what the compiler writes about types, so it is built by the same version
        // of Go as the user's files. `-trimpath` lets Go reuse that build from its cache.
        let first_folder = files.first().and_then(|file| file.path.parent()).unwrap_or(folder);
        let root = output(go(first_folder).args(["env", "GOROOT"]))?.success()?;
        let mut build = Command::new(Path::new(root.trim()).join("bin/go"));
        build.args(["build", "-trimpath", "-buildvcs=false", "-o", "finder"]).current_dir(folder);
        let built =
            output(build.envs([("GOWORK", "off"), ("GOFLAGS", ""), ("GOTOOLCHAIN", "local")]))?
                .success();
        built
            .context("cannot build the program that finds mutants, which needs Go 1.22 or later")?;

        let texts = BTreeMap::from_iter(files.iter().map(|file| (&file.path, &file.text)));
        let request = json!({ "texts": texts, "skipped": self.skipped, "planted": self.planted });
        serde_json::to_writer(
            std::io::BufWriter::new(File::create(folder.join("request"))?),
            &request,
        )?;
        let answer =
            output(Command::new("sh").args(["-c", "./finder <request"]).current_dir(folder))?
                .success()?;
        Ok(serde_json::from_str(&answer)?)
    }
}
