//! A project in a language of which `mutate` knows nothing. Named bugs are planted in a copy of its
//! folder, and the user's own commands do whatever building is needed.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Bench, Edits, Environment, FailedBuild, Language, TestTool};
use crate::campaign::mutant::SourceFile;
use crate::campaign::program::Program;
use crate::campaign::tree::Tree;

pub(super) struct Other;

impl Language for Other {
    fn name(&self) -> &'static str {
        "text"
    }

    fn extension(&self) -> &'static str {
        ""
    }

    fn survey(&self, tree: &mut Tree) -> Result<()> {
        let folder = tree.folder.clone();
        tree.add(&folder, &folder);
        Ok(())
    }

    fn find_mutants(&self, _: Vec<SourceFile>) -> Result<Vec<SourceFile>> {
        bail!("only Rust and Go have mechanical mutants")
    }

    fn home_of<'p>(&self, _: &'p Path) -> Option<&'p Path> {
        None
    }

    fn has_subject(&self) -> Result<bool> {
        Ok(false)
    }

    fn prepare(&self, _: &Bench<'_>, _: &[&str], _: &mut Edits) -> Result<()> {
        Ok(())
    }

    fn build_subject(&self, _: &Bench<'_>) -> Result<Result<Program, FailedBuild>> {
        bail!(
            "nothing would judge the bugs: give your tests with --test, or your subject with --subject"
        )
    }

    fn build_home(&self, _: &Bench<'_>) -> Result<Result<(), FailedBuild>> {
        Ok(Ok(()))
    }

    fn test_environment(&self, _: &Bench<'_>) -> Result<Environment> {
        Ok(Environment::new())
    }

    fn test_tool(&self) -> Option<&dyn TestTool> {
        None
    }
}
