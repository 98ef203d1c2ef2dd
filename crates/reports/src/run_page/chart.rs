//! Draws a run as a static SVG chart that needs no script: each node's role over time, the commit
//! index and the faults. Horizontal positions are percentages, so the chart fits any screen without
//! scaling its text.

use std::ops::Range;

use contract::subject::Time;
use engine::record::Record;
use engine::record::comparison::Comparison;
use engine::record::lanes::{Activity, Band, during, thinned};
use maud::{Markup, html};
use simulator::sim::Fault;

/// The longest time that a chart covers. Of a longer run, only the part around the violation is
/// drawn, unless a stall began earlier than that.
const LONGEST_MS: u32 = 60_000;
/// A band is a stretch of time in which a node keeps one state and term. If a node has more bands
/// than this, they are thinned out.
const BANDS: u32 = 150;
/// The number of faults that get their own row and letter. The last ones before the violation are
/// chosen.
const NAMED_FAULTS: usize = 8;
/// Heights in pixels: `LINE` for a row of text, and `LANE` for the row of one node.
const LINE: usize = 15;
const LANE: usize = 20;

/// The time that a chart covers.
struct Axis(Range<Time>);

impl Axis {
    fn percent(&self, time: Time) -> f64 {
        let length = self.0.end.since(self.0.start);
        100.0 * f64::from(time.since(self.0.start).min(length)) / f64::from(length)
    }

    fn x(&self, time: Time) -> String {
        format!("{:.1}%", self.percent(time))
    }

    /// Returns the width of a span of time, as a percentage. There is a minimum, so that even an
    /// instant is visible.
    fn width(&self, from: Time, to: Time) -> String {
        format!("{:.1}%", (self.percent(to) - self.percent(from)).max(0.3))
    }

    fn ticks(&self) -> impl Iterator<Item = Time> {
        let steps = (0..8).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u32.pow(power)));
        let step = steps.into_iter().find(|step| 5 * step >= self.0.end.since(self.0.start));
        let step = step.unwrap_or(u32::MAX);
        let ticks = (self.0.start.0.next_multiple_of(step)..self.0.end.0).step_by(step as usize);
        ticks.map(Time).filter(|&tick| self.percent(tick) < 90.0)
    }

    fn grain_ms(&self) -> u32 {
        self.0.end.since(self.0.start).div_ceil(BANDS)
    }
}

pub fn legend() -> Markup {
    html! {
        p.legend {
            @for activity in Activity::ALL {
                span { i class=(activity.class()) {} (activity.name()) }
            }
        }
    }
}

/// Draws `record`, which is one of the two runs in `pair`: the run with the planted bug, or that of
/// the correct Raft under the same faults. The scales of time and of the commit index come from
/// both runs, so that their charts can be compared.
pub fn chart(pair: &Comparison, record: &Record) -> Markup {
    let end = pair.ended().min(pair.run.climax() + LONGEST_MS / 6);
    let lead_in = pair.run.stall_start().map_or(end.0, |it| it.at.0.saturating_sub(LONGEST_MS / 6));
    let axis = Axis(Time(end.0.saturating_sub(LONGEST_MS).min(lead_in))..end);
    let stall = record.stall_start().map(|it| (it.at, "breach", "progress stops"));
    let difference = pair.difference.iter().map(|it| (it.at, "parting", "first difference"));
    let focus = record.focus.iter().map(|focus| (focus.at, "breach", focus.check.name()));
    let marks: Vec<_> =
        difference.chain(stall).chain(focus).filter(|mark| axis.0.start <= mark.0).collect();
    let begun = pair.run.outcome.faults.iter().filter(|it| it.at <= pair.run.climax());
    let faults: Vec<_> = begun.filter(|fault| axis.0.start <= fault.until).collect();
    let named = &faults[faults.len().saturating_sub(NAMED_FAULTS)..];

    let (lanes, ended) = (record.lanes(), record.outcome.ended);
    let top = LINE * (marks.len() + 1) + 4;
    let commits_top = top + LANE * lanes.len();
    let faults_top = commits_top + 2 * LINE + 4;
    let height = faults_top + LINE * named.len();
    html! {
        figure.chart {
            svg width="100%" height=(height) role="img" aria-label="Each node’s state and term over time" {
                text.name x="-6" y=(top - 6) { "ms" }
                @for tick in axis.ticks() {
                    line.tick x1=(axis.x(tick)) x2=(axis.x(tick)) y1=(top - LINE) y2=(height) {}
                    text x=(axis.x(tick)) dx="3" y=(top - 6) { (tick.0) }
                }
                @for (node, (y, bands)) in (top..).step_by(LANE).zip(&lanes).enumerate() {
                    text.name x="-6" y=(y + 13) { "n" (node) }
                    (lane(&axis, bands, ended, y))
                }
                (commits(&axis, pair, record, commits_top))
                @for (letter, (y, fault)) in ('A'..).zip((faults_top..).step_by(LINE).zip(named)) {
                    text.name x="-6" y=(y + 10) { (letter) }
                    rect.fault x=(axis.x(fault.at)) y=(y + 3) width=(axis.width(fault.at, fault.until)) height="6" {}
                }
                @if ended < end {
                    rect.unsimulated x=(axis.x(ended)) y=(top) width=(axis.width(ended, end)) height=(height - top) {}
                }
                @for (y, &(at, class, label)) in (11..).step_by(LINE).zip(&marks) {
                    @let (anchor, dx) = if axis.percent(at) < 50.0 { ("start", 4) } else { ("end", -4) };
                    line class=(class) x1=(axis.x(at)) x2=(axis.x(at)) y1=(y - 10) y2=(height) {}
                    text class=(class) x=(axis.x(at)) dx=(dx) y=(y) text-anchor=(anchor) { (label) }
                }
            }
            figcaption {
                (legend())
                (captions(pair, record, &axis, named))
            }
        }
    }
}

fn lane(axis: &Axis, bands: &[Band], ended: Time, y: usize) -> Markup {
    let mut bands = during(bands, |band| band.at, axis.0.clone()).to_vec();
    if bands.len() > BANDS as usize {
        bands = thinned(&bands, |band| band.at, axis.grain_ms(), &[]);
    }
    let ends = bands.iter().skip(1).map(|next| next.at).chain([ended]);
    html! {
        @for (band, end) in bands.iter().zip(ends).filter(|&(_, end)| axis.0.start < end) {
            @let class = band.activity.class();
            rect class=(class) x=(axis.x(band.at)) y=(y) width=(axis.width(band.at, end)) height=(LANE - 3) {}
            @if axis.percent(end) - axis.percent(band.at) > 9.0 {
                text class=(class) x=(axis.x(band.at)) dx="3" y=(y + 13) { "t" (band.term) }
            }
        }
    }
}

/// Plots the highest committed index over time. The vertical scale covers the values of both runs
/// in `pair` during the time shown.
fn commits(axis: &Axis, pair: &Comparison, record: &Record, y: usize) -> Markup {
    let by = |time| pair.records().map(move |run| run.committed_before(time).0);
    let (least, most) = (by(axis.0.start).min().unwrap_or(0), by(axis.0.end).max().unwrap_or(0));
    let commits = during(&record.commits, |commit| commit.0, axis.0.clone());
    let steps = thinned(commits, |commit| commit.0, axis.grain_ms(), &[]).into_iter();
    let path: String = steps
        .map(|(at, index)| format!("H{:.1}V{}", axis.percent(at), most.saturating_sub(index.0)))
        .collect();
    let (floor, end) = ((most - least).max(1), axis.percent(record.outcome.ended));
    html! {
        text.name x="-6" y=(y + 20) { "commit" }
        svg y=(y) width="100%" height=(2 * LINE) viewBox={ "0 0 100 " (floor) } preserveAspectRatio="none" {
            @if !path.is_empty() {
                path.commits d={ "M0 " (floor) (path) "H" (format!("{end:.1}")) "V" (floor) } {}
            }
        }
        text x="3" y=(y + 12) { "scale: " (least) " to " (most) }
    }
}

fn captions(pair: &Comparison, record: &Record, axis: &Axis, named: &[&Fault]) -> Markup {
    let (ended, others) = (record.outcome.ended, pair.run.outcome.faults.len() - named.len());
    html! {
        p.faint {
            "t3 is term 3."
            @if axis.0.start > Time(0) || axis.0.end < pair.ended() {
                " Only the time from " (axis.0.start) " to " (axis.0.end) " is drawn."
            }
            @if ended < axis.0.end { " This run ended at " (ended) ": the shaded time was not simulated." }
            @if others > 0 { " Other faults, which have no row here: " (others) "." }
        }
        ol type="A" { @for fault in named { li { (fault.at) ": " (fault) } } }
    }
}
