//! The command `replay`, which runs repro files (saved failures) again. It shows one repro in full,
//! or runs many as a regression test.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use engine::known::Known;
use engine::run::Exit;
use engine::run::replay::{Expectation, Replayed, verdicts};

use super::Views;
use crate::cli::Cli;
use reports::folder::ensure_outside;

#[derive(Args)]
pub(crate) struct ReplayFlags {
    /// Repro files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Replay the same faults with this bug instead, or with no bug if NAME is `none`
    #[arg(long, value_name = "NAME")]
    bug: Option<String>,
    /// The result that counts as success
    #[arg(long, default_value = "failure", ignore_case = true)]
    expect: Expectation,
    /// With `--expect clean`, excuse the failures that `hunt` has saved in this folder
    #[arg(long, value_name = "DIR")]
    known: Option<PathBuf>,
    #[command(flatten)]
    views: Views,
}

impl<'h> Cli<'h> {
    /// Replays one repro file for `shrink`. It first checks that writing to `output` would not
    /// overwrite that file or another input.
    pub(super) fn run_repro(&self, file: &Path, output: &Path) -> Result<Replayed<'h>> {
        ensure!(!file.is_dir(), "{} is a folder: name one repro", file.display());
        self.ensure_harmless([file.display().to_string()].into_iter(), &[output])?;
        let nothing = Known::read(self.harness, None)?;
        let mut all =
            Replayed::all(self.harness, &[file.to_owned()], None, Expectation::Failure, &nothing)?;
        Ok(all.remove(0))
    }

    pub(crate) fn replay(
        &self,
        ReplayFlags { paths, bug, expect, known, views }: &ReplayFlags,
    ) -> Result<Exit> {
        let outputs = views.files();
        let has_views =
            views.trace || views.timeline || views.explain.is_some() || !outputs.is_empty();
        ensure!(
            known.is_none() || *expect == Expectation::Clean,
            "--known is for `--expect clean`"
        );
        outputs.iter().try_for_each(|output| ensure_outside(known.as_deref(), output))?;
        let defects = Known::read(self.harness, known.as_deref())?;
        let all = Replayed::all(self.harness, paths, bug.as_deref(), *expect, &defects)?;
        let ([one], true) = (&all[..], has_views || !paths[0].is_dir()) else {
            ensure!(
                !has_views,
                "--trace, --timeline, --html and --history show one repro: name one file"
            );
            let (exit, text) = verdicts(&all, *expect);
            return self.answer(&text, &all.iter().map(Replayed::json).collect::<Vec<_>>(), exit);
        };
        let ran = &one.ran;
        self.ensure_harmless([ran.origin.clone()].into_iter(), &outputs)?;
        let mut arguments =
            vec!["replay", &ran.origin, "--bug", ran.variant.unwrap_or("none"), "--timeline"];
        if *expect == Expectation::Clean {
            arguments.extend(["--expect", "clean"]);
        }
        let mut arguments: Vec<_> = arguments.into_iter().map(str::to_owned).collect();
        arguments
            .extend(known.iter().flat_map(|it| ["--known".to_owned(), it.display().to_string()]));
        arguments.extend(
            self.harness.contract.iter().flat_map(|it| ["--contract".to_owned(), it.to_string()]),
        );
        self.show(&arguments, ran, one.focus(), views)?;
        let (exit, verdict) = one.verdict(*expect);
        self.answer(&format!("{}{verdict}\n", one.ran.summary()), &one.json(), exit)
    }
}
