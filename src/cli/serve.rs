//! The command `serve`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::{Cli, Exit};

#[derive(Args)]
pub(super) struct ServeFlags {
    /// The bug, or `none` [default: the variable RAFT_MUTANT, or else none]
    #[arg(long, value_name = "NAME")]
    bug: Option<String>,
    /// Sync to files in DIR/<node_id>, and recover from them
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl Cli<'_> {
    pub(super) fn serve(&self, flags: ServeFlags) -> Result<Exit> {
        let serve = self.harness.serve.context("only raft-mutants' own Raft can be served")?;
        serve(flags.bug.as_deref(), flags.data.as_deref()).map(|()| Exit::Success)
    }
}
