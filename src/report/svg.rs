//! Drawing: a small SVG canvas, the heat map and the bar chart.
//!
//! Colours are blues and orange, which readers who cannot tell red from green can tell apart.
//! Every coloured shape also carries its number or letter.

use maud::{Markup, PreEscaped, html};

use super::matrix::{level_name, percent};
use crate::campaign::Campaign;
use crate::oracle::Level;

pub(super) const ORANGE: &str = "#e69f00";
/// The pixels that a character takes, generously.
const CHARACTER: usize = 7;
const ROW: usize = 22;
/// The colours of text and background, by day and by night.
const STYLE: &str = ".ink{fill:#1b1f24}.paper{fill:#fff}\
    @media(prefers-color-scheme:dark){.ink{fill:#e6e9ed}.paper{fill:#14181d}}";

#[derive(Default)]
pub(super) struct Canvas(Vec<Markup>);

impl Canvas {
    pub(super) fn rect(&mut self, [x, y, width, height]: [usize; 4], fill: &str, tip: &str) {
        self.0.push(html! {
            rect x=(x) y=(y) width=(width) height=(height) fill=(fill) { title { (tip) } }
        });
    }

    /// `anchor` is `start`, `middle` or `end`. With no fill, the text follows the colour scheme.
    pub(super) fn text(
        &mut self,
        [x, y]: [usize; 2],
        anchor: &str,
        fill: Option<&str>,
        text: &str,
    ) {
        let class = fill.is_none().then_some("ink");
        self.0.push(html! {
            text x=(x) y=(y) text-anchor=(anchor) class=[class] fill=[fill] { (text) }
        });
    }

    pub(super) fn finish(self, [width, height]: [usize; 2], title: &str) -> Markup {
        html! {
            svg xmlns="http://www.w3.org/2000/svg" role="img"
                width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                font-family="system-ui,sans-serif" font-size="12"
            {
                title { (title) }
                style { (PreEscaped(STYLE)) }
                rect.paper width=(width) height=(height) {}
                @for shape in &self.0 { "\n" (shape) }
            }
            "\n"
        }
    }
}

fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts.map(|text| text.chars().count()).max().unwrap_or(0) * CHARACTER + 12
}

/// How dark a share is drawn, from 0 for none to 5.
pub(super) fn shade(share: f64) -> usize {
    [0.0, 0.02, 0.1, 0.25, 0.6].iter().filter(|&&step| share > step).count()
}

/// One panel for each of `levels`: variants down, worlds across.
pub(crate) fn heat_map(campaign: &Campaign, levels: &[Level]) -> Markup {
    let worlds = &campaign.settings.world_names;
    let left = widest(campaign.cells.iter().map(|cell| cell.variant.as_str()));
    let column = widest(worlds.iter().map(String::as_str)).max(54);
    let panel = (column * worlds.len()).max(150) + 14;
    let mut canvas = Canvas::default();
    for (place, &level) in levels.iter().enumerate() {
        let x = |world: usize| left + place * panel + world * column;
        canvas.text([x(0), 16], "start", None, &format!("{}, % of seeds", level_name(level)));
        for (world, name) in worlds.iter().enumerate() {
            canvas.text([x(world) + column / 2, 36], "middle", None, name);
        }
        for (y, row) in (2 * ROW..).step_by(ROW).zip(campaign.rows()) {
            if place == 0 {
                canvas.text([left - 8, y + 15], "end", None, &row[0].variant);
            }
            for (world, cell) in row.iter().enumerate() {
                let share = cell.tally.per_seed(cell.tally.at(level));
                let shade = shade(share);
                let fill =
                    ["#eceff2", "#d3e5f5", "#a3c9ea", "#6aaadd", "#2673b5", "#0a447a"][shade];
                let (fill, ink) = if cell.is_control() && share > 0.0 {
                    (ORANGE, "#111")
                } else {
                    (fill, if shade > 3 { "#fff" } else { "#111" })
                };
                let tip = format!(
                    "{} in {}: {} of {} seeds",
                    cell.variant,
                    cell.world,
                    cell.tally.at(level),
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
    canvas.finish([left + (levels.len() * panel).max(190), height], "Detection rates")
}

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) value: f64,
}

pub(super) fn bar_chart(title: &str, bars: &[Bar]) -> Markup {
    let left = widest(bars.iter().map(|bar| bar.label.as_str()));
    let longest = bars.iter().map(|bar| bar.value).fold(1.0, f64::max);
    let mut canvas = Canvas::default();
    canvas.text([4, 16], "start", None, title);
    for (y, Bar { label, value }) in (ROW + 4..).step_by(ROW).zip(bars) {
        let length = (value / longest * 300.0) as usize;
        canvas.text([left - 8, y + 13], "end", None, label);
        canvas.rect([left, y, length, ROW - 5], "#2673b5", label);
        canvas.text([left + length + 5, y + 13], "start", None, &format!("{value:.0}"));
    }
    canvas.finish([left + 360, (bars.len() + 1) * ROW + 8], title)
}
