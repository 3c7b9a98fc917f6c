//! Cutting an axis into steps.

use matchspool_tables::column::ColumnType;

use super::catalog::Field;
use crate::dashboard::plot::round_step;

/// An axis of numbers has at most so many steps, and one of time at most so many.
const MAX_BINS: f64 = 50.0;
const MAX_POINTS: f64 = 100.0;

/// A little more than what `percentile` can be off by, as a share of its answer.
const PERCENTILE_ERROR: f64 = 0.0005;

const TIME_STEPS: [(f64, &str); 11] = [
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
    (2_592_000.0, "30 days"),
];

/// How one axis is cut.
pub(super) struct Steps {
    /// What the axis is called.
    pub(super) name: String,
    /// A row's value, rounded down to its step.
    pub(super) sql: String,
    /// The width of a step, as a constant. That of time is seconds.
    pub(super) width: String,
    /// What keeps a row on the chart.
    pub(super) condition: Option<String>,
    /// Says which rows are left out, if any are.
    pub(super) remark: Option<String>,
}

impl Steps {
    /// What must be known of the rows in order to cut their time.
    pub(super) fn survey_of_time() -> String {
        "to_unixtime(max(time)) - to_unixtime(min(time))".into()
    }

    pub(super) fn of_time(seconds: Option<f64>) -> Self {
        let is_coarse_enough = |(step, _): &(f64, &str)| seconds.unwrap_or(0.0) / step <= MAX_POINTS;
        let (step, words) = TIME_STEPS.into_iter().find(is_coarse_enough).unwrap_or(TIME_STEPS[TIME_STEPS.len() - 1]);
        let sql = format!("date_bin(interval '{words}', time)");
        Self { name: "time".into(), sql, width: constant(step), condition: None, remark: None }
    }

    /// What must be known of the rows in order to cut `field`.
    pub(super) fn survey_of(Field { sql, .. }: &Field) -> [String; 4] {
        [
            format!("min({sql})"),
            format!("percentile({sql}, 0.01)"),
            format!("percentile({sql}, 0.99)"),
            format!("max({sql})"),
        ]
    }

    /// A few wild values must not squeeze all others into one step. So beyond all but the outer hundredths, the axis goes on
    /// only for as far again.
    pub(super) fn of(field: &Field, surveyed: [Option<f64>; 4]) -> Self {
        let (Field { name, sql, column_type }, [min, low, high, max]) =
            (field, surveyed.map(Option::unwrap_or_default));
        let margin = if high > low { high - low + PERCENTILE_ERROR * high.abs().max(low.abs()) } else { f64::INFINITY };
        let (from, to) = (min.max(low - margin), max.min(high + margin));
        let step = round_step(to / MAX_BINS - from / MAX_BINS);
        let step = if *column_type == ColumnType::Integer { step.max(1.0) } else { step };

        let is_clipped = (min, max) != (from, to);
        let [from, to] = [(from / step).floor() * step, (to / step).ceil() * step].map(constant);
        let condition =
            if is_clipped { format!("{sql} between {from} and {to}") } else { format!("{sql} is not null") };
        let remark =
            is_clipped.then(|| format!("A few events whose {name} is not between {from} and {to} are left out."));
        let rounded = match column_type {
            ColumnType::Integer if step == 1.0 => sql.clone(),
            ColumnType::Integer => format!("floor({sql} / {step:?}) * {}", constant(step)),
            // No float is just 0.1, and without the rounding 0.3 would fall into the step below its own.
            _ if step < 1.0 => format!("floor(round({sql} * {0}, 6)) / {0}", constant(1.0 / step)),
            _ => format!("floor({sql} / {0}) * {0}", constant(step)),
        };
        Self { name: name.clone(), sql: rounded, width: constant(step), condition: Some(condition), remark }
    }
}

/// A number as short as it can be written, without what arithmetic has left in its last digits.
fn constant(number: f64) -> String {
    let rounded: f64 = format!("{:.14e}", number.clamp(-1e300, 1e300)).parse().unwrap_or(0.0);
    if rounded.abs() < 1e15 { rounded.to_string() } else { format!("{rounded:e}") }
}
