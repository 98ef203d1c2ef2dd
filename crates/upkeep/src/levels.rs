//! `make levels`: how many planted bugs are caught when our Raft tells the harness only as much as
//! each level of the contract does.

use anyhow::{Result, ensure};
use engine::csv_file;
use engine::sweep::Campaign;
use serde::Serialize;

use crate::program::Program;

#[derive(Default, Serialize)]
struct Row {
    level: &'static str,
    caught: usize,
    /// The names of the other bugs, separated by spaces.
    missed: String,
}

pub(crate) fn measure(program: &Program) -> Result<()> {
    let matrix: Campaign = program.result("matrix --suite all --world normal --seeds 1")?;
    let mut bugs = Vec::from_iter(matrix.rows().skip(1).map(|row| &*row[0].variant));
    bugs.sort_unstable();
    let mut rows = Vec::new();
    for level in ["clients", "storage", "full"] {
        let mut missed = Vec::new();
        for &bug in &bugs {
            if !is_caught(program, bug, level)? {
                missed.push(bug);
            }
        }
        rows.push(Row { level, caught: bugs.len() - missed.len(), missed: missed.join(" ") });
    }
    print!("{}", csv_file::file(&csv_file::records(&rows)));
    Ok(())
}

/// Whether the bug is caught in 2,000 runs with no guided search, spread evenly over the built-in
/// kinds of cluster and network.
fn is_caught(program: &Program, bug: &str, level: &str) -> Result<bool> {
    let hunt = program.run(&format!(
        "hunt --bug {bug} --contract {level} --world all,rolling --seeds 2000 --search off --oracles invariants \
         --first --no-shrink --for 1h --out {level}-{bug}"
    ))?;
    ensure!(hunt.code != 3, "the hunt for {bug} at the level {level} judged too little");
    Ok(hunt.code == 1)
}
