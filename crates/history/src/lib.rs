//! Checks a recorded client history for linearizability, for the command `check-history`.
//!
//! `syntax` splits the file into events, with the help of `scanner` and `edn`. `calls` pairs
//! invocations with completions, `dialect` says what each pair means, and `file` collects the
//! operations of each `key`. `judge` then searches for a valid order, and `text` formats the verdict.
//!
//! Most of the time goes into reading, so values borrow from the text of the file, and an event is
//! known by its position in that text.

mod appends;
mod calls;
mod datum;
mod dialect;
#[cfg(feature = "edn")]
mod edn;
mod event;
mod file;
mod judge;
mod key;
mod scanner;
mod syntax;
#[cfg(all(test, feature = "edn"))]
mod tests;
mod text;

use std::path::Path;

use anyhow::{Result, ensure};
use bumpalo::Bump;
use engine::input::read_text;
use serde_json::Value;

use self::datum::Datum;
use self::file::HistoryFile;
use self::judge::judge;
pub use self::text::Report;

/// The common initial values of a key other than null.
const USUAL_INITIAL_VALUES: [Datum<'_>; 2] = [Datum::Text(""), Datum::Integer(0)];

/// Reads the text of a history file. A folder, or one of Jepsen's binary files, gets an error that
/// says which file to give instead.
pub fn read(path: &Path) -> Result<String> {
    ensure!(!path.is_dir(), "{} is a folder: name the file, such as history.edn", path.display());
    ensure!(
        !path.extension().is_some_and(|ending| ending == "jepsen" || ending == "fressian"),
        "{} is Jepsen's binary store: give the history.edn beside it",
        path.display()
    );
    read_text(path)
}

/// Judges the history in `text`, whose keys start as `initial`. If that is not given, they start
/// as null, and a history that another usual initial value could explain is left undecided.
pub fn check(text: &str, initial: Option<&Value>) -> Result<Report> {
    let arena = Bump::new();
    let start = initial.map_or(Datum::Null, |json| Datum::of(json, &arena));
    let mut history = HistoryFile::parse(text, start, &arena)?;
    let mut verdict = judge(&history);
    if initial.is_none() && verdict.is_refuted() {
        let reads_null = history.operations().any(key::finds_absent);
        let is_sought = |value: &Datum<'_>| history.keys.iter().any(|key| key.seeks(*value));
        for value in Vec::from_iter(USUAL_INITIAL_VALUES.into_iter().filter(is_sought)) {
            history.start_as(value)?;
            let other = judge(&history);
            if !other.is_refuted() {
                return Ok(text::depends_on_initial(value));
            }
            // If no read finds a key absent, the keys probably do not start as null, so show the
            // conflict that was found with the other initial value.
            if !reads_null {
                verdict = other;
            }
        }
    }
    Ok(text::render(&history, &verdict))
}
