//! Records as the JSON documents that the API serves and sinks deliver. Times are RFC 3339, and frame times
//! milliseconds. A number that is not finite becomes `null`.

mod events;
mod frames;
mod records;

use std::collections::BTreeMap;

pub(crate) use events::{EventView, events};
pub(crate) use frames::{frame_detail, frame_stats, heartbeat};
use matchspool_proto::v1::{self, Server, value::Kind};
pub(crate) use records::{crash, diagnostic, encounter, run, session};
use serde_json::{Value, json};

use crate::Origin;

/// Adds to the object `fields` what every document has.
pub(crate) fn envelope(origin: &Origin, id: &str, time_unix_us: i64, mut fields: Value) -> Value {
    fields["id"] = id.into();
    fields["time"] = time(time_unix_us);
    fields["project"] = origin.project.as_str().into();
    fields["sessionId"] = origin.session_id.as_str().into();
    fields["serverId"] = origin.server.id.as_str().into();
    fields["build"] = origin.server.build.as_str().into();
    fields
}

pub(crate) fn server(server: &Server) -> Value {
    let Server { id, name, host, build, environment, labels } = server;
    json!({"serverId": id, "name": name, "host": host, "build": build, "environment": environment, "labels": labels})
}

pub(crate) fn time(unix_us: i64) -> Value {
    jiff::Timestamp::from_microsecond(unix_us).map_or(Value::Null, |time| format!("{time:.3}").into())
}

/// A whole number without a fraction, so that a count reads as one.
pub(crate) fn number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() }
}

pub(crate) fn values(values: &BTreeMap<String, v1::Value>) -> Value {
    let plain = |value: &v1::Value| match &value.kind {
        Some(Kind::StringValue(text)) => json!(text),
        Some(Kind::IntValue(number)) => json!(number),
        Some(Kind::DoubleValue(number)) => json!(number),
        Some(Kind::BoolValue(flag)) => json!(flag),
        None => Value::Null,
    };
    Value::Object(values.iter().map(|(key, value)| (key.clone(), plain(value))).collect())
}

/// `null` for a text that was left empty.
fn optional(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

/// Seconds as milliseconds, to the nanosecond.
fn milliseconds(seconds: f64) -> Value {
    ((seconds * 1e9).round() / 1e6).into()
}
