//! `list` and `explain`: the bugs, worlds, strategies and checks.

use anyhow::Result;
use serde_json::{Value, json};

use super::table::Table;
use crate::input::{self, plain, resolve, world};
use crate::nemesis;
use crate::oracle::Check;
use crate::run::Harness;

const HEADERS: [(&str, &[&str]); 4] = [
    ("bugs", &["bug", "suite", "built", "mistake"]),
    ("worlds", &["world", "about"]),
    ("strategies", &["nemesis", "about"]),
    ("checks", &["check", "level", "classic", "rule"]),
];

fn rows(harness: &Harness) -> Result<[Vec<Value>; 4]> {
    let strategy =
        |(name, _): &(&str, &str)| Ok(json!([name, input::strategy::built_in(name)?.about]));
    Ok([
        harness
            .about
            .variants
            .iter()
            .map(|variant| json!([variant.name, variant.suite, variant.built, variant.mistake]))
            .collect(),
        world::BUILT_IN.iter().map(|(name, about, _)| json!([name, about])).collect(),
        nemesis::BUILT_IN.iter().map(strategy).collect::<Result<_>>()?,
        Check::ALL
            .iter()
            .map(|check| json!([check.name(), check.level(), check.is_classic(), check.rule()]))
            .collect(),
    ])
}

pub(crate) fn json(harness: &Harness) -> Result<Value> {
    let object = |header: &[&str], row: &Value| {
        (0..)
            .zip(header)
            .map(|(place, &name)| (if place == 0 { "name" } else { name }, row[place].clone()))
            .collect::<Value>()
    };
    Ok(HEADERS
        .iter()
        .zip(rows(harness)?)
        .map(|(&(kind, header), rows)| {
            (kind, rows.iter().map(|row| object(header, row)).collect::<Value>())
        })
        .collect())
}

pub(crate) fn list(harness: &Harness) -> Result<String> {
    let mut parts = Vec::new();
    for ((_, header), rows) in
        HEADERS.iter().zip(rows(harness)?).filter(|(_, rows)| !rows.is_empty())
    {
        let mut table = Table::new(*header, 0..0);
        for row in &rows {
            table.push((0..header.len()).map(|place| {
                row[place].as_str().unwrap_or(if row[place] == true { "yes" } else { "no" })
            }));
        }
        parts.push(table.plain());
    }
    parts.extend(
        harness
            .about
            .options
            .iter()
            .map(|(name, default)| format!("--set options.{name}={default}\n"))
            .reduce(|all, line| all + &line),
    );
    parts.extend(harness.skipped());
    Ok(parts.join("\n"))
}

pub(crate) fn explain(harness: &Harness, name: &str) -> Result<String> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for variant in &harness.about.variants {
        let facts: String =
            variant.facts.iter().map(|(label, text)| format!("{label}: {text}\n")).collect();
        let run = variant.feature.as_ref().map_or(format!("--bug {}", variant.name), |feature| {
            format!("cargo run --features {feature}")
        });
        entries.push((
            &variant.name,
            format!(
                "{}, a bug of the {} suite\n\nMistake: {}\n{facts}Run it: {run}\n",
                variant.name, variant.suite, variant.mistake
            ),
        ));
    }
    for (name, about, text) in world::BUILT_IN {
        let advice =
            "# In a file of your own, keep only the keys that you change: each one is pinned.";
        entries.push((name, format!("# {about}\n{advice}\nbase = \"{name}\"\n\n{text}")));
    }
    entries.extend(
        nemesis::BUILT_IN
            .iter()
            .map(|&(name, text)| (name, format!("# {name}, a nemesis.\n{text}"))),
    );
    entries.extend(Check::ALL.iter().map(|check| {
        (
            check.name(),
            format!("{check}, a check at the level `{}`\n\n{}\n", check.level(), check.rule()),
        )
    }));
    let name = plain(name);
    let name = resolve(
        "name",
        name.strip_prefix("bug-").unwrap_or(&name),
        entries.iter().map(|(name, _)| *name),
    )?;
    Ok(entries.iter().filter(|(other, _)| *other == name).map(|(_, text)| text.as_str()).collect())
}
