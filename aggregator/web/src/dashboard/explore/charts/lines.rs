//! Lines over time, or over any number.

use maud::{Markup, Render, html};

use super::{
    MAX_LINES,
    sheet::{Group, Row, Sheet, position},
};
use crate::dashboard::{
    format::words,
    plot::{Axis, Plot},
    widgets::colour,
};

/// With more steps than this, one that has no row is left as a gap.
const MAX_FILLED_STEPS: f64 = 2000.0;

pub(super) fn draw(sheet: &Sheet<'_>) -> Option<Markup> {
    let across = sheet.leading_texts();
    let is_time = sheet.types.get(across)?.is_time();
    let is_value = |column: &usize| sheet.is_number(*column) && Some(*column) != sheet.step_column(across);
    let (values, step): (Vec<usize>, _) =
        ((across + 1..sheet.columns.len()).filter(is_value).collect(), sheet.step(across));
    let first_value = *values.first().filter(|_| is_time || sheet.is_number(across))?;

    // Builds are lines of one chart while nothing else makes lines, and otherwise each has a chart of its own.
    let sides = usize::from(sheet.begins_with_build() && (across > 1 || values.len() > 1));
    let series = if sides == 0 { sheet.sides(across) } else { sheet.groups(&sheet.rows, sides..across) };
    let values = if across > sides { &values[..1] } else { &values[..] };
    let span = |columns: &[usize]| {
        let all = columns.iter().flat_map(|column| sheet.rows.iter().filter_map(|row| position(&row[*column])));
        all.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
    };
    let ((from, to), reach) = (span(&[across]), span(values));

    let chart = |side: &Group<'_>| {
        let axis = if is_time { Axis::UnixSeconds } else { Axis::Number };
        let max_gap = step.map_or(f64::INFINITY, |step| 1.5 * step);
        let mut plot = Plot { reach: Some(reach), max_gap, ..Plot::new("The answer, as lines", axis, from, to, "") };
        let lines = series.iter().flat_map(|group| values.iter().map(move |column| (group, *column)));
        for (index, (group, column)) in lines.take(MAX_LINES).enumerate() {
            let own_rows = group.rows.iter().filter(|row| row[..sides] == side.rows[0][..sides]);
            let point = |row: &&Row| position(&row[across]).zip(row[column].as_f64());
            let mut points: Vec<(f64, f64)> = own_rows.filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            if let Some(step) = step.filter(|_| is_total(&sheet.columns[column])) {
                fill_with_zeros(&mut points, (from, to), step);
            }
            let name = if group.label.is_empty() { words(&sheet.columns[column]) } else { group.label.clone() };
            plot = plot.line(&name, colour(index), points.into_iter());
        }
        plot.render()
    };
    let up = if values.len() == 1 { format!("Up: {}. ", words(&sheet.columns[first_value])) } else { String::new() };
    Some(html! {
        (sheet.side_by_side(&sheet.sides(sides), chart))
        p.muted {
            "Across: " (sheet.about_axis(across)) ". " (up)
            @if series.len() * values.len() > MAX_LINES { "These are the first " (MAX_LINES) " lines." }
        }
    })
}

/// Whether a step without any row has 0 in this column. A mean or a percentile has nothing there, and its line a gap.
fn is_total(column: &str) -> bool {
    ["events", "players", "share"].contains(&column) || column.starts_with("sum_")
}

/// `points` are sorted, and stay so.
fn fill_with_zeros(points: &mut Vec<(f64, f64)>, (from, to): (f64, f64), step: f64) {
    let steps = ((to - from) / step).round();
    if (0.0..=MAX_FILLED_STEPS).contains(&steps) {
        let is_missing = |at: &f64| {
            points
                .get(points.partition_point(|point| point.0 < at - step / 2.0))
                .is_none_or(|next| next.0 > at + step / 2.0)
        };
        let missing: Vec<f64> =
            (0..=steps as u32).map(|index| from + f64::from(index) * step).filter(is_missing).collect();
        points.extend(missing.into_iter().map(|at| (at, 0.0)));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_without_a_row_is_zero_up_to_both_ends() {
        let mut points = vec![(10.0, 5.0), (30.0, 7.0)];
        fill_with_zeros(&mut points, (0.0, 40.0), 10.0);
        assert_eq!(points, [(0.0, 0.0), (10.0, 5.0), (20.0, 0.0), (30.0, 7.0), (40.0, 0.0)]);
    }
}
