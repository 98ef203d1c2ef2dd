//! Reads `--oracles` and `--faults`. Each is a list of names with commas between them. A name adds
//! what it stands for, and a name with a leading `-` takes it away again.

use anyhow::{Result, ensure};
use enumset::{EnumSet, EnumSetType};
use simulator::oracle::{Check, CheckSet, Level};
use simulator::sim::FaultGroups;

use super::Harness;
use crate::input::{plain, resolve};

/// Evaluates a list. One that begins by taking something away starts from `usual`. `named` returns
/// what a name stands for, and is told whether the name is being taken away.
fn select<T: EnumSetType>(
    list: &str,
    usual: EnumSet<T>,
    named: impl Fn(&str, bool) -> Result<EnumSet<T>>,
) -> Result<EnumSet<T>> {
    let mut chosen = if list.trim_start().starts_with('-') { usual } else { EnumSet::empty() };
    for word in list.split(',').map(plain).filter(|word| !word.is_empty()) {
        match word.strip_prefix('-') {
            Some(word) => chosen -= named(word.trim_start_matches('-'), true)?,
            None => chosen |= named(&word, false)?,
        }
    }
    Ok(chosen)
}

pub(super) fn parse_checks(list: &str, harness: &Harness) -> Result<CheckSet> {
    let owed = harness.owed_checks();
    let checks = select(list, owed, |word, is_removed| {
        if is_removed {
            return named_checks(word, CheckSet::all());
        }
        let named = named_checks(word, owed)? & harness.possible_checks();
        ensure!(
            !named.is_empty() || word != "conformance",
            "{} declares no guarantee, so no conformance check applies to it: `strict` runs them all the same",
            harness.about.name
        );
        ensure!(
            !named.is_empty(),
            "`{word}` needs more than the level `{}` tells",
            harness.about.level
        );
        Ok(named)
    })?;
    ensure!(!checks.is_empty(), "--oracles names no check: try `--oracles all`");
    Ok(checks)
}

/// Returns the checks that one word of `--oracles` names. Except for `strict` and `classic`, a group
/// includes only checks in `owed`.
fn named_checks(word: &str, owed: CheckSet) -> Result<CheckSet> {
    let levels = Level::ALL.map(|level| level.to_string());
    let groups = ["all", "strict", "classic", "invariants", "conformance"];
    let groups = groups.into_iter().chain(levels.iter().map(String::as_str));
    let word = resolve("oracle", word, groups.chain(Check::ALL.iter().map(|check| check.name())))?;
    let is_named = |check: &Check| match word {
        "strict" => true,
        "all" => owed.contains(*check),
        "classic" => check.is_classic(),
        "invariants" => check.is_invariant(),
        "conformance" => !check.is_invariant() && owed.contains(*check),
        _ => word == check.name() || (word == check.level().to_string() && owed.contains(*check)),
    };
    Ok(CheckSet::all().iter().filter(is_named).collect())
}

pub(super) fn parse_faults(list: &str) -> Result<FaultGroups> {
    ensure!(
        list.contains(char::is_alphabetic),
        "--faults names no group: try `--faults all,-disk`"
    );
    select(list, FaultGroups::all(), |word, _| {
        let names = FaultGroups::all().iter().map(<&str>::from);
        let word = resolve("group of faults", word, ["all"].into_iter().chain(names))?;
        Ok(FaultGroups::all()
            .iter()
            .filter(|&it| word == "all" || word == <&str>::from(it))
            .collect())
    })
}
