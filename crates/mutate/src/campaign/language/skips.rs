//! Turns the names of `--skip-calls` and `--planted-calls` into patterns.

use anyhow::{Context, Result};
use globset::Glob;

/// Returns patterns that match each name with or without a prefix, so that `bug.is` also matches
/// `self.bug.is`. `always` are the language's own additions to the user's `names`.
pub(super) fn patterns(names: &[String], always: &[&str]) -> Result<Vec<Glob>> {
    let mut patterns = Vec::new();
    for name in names.iter().map(String::as_str).chain(always.iter().copied()) {
        let name = name.trim().trim_end_matches("()").replace("::", ".");
        for pattern in [format!("*.{name}"), name.clone()] {
            patterns.push(Glob::new(&pattern).with_context(|| format!("`{name}` is no name"))?);
        }
    }
    Ok(patterns)
}
