//! The experiments behind the project's published figures, and a regression test for rarely caught
//! bugs. The Makefile calls this program, and it is never installed.
//!
//! Most experiments run a built `raft-mutants` as a user would. The others call the engine directly. Every random choice comes from a
//! seed.

mod ablation;
mod audits;
mod bench;
mod causes;
mod control;
mod levels;
mod program;
mod rare_bugs;
mod strategies;
mod witnesses;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::program::Program;

#[derive(Parser)]
struct Arguments {
    /// A build of raft-mutants with every bug
    #[arg(long, value_name = "PATH")]
    binary: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write what each bug loses without each check, and without each group of faults
    Ablation(ablation::Flags),
    /// Measure speed beside the bare event loop
    Bench(bench::Flags),
    /// Print how well a hunt and `--known` keep planted bugs apart, as CSV
    Causes(causes::Flags),
    /// Sweep the correct Raft in every world, and print the counts as CSV
    Control(control::Flags),
    /// Gate each bug that a small sweep could lose unnoticed, on as many seeds as it needs
    GateRareBugs(rare_bugs::Flags),
    /// Print how many bugs each level of the contract catches, as CSV
    Levels,
    /// Copy the summary of a library's audit into results/
    PublishAudit(audits::Flags),
    /// Print the detection table of each strategy alone, as CSV
    Strategies,
    /// Write a small failing run of each bug to DIR/<bug>/witness.json
    Witnesses(witnesses::Flags),
}

fn main() -> Result<()> {
    let Arguments { binary, command } = Arguments::parse();
    let program = Program::new(&binary)?;
    match command {
        Command::Ablation(flags) => ablation::measure(&program, &flags),
        Command::Bench(flags) => bench::measure(&program, &flags),
        Command::Causes(flags) => causes::measure(&program, &flags),
        Command::Control(flags) => control::measure(&program, &flags),
        Command::GateRareBugs(flags) => rare_bugs::gate(&program, &flags),
        Command::Levels => levels::measure(&program),
        Command::PublishAudit(flags) => audits::publish(&flags),
        Command::Strategies => strategies::measure(&program),
        Command::Witnesses(flags) => witnesses::write(&flags),
    }
}
