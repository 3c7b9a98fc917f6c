//! The fields of `opentelemetry.proto` that are written or read here, under that specification's numbers.
//!
//! The messages of both signals have the same shape down to the list of metrics or log records, and so do the four
//! kinds of metric data. Those lists hold their elements encoded, so that a request can be cut to size.

use prost::{Message, Oneof};
use serde_json::Value;

use crate::metrics::Kind;

const CUMULATIVE: i32 = 2;

/// `ExportMetricsServiceRequest` and `ExportLogsServiceRequest`.
#[derive(Message)]
struct ExportRequest {
    #[prost(message, required, tag = "1")]
    resource: ResourceItems,
}

#[derive(Message)]
struct ResourceItems {
    #[prost(message, required, tag = "1")]
    resource: Resource,
    #[prost(message, required, tag = "2")]
    scope: ScopeItems,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = "1")]
    attributes: Vec<KeyValue>,
}

#[derive(Message)]
struct ScopeItems {
    #[prost(message, required, tag = "1")]
    scope: Scope,
    #[prost(bytes = "vec", repeated, tag = "2")]
    items: Vec<Vec<u8>>,
}

#[derive(Message)]
struct Scope {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    version: String,
}

/// `ExportMetricsServiceResponse` and `ExportLogsServiceResponse`.
#[derive(Message)]
pub(super) struct ExportResponse {
    #[prost(message, required, tag = "1")]
    pub(super) partial_success: PartialSuccess,
}

#[derive(Message)]
pub(super) struct PartialSuccess {
    #[prost(int64, tag = "1")]
    pub(super) rejected: i64,
    #[prost(string, tag = "2")]
    pub(super) error_message: String,
}

#[derive(Message)]
pub(super) struct KeyValue {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, required, tag = "2")]
    value: AnyValue,
}

#[derive(Message)]
pub(super) struct AnyValue {
    #[prost(oneof = "Scalar", tags = "1, 2, 3, 4")]
    value: Option<Scalar>,
}

#[derive(Oneof)]
enum Scalar {
    #[prost(string, tag = "1")]
    Text(String),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
}

#[derive(Message)]
pub(super) struct LogRecord {
    #[prost(fixed64, tag = "1")]
    pub(super) time_unix_nano: u64,
    #[prost(int32, tag = "2")]
    pub(super) severity_number: i32,
    #[prost(string, tag = "3")]
    pub(super) severity_text: String,
    #[prost(message, required, tag = "5")]
    pub(super) body: AnyValue,
    #[prost(message, repeated, tag = "6")]
    pub(super) attributes: Vec<KeyValue>,
    #[prost(fixed64, tag = "11")]
    pub(super) observed_time_unix_nano: u64,
    #[prost(string, tag = "12")]
    pub(super) event_name: String,
}

#[derive(Message)]
pub(super) struct Metric {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(string, tag = "2")]
    pub(super) description: String,
    #[prost(string, tag = "3")]
    pub(super) unit: String,
    #[prost(oneof = "Data", tags = "5, 7, 9, 10")]
    pub(super) data: Option<Data>,
}

#[derive(Oneof)]
pub(super) enum Data {
    #[prost(message, tag = "5")]
    Gauge(Points),
    #[prost(message, tag = "7")]
    Sum(Points),
    #[prost(message, tag = "9")]
    Histogram(Points),
    #[prost(message, tag = "10")]
    ExponentialHistogram(Points),
}

#[derive(Message)]
pub(super) struct Points {
    #[prost(bytes = "vec", repeated, tag = "1")]
    data_points: Vec<Vec<u8>>,
    #[prost(int32, tag = "2")]
    aggregation_temporality: i32,
    #[prost(bool, tag = "3")]
    is_monotonic: bool,
}

#[derive(Message)]
pub(super) struct NumberPoint {
    #[prost(fixed64, tag = "2")]
    pub(super) start_time_unix_nano: u64,
    #[prost(fixed64, tag = "3")]
    pub(super) time_unix_nano: u64,
    #[prost(double, optional, tag = "4")]
    pub(super) as_double: Option<f64>,
    #[prost(message, repeated, tag = "7")]
    pub(super) attributes: Vec<KeyValue>,
}

#[derive(Message)]
pub(super) struct HistogramPoint {
    #[prost(fixed64, tag = "2")]
    pub(super) start_time_unix_nano: u64,
    #[prost(fixed64, tag = "3")]
    pub(super) time_unix_nano: u64,
    #[prost(fixed64, tag = "4")]
    pub(super) count: u64,
    #[prost(double, optional, tag = "5")]
    pub(super) sum: Option<f64>,
    #[prost(fixed64, repeated, tag = "6")]
    pub(super) bucket_counts: Vec<u64>,
    #[prost(double, repeated, tag = "7")]
    pub(super) explicit_bounds: Vec<f64>,
    #[prost(message, repeated, tag = "9")]
    pub(super) attributes: Vec<KeyValue>,
}

#[derive(Message)]
pub(super) struct ExponentialPoint {
    #[prost(message, repeated, tag = "1")]
    pub(super) attributes: Vec<KeyValue>,
    #[prost(fixed64, tag = "2")]
    pub(super) start_time_unix_nano: u64,
    #[prost(fixed64, tag = "3")]
    pub(super) time_unix_nano: u64,
    #[prost(fixed64, tag = "4")]
    pub(super) count: u64,
    #[prost(double, optional, tag = "5")]
    pub(super) sum: Option<f64>,
    #[prost(sint32, tag = "6")]
    pub(super) scale: i32,
    #[prost(fixed64, tag = "7")]
    pub(super) zero_count: u64,
    #[prost(message, required, tag = "8")]
    pub(super) positive: Buckets,
    #[prost(double, optional, tag = "12")]
    pub(super) min: Option<f64>,
    #[prost(double, optional, tag = "13")]
    pub(super) max: Option<f64>,
}

#[derive(Message)]
pub(super) struct Buckets {
    #[prost(sint32, tag = "1")]
    pub(super) offset: i32,
    #[prost(uint64, repeated, tag = "2")]
    pub(super) bucket_counts: Vec<u64>,
}

/// `google.rpc.Status`.
#[derive(Message)]
pub(super) struct RpcStatus {
    #[prost(string, tag = "2")]
    pub(super) message: String,
    #[prost(message, repeated, tag = "3")]
    pub(super) details: Vec<Any>,
}

#[derive(Message)]
pub(super) struct Any {
    #[prost(string, tag = "1")]
    pub(super) type_url: String,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) value: Vec<u8>,
}

/// `google.rpc.RetryInfo`.
#[derive(Message)]
pub(super) struct RetryInfo {
    #[prost(message, required, tag = "1")]
    pub(super) retry_delay: Duration,
}

#[derive(Message)]
pub(super) struct Duration {
    #[prost(int64, tag = "1")]
    pub(super) seconds: i64,
    #[prost(int32, tag = "2")]
    pub(super) nanos: i32,
}

/// A request of either signal, from its encoded metrics or log records.
pub(super) fn export_request(resource: &[(String, String)], items: Vec<Vec<u8>>) -> Vec<u8> {
    let attributes = resource.iter().map(|(key, value)| KeyValue::new(key, value.as_str())).collect();
    let scope = Scope { name: "matchspool".into(), version: env!("CARGO_PKG_VERSION").into() };
    let resource = ResourceItems { resource: Resource { attributes }, scope: ScopeItems { scope, items } };
    ExportRequest { resource }.encode_to_vec()
}

pub(super) fn nanos(unix_us: i64) -> u64 {
    unix_us.max(0).cast_unsigned().saturating_mul(1000)
}

impl KeyValue {
    pub(super) fn new(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: AnyValue::new(value) }
    }
}

impl AnyValue {
    /// A list or an object becomes its JSON, which every backend can show.
    pub(super) fn new(value: impl Into<Value>) -> Self {
        let value = match value.into() {
            Value::Null => None,
            Value::String(text) => Some(Scalar::Text(text)),
            Value::Bool(flag) => Some(Scalar::Bool(flag)),
            Value::Number(number) => number.as_i64().map(Scalar::Int).or(number.as_f64().map(Scalar::Double)),
            nested => Some(Scalar::Text(nested.to_string())),
        };
        Self { value }
    }
}

impl Data {
    pub(super) fn new(kind: Kind, data_points: Vec<Vec<u8>>) -> Self {
        let aggregation_temporality = if kind == Kind::Gauge { 0 } else { CUMULATIVE };
        let points = Points { data_points, aggregation_temporality, is_monotonic: kind == Kind::Counter };
        match kind {
            Kind::Gauge => Self::Gauge(points),
            Kind::Counter => Self::Sum(points),
            Kind::Scores => Self::Histogram(points),
            Kind::Frames => Self::ExponentialHistogram(points),
        }
    }
}
