//! Validates the gate's inputs before any rates are compared. A table is refused if it is only part
//! of a sweep, or if its runs did too little to prove anything.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use engine::input::{is_slip_for, plain};
use engine::run::CONTROL;

use crate::rates::matrix::MatrixRow;

/// Fails unless `rows` are the whole of one sweep: every variant in every world with the same
/// settings, including the correct Raft and at least one bug.
///
/// `what` names the table in errors. `others` is the table that it will be compared with, and is
/// used to recognise mistyped names.
pub(super) fn check_whole(what: &str, rows: &[MatrixRow], others: &[MatrixRow]) -> Result<()> {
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
    if rows.len() != cells {
        check_names(what, "bug", [rows, others], |row| &row.variant)?;
        check_names(what, "world", [rows, others], |row| &row.world)?;
    }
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

/// Fails if a name in `rows` looks like a misspelling of a name in `others`. A mistyped name leaves
/// holes in the table, which would otherwise be reported as a truncated file.
fn check_names(
    what: &str,
    kind: &str,
    [rows, others]: [&[MatrixRow]; 2],
    name: fn(&MatrixRow) -> &str,
) -> Result<()> {
    let valid = BTreeSet::from_iter(others.iter().map(name));
    let mut unknown =
        rows.iter().map(name).filter(|own| valid.iter().all(|it| plain(it) != plain(own)));
    unknown.try_for_each(|own| refuse_near_miss(what, kind, own, valid.iter().copied()))
}

/// Fails, with a suggestion, if `name` looks like a misspelling of one of the `valid` names.
pub(super) fn refuse_near_miss<'a>(
    what: &str,
    kind: &str,
    name: &str,
    valid: impl Iterator<Item = &'a str>,
) -> Result<()> {
    match valid.filter(|candidate| is_slip_for(name, candidate)).min() {
        Some(meant) => bail!("the {what} has the unknown {kind} `{name}`: did you mean `{meant}`?"),
        None => Ok(()),
    }
}

/// Fails if the clean result of the control (the Raft with no planted bug) proves nothing: too many
/// of its runs were undecided or were excused as known failures, or no client got an answer.
///
/// A test is skipped if the matrix lacks the column that it needs.
pub(super) fn check_control(matrix: &[MatrixRow]) -> Result<()> {
    let control = || matrix.iter().filter(|row| row.variant == CONTROL);
    let runs: u64 = control().map(|row| row.seeds).sum();
    let undecided: u64 = control().filter_map(|row| row.undecided).sum();
    ensure!(
        undecided * 100 <= runs,
        "the matrix proves nothing: {undecided} of the control's {runs} runs are undecided, which is over 1%. Sweep a lighter workload"
    );
    let excused: u64 = control().map(|row| row.excused).sum();
    ensure!(
        excused * 2 <= runs,
        "the matrix proves nothing: {excused} of the control's {runs} runs were excused as known failures, which is over half"
    );
    ensure!(
        !control().all(|row| row.ops_per_run == Some(0.0)),
        "the matrix proves nothing: the control answered no operation. Sweep a world in which clients are served"
    );
    Ok(())
}
