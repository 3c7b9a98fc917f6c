//! Reading the fields of a document of version 1.

use std::collections::BTreeMap;

use matchspool_model::values::{Scalar, Time};
use matchspool_proto::v1::value::Kind;
use serde_json::Value;

pub(crate) fn text(value: &Value) -> String {
    optional_text(value).unwrap_or_default()
}

pub(crate) fn optional_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// A number that was not finite was written as `null`, and is shown as that again.
pub(crate) fn float(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

pub(crate) fn count<T: TryFrom<u64> + Default>(value: &Value) -> T {
    optional_count(value).unwrap_or_default()
}

pub(crate) fn optional_count<T: TryFrom<u64>>(value: &Value) -> Option<T> {
    value.as_u64()?.try_into().ok()
}

pub(crate) fn optional_code(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}

pub(crate) fn flag(value: &Value) -> bool {
    *value == true
}

pub(crate) fn time(value: &Value) -> Time {
    optional_time(value).unwrap_or_default()
}

pub(crate) fn optional_time(value: &Value) -> Option<Time> {
    let timestamp: jiff::Timestamp = value.as_str()?.parse().ok()?;
    Some(Time::from_us(timestamp.as_microsecond()))
}

pub(crate) fn scalar(value: &Value) -> Scalar {
    let kind = match value {
        Value::String(text) => Some(Kind::StringValue(text.clone())),
        Value::Bool(flag) => Some(Kind::BoolValue(*flag)),
        Value::Number(number) => number.as_i64().map(Kind::IntValue).or(number.as_f64().map(Kind::DoubleValue)),
        _ => None,
    };
    Scalar { kind }
}

pub(crate) fn object<T>(value: &Value, read: impl FnOnce(&Value) -> T) -> Option<T> {
    value.is_object().then(|| read(value))
}

pub(crate) fn list<T>(value: &Value, read: impl Fn(&Value) -> T) -> Vec<T> {
    value.as_array().into_iter().flatten().map(read).collect()
}

pub(crate) fn map<T>(value: &Value, read: impl Fn(&Value) -> T) -> BTreeMap<String, T> {
    value.as_object().into_iter().flatten().map(|(name, field)| (name.clone(), read(field))).collect()
}
