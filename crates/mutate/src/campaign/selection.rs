//! Selects which mutants to run: by id (`--only`), by whether an earlier `mutate` failed to catch
//! them (`--alive-in`), or as one part of a job that is split between machines (`--shard`).

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::csv_file::CsvLayout;
use engine::input::read_text;
use engine::sweep::Shard;
use globset::Glob;
use strum::VariantArray;

use super::mutant::Site;
use super::suite::TestOutcome;
use super::verdict::{Fate, is_alive};

const MUTANTS: CsvLayout =
    CsvLayout { file: "mutants.csv", required: &["id", "status"], optional: &["tests"] };

/// Keeps the mutants whose ids match one of `patterns`.
pub(crate) fn keep_named(sites: &mut Vec<Site<'_>>, patterns: &[String]) -> Result<()> {
    let mut matchers = Vec::new();
    for pattern in patterns.iter().map(|id| id.trim().to_lowercase()).filter(|id| !id.is_empty()) {
        let matcher = Glob::new(&pattern)?.compile_matcher();
        ensure!(
            sites.iter().any(|site| matcher.is_match(&site.mutant.id)),
            "--only `{pattern}` matches no mutant of these files: --list shows their ids"
        );
        matchers.push(matcher);
    }
    sites.retain(|site| matchers.iter().any(|matcher| matcher.is_match(&site.mutant.id)));
    Ok(())
}

/// Keeps only the mutants that an earlier `mutate` did not catch. `path` is its `mutants.csv`, or
/// the folder that holds that file.
pub(crate) fn keep_alive(sites: &mut Vec<Site<'_>>, path: &Path) -> Result<()> {
    let path = if path.is_dir() { path.join("mutants.csv") } else { path.to_owned() };
    let alive = alive_ids(&read_text(&path)?).with_context(|| format!("in {}", path.display()))?;
    sites.retain(|site| alive.contains(&site.mutant.id));
    Ok(())
}

pub(crate) fn keep_shard(sites: &mut Vec<Site<'_>>, shard: Shard) {
    *sites = sites.drain(..).skip(shard.index as usize).step_by(shard.count as usize).collect();
}

pub(super) fn alive_ids(text: &str) -> Result<BTreeSet<String>> {
    let ids = MUTANTS.rows(text, |row| {
        let tests =
            row.optional("tests", |row, column| row.choice(column, TestOutcome::VARIANTS))?;
        Ok(is_alive(row.choice("status", Fate::VARIANTS)?, tests)
            .then(|| row.text("id").to_lowercase()))
    })?;
    Ok(ids.into_iter().flatten().collect())
}
