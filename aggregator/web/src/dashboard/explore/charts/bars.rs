//! Bars, in a table that has the other columns too.

use maud::{Markup, Render, html};

use super::sheet::{Row, Sheet};
use crate::dashboard::widgets::{Cells, colour, length, table};

const MAX_BARS: usize = 200;

/// The columns that are drawn.
struct Drawn {
    value: usize,
    range: Option<(usize, usize)>,
    mark: Option<usize>,
    /// The values at the left and the right end.
    from: f64,
    to: f64,
}

pub(super) fn draw(sheet: &Sheet<'_>) -> Option<Markup> {
    let width = sheet.columns.len();
    // A build that is the only label is one like any other.
    let sides = usize::from(sheet.begins_with_build() && width > 2);
    let value = (sides + 1..width).chain(sides..width).find(|column| sheet.is_number(*column))?;
    let named =
        |name: &str| (value + 1..width).find(|column| sheet.columns[*column] == name && sheet.is_number(*column));
    let (range, mark) = (named("low").zip(named("high")), named("chance"));
    let reaching = [Some(value), range.map(|it| it.0), range.map(|it| it.1), mark].into_iter().flatten();
    let values = reaching.flat_map(|column| sheet.rows.iter().filter_map(move |row| row[column].as_f64()));
    let (from, to) = values.fold((0.0, 0.0), |(from, to): (f64, f64), value| (from.min(value), to.max(value)));
    let drawn = Drawn { value, range, mark, from, to };

    let (all_sides, mut rows) = (sheet.sides(sides), Vec::new());
    let side_of = |row: &Row| all_sides.iter().position(|side| side.rows[0][..sides] == row[..sides]).unwrap_or(0);
    for mut group in sheet.groups(sheet.rows.iter().take(MAX_BARS), sides..value) {
        group.rows.sort_by_key(|row| side_of(row));
        for (index, row) in group.rows.iter().enumerate() {
            let class = colour(side_of(row));
            let mut cells: Cells =
                vec![html! { @if index == 0 { (group.label) } @else { span.ditto { (group.label) } } }];
            cells.extend((0..sides).map(|column| html! { i.(class) {} (sheet.text(row, column)) }));
            cells.push(drawn.bar(row, class));
            cells.extend((value..width).map(|column| sheet.text(row, column).render()));
            rows.push(cells);
        }
    }

    let labels: Vec<String> = (sides..value).map(|column| sheet.heading(column).replace('#', "")).collect();
    let mut headings = vec![labels.join(" · ")];
    headings.extend((0..sides).map(|column| sheet.heading(column)).chain([String::new(), sheet.heading(value)]));
    headings.extend((value + 1..width).map(|column| format!("~{}", sheet.heading(column))));
    Some(html! { div.bars { (table(&headings, rows)) } (sheet.note_of_rows_past(MAX_BARS)) })
}

impl Drawn {
    fn bar(&self, row: &Row, class: &str) -> Markup {
        let across = |value: f64| (value - self.from) / (self.to - self.from);
        let at = |column: usize| row[column].as_f64().map(across);
        let (zero, end) = (across(0.0), at(self.value).unwrap_or(across(0.0)));
        html! {
            svg.bar aria-hidden="true" {
                rect.(class) x=(length(zero.min(end))) width=(length((end - zero).abs())) height="100%" {}
                @if let Some((low, high)) = self.range.and_then(|(low, high)| at(low).zip(at(high))) {
                    line.range x1=(length(low)) x2=(length(high)) y1="50%" y2="50%" {}
                }
                @if let Some(mark) = self.mark.and_then(at) { line.mark x1=(length(mark)) x2=(length(mark)) y1="-20%" y2="120%" {} }
            }
        }
    }
}
