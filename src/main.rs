//! The `raft-mutants` command.

fn main() -> std::process::ExitCode {
    raft_mutants::main_of_binary()
}
