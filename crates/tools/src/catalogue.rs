//! The commands `list` and `explain`. They describe the planted bugs, the worlds (simulated
//! clusters with their networks and workloads), the strategies that choose faults, and the checks.

use anyhow::Result;
use engine::input::{self, plain, resolve};
use engine::record::Record;
use engine::run::{Exit, Harness, remarks};
use engine::table::Table;
use serde::Serialize;
use simulator::nemesis;
use simulator::oracle::{Check, Level};
use simulator::sim::built_in;

use crate::cli::{Cli, terminal_width};

#[derive(Serialize)]
pub(crate) struct Catalogue<'a> {
    bugs: Vec<ListedBug<'a>>,
    worlds: Vec<Described>,
    strategies: Vec<Described>,
    checks: Vec<ListedCheck>,
}

#[derive(Serialize)]
struct ListedBug<'a> {
    name: &'a str,
    suite: &'a str,
    built: bool,
    mistake: &'a str,
}

#[derive(Serialize)]
struct Described {
    name: &'static str,
    about: String,
}

#[derive(Serialize)]
struct ListedCheck {
    name: &'static str,
    /// `invariant` or `conformance`.
    kind: &'static str,
    level: Level,
    classic: bool,
    /// The guarantee that the Raft under test must declare before this check applies to it. It is
    /// empty if the check applies to every Raft.
    guarantee: String,
    rule: &'static str,
}

fn yes_or_no(holds: bool) -> &'static str {
    if holds { "yes" } else { "no" }
}

fn descriptions(kind: &str, all: &[Described]) -> Table {
    let mut table = Table::new([kind, "about"], 0..0);
    all.iter().for_each(|one| table.push([one.name, &one.about]));
    table
}

impl<'a> Catalogue<'a> {
    pub(crate) fn of(harness: &'a Harness) -> Result<Self> {
        let bugs = harness.about.variants.iter().map(|variant| ListedBug {
            name: &variant.name,
            suite: &variant.suite,
            built: variant.built,
            mistake: &variant.mistake,
        });
        let worlds = built_in::BUILT_IN
            .iter()
            .map(|&(name, about, _)| Described { name, about: about.into() });
        let strategies = nemesis::BUILT_IN.iter().map(|&(name, _)| {
            Ok(Described { name, about: input::strategy::built_in(name)?.about })
        });
        let checks = Check::ALL.iter().map(|check| ListedCheck {
            name: check.name(),
            kind: check.kind(),
            level: check.level(),
            classic: check.is_classic(),
            guarantee: check
                .guarantee()
                .map(|guarantee| harness.spell(guarantee))
                .unwrap_or_default(),
            rule: check.rule(),
        });
        Ok(Self {
            bugs: bugs.collect(),
            worlds: worlds.collect(),
            strategies: strategies.collect::<Result<_>>()?,
            checks: checks.collect(),
        })
    }

    pub(crate) fn text(&self, harness: &Harness) -> String {
        let mut bugs = Table::new(["bug", "suite", "built", "mistake"], 0..0);
        for bug in &self.bugs {
            bugs.push([bug.name, bug.suite, yes_or_no(bug.built), bug.mistake]);
        }
        let mut checks =
            Table::new(["check", "kind", "level", "classic", "guarantee", "rule"], 0..0);
        for check in &self.checks {
            checks.push([
                check.name,
                check.kind,
                &check.level.to_string(),
                yes_or_no(check.classic),
                &check.guarantee,
                check.rule,
            ]);
        }
        let options: String = (harness.about.options.iter())
            .map(|(name, default)| format!("--set options.{name}={default}\n"))
            .collect();

        let mut parts = Vec::new();
        if !self.bugs.is_empty() {
            parts.push(bugs.plain());
        }
        parts.push(descriptions("world", &self.worlds).plain());
        parts.push(descriptions("nemesis", &self.strategies).plain());
        parts.push(checks.plain());
        if !options.is_empty() {
            parts.push(options);
        }
        parts.push(remarks::skipped(harness));
        parts.join("\n")
    }
}

impl Cli<'_> {
    pub(crate) fn list(&self) -> Result<Exit> {
        let catalogue = Catalogue::of(self.harness)?;
        self.answer(
            &catalogue.text(self.harness),
            &serde_json::to_value(&catalogue)?,
            Exit::Success,
        )
    }

    pub(crate) fn explain(&self, name: &str) -> Result<Exit> {
        self.tell(&explain(self.harness, name)?, Exit::Success)
    }
}

fn explain(harness: &Harness, name: &str) -> Result<String> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for variant in &harness.about.variants {
        let facts: String =
            variant.facts.iter().map(|(label, text)| format!("{label}: {text}\n")).collect();
        let diff =
            variant.diff.as_ref().map(|diff| format!("\nThe lines that it changes:\n\n{diff}"));
        let diff = diff.unwrap_or_default();
        let run = variant.feature.as_ref().map_or(format!("--bug {}", variant.name), |feature| {
            format!("cargo run --features {feature}")
        });
        entries.push((
            &variant.name,
            format!(
                "{}, a bug of the {} suite\n\nMistake: {}\n{facts}Run it: {run}\n{diff}",
                variant.name, variant.suite, variant.mistake
            ),
        ));
    }
    for (name, about, text) in built_in::BUILT_IN {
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
            format!(
                "{check}, {}\n\n{}\n\nIts severity is `{}`. {}.\n",
                if check.is_invariant() { "an invariant" } else { "a conformance check" },
                check.rule(),
                check.level(),
                check.level().meaning()
            ),
        )
    }));
    let name = plain(name);
    let name = resolve(
        "name",
        name.strip_prefix("bug-").unwrap_or(&name),
        entries.iter().map(|(name, _)| *name),
    )?;
    let text = entries.iter().filter(|(other, _)| *other == name).map(|(_, text)| text.clone());
    let witness = Record::of_witness(harness, name).map(|record| {
        format!(
            "\nThe smallest run that we have found in which it fails:\n\n{}",
            record.timeline(harness, terminal_width())
        )
    });
    Ok(text.chain(witness).collect())
}
