//! Keeps a built subject in the results folder, as a program that has the whole command line of
//! raft-mutants. The commands in the reports use that copy, because a later build replaces the
//! original.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::shell::quoted;
use super::tree::write_program;

/// A Raft together with its adapter, ready to be simulated.
pub(super) enum Program {
    /// A Rust program that calls `raft_mutants::main`.
    Native(PathBuf),
    /// A program that speaks the protocol for subjects.
    Child(PathBuf),
    /// A shell command that speaks that protocol, and the folder in which to start it.
    Command(String, PathBuf),
}

impl Program {
    /// Writes the program to `path`. A subject that is a child process goes beside it, and `path`
    /// becomes a script that gives it to `--subject`.
    pub(super) fn install(&self, path: &Path) -> Result<()> {
        let subject = PathBuf::from(format!("{}.subject", path.display()));
        match self {
            Self::Native(built) => return write_program(path, &mut File::open(built)?),
            Self::Child(built) => write_program(&subject, &mut File::open(built)?)?,
            Self::Command(command, folder) => {
                let script = format!("#!/bin/sh\ncd {} || exit\n{command}\n", quoted(folder));
                write_program(&subject, &mut script.as_bytes())?;
            }
        }
        let script = format!(
            r#"#!/bin/sh
simulator={}
[ -x "$simulator" ] || simulator=raft-mutants
exec "$simulator" --subject "\"$0.subject\"" "$@"
"#,
            quoted(&std::env::current_exe()?)
        );
        write_program(path, &mut script.as_bytes())
    }
}
