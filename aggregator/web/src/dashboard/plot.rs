//! Line charts as SVG.
//!
//! Axes and markers are placed in percent, and only the lines are stretched, so a chart fills any width while its text
//! keeps its size.

use std::fmt::Write;

use maud::{Markup, Render, html};

use super::{
    address::Address,
    format::{self, number},
    widgets::{legend, length},
};

/// Lines are drawn in a square of this size.
const CANVAS: f64 = 1000.0;

/// Markers stretch the scale to at most this many times the lines' height, and beyond that sit on the top edge.
const MAX_STRETCH: f64 = 3.0;

/// A chart has at most this many stretches that tell their values on hover.
const MAX_TIPS: usize = 120;

/// The seconds that may lie between two labels of a time axis.
const TIME_STEPS: [f64; 17] =
    [1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900., 1800., 3600., 7200., 14400., 21600., 43200.];

pub(super) struct Plot {
    /// What it shows, for those who cannot see it.
    pub(super) label: &'static str,
    pub(super) axis: Axis,
    pub(super) from: f64,
    pub(super) to: f64,
    pub(super) unit: &'static str,
    /// Points further apart than this are not joined.
    pub(super) max_gap: f64,
    pub(super) lines: Vec<Line>,
    pub(super) markers: Vec<Marker>,
    /// A level to hold the lines against, and its name.
    pub(super) rule: Option<(f64, &'static str)>,
    /// The lowest and the highest value that the scale must have room for, so that it can be another chart's too.
    pub(super) reach: Option<(f64, f64)>,
}

/// What x is.
#[derive(Clone, Copy)]
pub(super) enum Axis {
    UnixSeconds,
    /// Seconds from some moment.
    Seconds,
    Count,
    Number,
}

pub(super) struct Line {
    pub(super) name: String,
    pub(super) class: &'static str,
    /// They are sorted by x.
    pub(super) points: Vec<(f64, f64)>,
}

/// A dot, or without a `y` an upright line.
pub(super) struct Marker {
    pub(super) x: f64,
    pub(super) y: Option<f64>,
    /// Its entry in the legend.
    pub(super) kind: &'static str,
    pub(super) class: &'static str,
    pub(super) tip: String,
    pub(super) link: Option<Address>,
}

/// The values at the bottom and top edges, and the step between grid lines.
struct Scale {
    low: f64,
    high: f64,
    step: f64,
}

impl Plot {
    pub(super) fn new(label: &'static str, axis: Axis, from: f64, to: f64, unit: &'static str) -> Self {
        let (lines, markers) = Default::default();
        Self { label, axis, from, to, unit, max_gap: f64::INFINITY, lines, markers, rule: None, reach: None }
    }

    /// Adds a line, unless it has no points.
    pub(super) fn line(mut self, name: &str, class: &'static str, points: impl Iterator<Item = (f64, f64)>) -> Self {
        let points: Vec<_> = points.filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        if !points.is_empty() {
            self.lines.push(Line { name: format::printable(name), class, points });
        }
        self
    }

    /// The lines alone, small.
    pub(super) fn spark(&self) -> Markup {
        html! { svg.spark role="img" aria-label=(self.label) { (self.curves(&self.scale())) } }
    }

    /// The share of the width that is left of `x`.
    fn across(&self, x: f64) -> f64 {
        if self.to > self.from { ((x - self.from) / (self.to - self.from)).clamp(0.0, 1.0) } else { 0.5 }
    }

    fn scale(&self) -> Scale {
        let values = self.lines.iter().flat_map(|line| &line.points).map(|(_, y)| *y).chain(self.rule.map(|(y, _)| y));
        let values = values.chain(self.reach.filter(|(low, high)| low <= high).into_iter().flat_map(<[f64; 2]>::from));
        let (low, high) = values.fold((0.0, 0.0), |(low, high): (f64, f64), y| (low.min(y), high.max(y)));
        let marked = self.markers.iter().filter_map(|marker| marker.y).fold(0.0, f64::max);
        let highest_shown = if high > 0.0 { high.max(marked.min(high * MAX_STRETCH)) } else { marked.max(1.0) };
        let high = highest_shown * 1.05;
        let step = round_step((high - low) / 5.0);
        Scale { low: (low / step).floor() * step, high: (high / step).ceil() * step, step }
    }

    fn curves(&self, scale: &Scale) -> Markup {
        html! {
            svg viewBox={ "0 0 " (CANVAS) " " (CANVAS) } preserveAspectRatio="none" {
                @for (index, line) in self.lines.iter().enumerate() {
                    @let (stroke, area) = self.paths(line, scale);
                    @if index == 0 { path.area.(line.class) d=(area) {} }
                    path.line.(line.class) d=(stroke) {}
                }
            }
        }
    }

    /// The line, and the area between it and zero.
    fn paths(&self, line: &Line, scale: &Scale) -> (String, String) {
        let (mut stroke, mut area, zero) = (String::new(), String::new(), scale.down(0.0) * CANVAS);
        for run in line.points.chunk_by(|a, b| b.0 - a.0 <= self.max_gap) {
            let mut points = String::new();
            for (x, y) in run {
                let _ = write!(points, " {:.1} {:.0}", self.across(*x) * CANVAS, scale.down(*y) * CANVAS);
            }
            // The step of no length makes a lone point show.
            let _ = write!(stroke, "M{points}h0");
            let _ = write!(area, "M{points}V{zero:.0}H{:.1}Z", self.across(run[0].0) * CANVAS);
        }
        (stroke, area)
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        let least = (self.to - self.from) / 7.0;
        let step = match self.axis {
            Axis::UnixSeconds => {
                TIME_STEPS.into_iter().find(|step| *step >= least).unwrap_or((least / 86_400.0).ceil() * 86_400.0)
            }
            Axis::Seconds | Axis::Number => round_step(least),
            Axis::Count => round_step(least.max(1.0)),
        };
        let pattern = match step {
            ..60.0 => "%H:%M:%S",
            ..86_400.0 => "%H:%M",
            _ => "%b %-d",
        };
        multiples(step, self.from, self.to).map(|x| (x, self.name_x(x, pattern))).collect()
    }

    fn name_x(&self, x: f64, time_pattern: &str) -> String {
        match self.axis {
            Axis::UnixSeconds => format::clock((x * 1000.0) as i64, time_pattern),
            Axis::Seconds => format!("{} s", number(x)),
            Axis::Count | Axis::Number => number(x),
        }
    }

    /// Each stretch of the first line tells all lines' values at its highest point.
    fn tips(&self) -> Markup {
        let points = self.lines.first().map_or(&[][..], |line| &line.points);
        let stretches: Vec<_> = points.chunks(points.len().div_ceil(MAX_TIPS).max(1)).collect();
        let half_gap = match points {
            [first, .., last] => (last.0 - first.0) / (points.len() - 1) as f64 / 2.0,
            _ => (self.to - self.from) / 50.0,
        };
        html! {
            @for stretch in stretches {
                @let x = stretch.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |point| point.0);
                @let left = self.across(stretch[0].0 - half_gap);
                @let right = self.across(stretch[stretch.len() - 1].0 + half_gap);
                rect.tip x=(length(left)) width=(length(right - left)) height="100%" {
                    title {
                        (self.name_x(x, "%b %-d %H:%M:%S"))
                        @for line in &self.lines {
                            @if let Ok(index) = line.points.binary_search_by(|point| point.0.total_cmp(&x)) {
                                "\n" (line.name) ": " (number(line.points[index].1)) " " (self.unit)
                            }
                        }
                    }
                }
            }
        }
    }

    fn marker(&self, marker: &Marker, scale: &Scale) -> Markup {
        let x = length(self.across(marker.x));
        let shape = html! {
            @match marker.y {
                Some(y) => {
                    circle.dot.beyond[y > scale.high].(marker.class) cx=(x) cy=(length(scale.down(y))) r="3.5" {
                        title { (marker.tip) }
                    }
                }
                None => line.upright.(marker.class) x1=(x) x2=(x) y2="100%" { title { (marker.tip) } },
            }
        };
        match &marker.link {
            Some(link) => html! { a href=(link) aria-label=(marker.tip) { (shape) } },
            None => shape,
        }
    }
}

impl Render for Plot {
    fn render(&self) -> Markup {
        let scale = self.scale();
        let mut kinds: Vec<_> = self.markers.iter().map(|marker| (marker.class, marker.kind)).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let names = self.lines.iter().map(|line| (line.class, line.name.as_str()));
        let entries: Vec<_> = names.chain(kinds).chain(self.rule.map(|(_, name)| ("rule", name))).collect();
        html! {
            figure.plot {
                svg role="group" aria-label=(self.label) {
                    @for y in multiples(scale.step, scale.low, scale.high) {
                        @let at = length(scale.down(y));
                        line.grid x2="100%" y1=(at) y2=(at) {}
                        text.y dx="-8" y=(at) { (brief(y)) }
                    }
                    text.y dx="-8" dy="-18" { (self.unit) }
                    g.x { @for (x, name) in self.ticks() {
                        text x=(length(self.across(x))) y="100%" dy="18" { (name) }
                    } }
                    @if let Some((y, _)) = self.rule {
                        line.rule x2="100%" y1=(length(scale.down(y))) y2=(length(scale.down(y))) {}
                    }
                    (self.curves(&scale))
                    (self.tips())
                    @for marker in &self.markers { (self.marker(marker, &scale)) }
                }
                @if entries.len() > 1 { figcaption { (legend(entries)) } }
            }
        }
    }
}

impl Scale {
    /// The share of the height that is above `y`.
    fn down(&self, y: f64) -> f64 {
        let share = (self.high - y) / (self.high - self.low);
        if share.is_nan() { 1.0 } else { share.clamp(0.0, 1.0) }
    }
}

/// The smallest of 1, 2, 5, 10, 20 and so on, down as well as up, that is `least` or more.
pub(super) fn round_step(least: f64) -> f64 {
    let least = if least.is_finite() && least > 1e-9 { least } else { 1.0 };
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|step| *step >= least).unwrap_or(power * 10.0)
}

/// The multiples of `step` in a range. There are never more than a dozen, whatever the numbers.
pub(super) fn multiples(step: f64, from: f64, to: f64) -> impl Iterator<Item = f64> {
    let first = (from / step - 1e-9).ceil();
    // Adding zero turns a negative zero into a plain one.
    let all = (0..12).map(move |index| (first + f64::from(index)) * step + 0.0);
    all.take_while(move |multiple| *multiple <= to + step * 1e-6)
}

/// A value that is short enough for the margin.
pub(super) fn brief(value: f64) -> String {
    match [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(size, _)| value.abs() >= size * 10.0) {
        Some((size, suffix)) => number(value / size) + suffix,
        None => number(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plot(points: &[(f64, f64)]) -> Plot {
        Plot::new("", Axis::Seconds, 0.0, 10.0, "").line("", "c0", points.iter().copied())
    }

    #[test]
    fn a_silence_is_a_gap_in_the_line() {
        let plot = Plot { max_gap: 2.0, ..plot(&[(0.0, 0.0), (1.0, 4.0), (9.0, 2.0)]) };

        assert_eq!(plot.paths(&plot.lines[0], &plot.scale()).0, "M 0.0 1000 100.0 200h0M 900.0 600h0");
    }

    #[test]
    fn one_huge_spike_does_not_flatten_the_lines() {
        let spike = Marker { x: 1.0, y: Some(9000.0), kind: "", class: "", tip: String::new(), link: None };

        assert_eq!(Plot { markers: vec![spike], ..plot(&[(0.0, 17.0)]) }.scale().high, 60.0);
    }

    #[test]
    fn no_value_breaks_the_drawing() {
        for y in [0.0, -5.0, 1e-320, f64::MAX, f64::MIN, f64::NAN, f64::INFINITY] {
            let svg = plot(&[(0.0, y), (y, -y)]).render().into_string();

            assert!(!svg.contains("NaN") && !svg.contains("inf") && svg.len() < 5000, "{y}: {svg}");
        }
    }
}
