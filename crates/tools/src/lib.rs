//! The commands of the program. They take arguments, print text and return an exit code.
//!
//! `arguments` defines the command line, and this file calls the command that the user named. Each
//! command, or family of commands, is one module with its flags, its logic and its output. Except
//! for `lab`, which ends in a hunt, no command uses another: what they share is in `cli` and `rates`, and in the crates `engine` and `reports`.

mod arguments;
mod catalogue;
mod cli;
mod compare;
mod gate;
mod grade;
mod help;
mod history;
mod hunt;
mod lab;
mod one_run;
mod rates;
mod stress;
mod studies;
mod sweep;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use contract::subject::About;
use driver::answer_calls;
use engine::run::{Engine, Exit, Harness};
use engine::warn;
use reports::folder;
use reports::studies::Study;

use self::arguments::{Arguments, Command};
use self::cli::{Cli, print};

/// An extra command, such as `serve`, that one binary adds to the commands of this crate.
pub struct OwnCommand {
    pub grammar: clap::Command,
    pub run: fn(&ArgMatches) -> Result<()>,
}

pub fn main(harness: Harness, own: &[OwnCommand]) -> ExitCode {
    let matches = grammar(&harness.about, own).try_get_matches().unwrap_or_else(|error| {
        if error.use_stderr()
            && let Some(folder) = arguments::unparsed_out()
        {
            folder::mark_unfinished(&folder);
        }
        error.exit()
    });
    let exit = dispatch(harness, own, &matches).unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn grammar(about: &About, own: &[OwnCommand]) -> clap::Command {
    let own = own.iter().map(|command| command.grammar.clone());
    let grammar = help::fitted_to_commands(Arguments::command().name(&about.name).subcommands(own));
    help::with_grouped_help(grammar, about).args_override_self(true)
}

fn dispatch(built_in: Harness, own: &[OwnCommand], matches: &ArgMatches) -> Result<Exit> {
    if let Some((name, flags)) = matches.subcommand() {
        let is_misplaced = |id: &str| {
            !["jobs", "json", "verbose", "subject", "contract"].contains(&id)
                && matches.value_source(id) == Some(ValueSource::CommandLine)
        };
        ensure!(
            !matches.ids().map(clap::Id::as_str).any(is_misplaced),
            "put the flags after `{name}`"
        );
        let own = own.iter().find(|command| command.grammar.get_name() == name);
        let tests_our_own = help::WITHOUT_SUBJECT.contains(&name);
        ensure!(
            !tests_our_own || !(matches.contains_id("subject") || matches.contains_id("contract")),
            "this command takes no --subject or --contract"
        );
        ensure!(
            name != "mutate" || !matches.contains_id("contract"),
            "this command takes no --contract"
        );
        if let Some(command) = own {
            return (command.run)(flags).map(|()| Exit::Success);
        }
    }
    let arguments = Arguments::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let folder = arguments.matrix_folder()?;
    let run = || {
        let echoes = matches!(arguments.command, Some(Command::Run(_) | Command::Replay(_)));
        // `mutate` starts the subject itself, from a changed copy of its source.
        let starts_subject = !matches!(arguments.command, Some(Command::Mutate(_)));
        let child = arguments
            .subject
            .as_deref()
            .filter(|_| starts_subject)
            .map(|command| Harness::of_child(command, echoes));
        let mut harness = child.unwrap_or(Ok(built_in))?;
        let contract = match arguments.command {
            Some(Command::AsSubject { level }) => level.or(arguments.contract),
            _ => arguments.contract,
        };
        if let Some(level) = contract {
            harness = harness.at_level(level)?;
        }
        Cli { harness: &harness, json: arguments.json, verbose: arguments.verbose }
            .dispatch(arguments, own)
    };
    match folder {
        Some(folder) => folder::attempt(&folder, run),
        None => run(),
    }
}

impl Cli<'_> {
    fn dispatch(&self, arguments: Arguments, own: &[OwnCommand]) -> Result<Exit> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(arguments.jobs.map_or(0, usize::from))
            .build_global()
            .ok();
        let Some(command) = arguments.command else {
            let worlds = self.harness.usual_worlds();
            return self.sweep(self.variant(&arguments.bug)?.as_slice(), worlds, arguments.sweep);
        };
        match command {
            Command::Matrix(flags) => self.matrix(flags),
            Command::Merge(flags) => self.merge(&flags),
            Command::Reads(flags) => self.study(Study::Reads, flags.study, flags.freeze),
            Command::Recovery(flags) => self.study(Study::Recovery, flags, None),
            Command::Coverage(flags) => self.study(Study::Coverage, flags, None),

            Command::Run(flags) => self.run(flags),
            Command::Shrink(flags) => self.shrink(flags),
            Command::Hunt(flags) => self.hunt(flags, None),
            Command::Lab(flags) => self.lab(flags),
            Command::Replay(flags) => self.replay(&flags),
            Command::SelfCheck(flags) => self.self_check(flags),
            Command::Stress(flags) => self.stress(&flags),
            Command::Gate(flags) => self.gate(&flags),
            Command::Compare(flags) => self.compare(&flags),
            Command::CheckHistory(flags) => self.check_history(&flags),
            Command::Mutate(flags) => {
                let mutate::Answer { text, json, exit, saved } =
                    mutate::run(*flags, arguments.subject)?;
                saved.and(self.answer(&text, &json, exit))
            }
            Command::MutateWorker { assignment } => {
                mutate::work(self.harness, &assignment).map(|()| Exit::Success)
            }
            Command::Grade(flags) => self.grade(flags),
            Command::AsSubject { .. } => self.as_subject(),
            Command::List => self.list(),
            Command::Completions { shell } => {
                print(&help::completions(shell, grammar(&self.harness.about, own)))
                    .map(|()| Exit::Success)
            }
            Command::Explain { name } => self.explain(&name),
        }
    }

    fn as_subject(&self) -> Result<Exit> {
        let Engine::Native(compiled) = self.harness.engine else {
            bail!("this command takes no --subject");
        };
        answer_calls(
            &self.harness.about,
            compiled,
            &mut std::io::stdin().lock(),
            &mut std::io::stdout().lock(),
        )?;
        Ok(Exit::Success)
    }
}
