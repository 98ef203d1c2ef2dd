//! `make strategies`: the rows of `matrix.csv` for each strategy of faults on its own.
//!
//! The first and the last strategy are also swept with `--knobs off`, which keeps the Raft's
//! settings fixed. That shows how much of a rate is due to the faults, and how much to the settings.

use std::fs;

use anyhow::{Result, ensure};

use crate::program::Program;

const STRATEGIES: &str = "classic dense reactive tangle turnover restarts operator upheaval readers usurp \
                          echo amnesia reshuffle ambush general mixed";

pub(crate) fn measure(program: &Program) -> Result<()> {
    let with_knobs = STRATEGIES.split(' ').map(|strategy| (strategy, "on"));
    let sweeps = with_knobs.chain([("classic", "off"), ("mixed", "off")]);
    for (number, (strategy, knobs)) in sweeps.enumerate() {
        let sweep = program.run(&format!(
            "matrix --world hostile,churn --seeds 300 --nemesis {strategy} --knobs {knobs} --out sweep"
        ))?;
        ensure!(sweep.code != 1, "the correct Raft failed:\n{}", sweep.output);
        let rows = fs::read_to_string(program.path("sweep/matrix.csv"))?;
        let repeats_header = number > 0;
        rows.lines().skip(repeats_header.into()).for_each(|row| println!("{row}"));
    }
    Ok(())
}
