//! What every HTML page has in common.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::table::Table;

/// A whole page with no scripts, and no requests for other files.
pub(super) fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width,initial-scale=1";
            link rel="icon" href="data:,";
            title { (title) }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { (title) }
            (body)
        }
    };
    page.into_string() + "\n"
}

pub(super) fn section(title: &str, table: &Table) -> Markup {
    html! {
        h3 { (title) }
        (table)
    }
}
