//! The parts of OTLP's messages that are read or written here, in protobuf and in OTLP's form of JSON.
//!
//! The `opentelemetry-proto` crate refuses a whole request for things that real senders write: an empty list as
//! `{"arrayValue": {}}`, a `null`, the double `"NaN"`, or a player's name that is not UTF-8. So texts are bytes here.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use matchspool_proto::text::utf8_or_latin1;
use prost::{Message, Oneof};
use serde::Deserialize;
use serde_json::Value;

use super::json;

#[derive(PartialEq, Message, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an ExportLogsServiceRequest")]
pub(super) struct Request {
    #[prost(message, repeated, tag = "1")]
    #[serde(alias = "resource_logs", deserialize_with = "json::or_default")]
    pub(super) resource_logs: Vec<ResourceLogs>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ResourceLogs {
    #[prost(message, optional, tag = "1")]
    pub(super) resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    #[serde(alias = "scope_logs", deserialize_with = "json::or_default")]
    pub(super) scope_logs: Vec<ScopeLogs>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default)]
pub(super) struct Resource {
    #[prost(message, repeated, tag = "1")]
    #[serde(deserialize_with = "json::or_default")]
    pub(super) attributes: Vec<KeyValue>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ScopeLogs {
    #[prost(message, optional, tag = "1")]
    pub(super) scope: Option<Scope>,
    #[prost(message, repeated, tag = "2")]
    #[serde(alias = "log_records", deserialize_with = "json::or_default")]
    pub(super) log_records: Vec<LogRecord>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default)]
pub(super) struct Scope {
    #[prost(bytes = "vec", tag = "1")]
    #[serde(deserialize_with = "json::text")]
    pub(super) name: Vec<u8>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LogRecord {
    #[prost(fixed64, tag = "1")]
    #[serde(alias = "time_unix_nano", deserialize_with = "json::time")]
    pub(super) time_unix_nano: u64,
    #[prost(fixed64, tag = "11")]
    #[serde(alias = "observed_time_unix_nano", deserialize_with = "json::time")]
    pub(super) observed_time_unix_nano: u64,
    #[prost(int32, tag = "2")]
    #[serde(alias = "severity_number", deserialize_with = "json::severity")]
    pub(super) severity_number: i32,
    #[prost(bytes = "vec", tag = "3")]
    #[serde(alias = "severity_text", deserialize_with = "json::text")]
    pub(super) severity_text: Vec<u8>,
    #[prost(message, optional, tag = "5")]
    pub(super) body: Option<AnyValue>,
    #[prost(message, repeated, tag = "6")]
    #[serde(deserialize_with = "json::or_default")]
    pub(super) attributes: Vec<KeyValue>,
    #[prost(bytes = "vec", tag = "9")]
    #[serde(alias = "trace_id", deserialize_with = "json::id")]
    pub(super) trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "10")]
    #[serde(alias = "span_id", deserialize_with = "json::id")]
    pub(super) span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "12")]
    #[serde(alias = "event_name", deserialize_with = "json::text")]
    pub(super) event_name: Vec<u8>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default)]
pub(super) struct KeyValue {
    #[prost(bytes = "vec", tag = "1")]
    #[serde(deserialize_with = "json::text")]
    pub(super) key: Vec<u8>,
    #[prost(message, optional, tag = "2")]
    pub(super) value: Option<AnyValue>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(from = "AnyValueFields")]
pub(super) struct AnyValue {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7")]
    pub(super) kind: Option<Kind>,
}

#[derive(PartialEq, Oneof)]
pub(super) enum Kind {
    #[prost(bytes = "vec", tag = "1")]
    Text(Vec<u8>),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(message, tag = "5")]
    List(List),
    #[prost(message, tag = "6")]
    Map(Map),
    #[prost(bytes = "vec", tag = "7")]
    Bytes(Vec<u8>),
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default)]
pub(super) struct List {
    #[prost(message, repeated, tag = "1")]
    #[serde(deserialize_with = "json::or_default")]
    values: Vec<AnyValue>,
}

#[derive(PartialEq, Message, Deserialize)]
#[serde(default)]
pub(super) struct Map {
    #[prost(message, repeated, tag = "1")]
    #[serde(deserialize_with = "json::or_default")]
    pub(super) values: Vec<KeyValue>,
}

/// An [`AnyValue`] as JSON has it, with a field for each kind.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a value with its type, such as {\"intValue\": 3}")]
struct AnyValueFields {
    #[serde(alias = "string_value")]
    string_value: Option<json::Text>,
    #[serde(alias = "bool_value")]
    bool_value: Option<bool>,
    #[serde(alias = "int_value")]
    int_value: Option<json::Number<i64>>,
    #[serde(alias = "double_value")]
    double_value: Option<json::Number<f64>>,
    #[serde(alias = "array_value")]
    array_value: Option<List>,
    #[serde(alias = "kvlist_value")]
    kvlist_value: Option<Map>,
    /// Bytes are stored as their base64, so this is not decoded.
    #[serde(alias = "bytes_value")]
    bytes_value: Option<json::Text>,
}

/// A [`Request`] without the content of its records, by which they are counted before memory is spent on them.
#[derive(Message)]
pub(super) struct Outline {
    #[prost(message, repeated, tag = "1")]
    pub(super) resource_logs: Vec<ResourceOutline>,
}

#[derive(Message)]
pub(super) struct ResourceOutline {
    #[prost(message, repeated, tag = "2")]
    pub(super) scope_logs: Vec<ScopeOutline>,
}

#[derive(Message)]
pub(super) struct ScopeOutline {
    #[prost(message, repeated, tag = "2")]
    pub(super) log_records: Vec<()>,
}

#[derive(Message)]
pub(super) struct Response {
    #[prost(message, optional, tag = "1")]
    pub(super) partial_success: Option<PartialSuccess>,
}

#[derive(Message)]
pub(super) struct PartialSuccess {
    #[prost(int64, tag = "1")]
    pub(super) rejected_log_records: i64,
    #[prost(string, tag = "2")]
    pub(super) error_message: String,
}

impl KeyValue {
    /// Its key and its value, unless it has none.
    pub(super) fn parts(&self) -> Option<(Cow<'_, str>, &Kind)> {
        Some((utf8_or_latin1(&self.key), self.value.as_ref()?.kind.as_ref()?))
    }
}

impl Kind {
    pub(super) fn to_json(&self) -> Value {
        match self {
            Self::Text(text) => utf8_or_latin1(text).into(),
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Double(number) => (*number).into(),
            Self::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Self::List(list) => list.values.iter().map(|item| item.kind.as_ref().map(Self::to_json)).collect(),
            Self::Map(map) => Value::Object(json_object(&map.values)),
        }
    }

    /// A text, a number or a flag as it would be typed. A list or a map is no such thing.
    pub(super) fn to_text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(utf8_or_latin1(text).into_owned()),
            Self::Bool(flag) => Some(flag.to_string()),
            Self::Int(number) => Some(number.to_string()),
            Self::Double(number) => Some(number.to_string()),
            Self::Bytes(bytes) => Some(BASE64_STANDARD.encode(bytes)),
            Self::List(_) | Self::Map(_) => None,
        }
    }
}

impl From<AnyValueFields> for AnyValue {
    fn from(fields: AnyValueFields) -> Self {
        let kinds = [
            fields.string_value.or(fields.bytes_value).map(|text| Kind::Text(text.0)),
            fields.bool_value.map(Kind::Bool),
            fields.int_value.map(|number| Kind::Int(number.0)),
            fields.double_value.map(|number| Kind::Double(number.0)),
            fields.array_value.map(Kind::List),
            fields.kvlist_value.map(Kind::Map),
        ];
        Self { kind: kinds.into_iter().flatten().next() }
    }
}

pub(super) fn json_object(attributes: &[KeyValue]) -> serde_json::Map<String, Value> {
    attributes.iter().filter_map(KeyValue::parts).map(|(key, value)| (key.into_owned(), value.to_json())).collect()
}
