//! Refuses a table that is only part of a sweep, or whose sweep proved nothing.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use engine::input::plain;
use engine::run::CONTROL;

use super::matrix::MatrixRow;

pub(super) fn check_whole(what: &str, rows: &[MatrixRow]) -> Result<()> {
    for row in rows {
        ensure!(
            !row.seed_range.contains("shard"),
            "the {what} is one shard ({}): join all shards with `merge` first",
            row.seed_range
        );
        ensure!(
            row.settings == rows[0].settings,
            "the {what} has other settings in its row for {} in {}: it is truncated, or pasted from several sweeps",
            row.variant,
            row.world
        );
    }
    let distinct =
        |name: fn(&MatrixRow) -> String| rows.iter().map(name).collect::<BTreeSet<_>>().len();
    let cells = distinct(|row| row.variant.clone()) * distinct(|row| plain(&row.world));
    ensure!(
        rows.len() == cells,
        "the {what} lacks {} of its {cells} cells: it is truncated",
        cells - rows.len()
    );
    ensure!(
        rows.iter().any(|row| row.variant == CONTROL),
        "the {what} lacks the control, `{CONTROL}`"
    );
    ensure!(
        rows.iter().any(|row| row.variant != CONTROL),
        "the {what} lacks any bug, so there is nothing to judge"
    );
    Ok(())
}

/// A control that was not caught counts only if its runs did something, and were judged.
///
/// A matrix that lacks the columns which would tell is taken at its word.
pub(super) fn check_control(matrix: &[MatrixRow]) -> Result<()> {
    let control = || matrix.iter().filter(|row| row.variant == CONTROL);
    let runs: u64 = control().map(|row| row.seeds).sum();
    let undecided: u64 = control().filter_map(|row| row.undecided).sum();
    ensure!(
        undecided * 100 <= runs,
        "the matrix proves nothing: {undecided} of the control's {runs} runs are undecided, which is over 1%. Sweep a lighter workload"
    );
    ensure!(
        !control().all(|row| row.ops_per_run == Some(0.0)),
        "the matrix proves nothing: the control answered no operation. Sweep a world in which clients are served"
    );
    Ok(())
}
