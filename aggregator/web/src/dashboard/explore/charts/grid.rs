//! Histograms and heat maps: a value for each step of one axis, or of two. All panels share their scales.

use maud::{Markup, html};

use super::sheet::{Group, Row, Sheet};
use crate::dashboard::{
    format::{number, words},
    plot::{brief, multiples, round_step},
    widgets::{colour, length},
};

/// From the lowest value to the highest. It gets darker all the way, so it reads without colour vision too.
const HEAT: [[f64; 3]; 5] =
    [[255., 243., 200.], [253., 190., 90.], [238., 110., 50.], [180., 36., 62.], [80., 12., 74.]];
const LEGEND_STEPS: usize = 24;

/// What one column spans.
#[derive(Clone, Copy)]
struct Axis {
    column: usize,
    from: f64,
    to: f64,
    /// The width of a step. It is 0 for values that are not steps.
    step: f64,
}

pub(super) fn histograms(sheet: &Sheet<'_>) -> Option<Markup> {
    let first = sheet.leading_texts();
    let (across, mut up) = (Axis::of_steps(sheet, first)?, Axis::of_values(sheet, first + 1)?);
    (up.from, up.to) = (up.from.min(0.0), up.to.max(0.0) * 1.05);
    let sides = sheet.sides(first);
    let chart = |side: &Group<'_>| {
        let class = colour(sides.iter().position(|other| other.label == side.label).unwrap_or(0));
        let bars = html! { @for (row, (start, height)) in side.rows.iter().filter_map(|row| Some((row, across.at(row).zip(up.at(row))?))) {
            @let zero = up.share(0.0);
            rect.step.(class) x=(length(start)) width=(length(across.step_share())) y=(length(1.0 - height.max(zero)))
                height=(length((height - zero).abs())) {
                title { (across.describe(sheet, row)) "\n" (up.describe(sheet, row)) }
            }
        } };
        html! { figure.plot { (framed("The answer, as a histogram", across, up, bars)) } }
    };
    Some(html! { (sheet.side_by_side(&sides, chart)) (caption(sheet, across, up)) })
}

pub(super) fn heat_maps(sheet: &Sheet<'_>) -> Option<Markup> {
    let first = sheet.leading_texts();
    let (across, up, heat) =
        (Axis::of_steps(sheet, first)?, Axis::of_steps(sheet, first + 1)?, Axis::of_values(sheet, first + 2)?);
    let chart = |side: &Group<'_>| {
        let cells = html! { g.cells { @for row in &side.rows {
            @if let (Some(x), Some(y), Some(warmth)) = (across.at(row), up.at(row), heat.at(row)) {
                rect x=(length(x)) y=(length(1.0 - y - up.step_share())) width=(length(across.step_share()))
                    height=(length(up.step_share())) fill=(heat_colour(warmth)) {
                    title { (across.describe(sheet, row)) "\n" (up.describe(sheet, row)) "\n" (heat.describe(sheet, row)) }
                }
            }
        } } };
        html! { figure.plot.heat { (framed("The answer, as a heat map", across, up, cells)) } }
    };
    Some(html! {
        (sheet.side_by_side(&sheet.sides(first), chart))
        div.scale {
            (words(&sheet.columns[heat.column])) ": " (sheet.figure(heat.column, heat.from))
            svg aria-hidden="true" { g.cells { @for step in 0..LEGEND_STEPS {
                @let share = step as f64 / LEGEND_STEPS as f64;
                rect x=(length(share)) width=(length(1.0 - share)) height="100%" fill=(heat_colour(step as f64 / (LEGEND_STEPS - 1) as f64)) {}
            } } }
            (sheet.figure(heat.column, heat.to))
        }
        (caption(sheet, across, up))
    })
}

impl Axis {
    fn of_values(sheet: &Sheet<'_>, column: usize) -> Option<Self> {
        let values = Self::sorted(sheet, column)?;
        Some(Self { column, from: *values.first()?, to: *values.last()?, step: 0.0 })
    }

    /// Each value is where a step begins. Unless the answer says, the steps are as wide as the two closest are apart.
    fn of_steps(sheet: &Sheet<'_>, column: usize) -> Option<Self> {
        let values = Self::sorted(sheet, column)?;
        let step =
            sheet.step(column).or(values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min)).unwrap_or(1.0);
        Some(Self { column, from: *values.first()?, to: *values.last()? + step, step })
    }

    fn sorted(sheet: &Sheet<'_>, column: usize) -> Option<Vec<f64>> {
        let mut values: Vec<f64> = sheet.rows.iter().filter_map(|row| row.get(column)?.as_f64()).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        sheet.is_number(column).then_some(values)
    }

    /// How far along it `value` is, from 0 to 1.
    fn share(self, value: f64) -> f64 {
        if self.to > self.from { (value - self.from) / (self.to - self.from) } else { 1.0 }
    }

    fn at(self, row: &Row) -> Option<f64> {
        Some(self.share(row[self.column].as_f64()?))
    }

    /// A step is never too thin to see.
    fn step_share(self) -> f64 {
        (self.step / (self.to - self.from)).max(0.004)
    }

    /// Each with its label.
    fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let spacing = round_step((self.to - self.from) / 6.0);
        multiples(spacing, self.from, self.to).map(move |value| (value, label(value, spacing)))
    }

    fn describe(self, sheet: &Sheet<'_>, row: &Row) -> String {
        let range =
            |start: f64| format!("{} to under {}", label(start, self.step), label(start + self.step, self.step));
        let value =
            row[self.column].as_f64().filter(|_| self.step > 0.0).map_or_else(|| sheet.text(row, self.column), range);
        format!("{}: {value}", words(&sheet.columns[self.column]))
    }
}

/// `value`, with enough digits to tell it from one that is `spacing` away.
fn label(value: f64, spacing: f64) -> String {
    if value.abs() < 100.0 * spacing && spacing >= 0.001 {
        return brief(value);
    }
    let places = (-spacing.log10().floor()).clamp(0.0, 12.0) as usize;
    if places == 0 { number(value) } else { format!("{value:.places$}") }
}

fn framed(label: &str, across: Axis, up: Axis, content: Markup) -> Markup {
    html! {
        svg role="group" aria-label=(label) {
            @for (value, label) in up.ticks() {
                @let y = length(1.0 - up.share(value));
                line.grid x2="100%" y1=(y) y2=(y) {}
                text.y dx="-8" y=(y) { (label) }
            }
            g.x { @for (value, label) in across.ticks() { text x=(length(across.share(value))) y="100%" dy="18" { (label) } } }
            (content)
        }
    }
}

fn caption(sheet: &Sheet<'_>, across: Axis, up: Axis) -> Markup {
    html! { p.muted { "Across: " (sheet.about_axis(across.column)) ". Up: " (sheet.about_axis(up.column)) "." } }
}

/// `warmth` is from 0 to 1.
fn heat_colour(warmth: f64) -> String {
    let place = if warmth.is_nan() { 0.0 } else { warmth.clamp(0.0, 1.0) } * (HEAT.len() - 1) as f64;
    let below = (place as usize).min(HEAT.len() - 2);
    let [red, green, blue] = [0, 1, 2].map(|part| {
        let (cooler, warmer) = (HEAT[below][part], HEAT[below + 1][part]);
        (cooler + (warmer - cooler) * (place - below as f64)) as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}
