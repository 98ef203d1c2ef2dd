//! The picture in `report.html` of what each bug loses without each check, and without each group of
//! faults.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::page::svg::shade;
use crate::page::thousands;
use crate::results::ablation::{Kind, Row};
use crate::results::text::whole_percent;

/// A smaller loss than this is not drawn. Leaving out faults changes every run, so small differences
/// are mostly chance.
const LEAST_LOSS: f64 = 0.1;
/// With fewer catches than this, chance could hide or fake even a large loss.
const LEAST_CATCHES: u64 = 20;

pub fn render(rows: &[Row]) -> Markup {
    let bugs = Vec::from_iter(
        rows.iter().filter(|row| row.kind == Kind::Nothing && row.caught >= LEAST_CATCHES),
    );
    let cells =
        BTreeMap::from_iter(rows.iter().map(|row| ((&row.variant, &row.left_out), row.caught)));
    let loss = |whole: &Row, left_out: &String| {
        let caught = *cells.get(&(&whole.variant, left_out))?;
        let share = 1.0 - caught as f64 / whole.caught as f64;
        (share >= LEAST_LOSS).then_some((share, caught))
    };
    let grid = |kind: Kind| {
        let mut columns =
            Vec::from_iter(rows.iter().filter(|row| row.kind == kind).map(|row| &row.left_out));
        columns.sort_unstable();
        columns.dedup();
        let losers =
            |column: &&String| bugs.iter().filter(|bug| loss(bug, column).is_some()).count();
        columns.retain(|column| losers(column) > 0);
        columns.sort_by_key(|column| std::cmp::Reverse(losers(column)));
        html! {
            div.scroll { table.grid {
                thead { tr { th {} @for column in &columns { th { span { (column) } } } } }
                tbody { @for bug in &bugs { tr {
                    th { (bug.variant) }
                    @for column in &columns { td { @if let Some((share, caught)) = loss(bug, column) {
                        span.{ "h" (shade(share)) } title={ (thousands(caught)) " catches in place of " (thousands(bug.caught)) ", in " (thousands(bug.seeds)) " runs" } { (whole_percent(share)) }
                    } } }
                } } }
            } }
        }
    };
    html! {
        p.faint {
            "Each number is the % of a bug’s catches that are lost when one thing is left out. These are other runs than those above, made by "
            code { "make ablation" } ". A loss of under a tenth is not shown, nor is a bug that was caught fewer than " (LEAST_CATCHES) " times."
        }
        details.ablation open { summary { b { "Without a group of faults" } } (grid(Kind::Faults)) }
        details.ablation open { summary { b { "Without a check" } } (grid(Kind::Checks)) }
    }
}
