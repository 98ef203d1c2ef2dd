//! Guards that stop one command from overwriting the results of another, or from writing into a
//! folder that it also reads.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::files::destination;
use engine::run::corpus;

use crate::results::page::TITLE;

/// One row for each kind of result folder: the command that writes it, the file by which such a
/// folder is recognised, and the other files that the command writes there.
///
/// A name that ends in a dot matches every file with that stem. A name that begins with a dot
/// matches every file with that extension.
const OWNERS: [(&str, &str, &[&str]); 9] = [
    ("a sweep", "campaign.json", &["matrix.", "seeds.csv", "invariants.csv", "report.html"]),
    ("a hunt", "finds.csv", &["rates.csv", ".json"]),
    ("`grade`", "times.csv", &["matrix.", "survivors.csv"]),
    ("`grade`", "times.partial.csv", &[]),
    ("`grade --rank`", "leaderboard.csv", &["leaderboard."]),
    (
        "`mutate`",
        "mutants.csv",
        &[
            "mutation-report.",
            "unexplained.toml",
            "survivors.txt",
            "caught.txt",
            "gaps.",
            "bugs.csv",
        ],
    ),
    ("`recovery`", "recovery.csv", &["recovery."]),
    ("`reads`", "reads.csv", &["reads."]),
    ("`coverage`", "coverage.csv", &["coverage."]),
];

/// Fails if `output`, a single file that a command is about to write, would overwrite a file that
/// belongs to a result folder.
pub fn ensure_no_result(output: &Path) -> Result<()> {
    let place = destination(output).unwrap_or_else(|_| output.to_owned());
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    let is_named = |own: &&str| {
        name == *own
            || (own.ends_with('.') && name.starts_with(own))
            || (own.starts_with('.') && name.ends_with(own))
    };
    for (owner, mark, others) in OWNERS {
        let is_result =
            place.with_file_name(mark).exists() && (name == mark || others.iter().any(is_named));
        ensure!(
            !(is_result && place.exists()),
            "that would overwrite {}, which is among the results of {owner}: choose another name",
            output.display()
        );
    }
    Ok(())
}

/// Fails if `folder` has a `report.html` that is not the report of a sweep, because writing the
/// results of a sweep there would replace it.
pub fn ensure_own_report(folder: &Path) -> Result<()> {
    /// A report's title is within this many bytes of its start.
    const HEAD_BYTES: u64 = 1024;
    let (path, mut head) = (folder.join("report.html"), Vec::new());
    if path.is_file() {
        File::open(&path)
            .and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head))
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    ensure!(
        head.is_empty() || String::from_utf8_lossy(&head).contains(&format!("<title>{TITLE}")),
        "that would overwrite {}, which is not the report of a sweep: move it, or choose another --out",
        path.display()
    );
    Ok(())
}

/// Fails if `out` is inside the folder of `--known`, which lists defects to be excused. The next
/// command would read any new failures there as already known, and would excuse them.
pub fn ensure_outside(known: Option<&Path>, out: &Path) -> Result<()> {
    let folders = known.and_then(|folder| corpus::folders_below(folder).ok()).unwrap_or_default();
    ensure!(
        !destination(out).is_ok_and(|out| folders.iter().any(|folder| out.starts_with(folder))),
        "{} is in the folder of --known, so this output would also be an input the next time: choose another place for it",
        out.display()
    );
    Ok(())
}
