//! Sends batches of spans over gRPC or HTTP, with the same clients and TLS settings as every other export.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use axum::http::HeaderMap;
use opentelemetry_otlp::{Compression, Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::{OTelSdkError, OTelSdkResult},
    trace::{SpanData, SpanExporter},
};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use tokio::runtime::Runtime;
use tonic::metadata::MetadataMap;

use crate::settings::OtlpEndpoint;

/// The OTLP exporter, given a runtime, a deadline and a log line for when it fails.
#[derive(Debug)]
pub(super) struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    /// The last spans are sent after the service's own runtime has stopped, so the export has another. It is never
    /// dropped, because dropping a runtime waits for a name lookup that may hang.
    runtime: &'static Runtime,
    timeout: Duration,
    is_failing: AtomicBool,
}

impl Exporter {
    pub(super) fn new(endpoint: &OtlpEndpoint) -> anyhow::Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("traces").enable_all().build()?;
        let runtime: &Runtime = Box::leak(Box::new(runtime));

        let _inside_the_runtime = runtime.enter();
        let otlp = if endpoint.encoding.grpc { over_grpc(endpoint) } else { over_http(endpoint) }?;
        Ok(Self { otlp, runtime, timeout: endpoint.timeout, is_failing: AtomicBool::new(false) })
    }

    /// Logs the start and the end of an outage, and not every batch in between.
    fn note(&self, outcome: &OTelSdkResult) {
        let was_failing = self.is_failing.swap(outcome.is_err(), Ordering::Relaxed);
        match (outcome, was_failing) {
            (Err(error), false) => tracing::warn!(cause = error.to_string(), "cannot export traces; spans are dropped"),
            (Ok(()), true) => tracing::info!("exporting traces again"),
            _ => {}
        }
    }
}

impl SpanExporter for Exporter {
    /// Only the batch processor's own thread calls this, so blocking holds up nothing else.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sending = async { tokio::time::timeout(self.timeout, self.otlp.export(batch)).await };
        let outcome = self.runtime.block_on(sending).unwrap_or(Err(OTelSdkError::Timeout(self.timeout)));
        self.note(&outcome);
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}

fn over_grpc(endpoint: &OtlpEndpoint) -> anyhow::Result<opentelemetry_otlp::SpanExporter> {
    let mut builder = opentelemetry_otlp::SpanExporter::builder()
        .with_tonic()
        .with_channel(endpoint.tls.channel(&endpoint.url)?)
        .with_metadata(MetadataMap::from_headers(endpoint.headers.clone()))
        .with_timeout(endpoint.timeout);
    if endpoint.encoding.gzip {
        builder = builder.with_compression(Compression::Gzip);
    }
    Ok(builder.build()?)
}

fn over_http(endpoint: &OtlpEndpoint) -> anyhow::Result<opentelemetry_otlp::SpanExporter> {
    let mut builder = opentelemetry_otlp::SpanExporter::builder()
        .with_http()
        .with_protocol(Protocol::HttpBinary)
        .with_http_client(endpoint.tls.http_client(&endpoint.url)?)
        .with_endpoint(endpoint.url.to_string())
        .with_headers(percent_encoded(&endpoint.headers))
        .with_timeout(endpoint.timeout);
    if endpoint.encoding.gzip {
        builder = builder.with_compression(Compression::Gzip);
    }
    Ok(builder.build()?)
}

/// The HTTP exporter percent-decodes the values that it is given, and these have been decoded once already.
fn percent_encoded(headers: &HeaderMap) -> HashMap<String, String> {
    headers
        .iter()
        .map(|(name, value)| (name.to_string(), percent_encode(value.as_bytes(), NON_ALPHANUMERIC).to_string()))
        .collect()
}
