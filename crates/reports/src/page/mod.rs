//! The building blocks of every HTML page: its frame, styles, scripts, tables and commands to copy.

pub mod svg;
pub mod words;

use engine::record::Record;
use engine::run::Harness;
use engine::table::Table;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use simulator::oracle::Check;

/// Wraps `body` in a complete HTML document. The page is self-contained, and loads no other file.
pub fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width,initial-scale=1";
            link rel="icon" href="data:,";
            title { (title) }
            (style(include_str!("page.css")))
            h1 { (title) }
            (body)
        }
    };
    page.into_string() + "\n"
}

pub fn style(css: &'static str) -> Markup {
    html! { style { (PreEscaped(css)) } }
}

/// Returns one script element that holds `page.js` followed by the source texts in `files`. They
/// share one global scope, so each can use the names that the others define.
pub fn script(files: &[&'static str]) -> Markup {
    html! { script { (PreEscaped(include_str!("page.js"))) (PreEscaped(files.concat())) } }
}

/// Formats a whole number with commas between the thousands, as in `12,345`.
pub fn thousands(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// A command line that a page shows for the reader to copy.
pub struct ShownCommand<'a> {
    pub arguments: &'a [String],
    /// The check that the page claims will fire when the command is run. `scripts/check-pages.sh`
    /// runs the command and verifies that claim.
    pub fires: Option<Check>,
}

impl ShownCommand<'_> {
    /// Renders the command with `program` before its arguments. `program` must already be quoted
    /// for a shell.
    pub fn run_by(&self, program: &str) -> Markup {
        html! {
            pre.command data-fires=[self.fires] { code { (engine::command(program, self.arguments)) } }
        }
    }

    /// Renders the command for the installed program. If `variant` is a bug that a Cargo feature
    /// switches on, the equivalent `cargo run` command is shown too.
    pub fn in_each_form(&self, harness: &Harness, variant: Option<&str>) -> Markup {
        html! {
            (self.run_by(&harness.program()))
            @if let Some(cargo) = cargo_run(harness, variant) {
                p.faint.small { "Or, from the source:" }
                (self.run_by(&cargo))
            }
        }
    }
}

/// Returns `cargo run --features FEATURE --`, the start of a command that builds and runs the bug
/// `variant`. Returns `None` if no Cargo feature selects it, or if the Raft is a child process.
pub fn cargo_run(harness: &Harness, variant: Option<&str>) -> Option<String> {
    let feature = harness.describe(variant?)?.feature.clone()?;
    let arguments = ["run".to_owned(), "--features".to_owned(), feature, "--".to_owned()];
    harness.child_command().is_none().then(|| engine::command("cargo", &arguments))
}

/// Returns a link that downloads the run as a repro (a file that `replay` reads) named `file`. The
/// contents are embedded in the link, so the page needs no other file.
pub fn repro_link(harness: &Harness, record: &Record, file: &str) -> Option<Markup> {
    let json = serde_json::to_string(&record.repro(harness)?).ok()?;
    let escaped = json.replace('%', "%25").replace('#', "%23").replace('"', "%22");
    Some(html! { a download=(file) href={ "data:application/json," (escaped) } { (file) } })
}

pub fn html_table(table: &Table) -> Markup {
    // A table of two columns is taken to hold names and descriptions, so its text may wrap.
    let prose = (table.rows[0].len() == 2).then_some("prose");
    let alignment = |column| table.numeric.contains(&column).then_some("number");
    html! {
        div.scroll {
            table class=[prose] {
                tr {
                    @for (column, name) in table.rows[0].iter().enumerate() {
                        th class=[alignment(column)] { (name) }
                    }
                }
                @for row in &table.rows[1..] {
                    "\n"
                    tr {
                        @for (column, cell) in row.iter().enumerate() {
                            td class=[alignment(column)] { (cell) }
                        }
                    }
                }
            }
        }
    }
}
