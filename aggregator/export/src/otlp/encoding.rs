//! Wrapping metrics or log records in a request, for HTTP or gRPC.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use http::Uri;
use opentelemetry_proto::tonic::{
    collector::{logs::v1::ExportLogsServiceRequest, metrics::v1::ExportMetricsServiceRequest},
    common::v1::{InstrumentationScope, any_value::Value},
    logs::v1::{LogRecord, ResourceLogs, ScopeLogs},
    metrics::v1::{Metric, ResourceMetrics, ScopeMetrics},
    resource::v1::Resource,
};
use prost::Message;

use super::values::attribute;
use crate::transport::Request;

/// What goes into one request, well under the 4 MiB that receivers take by default.
pub(crate) const MAX_REQUEST_BYTES: usize = 2 << 20;

/// How the requests of one signal are written.
#[derive(Debug, Clone, Default)]
pub struct Encoding {
    /// gRPC, and not HTTP with protobuf.
    pub grpc: bool,
    /// Whether requests are compressed.
    pub gzip: bool,
    /// The attributes of the sender.
    pub resource: Vec<(String, String)>,
}

impl Encoding {
    pub(crate) fn logs_request(&self, url: &Uri, log_records: Vec<LogRecord>) -> Request {
        let scope_logs = vec![ScopeLogs { scope: Some(scope()), log_records, ..ScopeLogs::default() }];
        let logs = ResourceLogs { resource: Some(self.sender()), scope_logs, ..ResourceLogs::default() };
        self.request(url, &ExportLogsServiceRequest { resource_logs: vec![logs] })
    }

    pub(super) fn metrics_request(&self, url: &Uri, metrics: Vec<Metric>) -> Request {
        let scope_metrics = vec![ScopeMetrics { scope: Some(scope()), metrics, ..ScopeMetrics::default() }];
        let metrics = ResourceMetrics { resource: Some(self.sender()), scope_metrics, ..ResourceMetrics::default() };
        self.request(url, &ExportMetricsServiceRequest { resource_metrics: vec![metrics] })
    }

    fn sender(&self) -> Resource {
        let attributes = self.resource.iter().map(|(key, value)| attribute(key, Value::StringValue(value.clone())));
        Resource { attributes: attributes.collect(), ..Resource::default() }
    }

    fn request(&self, url: &Uri, message: &impl Message) -> Request {
        let plain = message.encode_to_vec();
        let compressed = self.gzip.then(|| gzip(&plain).ok()).flatten();
        let is_compressed = compressed.is_some();
        let message = compressed.unwrap_or(plain);
        let (request, compression_header) = if self.grpc {
            let framed = [&[u8::from(is_compressed)][..], &(message.len() as u32).to_be_bytes(), &message].concat();
            (Request::post(url, "application/grpc", framed).header("te", "trailers"), "grpc-encoding")
        } else {
            (Request::post(url, "application/x-protobuf", message), "content-encoding")
        };
        if is_compressed { request.header(compression_header, "gzip") } else { request }
    }
}

fn scope() -> InstrumentationScope {
    InstrumentationScope {
        name: "matchspool".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        ..InstrumentationScope::default()
    }
}

fn gzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    encoder.finish()
}
