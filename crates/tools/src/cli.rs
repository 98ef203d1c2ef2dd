//! What every command needs: the Raft under test, the global flags, and the ways to print a result.

use std::io::{ErrorKind, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use driver::interruption;
use engine::run::{Choices, Exit, Harness, remarks};
use engine::sweep::Tally;
use engine::sweep::flags::BugFlag;
use engine::warn;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use simulator::oracle::Level;

/// The context in which a command runs. Each command is a method of this type, and is written in
/// that command's own module.
pub(crate) struct Cli<'h> {
    pub(crate) harness: &'h Harness,
    pub(crate) json: bool,
    pub(crate) verbose: bool,
}

impl<'h> Cli<'h> {
    /// Builds a command line that the user can paste to run this program with `arguments`. It
    /// repeats the current `--subject` and `--contract`, so that it tests the same Raft in the same
    /// way.
    pub(crate) fn command(&self, arguments: &[String]) -> String {
        let program = std::env::args_os().next().unwrap_or_default();
        let subject =
            self.harness.child_command().into_iter().flat_map(|child| ["--subject", child]);
        let has_contract = arguments.iter().any(|argument| argument == "--contract");
        let contract = (self.harness.contract.into_iter())
            .filter(|_| !has_contract)
            .flat_map(|level| ["--contract".to_owned(), level.to_string()]);
        let arguments: Vec<_> =
            subject.map(str::to_owned).chain(contract).chain(arguments.to_vec()).collect();
        engine::command(
            &shlex::try_quote(&program.to_string_lossy()).unwrap_or_default(),
            &arguments,
        )
    }

    pub(crate) fn variant(&self, bug: &BugFlag) -> Result<Option<&'h str>> {
        let Some(name) = &bug.name else {
            let variant = self.harness.default_variant();
            if variant.is_none()
                && self
                    .harness
                    .about
                    .variants
                    .iter()
                    .any(|variant| variant.built && variant.feature.is_some())
            {
                warn(
                    "note: no --bug was given and this build has several planted bugs, so the Raft runs with no bug",
                );
            }
            return Ok(variant);
        };
        self.harness.variant(name)
    }

    /// Returns the notes that are printed after the result of a sweep or a hunt, such as what the
    /// runs did not test. They are brief unless `--verbose` was given.
    pub(crate) fn remarks(&self, choices: &Choices, tally: &Tally) -> String {
        if self.verbose {
            remarks::in_full(self.harness, choices, tally, &|arguments| self.command(arguments))
        } else {
            remarks::in_brief(self.harness, choices, tally)
        }
    }

    /// Prints `json` if `--json` was given, and `text` otherwise. Returns `exit` once that is done.
    pub(crate) fn answer(
        &self,
        text: &str,
        json: &impl serde::Serialize,
        exit: Exit,
    ) -> Result<Exit> {
        if self.json { print(&(serde_json::to_string_pretty(json)? + "\n")) } else { print(text) }
            .map(|()| exit)
    }

    /// Prints a result that has no structured form. With `--json`, the text is wrapped in an
    /// object.
    pub(crate) fn tell(&self, text: &str, exit: Exit) -> Result<Exit> {
        self.answer(text, &serde_json::json!({ "text": text }), exit)
    }
}

/// Makes Ctrl-C and SIGTERM set a flag that the work polls, so that it can stop and save its
/// results. A second signal ends the process at once.
pub(crate) fn heed_interruptions() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&interruption::FLAG))?;
        flag::register(signal, Arc::clone(&interruption::FLAG))?;
    }
    Ok(())
}

/// Writes to standard output. A closed pipe, as when the output goes to `head`, is not an error.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Returns the parser for a flag whose value says how grave a violation is: `early`, `safety` or
/// `client`.
pub(crate) fn harm_level() -> impl TypedValueParser<Value = Level> {
    let values =
        Level::ALL.map(|level| PossibleValue::new(level.to_string()).help(level.meaning()));
    PossibleValuesParser::new(values).try_map(|name| {
        let is_named = |level: &Level| level.to_string().eq_ignore_ascii_case(&name);
        Level::ALL.into_iter().find(is_named).ok_or("no such level")
    })
}

/// The number of columns that a timeline may take up.
pub(crate) fn terminal_width() -> usize {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0);
    columns.or(measured).unwrap_or(80).into()
}
