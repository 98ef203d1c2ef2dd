//! Choosing some of the mutants: by id, by their fate in an earlier campaign, and by shard.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use globset::Glob;
use strum::VariantArray;

use super::mutant::Site;
use super::verdict::Fate;
use crate::campaign::Shard;
use crate::input::{plain, read_text};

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

/// Keeps the mutants that a `mutants.csv`, or the one in a folder, left alive.
pub(crate) fn keep_alive(sites: &mut Vec<Site<'_>>, path: &Path) -> Result<()> {
    let path = if path.is_dir() { path.join("mutants.csv") } else { path.to_owned() };
    let alive = alive_ids(&read_text(&path)?)
        .with_context(|| format!("cannot use {} as a mutants.csv", path.display()))?;
    sites.retain(|site| alive.contains(&site.mutant.id));
    Ok(())
}

pub(crate) fn keep_shard(sites: &mut Vec<Site<'_>>, shard: Shard) {
    *sites = sites.drain(..).skip(shard.index as usize).step_by(shard.count as usize).collect();
}

pub(super) fn alive_ids(text: &str) -> Result<BTreeSet<String>> {
    for separator in *b",;\t" {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut rows = builder.from_reader(text.as_bytes()).into_records();
        let columns = rows.by_ref().flatten().find_map(|row| {
            let column = |name| row.iter().position(|cell| plain(cell) == name);
            column("id").zip(column("status"))
        });
        let Some((id_column, status_column)) = columns else { continue };
        let mut alive = BTreeSet::new();
        for row in rows {
            let row = row?;
            let Some(id) = row.get(id_column).filter(|id| !id.is_empty()) else { continue };
            let word = plain(row.get(status_column).unwrap_or_default());
            let status = Fate::VARIANTS.iter().find(|status| status.to_string() == word);
            if status.with_context(|| format!("`{id}` has the unknown status `{word}`"))?.is_alive()
            {
                alive.insert(id.to_lowercase());
            }
        }
        return Ok(alive);
    }
    bail!("it has no header with the columns `id` and `status`")
}
