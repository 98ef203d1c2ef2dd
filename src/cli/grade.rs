//! The command `grade`.

use anyhow::{Result, bail};
use clap::Args;

use super::{Cli, Exit};

#[derive(Args)]
pub(super) struct GradeFlags {}

impl Cli<'_> {
    pub(super) fn grade(&self, _: GradeFlags) -> Result<Exit> {
        bail!("not built yet")
    }
}
