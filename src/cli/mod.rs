//! Arguments in, text and an exit code out.

mod arguments;
pub(crate) mod assertion;
mod grade;
mod hunt;
mod judging;
mod mutate;
pub(crate) mod replay;
mod runs;
mod serve;
mod sweeps;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches};

use self::arguments::{Arguments, BugFlag, CliCommand};
use crate::campaign::bench;
use crate::campaign::studies::Study;
use crate::report;
use crate::report::catalogue::{self, Catalogue};
use crate::run::{Engine, Harness};

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Success = 0,
    /// A violation, a regression, or no such failure.
    Failure = 1,
    BadInput = 2,
    /// A bug survived everywhere, or a check was undecided.
    Inconclusive = 3,
}

/// What every command needs.
struct Cli<'h> {
    harness: &'h Harness,
    json: bool,
}

pub(crate) fn main(harness: &Harness) -> ExitCode {
    let matches = Arguments::command()
        .name(&harness.about.name)
        .after_help(arguments::examples(&harness.about))
        .mut_subcommand("serve", |serve| serve.hide(harness.serve.is_none()))
        .args_override_self(true)
        .get_matches();
    if let Some(name) = matches.subcommand_name() {
        let is_misplaced = |id: &str| {
            !["jobs", "json", "subject"].contains(&id)
                && matches.value_source(id) == Some(ValueSource::CommandLine)
        };
        if matches.ids().map(clap::Id::as_str).any(is_misplaced) {
            warn(&format!("error: put the flags after `{name}`"));
            return ExitCode::from(Exit::BadInput as u8);
        }
    }
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = dispatch(harness, arguments).unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn dispatch(built_in: &Harness, arguments: Arguments) -> Result<Exit> {
    let tests_our_own = matches!(
        arguments.command,
        Some(CliCommand::Mutate(_) | CliCommand::Grade(_) | CliCommand::Serve(_))
    );
    ensure!(!tests_our_own || arguments.subject.is_none(), "this command takes no --subject");
    let child = arguments.subject.as_deref().map(Harness::of_child).transpose()?;
    Cli { harness: child.as_ref().unwrap_or(built_in), json: arguments.json }.dispatch(arguments)
}

/// Writes to standard output. A reader that has left is no error.
fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

fn warn(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}

impl<'h> Cli<'h> {
    fn dispatch(&self, arguments: Arguments) -> Result<Exit> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(arguments.jobs.map_or(0, usize::from))
            .build_global()
            .ok();
        let Some(command) = arguments.command else {
            return self.sweep(self.variant(&arguments.bug)?.as_slice(), arguments.sweep);
        };
        match command {
            CliCommand::Matrix { suite, sweep } => self.sweep(&self.harness.suite(&suite)?, sweep),
            CliCommand::Merge { parts, out } => self.merge(&parts, &out),
            CliCommand::Reads { freeze, study } => self.study(Study::Reads, study, freeze),
            CliCommand::Recovery(study) => self.study(Study::Recovery, study, None),
            CliCommand::Coverage(study) => self.study(Study::Coverage, study, None),
            CliCommand::Witnesses { suite, level, seeds, out } => {
                self.witnesses(&suite, level, seeds, &out)
            }
            CliCommand::Run { one, views } => self.run(one, &views),
            CliCommand::Shrink { one, out, level } => self.shrink(one, &out, level),
            CliCommand::Hunt(flags) => self.hunt(*flags),
            CliCommand::Replay(flags) => self.replay(&flags),
            CliCommand::SelfCheck { bug, setting, seeds } => self.self_check(&bug, setting, seeds),
            CliCommand::Gate { baseline, matrix, markdown } => {
                self.gate(&baseline, &matrix, markdown)
            }
            CliCommand::CheckHistory { file, initial } => self.check_history(&file, &initial),
            CliCommand::Mutate(flags) => self.mutate(*flags),
            CliCommand::MutateWorker { assignment } => self.mutate_worker(&assignment),
            CliCommand::Grade(flags) => self.grade(flags),
            CliCommand::Serve(flags) => self.serve(flags),
            CliCommand::AsSubject => self.as_subject(),
            CliCommand::List => {
                let catalogue = Catalogue::of(self.harness)?;
                self.answer(
                    &catalogue.text(self.harness),
                    &serde_json::to_value(&catalogue)?,
                    Exit::Success,
                )
            }
            CliCommand::Explain { name } => {
                self.tell(&catalogue::explain(self.harness, &name)?, Exit::Success)
            }
            CliCommand::Bench { seeds } => {
                let benchmark = bench::run(self.harness, seeds)?;
                self.tell(
                    &report::bench::render(&self.harness.about.name, &benchmark),
                    Exit::Success,
                )
            }
        }
    }

    fn as_subject(&self) -> Result<Exit> {
        let Engine::Native { answer_calls, .. } = self.harness.engine else {
            bail!("this command takes no --subject");
        };
        answer_calls(&mut std::io::stdin().lock(), &mut std::io::stdout().lock())?;
        Ok(Exit::Success)
    }

    /// A command to paste, which runs this very program on this subject.
    fn command(&self, arguments: &[String]) -> String {
        let program = std::env::args_os().next().unwrap_or_default();
        let subject =
            self.harness.child_command().into_iter().flat_map(|child| ["--subject", child]);
        let arguments: Vec<_> = subject.map(str::to_owned).chain(arguments.to_vec()).collect();
        report::command(
            &shlex::try_quote(&program.to_string_lossy()).unwrap_or_default(),
            &arguments,
        )
    }

    fn variant(&self, bug: &BugFlag) -> Result<Option<&'h str>> {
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
                    "note: no --bug was given and this build has several, so only the correct variant runs",
                );
            }
            return Ok(variant);
        };
        self.harness.variant(name)
    }

    /// Prints a result in the form asked for.
    fn answer(&self, text: &str, json: &impl serde::Serialize, exit: Exit) -> Result<Exit> {
        if self.json { print(&(serde_json::to_string_pretty(json)? + "\n")) } else { print(text) }
            .map(|()| exit)
    }

    /// Prints a result that is only prose.
    fn tell(&self, text: &str, exit: Exit) -> Result<Exit> {
        self.answer(text, &serde_json::json!({ "text": text }), exit)
    }
}
