//! An answer's rows, as the charts and the table read them.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};
use maud::{Markup, Render, html};
use serde_json::Value;

use super::{MAX_PANELS, STEP_SUFFIX};
use crate::{
    answer::{Answer, CellType},
    dashboard::{
        format::{self, count, percent, printable, words},
        widgets::table,
    },
};

/// A chart draws no more rows than this, and the table has no more than that, nor more columns. The CSV has all.
const MAX_DRAWN_ROWS: usize = 20_000;
const MAX_LISTED_ROWS: usize = 500;
const MAX_COLUMNS: usize = 40;

pub(super) type Row = Vec<Value>;

pub(super) struct Sheet<'a> {
    pub(super) columns: &'a [String],
    pub(super) types: &'a [CellType],
    pub(super) rows: Vec<Row>,
    all_rows: usize,
    picked_builds: &'a [String],
}

/// The rows that agree in some columns.
pub(super) struct Group<'a> {
    pub(super) label: String,
    pub(super) rows: Vec<&'a Row>,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(answer: &'a Answer<'_>, picked_builds: &'a [String]) -> Self {
        let width = answer.columns.len().min(answer.types.len()).min(MAX_COLUMNS);
        let fit = |mut row: Row| {
            row.resize(width, Value::Null);
            row.shrink_to_fit();
            row
        };
        let (rows, all_rows) = (answer.rows().take(MAX_DRAWN_ROWS).map(fit).collect(), answer.row_count());
        Self { columns: &answer.columns[..width], types: &answer.types[..width], rows, all_rows, picked_builds }
    }

    /// How many of the first columns are text.
    pub(super) fn leading_texts(&self) -> usize {
        self.types.iter().take_while(|it| matches!(it, CellType::Text | CellType::Boolean)).count()
    }

    pub(super) fn begins_with_build(&self) -> bool {
        self.leading_texts() > 0 && self.columns[0] == "build"
    }

    pub(super) fn is_number(&self, column: usize) -> bool {
        self.types.get(column).is_some_and(|it| it.is_number())
    }

    /// The column that gives the step of the axis in `column`.
    pub(super) fn step_column(&self, column: usize) -> Option<usize> {
        let name = format!("{}{STEP_SUFFIX}", self.columns.get(column)?);
        (column + 1..self.columns.len()).rfind(|other| self.columns[*other] == name)
    }

    /// That step, if the answer gives one.
    pub(super) fn step(&self, column: usize) -> Option<f64> {
        self.rows.first()?[self.step_column(column)?].as_f64().filter(|step| *step > 0.0)
    }

    /// What a caption says of the axis in `column`.
    pub(super) fn about_axis(&self, column: usize) -> String {
        let width = |step: f64| match SignedDuration::try_from_secs_f64(step) {
            Ok(time) if self.types[column].is_time() => format!(", in steps of {time:#}"),
            _ => format!(", in steps of {step}"),
        };
        printable(&words(&self.columns[column])) + &self.step(column).map(width).unwrap_or_default()
    }

    /// A cell as people read it. The column's name says whether its numbers are shares.
    pub(super) fn text(&self, row: &Row, column: usize) -> String {
        match (&row[column], self.types[column]) {
            (Value::String(time), CellType::Timestamp) => printable(&time.replacen('T', " ", 1).replacen('Z', "", 1)),
            // An id must not be rounded, as a float would be.
            (Value::Number(whole), _) if whole.as_i64().is_some_and(|it| it.unsigned_abs() >= 1 << 40) => {
                whole.to_string()
            }
            (Value::Number(number), _) => self.figure(column, number.as_f64()),
            (other, _) => format::json(other),
        }
    }

    pub(super) fn figure(&self, column: usize, value: impl Into<Option<f64>>) -> String {
        let name = self.columns[column].as_str();
        let has_rate = self.columns.iter().any(|name| name.ends_with("_rate"));
        let is_share = ["share", "_rate"].iter().any(|end| name.ends_with(end))
            || (has_rate && ["low", "high", "chance"].contains(&name));
        match value.into() {
            Some(share) if is_share && (0.0..=1.0).contains(&share) => percent(share),
            Some(small) if (0.001..0.1).contains(&small.abs()) => format!("{small:.5}").trim_end_matches('0').into(),
            other => format::number(other),
        }
    }

    /// `rows`, by what they have in `columns`, in the order in which those first come.
    pub(super) fn groups(&self, rows: impl IntoIterator<Item = &'a Row>, columns: Range<usize>) -> Vec<Group<'a>> {
        let (mut groups, mut places) = (Vec::<Group<'a>>::new(), std::collections::HashMap::new());
        for row in rows {
            let place = *places.entry(&row[columns.clone()]).or_insert(groups.len());
            if place == groups.len() {
                let label = columns.clone().map(|column| self.text(row, column)).collect::<Vec<_>>().join(" · ");
                groups.push(Group { label, rows: Vec::new() });
            }
            groups[place].rows.push(row);
        }
        groups
    }

    /// The rows by what they have in the first so many `columns`. Builds come in the order in which they were picked, and
    /// two that have the rest in common are next to one another.
    pub(super) fn sides(&'a self, columns: usize) -> Vec<Group<'a>> {
        let mut sides = self.groups(&self.rows, 0..columns);
        if columns > 0 && self.begins_with_build() {
            sides.sort_by_cached_key(|side| {
                let row = side.rows[0];
                let rest: Vec<String> = (1..columns).map(|column| self.text(row, column)).collect();
                (rest, self.picked_builds.iter().position(|build| row[0] == **build), side.label.clone())
            });
        }
        sides
    }

    /// One figure for each of `sides`, beside one another.
    pub(super) fn side_by_side(&self, sides: &[Group<'_>], draw: impl Fn(&Group<'_>) -> Markup) -> Markup {
        html! {
            div.sides { @for side in sides.iter().take(MAX_PANELS) {
                div { @if !side.label.is_empty() { h3 { (side.label) } } (draw(side)) }
            } }
            @if sides.len() > MAX_PANELS { p.muted { "These are the first " (MAX_PANELS) " of " (count(sides.len() as u64)) "." } }
            (self.note_of_rows_past(MAX_DRAWN_ROWS))
        }
    }

    pub(super) fn table(&self) -> Markup {
        let headings: Vec<String> = (0..self.columns.len()).map(|column| self.heading(column)).collect();
        let cells = |row| (0..self.columns.len()).map(|column| self.text(row, column).render()).collect();
        html! { (table(&headings, self.rows.iter().take(MAX_LISTED_ROWS).map(cells))) (self.note_of_rows_past(MAX_LISTED_ROWS)) }
    }

    /// The heading of a column in a [`table`]. A name of the user's must not pass for one of its marks.
    pub(super) fn heading(&self, column: usize) -> String {
        format!("{}\u{200b}{}", if self.is_number(column) { "#" } else { "" }, printable(&self.columns[column]))
    }

    pub(super) fn note_of_rows_past(&self, shown: usize) -> Markup {
        html! { @if self.all_rows > shown { p.muted { "These are the first " (count(shown as u64)) " rows. The CSV has all." } } }
    }
}

/// A cell as a place on an axis. A time is Unix seconds, and is UTC unless it says otherwise.
pub(super) fn position(cell: &Value) -> Option<f64> {
    let Value::String(text) = cell else { return cell.as_f64() };
    let without_zone = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    Some(text.parse::<Timestamp>().ok().or_else(without_zone)?.as_millisecond() as f64 / 1000.0)
}
