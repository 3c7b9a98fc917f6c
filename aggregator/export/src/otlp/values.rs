//! The small values that metrics and log records are both made of.

use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value::Value};

pub(crate) fn attribute(key: impl Into<String>, value: Value) -> KeyValue {
    KeyValue { key: key.into(), value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
}

/// OTLP has no time before 1970, so an earlier one becomes 0.
pub(crate) fn unix_nanos(unix_us: i64) -> u64 {
    unix_us.max(0).cast_unsigned().saturating_mul(1000)
}
