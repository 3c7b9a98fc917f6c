//! What a statement's conditions say about the rows that need not be read at all.
//!
//! DataFusion still tests every row that it is given, so whatever is not understood here only costs time.

use std::ops::RangeInclusive;

use datafusion::{
    arrow::datatypes::{DataType, TimeUnit},
    common::ScalarValue,
    logical_expr::{BinaryExpr, Expr, Operator, expr::InList},
};
use matchspool_tables::events::layout::columns;

/// The times that rows can have if all `conditions` hold, in Unix microseconds.
pub(crate) fn times(conditions: &[Expr]) -> RangeInclusive<i64> {
    let (mut first, mut last) = (i64::MIN, i64::MAX);
    for (operator, value) in conditions.iter().filter_map(|condition| comparison(condition, is_time)) {
        let Some(unix_us) = microseconds(value) else { continue };
        if matches!(operator, Operator::Eq | Operator::Gt | Operator::GtEq) {
            first = first.max(unix_us.saturating_sub(1));
        }
        if matches!(operator, Operator::Eq | Operator::Lt | Operator::LtEq) {
            last = last.min(unix_us.saturating_add(1));
        }
    }
    first..=last
}

/// Whether `condition` can hold for an event with this `name`.
pub(crate) fn allows_name(condition: &Expr, name: &str) -> bool {
    let is_name = |it: &Expr| is_column(it, columns::NAME);
    let may_be = |value: &ScalarValue| value.try_as_str().is_none_or(|text| text == Some(name));
    match condition {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
            allows_name(left, name) || allows_name(right, name)
        }
        Expr::InList(InList { expr, list, negated: false }) if is_name(expr) => {
            list.iter().any(|item| item.as_literal().is_none_or(may_be))
        }
        _ => comparison(condition, is_name).is_none_or(|(operator, value)| operator != Operator::Eq || may_be(value)),
    }
}

/// What a `condition` compares its subject with, and how, as if the subject stood on the left.
fn comparison(condition: &Expr, is_subject: impl Fn(&Expr) -> bool) -> Option<(Operator, &ScalarValue)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
    match (is_subject(left), is_subject(right)) {
        (true, _) => Some((*op, right.as_literal()?)),
        (_, true) => Some((op.swap()?, left.as_literal()?)),
        _ => None,
    }
}

/// To compare it with `now()`, DataFusion makes nanoseconds of it.
fn is_time(expression: &Expr) -> bool {
    match expression {
        Expr::Cast(cast) => {
            matches!(cast.field.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _)) && is_time(&cast.expr)
        }
        other => is_column(other, columns::TIME),
    }
}

fn is_column(expression: &Expr, name: &str) -> bool {
    expression.try_as_col().is_some_and(|column| column.name == name)
}

fn microseconds(value: &ScalarValue) -> Option<i64> {
    match value {
        ScalarValue::TimestampMicrosecond(unix_us, _) => *unix_us,
        ScalarValue::TimestampNanosecond(unix_ns, _) => Some((*unix_ns)? / 1000),
        _ => None,
    }
}
