//! A table of text, shown in a terminal, in Markdown or in HTML.

use maud::{Markup, Render, html};

pub(crate) struct Table {
    /// The header, then the body.
    rows: Vec<Vec<String>>,
    /// The columns that hold numbers, and so align right.
    numeric: std::ops::Range<usize>,
}

/// Keeps text from being read as Markdown or HTML.
pub(crate) fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Table {
    pub(crate) fn new<T: ToString>(
        header: impl IntoIterator<Item = T>,
        numeric: std::ops::Range<usize>,
    ) -> Self {
        let mut table = Self { rows: Vec::new(), numeric };
        table.push(header);
        table
    }

    pub(crate) fn push<T: ToString>(&mut self, row: impl IntoIterator<Item = T>) {
        self.rows.push(row.into_iter().map(|cell| cell.to_string()).collect());
    }

    pub(crate) fn plain(&self) -> String {
        let width = |column: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.chars().count())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if self.numeric.contains(&column) {
                format!("{cell:>width$}")
            } else {
                format!("{cell:<width$}")
            }
        };
        let line = |row: &Vec<String>| {
            row.iter()
                .zip(&widths)
                .enumerate()
                .map(pad)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
                .to_owned()
                + "\n"
        };
        self.rows.iter().map(line).collect()
    }

    pub(crate) fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!(
                "| {} |\n",
                row.iter().map(|cell| escape_markdown(cell)).collect::<Vec<_>>().join(" | ")
            )
        };
        let rule: String = (0..self.rows[0].len())
            .map(|column| if self.numeric.contains(&column) { "--:|" } else { "---|" })
            .collect();
        format!(
            "{}|{rule}\n{}",
            line(&self.rows[0]),
            self.rows[1..].iter().map(line).collect::<String>()
        )
    }
}

impl Render for Table {
    fn render(&self) -> Markup {
        // A table of two columns is a list of sentences, which may wrap.
        let prose = (self.rows[0].len() == 2).then_some("prose");
        let alignment = |column| self.numeric.contains(&column).then_some("number");
        html! {
            div.scroll {
                table class=[prose] {
                    tr {
                        @for (column, name) in self.rows[0].iter().enumerate() {
                            th class=[alignment(column)] { (name) }
                        }
                    }
                    @for row in &self.rows[1..] {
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
}
