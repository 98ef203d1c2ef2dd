//! Adjusts the `--help` that clap generates, for example by grouping the commands by task. Also
//! implements the command `completions`.

use clap::{Arg, Command};
use clap_complete::Shell;
use contract::subject::About;
use engine::sweep::flags::world_help;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Measure how often bugs are caught", &["matrix", "gate", "compare", "merge"]),
    ("Test a Raft", &["self-check", "hunt", "mutate", "stress", "lab", "as-subject"]),
    ("Understand a failure", &["run", "shrink", "replay", "check-history"]),
    ("Grade your own test harness", &["grade", "serve"]),
    ("Study a Raft with no planted bug", &["recovery", "reads", "coverage"]),
    ("Look things up", &["list", "explain", "completions"]),
];

/// The commands that have their own default for `--world`, each with the words that describe that
/// default in its help.
const WORLDS: [(&str, &str); 8] = [
    ("matrix", "all, and rolling too if the suite has extended bugs"),
    ("hunt", "all and swarm, and rolling for a Raft with extensions"),
    ("mutate", "all and swarm, and rolling for a Raft with extensions"),
    ("run", "normal"),
    ("shrink", "normal"),
    ("recovery", "hostile,slow"),
    ("reads", "hostile"),
    ("coverage", "all,rolling"),
];

/// The commands that do not accept `--subject` or `--contract`.
pub(crate) const WITHOUT_SUBJECT: [&str; 3] = ["grade", "serve", "lab"];

/// Corrects the help of flags that several commands share. Each command shows its own default for
/// `--world`, and hides the global flags that it does not accept.
pub(crate) fn fitted_to_commands(mut grammar: Command) -> Command {
    for (name, default) in WORLDS {
        grammar = grammar
            .mut_subcommand(name, |it| it.mut_arg("world", |it| it.help(world_help(default))));
    }
    // To hide a global flag from one command, give that command a hidden flag of the same name. The
    // flag is still parsed, so that using it gives an error that names it.
    let hidden = |name: &'static str| Arg::new(name).long(name).hide(true).global(true);
    let names = Vec::from_iter(
        WITHOUT_SUBJECT.into_iter().filter(|name| grammar.find_subcommand(name).is_some()),
    );
    for name in names {
        grammar = grammar.mut_subcommand(name, |it| it.args(["subject", "contract"].map(hidden)));
    }
    let mutated_subject = hidden("subject").hide(false).value_name("COMMAND").help(
        "Simulate the Raft that this command starts. The command runs in the changed copy of --dir",
    );
    grammar = grammar.mut_subcommand("mutate", |it| it.args([mutated_subject, hidden("contract")]));
    grammar.mut_subcommand("as-subject", |it| it.arg(hidden("subject")))
}

pub(crate) fn with_grouped_help(grammar: Command, about: &About) -> Command {
    let group = |(title, names): (&str, &[&str])| {
        let commands = names.iter().filter_map(|name| grammar.find_subcommand(name));
        let lines = commands.map(|command| {
            format!("  {:15}{}\n", command.get_name(), command.get_about().unwrap_or_default())
        });
        format!("{title}:\n{}\n", String::from_iter(lines))
    };
    let groups = GROUPS.map(group).concat();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}Options:\n{{options}}{{after-help}}"
    );
    grammar.help_template(template).after_help(examples(about))
}

/// Returns the examples and exit codes that end `--help`. The examples use the name of this program
/// and of one of its bugs.
fn examples(about: &About) -> String {
    let program = &about.name;
    let built = about.variants.iter().find(|variant| variant.built);
    let bug = built.map_or("none", |variant| &variant.name);
    format!(
        "\
Examples:
  {program} matrix --out results
  {program} --bug {bug} --world churn
  {program} run --bug {bug} --world hostile --seed 4 --timeline
  {program} shrink --bug {bug} --world hostile --seed 4 --out repro.json
  {program} gate --baseline baseline.csv results/matrix.csv

Exit codes:
  0  Success.
  1  A check fired, results got worse, or a failure that was expected did not happen.
  2  The command line or an input file is wrong.
  3  A planted bug was not caught, or the runs were not enough for a verdict."
    )
}

pub(crate) fn completions(shell: Shell, mut grammar: Command) -> String {
    let (name, mut script) = (grammar.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut grammar, &name, &mut script);
    // Work around a bug in clap_complete 4.6. Its bash script encodes a dash in the program's name
    // in two different ways, so that none of the script's `case` patterns match.
    String::from_utf8_lossy(&script)
        .replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::GROUPS;
    use crate::arguments::Arguments;

    #[test]
    fn every_command_is_in_a_group() {
        for command in
            Arguments::command().get_subcommands().filter(|command| !command.is_hide_set())
        {
            assert!(
                GROUPS.iter().any(|(_, names)| names.contains(&command.get_name())),
                "{command}"
            );
        }
    }
}
