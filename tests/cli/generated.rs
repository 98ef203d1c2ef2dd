//! Holds the pinned digests and the tables of the docs to the code. `REFRESH=1` rewrites them.
//!
//! In a page, the text between `<!-- generated: NAME -->` and `<!-- end -->` is block `NAME`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::{Row, Sandbox, manual, read_csv, repository};

pub(crate) fn hold(path: &str, expected: &str) {
    if std::env::var_os("REFRESH").is_some() {
        fs::write(repository(path), expected).unwrap();
    }
    assert!(
        fs::read_to_string(repository(path)).unwrap() == expected,
        "{path} is out of date: run `make refresh`"
    );
}

#[test]
fn runs_match_their_pinned_digests() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "--bug blind-truncate --world all,rolling,swarm --seeds 6 --out out");
    let rows = read_csv(&sandbox.path("out/seeds.csv"));
    let lines = rows.iter().map(|row| {
        ["variant", "world", "seed", "digest"].map(|column| row[column].as_str()).join(" ") + "\n"
    });
    hold("tests/digests.txt", &lines.collect::<String>());
}

#[test]
fn the_docs_match_the_code_and_the_results() {
    for page in manual::pages() {
        let text = fs::read_to_string(&page).unwrap();
        let mut parts = text.split("<!-- generated: ");
        let mut expected = parts.next().unwrap().to_owned();
        for part in parts {
            let (name, (_, rest)) =
                (part.split_once(" -->").unwrap().0, part.split_once("<!-- end -->").unwrap());
            expected += &format!("<!-- generated: {name} -->\n{}<!-- end -->{rest}", block(name));
        }
        hold(page.to_str().unwrap(), &expected);
    }
}

/// The figures in the README's prose. Its table and its headlines are generated blocks.
#[test]
fn the_counts_in_the_readme_match_the_code_and_the_results() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let readme = Vec::from_iter(readme.split_whitespace()).join(" ").replace(',', "");
    let bugs = listed("bugs");
    let core = bugs.iter().filter(|bug| bug["suite"] == "core").count();
    for figure in [
        format!("plants {} bugs", bugs.len()),
        format!("the {core} *core* bugs"),
        format!("gets {} seeds", results("matrix.csv")[0]["seeds"]),
        format!("need Rust {} and", env!("CARGO_PKG_RUST_VERSION")),
    ] {
        assert!(readme.contains(&figure), "the README should say: {figure}");
    }
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let body: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{body}", header.join(" | "), "---|".repeat(header.len()))
}

fn results(file: &str) -> Vec<Row> {
    read_csv(&repository(&format!("results/{file}")))
}

/// The distinct values of `key`, in order of appearance.
fn distinct(rows: &[Row], key: impl Fn(&Row) -> String) -> Vec<String> {
    let mut seen = BTreeSet::new();
    rows.iter().map(key).filter(|value| seen.insert(value.clone())).collect()
}

fn count(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn rate(row: &Row, column: &str) -> f64 {
    100.0 * count(row, column) / count(row, "seeds")
}

fn block(name: &str) -> String {
    let (kind, argument) = name.split_once(' ').unwrap_or((name, ""));
    match kind {
        "table" => table_in(argument),
        "ablation" => ablation(),
        "headlines" => headlines(),
        "libraries-matrix" => named_bugs(
            "libraries-matrix.csv",
            &["variant", "tests"],
            &["normal", "hostile", "slow", "churn"],
        ),
        "incidents" => named_bugs(
            "incidents.csv",
            &["variant"],
            &["normal", "hostile", "slow", "churn", "rolling"],
        ),
        "csv" => {
            let (file, columns) = argument.split_once(' ').unwrap();
            let columns: Vec<_> = columns.split(',').collect();
            table(
                &columns,
                results(file).iter().map(|row| {
                    columns
                        .iter()
                        .map(|&column| row[column].replace("--set options.", ""))
                        .collect()
                }),
            )
        }
        "list" => {
            let item =
                |item: &Value| format!("- `{}`: {}\n", text(item, "name"), text(item, "about"));
            listed(argument).iter().map(item).collect()
        }
        "checks" => checks(),
        "commands" => {
            let help = Sandbox::new().run(0, "--help");
            let (_, groups) = help.split_once("[COMMAND]\n\n").unwrap();
            format!("```text\n{}```\n", groups.split_once("\nOptions:").unwrap().0)
        }
        "suites" => suites(),
        "harmless" => harmless(),
        "exchange" => exchange(),
        _ => panic!("no block is named {name}"),
    }
}

/// What passes between the harness and a child, after the greeting and up to the first answer.
fn exchange() -> String {
    let steps = crate::children::conversation("--set nodes=1");
    let last = steps.iter().position(|step| step.contains(r#"{"answer":"#)).unwrap();
    format!("```text\n{}```\n", steps[1..=last].concat())
}

fn table_in(file: &str) -> String {
    let text = fs::read_to_string(repository(file)).unwrap();
    text.lines().filter(|line| line.starts_with('|')).flat_map(|line| [line, "\n"]).collect()
}

/// The figures of the README, each from its file.
fn headlines() -> String {
    let control = results("control.csv");
    let [runs, failed] =
        ["runs", "failed"].map(|column| control.iter().map(|row| count(row, column)).sum::<f64>());
    let defects = read_csv(&repository("examples/defects.csv"));
    let [default, setting] =
        ["default", "setting"].map(|kind| defects.iter().filter(|row| row["kind"] == kind).count());
    let leads = table_in("results/leaderboard.leads.md");
    let ours: Vec<_> = leads.lines().nth(2).unwrap().split('|').map(str::trim).collect();
    let (bugs, lead) = (ours[2], ours[3].trim_end_matches('×'));
    format!(
        "- **{failed} false alarms** in {} million runs of our own correct Raft, on seeds that no tuning used ([`make control`](docs/results.md#false-alarms)).
- **{} defects in the current releases** of raft-rs, etcd's Raft, hashicorp/raft, openraft and PySyncObj. Of these, {default} show with the library's default settings, and {setting} need a documented setting. [The list](docs/libraries.md#defects) credits the defects that others had reported earlier. No maintainer has yet confirmed any of the new ones.
- **A planted bug is caught in {lead} times less CPU time** than by the fastest of three rival harnesses. We wrote the rivals ourselves, the bugs are in our own Raft, and only our harness was tuned on them. The figure is the geometric mean over the {bugs} bugs that a rival also catches ([`make leaderboard`](docs/leaderboard.md)).
",
        runs / 1e6,
        default + setting
    )
}

/// The detection table of the core bugs in each library.
fn named_bugs(file: &str, first_columns: &[&str], worlds: &[&str]) -> String {
    let rows = results(file);
    let line = |cells: &[Row]| {
        let rate_in = |&world| match cells.iter().find(|row| row["world"] == world) {
            Some(row) => format!("{:.1}", rate(row, "caught")).replace(".0", ""),
            None => "-".to_owned(),
        };
        let names = first_columns.iter().map(|&column| cells[0][column].clone());
        let last = match &*cells[0]["absent"] {
            "" => cells[0]["first_invariant"].clone(),
            reason => format!("No counterpart. {reason}"),
        };
        Vec::from_iter(names.chain(worlds.iter().map(rate_in)).chain([last]))
    };
    let of_library = |rows: &[Row]| {
        let header =
            [&[&*rows[0]["library"]], &first_columns[1..], worlds, &["first invariant"]].concat();
        table(&header, rows.chunk_by(|a, b| a["variant"] == b["variant"]).map(line))
    };
    Vec::from_iter(rows.chunk_by(|a, b| a["library"] == b["library"]).map(of_library)).join("\n")
}

/// Whether the bug's witness breaks an invariant of the level `safety` or `client`.
fn does_damage(bug: &str) -> bool {
    let file = fs::read_to_string(repository(&format!("mutants/{bug}/witness.json"))).unwrap();
    let violation = &serde_json::from_str::<Value>(&file).unwrap()["violation"];
    violation["level"] != "early" && violation["invariant"] != "progress-under-faults"
}

/// What the bugs that do damage lose, on average, without each group of faults or of checks.
fn ablation() -> String {
    let rows = results("ablation.csv");
    let of = |left_out: &str| {
        Vec::from_iter(
            rows.iter()
                .filter(|row| row["left_out"] == left_out && does_damage(&row["variant"]))
                .map(|row| count(row, "caught")),
        )
    };
    let whole = of("nothing");
    let losses = distinct(&rows, |row| row["left_out"].clone()).into_iter().map(|left_out| {
        // Half a catch is added to each count, so that a bug that is lost has a finite ratio.
        let ratios = Vec::from_iter(
            whole.iter().zip(of(&left_out)).map(|(all, rest)| ((all + 0.5) / (rest + 0.5), rest)),
        );
        let factor =
            (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let halved = ratios.iter().filter(|&&(ratio, _)| ratio >= 2.0).count();
        let lost = ratios.iter().filter(|&&(ratio, rest)| ratio > 1.0 && rest == 0.0).count();
        (factor, left_out, halved, lost)
    });
    let mut losses = Vec::from_iter(losses.filter(|&(factor, ..)| factor >= 1.05));
    losses.sort_by(|a, b| b.0.total_cmp(&a.0));
    let row = |(factor, left_out, halved, lost): (f64, String, usize, usize)| {
        let kind = &rows.iter().find(|row| row["left_out"] == left_out).unwrap()["kind"];
        vec![
            format!("`{left_out}`"),
            kind.clone(),
            format!("{factor:.2}"),
            halved.to_string(),
            lost.to_string(),
        ]
    };
    table(
        &["left out", "kind", "times fewer catches", "bugs that lose half", "bugs that are lost"],
        losses.into_iter().map(row),
    )
}

fn suites() -> String {
    let row = |(name, file): (&str, &str)| {
        let rows = results(file);
        let best = |bug: String| {
            let own = rows.iter().filter(|row| row["variant"] == bug);
            (own.map(|row| rate(row, "caught")).fold(0.0, f64::max), bug)
        };
        let mut bugs: Vec<_> =
            distinct(&rows, |row| row["variant"].clone()).into_iter().skip(1).map(best).collect();
        bugs.retain(|(_, bug)| does_damage(bug));
        bugs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let hardest: Vec<_> =
            bugs[..2].iter().map(|(rate, bug)| format!("`{bug}` {rate:.1}")).collect();
        let median = format!("{:.0}", bugs[bugs.len() / 2].0);
        vec![name.to_owned(), rows[0]["seeds"].clone(), median, hardest.join(", ")]
    };
    let files = [
        ("core", "baseline.csv"),
        ("field", "field/baseline.csv"),
        ("extended", "extended/baseline.csv"),
    ];
    table(&["suite", "seeds", "median", "hardest"], files.into_iter().map(row))
}

fn listed(what: &str) -> Vec<Value> {
    let list: Value = serde_json::from_str(&Sandbox::new().run(0, "list --json")).unwrap();
    list[what].as_array().unwrap().clone()
}

fn text<'a>(item: &'a Value, key: &str) -> &'a str {
    item[key].as_str().unwrap()
}

fn checks() -> String {
    let checks = listed("checks");
    let item = |check: &Value| match text(check, "guarantee") {
        "" => format!("- `{}`: {}\n", text(check, "name"), text(check, "rule")),
        guarantee => {
            format!("- `{}` ({guarantee}): {}\n", text(check, "name"), text(check, "rule"))
        }
    };
    let section = |(title, kind, level): (&str, &str, &str)| {
        let is_in =
            |check: &&Value| check["kind"] == kind && (level.is_empty() || check["level"] == level);
        format!("\n## {title}\n\n{}", String::from_iter(checks.iter().filter(is_in).map(item)))
    };
    [
        ("Invariants of the level `client`", "invariant", "client"),
        ("Invariants of the level `safety`", "invariant", "safety"),
        ("Invariants of the level `early`", "invariant", "early"),
        ("Conformance checks, each with its guarantee", "conformance", ""),
    ]
    .map(section)
    .concat()
}

/// The bugs whose witness does no damage. Each must say why.
fn harmless() -> String {
    let item = |bug: &Value| {
        let name = text(bug, "name");
        let read =
            |file| fs::read_to_string(repository(&format!("mutants/{name}/{file}"))).unwrap();
        let witness: Value = serde_json::from_str(&read("witness.json")).unwrap();
        let manifest = read("mutant.toml");
        let reason =
            manifest.lines().find_map(|line| line.strip_prefix("note = \"It does no damage. "));
        assert_eq!(
            reason.is_some(),
            witness["violation"]["level"] == "early",
            "the note of {name}"
        );
        Some(format!("- `{name}`: {}\n", reason?.trim_end_matches('"')))
    };
    listed("bugs").iter().filter_map(item).collect()
}
