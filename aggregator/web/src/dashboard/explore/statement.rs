//! The SQL for what has been picked.
//!
//! It is written to be read and edited. So the steps of an axis are plain numbers in it, which a statement before it finds.

use matchspool_tables::{
    catalog::{Table, as_written, event_table_name},
    column::ColumnType,
};
use serde_json::Value;

use super::{
    catalog::Field,
    charts::{MAX_LINES, MAX_PANELS},
    question::{Chart, Measure, Plan, Scope, as_text},
};
use crate::dashboard::plot::round_step;

/// A table or bars have so many groups, the largest first.
const MAX_GROUPS: usize = 100;

/// An axis of numbers has at most so many steps, and one of time at most so many.
const MAX_BINS: f64 = 50.0;
const MAX_POINTS: f64 = 100.0;

const TIME_STEPS: [(f64, &str); 10] = [
    (1.0, "1 second"),
    (10.0, "10 seconds"),
    (60.0, "1 minute"),
    (300.0, "5 minutes"),
    (900.0, "15 minutes"),
    (3_600.0, "1 hour"),
    (10_800.0, "3 hours"),
    (21_600.0, "6 hours"),
    (86_400.0, "1 day"),
    (604_800.0, "7 days"),
];

/// What was picked, as statements.
pub(super) struct Statements<'a> {
    pub(super) plan: &'a Plan,
    pub(super) scope: &'a Scope,
    pub(super) chart: Chart,
}

/// One column of the statement that its rows are grouped by.
struct Key {
    sql: String,
    name: String,
}

impl Statements<'_> {
    /// The statement that finds how far the axes must reach, if the chart has any. Its answer is one row of numbers.
    pub(super) fn survey(&self) -> Option<String> {
        let of_axis = |Field { sql, .. }: &Field| {
            [
                format!("min({sql})"),
                format!("percentile({sql}, 0.001)"),
                format!("percentile({sql}, 0.999)"),
                format!("max({sql})"),
            ]
        };
        let figures: Vec<String> = match self.chart {
            Chart::Line => vec!["to_unixtime(max(time)) - to_unixtime(min(time))".into()],
            _ => self.plan.axes.iter().flat_map(of_axis).collect(),
        };
        let named: Vec<String> =
            figures.iter().enumerate().map(|(index, sql)| format!("{sql} as figure{index}")).collect();
        (!named.is_empty()).then(|| format!("select {}\n{}", named.join(", "), self.rows(&[])))
    }

    /// The statement whose answer is drawn. `surveyed` is the row that the [`survey`](Self::survey) has found.
    pub(super) fn main(&self, surveyed: &[Value]) -> String {
        let Self { plan, scope, chart } = *self;
        let figure = |index: usize| surveyed.get(index).and_then(Value::as_f64);
        let is_listed = matches!(chart, Chart::Table | Chart::Bars);
        let (mut keys, mut conditions) = (Vec::new(), Vec::new());
        if scope.compares_builds() {
            keys.push(Key { sql: "build".into(), name: "build".into() });
        }
        if let Some(by) = plan.by.as_ref().filter(|by| !(scope.compares_builds() && by.name == "build")) {
            // A chart tells its lines and panels from its axes by their being text.
            keys.push(Key { sql: if is_listed { by.sql.clone() } else { as_text(by) }, name: by.name.clone() });
            conditions.extend((!is_listed).then(|| self.among_the_largest(by)));
        }
        let groups = keys.len();
        if chart == Chart::Line {
            let is_coarse_enough = |(seconds, _): &&(f64, &str)| figure(0).unwrap_or(0.0) / seconds <= MAX_POINTS;
            let step = TIME_STEPS.iter().find(is_coarse_enough).map_or("30 days", |(_, name)| name);
            keys.push(Key { sql: format!("date_bin(interval '{step}', time)"), name: "time".into() });
        }
        for (index, axis) in plan.axes.iter().enumerate() {
            let (sql, condition) = steps_of(axis, [0, 1, 2, 3].map(|offset| figure(4 * index + offset)));
            keys.push(Key { sql, name: axis.name.clone() });
            conditions.push(condition);
        }

        let measure = self.measure(&keys, groups);
        let numbers =
            |places: std::ops::Range<usize>| places.map(|place| (place + 1).to_string()).collect::<Vec<_>>().join(", ");
        let (count, columns) = (keys.len(), select_list(keys, measure));
        let mut sql = format!("select {}\n{}", columns.join(",\n       "), self.rows(&conditions));
        if count > 0 {
            sql += &format!("\ngroup by {}", numbers(0..count));
            let is_by_number = plan.by.as_ref().is_some_and(Field::is_number);
            sql += &match is_listed {
                true if is_by_number => format!("\norder by {count}\nlimit {MAX_GROUPS}"),
                true => format!("\norder by {} desc nulls last\nlimit {MAX_GROUPS}", count + 1),
                false => format!("\norder by {}", numbers(0..count)),
            };
        }
        sql
    }

    /// An event that was sampled stands for `weight` events. The first so many `groups` of the `keys` are no axes.
    fn measure(&self, keys: &[Key], groups: usize) -> Key {
        let Plan { measure, of, .. } = self.plan;
        let value = of
            .as_ref()
            .map(|of| if of.is_number() { of.sql.clone() } else { format!("{}::int", of.sql) })
            .unwrap_or_default();
        let sql = match measure {
            Measure::Count => "sum(weight)".into(),
            Measure::Share => {
                // It is a share of its panel where a chart has axes, and otherwise of its build and its moment.
                let is_build = |index: usize| index == 0 && self.scope.compares_builds();
                let is_of_whole = |index: usize| match self.chart.axes() {
                    0 => is_build(index) || index >= groups,
                    _ => index < groups,
                };
                let whole = keys.iter().enumerate().filter(|(index, _)| is_of_whole(*index));
                let whole: Vec<&str> = whole.map(|(_, key)| key.sql.as_str()).collect();
                let partition =
                    if whole.is_empty() { String::new() } else { format!("partition by {}", whole.join(", ")) };
                format!("sum(weight) / sum(sum(weight)) over ({partition})")
            }
            Measure::Players => "count(distinct player_id)".into(),
            Measure::Mean => format!("sum({value} * weight) / sum(weight) filter (where {value} is not null)"),
            Measure::Sum => format!("sum({value} * weight)"),
            Measure::Min => format!("min({value})"),
            Measure::Median => format!("percentile({value}, 0.5, weight)"),
            Measure::P95 => format!("percentile({value}, 0.95, weight)"),
            Measure::P99 => format!("percentile({value}, 0.99, weight)"),
            Measure::Max => format!("max({value})"),
        };
        let name = match of {
            Some(of) => format!("{}_{}", measure.name(), of.name),
            None if *measure == Measure::Count => "events".into(),
            None => measure.name().into(),
        };
        Key { sql, name }
    }

    /// A chart has room for only a few lines or panels.
    fn among_the_largest(&self, Field { sql, .. }: &Field) -> String {
        let room = if self.chart == Chart::Line { MAX_LINES } else { MAX_PANELS / self.scope.builds.len().max(1) };
        let conditions = [self.conditions(), vec![format!("{sql} is not null")]].concat().join(" and ");
        let table = self.table();
        format!(
            "{sql} in (\n    select {sql} from {table} where {conditions}\n    group by 1 order by sum(weight) desc, 1 limit {room})"
        )
    }

    fn table(&self) -> String {
        self.plan.event.as_deref().map_or(Table::Events.name().into(), event_table_name)
    }

    fn conditions(&self) -> Vec<String> {
        [self.scope.conditions(), self.plan.conditions.clone()].concat()
    }

    /// Which rows a statement is about, with `more` conditions than were picked.
    fn rows(&self, more: &[String]) -> String {
        format!("from {}{}", self.table(), where_clause(&[&self.conditions(), more].concat()))
    }
}

/// A line for each condition, or nothing without any.
pub(super) fn where_clause(conditions: &[String]) -> String {
    if conditions.is_empty() { String::new() } else { format!("\nwhere {}", conditions.join("\n  and ")) }
}

/// Two columns of an answer must not have one name, and an attribute may be called anything.
fn select_list(keys: Vec<Key>, measure: Key) -> Vec<String> {
    let mut names = Vec::new();
    let column = |Key { sql, mut name }| {
        while names.contains(&name) {
            name.push('_');
        }
        let written = as_written(&name);
        names.push(name);
        if written == sql { sql } else { format!("{sql} as {written}") }
    };
    keys.into_iter().chain([measure]).map(column).collect()
}

/// The value of `axis` rounded down to its step, and the condition that keeps it on the chart. A few wild values must not
/// squeeze all others into one step, so the chart ends a little beyond all but the outer thousandths.
fn steps_of(axis: &Field, [min, low, high, max]: [Option<f64>; 4]) -> (String, String) {
    let (sql, low, high) = (&axis.sql, low.unwrap_or(0.0), high.unwrap_or(0.0));
    let margin = (high / 4.0 - low / 4.0).max(1.0);
    let (from, to) = (min.unwrap_or(f64::MIN).max(low - margin), max.unwrap_or(f64::MAX).min(high + margin));
    let step = round_step(to / MAX_BINS - from / MAX_BINS);

    let is_clipped = (min, max) != (Some(from), Some(to));
    let [from, to] = [(from / step).floor() * step, (to / step).ceil() * step].map(constant);
    let condition = if is_clipped { format!("{sql} between {from} and {to}") } else { format!("{sql} is not null") };
    let rounded = match axis.column_type {
        ColumnType::Integer if step <= 1.0 => sql.clone(),
        ColumnType::Integer => format!("floor({sql} / {step:?}) * {}", constant(step)),
        _ => format!("floor({sql} / {0}) * {0}", constant(step)),
    };
    (rounded, condition)
}

/// A number as short as it can be written, without what arithmetic has left in its last digits.
fn constant(number: f64) -> String {
    let rounded: f64 = format!("{:.11e}", number.clamp(-1e300, 1e300)).parse().unwrap_or(0.0);
    if rounded.abs() < 1e15 { rounded.to_string() } else { format!("{rounded:e}") }
}
