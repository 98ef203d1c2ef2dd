//! Draws `matrix.svg`, a heat map of how often each planted bug is caught.

use engine::sweep::Campaign;
use maud::Markup;
use simulator::oracle::Level;

use super::text::{label, level_name, percent};
use crate::page::svg::{Canvas, ORANGE, ROW, shade, widest};

/// Draws one panel for each level of severity. In each panel, a row is a variant (a planted bug or
/// the correct Raft) and a column is a world (a simulated setup).
pub fn heat_map(campaign: &Campaign, control_name: &str) -> Markup {
    let worlds = &campaign.settings.world_names;
    let left = widest(campaign.cells.iter().map(|cell| label(cell, campaign, control_name)));
    let column = widest(worlds.iter().map(String::as_str)).max(54);
    let panel = (column * worlds.len()).max(150) + 14;
    let mut canvas = Canvas::default();
    for (place, &level) in Level::ALL.iter().enumerate() {
        let x = |world: usize| left + place * panel + world * column;
        canvas.text([x(0), 16], "start", None, &format!("{}, % of seeds", level_name(level)));
        for (world, name) in worlds.iter().enumerate() {
            canvas.text([x(world) + column / 2, 36], "middle", None, name);
        }
        for (y, row) in (2 * ROW..).step_by(ROW).zip(campaign.rows()) {
            if place == 0 {
                canvas.text(
                    [left - 8, y + 15],
                    "end",
                    None,
                    label(&row[0], campaign, control_name),
                );
            }
            for (world, cell) in row.iter().enumerate() {
                // Any failure of the correct Raft is a false alarm, even one of a conformance check.
                let is_control = cell.is_control() && level == Level::Early;
                let seeds = if is_control { cell.tally.failed() } else { cell.tally.at(level) };
                let share = cell.tally.per_seed(seeds);
                let shade = shade(share);
                let fill =
                    ["#eceff2", "#d3e5f5", "#a3c9ea", "#6aaadd", "#2673b5", "#0a447a"][shade];
                let (fill, ink) = if cell.is_control() && cell.tally.failed() > 0 {
                    (ORANGE, "#111")
                } else {
                    (fill, if shade > 3 { "#fff" } else { "#111" })
                };
                let tip = format!(
                    "{} in {}: {} of {} seeds",
                    label(cell, campaign, control_name),
                    cell.world,
                    seeds,
                    cell.tally.seeds
                );
                canvas.rect([x(world), y, column - 2, ROW - 2], fill, &tip);
                canvas.text(
                    [x(world) + column / 2, y + 15],
                    "middle",
                    Some(ink),
                    &if cell.not_reached() { "n/r".to_owned() } else { percent(share) },
                );
            }
        }
    }
    let height = (campaign.rows().count() + 3) * ROW;
    canvas.text([left, height - 6], "start", None, "n/r: the bug was not reached");
    canvas.finish([left + (Level::ALL.len() * panel).max(190), height], "Detection rates")
}
