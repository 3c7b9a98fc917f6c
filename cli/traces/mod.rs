//! A service's own traces: `tracing` spans, exported over OTLP by the OpenTelemetry SDK.
//!
//! Exactly the spans at level DEBUG whose target starts with `matchspool` are exported. Log events are not, so a
//! trace holds only the fields that a span itself declares. Those must never be secrets or players' data.

mod exporter;

use std::time::Duration;

use anyhow::Context as _;
use opentelemetry::{KeyValue, trace::TracerProvider as _};
use opentelemetry_sdk::{
    Resource,
    trace::{BatchSpanProcessor, SdkTracerProvider},
};
use tracing::{Level, Metadata, Subscriber};
use tracing_subscriber::{Layer, filter::filter_fn, registry::LookupSpan};

use self::exporter::Exporter;
use crate::{
    failure::Failure,
    services::private_folder,
    settings::{AggregatorFlags, Context, ServiceFlags, TraceSettings, secrets},
};

/// How long a stopping service waits for its last spans to be taken.
const FLUSH_TIME: Duration = Duration::from_secs(2);

const INSTANCE_ID: &str = "service.instance.id";

/// What a command that runs a service says about itself, so that it can be traced.
pub(crate) struct TracedService<'a> {
    flags: &'a ServiceFlags,
    /// The value of `--otlp`.
    otlp_flag: Option<&'a str>,
    /// The file in the data folder that keeps `service.instance.id`.
    instance_id_file: &'static str,
}

/// A running export of spans.
pub(crate) struct Traces(SdkTracerProvider);

/// Whether this is one of the spans that are meant for export.
pub(crate) fn is_exported(metadata: &Metadata<'_>) -> bool {
    metadata.is_span() && *metadata.level() == Level::DEBUG && metadata.target().starts_with("matchspool")
}

impl Traces {
    /// `None` unless traces are asked for. Nothing is connected to until there are spans to send.
    pub(crate) fn start(context: &Context, service: &TracedService<'_>) -> Result<Option<Self>, Failure> {
        let Some(TraceSettings { endpoint, sampler, batching }) = context.traces(service.otlp_flag)? else {
            return Ok(None);
        };
        let exporter = Exporter::new(&endpoint).context("cannot set up the export of traces")?;

        let mut attributes = endpoint.encoding.resource;
        if !attributes.iter().any(|(key, _)| key == INSTANCE_ID) {
            attributes.push((INSTANCE_ID.into(), service.instance_id()?));
        }
        let attributes = attributes.into_iter().map(|(key, value)| KeyValue::new(key, value));

        // The processor has a thread and a bounded queue of its own. It drops spans rather than make anyone wait.
        let provider = SdkTracerProvider::builder()
            .with_span_processor(BatchSpanProcessor::new(exporter, batching))
            .with_sampler(sampler)
            .with_resource(Resource::builder_empty().with_attributes(attributes).build())
            .build();
        Ok(Some(Self(provider)))
    }

    /// The layer that hands spans to the export, whatever `--log` says.
    pub(crate) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer("matchspool"))
            .with_location(false)
            .with_threads(false)
            .with_tracked_inactivity(false)
            .with_filter(filter_fn(is_exported).with_max_level_hint(Level::DEBUG))
    }

    /// Sends the spans that are still queued, or gives up after [`FLUSH_TIME`].
    pub(crate) fn finish(self) {
        if self.0.shutdown_with_timeout(FLUSH_TIME).is_err() {
            tracing::warn!("stopping without having exported the last spans");
        }
    }
}

impl<'a> TracedService<'a> {
    /// A process with an aggregator in it. Its traces carry the same instance id as its metrics.
    pub(crate) fn with_aggregator(flags: &'a ServiceFlags, aggregator: &'a AggregatorFlags) -> Self {
        Self { flags, otlp_flag: aggregator.otlp.as_deref(), instance_id_file: "instance-id" }
    }

    /// A collector alone. It may share its data folder with an aggregator, so its id has a file of its own.
    pub(crate) fn collector(flags: &'a ServiceFlags, otlp_flag: Option<&'a str>) -> Self {
        Self { flags, otlp_flag, instance_id_file: "collector-instance-id" }
    }

    fn instance_id(&self) -> Result<String, Failure> {
        let folder = self.flags.data_dir();
        private_folder(&folder).with_context(|| format!("cannot use the data folder {}", folder.display()))?;
        secrets::kept(&folder.join(self.instance_id_file), &secrets::new_key()?)
    }
}
