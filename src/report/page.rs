//! What every HTML page has in common.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::oracle::Check;
use crate::run::{Harness, Recording};

/// A whole page, with no requests for other files.
pub(super) fn page(title: &str, body: Markup) -> String {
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

pub(super) fn style(css: &'static str) -> Markup {
    html! { style { (PreEscaped(css)) } }
}

/// One script of `page.js` and then `files`, which share their names.
pub(super) fn script(files: &[&'static str]) -> Markup {
    html! { script { (PreEscaped(include_str!("page.js"))) (PreEscaped(files.concat())) } }
}

/// A count with its thousands set apart.
pub(super) fn thousands(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// A command as a page shows it.
pub(super) struct ShownCommand<'a> {
    pub(super) arguments: &'a [String],
    /// The check that the page says it fires. `scripts/check-pages.sh` holds it to that.
    pub(super) fires: Option<Check>,
}

impl ShownCommand<'_> {
    /// `program` is already quoted.
    pub(super) fn run_by(&self, program: &str) -> Markup {
        html! {
            pre.command data-fires=[self.fires] { code { (super::command(program, self.arguments)) } }
        }
    }

    /// For the installed program, and for Cargo too if the variant is one of its features.
    pub(super) fn in_each_form(&self, harness: &Harness, variant: Option<&str>) -> Markup {
        html! {
            (self.run_by(&harness.program()))
            @if let Some(cargo) = cargo_run(harness, variant) {
                p.faint.small { "Or, from the source:" }
                (self.run_by(&cargo))
            }
        }
    }
}

/// How a command begins that builds this variant and runs it.
pub(super) fn cargo_run(harness: &Harness, variant: Option<&str>) -> Option<String> {
    let feature = harness.describe(variant?)?.feature.clone()?;
    let arguments = ["run".to_owned(), "--features".to_owned(), feature, "--".to_owned()];
    harness.child_command().is_none().then(|| super::command("cargo", &arguments))
}

/// A link that saves the run as a repro named `file`, which the page itself holds.
pub(super) fn repro_link(harness: &Harness, recording: &Recording, file: &str) -> Option<Markup> {
    let json = serde_json::to_string(&recording.repro(harness)?).ok()?;
    let escaped = json.replace('%', "%25").replace('#', "%23").replace('"', "%22");
    Some(html! { a download=(file) href={ "data:application/json," (escaped) } { (file) } })
}
