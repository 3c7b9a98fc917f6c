//! Lines over time, or over any number.

use maud::{Markup, Render, html};

use super::{
    MAX_LINES,
    sheet::{Group, Row, Sheet, position},
};
use crate::dashboard::{
    format::{printable, words},
    plot::{Axis, Plot},
    widgets::colour,
};

pub(super) fn draw(sheet: &Sheet<'_>) -> Option<Markup> {
    let across = sheet.leading_texts();
    let is_time = sheet.types.get(across)?.is_time();
    let values: Vec<usize> = (across + 1..sheet.columns.len()).filter(|column| sheet.is_number(*column)).collect();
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
        let mut plot = Plot { reach: Some(reach), ..Plot::new("The answer, as lines", axis, from, to, "") };
        let lines = series.iter().flat_map(|group| values.iter().map(move |column| (group, *column)));
        for (index, (group, column)) in lines.take(MAX_LINES).enumerate() {
            let own_rows = group.rows.iter().filter(|row| row[..sides] == side.rows[0][..sides]);
            let point = |row: &&Row| position(&row[across]).zip(row[column].as_f64());
            let mut points: Vec<(f64, f64)> = own_rows.filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let name = if group.label.is_empty() { words(&sheet.columns[column]) } else { group.label.clone() };
            plot = plot.line(&name, colour(index), points.into_iter());
        }
        plot.render()
    };
    let up = if values.len() == 1 { format!("Up: {}. ", words(&sheet.columns[first_value])) } else { String::new() };
    Some(html! {
        (sheet.side_by_side(&sheet.sides(sides), chart))
        p.muted {
            "Across: " (printable(&words(&sheet.columns[across]))) ". " (up)
            @if series.len() * values.len() > MAX_LINES { "These are the first " (MAX_LINES) " lines." }
        }
    })
}
