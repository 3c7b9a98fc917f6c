//! The SQL for what has been picked.
//!
//! It is written to be read and edited. So the steps of an axis are plain numbers in it, which a survey before it finds.

use matchspool_tables::catalog::{Table, as_written, event_table_name};
use serde_json::Value;

use super::{
    catalog::{Field, literal},
    charts::{MAX_LINES, MAX_PANELS, STEP_SUFFIX},
    question::{Chart, Measure, Plan, Scope, as_text},
    steps::Steps,
};

/// A table or bars have no more rows than this. The page says so if that has cut them.
pub(super) const MAX_ROWS: usize = 1000;

/// What was picked, as statements.
pub(super) struct Statements<'a> {
    pub(super) plan: &'a Plan,
    pub(super) scope: &'a Scope,
    pub(super) chart: Chart,
}

/// The statement whose answer is drawn.
pub(super) struct Written {
    pub(super) sql: String,
    /// What it leaves out, in words.
    pub(super) remarks: Vec<String>,
}

/// One column of the statement.
struct Key {
    sql: String,
    name: String,
}

impl Statements<'_> {
    /// The statement that finds how far the axes must reach, if the chart has any. Its answer is one row of numbers.
    pub(super) fn survey_of_axes(&self) -> Option<String> {
        let figures: Vec<String> = match self.chart {
            Chart::Line => vec![Steps::survey_of_time()],
            _ => self.plan.axes.iter().flat_map(Steps::survey_of).collect(),
        };
        let named: Vec<String> =
            figures.iter().enumerate().map(|(index, sql)| format!("{sql} as figure{index}")).collect();
        (!named.is_empty()).then(|| format!("select {}\n{}", named.join(", "), self.rows(&[])))
    }

    /// The statement that finds the largest groups, if the chart has room for only a few. Its answer has one more than that.
    pub(super) fn survey_of_groups(&self) -> Option<String> {
        let (group, rows) = (label_of(self.grouping().filter(|_| !self.is_listed())?), self.rows(&[]));
        Some(format!("select {group}\n{rows}\ngroup by 1 order by sum(weight) desc, 1 limit {}", self.room() + 1))
    }

    /// It takes the cells of the two surveys' answers.
    pub(super) fn main(&self, of_axes: &[Value], largest_groups: &[Value]) -> Written {
        let mut keys = Vec::new();
        if self.scope.compares_builds() {
            keys.push(Key { sql: "build".into(), name: "build".into() });
        }
        keys.extend(self.grouping().map(|by| Key { sql: self.group_of(by, largest_groups), name: by.name.clone() }));
        let (groups, axes) = (keys.len(), self.axes(of_axes));
        keys.extend(axes.iter().map(|axis| Key { sql: axis.sql.clone(), name: axis.name.clone() }));

        let (count, measure) = (keys.len(), self.measure(&keys, groups));
        let widths =
            axes.iter().map(|axis| Key { sql: axis.width.clone(), name: format!("{}{STEP_SUFFIX}", axis.name) });
        let columns = select_list(keys.into_iter().chain([measure]).chain(widths));
        let conditions: Vec<String> = axes.iter().filter_map(|axis| axis.condition.clone()).collect();
        let mut sql = format!("select {}\n{}", columns.join(",\n       "), self.rows(&conditions));
        if count > 0 {
            let places = (1..=count).map(|place| place.to_string()).collect::<Vec<_>>().join(", ");
            let order = if self.is_listed() {
                format!("{}\nlimit {MAX_ROWS}", self.order_of_list(count))
            } else {
                places.clone()
            };
            sql += &format!("\ngroup by {places}\norder by {order}");
        }
        Written { sql, remarks: axes.into_iter().filter_map(|axis| axis.remark).collect() }
    }

    fn is_listed(&self) -> bool {
        matches!(self.chart, Chart::Table | Chart::Bars)
    }

    /// Builds that stand side by side are grouped by already.
    fn grouping(&self) -> Option<&Field> {
        self.plan.by.as_ref().filter(|by| !(self.scope.compares_builds() && by.name == "build"))
    }

    /// How many groups a chart that is no list can draw.
    fn room(&self) -> usize {
        if self.chart == Chart::Line { MAX_LINES } else { MAX_PANELS / self.scope.builds.len().max(1) }
    }

    /// The groups that there is no room for become one, so that shares and sums still add up.
    fn group_of(&self, by: &Field, largest: &[Value]) -> String {
        let label = if self.is_listed() { by.sql.clone() } else { label_of(by) };
        if largest.len() <= self.room() {
            return label;
        }
        let own: Vec<String> = largest[..self.room() - 1].iter().filter_map(Value::as_str).map(literal).collect();
        format!("case when {label} in ({})\n         then {label} else '(all others)' end", own.join(", "))
    }

    fn axes(&self, surveyed: &[Value]) -> Vec<Steps> {
        let figure = |index: usize| surveyed.get(index).and_then(Value::as_f64);
        let of_field = |(index, field)| Steps::of(field, [0, 1, 2, 3].map(|offset| figure(4 * index + offset)));
        let of_time = (self.chart == Chart::Line).then(|| Steps::of_time(figure(0)));
        of_time.into_iter().chain(self.plan.axes.iter().enumerate().map(of_field)).collect()
    }

    /// The measure follows so many `keys`. The two builds of a group stay together, so the limit cannot take just one build.
    fn order_of_list(&self, keys: usize) -> String {
        match self.grouping() {
            Some(by) if by.is_number() => keys.to_string(),
            Some(Field { sql, .. }) if self.scope.compares_builds() => {
                format!("sum(sum(weight)) over (partition by {sql}) desc, {keys}")
            }
            _ => format!("{} desc nulls last", keys + 1),
        }
    }

    /// An event that was sampled stands for `weight` events. The first so many `groups` of the `keys` are no axes.
    fn measure(&self, keys: &[Key], groups: usize) -> Key {
        let Plan { measure, of, .. } = self.plan;
        let value = of
            .as_ref()
            .map(|of| if of.is_number() { of.sql.clone() } else { format!("{}::int", of.sql) })
            .unwrap_or_default();
        let sql = match measure {
            Measure::Count if keys.is_empty() => "coalesce(sum(weight), 0)".into(),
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

    fn table(&self) -> String {
        self.plan.event.as_deref().map_or(Table::Events.name().into(), event_table_name)
    }

    /// Which rows a statement is about, with `more` conditions than were picked.
    fn rows(&self, more: &[String]) -> String {
        format!("from {}{}", self.table(), where_clause(&[&self.scope.conditions(), more].concat()))
    }
}

/// A line for each condition, or nothing without any.
pub(super) fn where_clause(conditions: &[String]) -> String {
    if conditions.is_empty() { String::new() } else { format!("\nwhere {}", conditions.join("\n  and ")) }
}

/// Two columns of an answer must not have one name, and an attribute may be called anything.
fn select_list(keys: impl Iterator<Item = Key>) -> Vec<String> {
    let mut names = Vec::new();
    let column = |Key { sql, mut name }| {
        while names.contains(&name) {
            name.push('_');
        }
        let written = as_written(&name);
        names.push(name);
        if written == sql { sql } else { format!("{sql} as {written}") }
    };
    keys.map(column).collect()
}

/// A chart tells its lines and panels from its axes by their being text.
fn label_of(field: &Field) -> String {
    format!("coalesce({}, '(none)')", as_text(field))
}
